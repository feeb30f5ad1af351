"""The list of past incidents, and one of them drawn."""

import re
from collections.abc import Iterable
from datetime import datetime

import click

from edgeclust.cli.options import STATE, Group, Options, taking
from edgeclust.cli.steer import source_argument, stream_option
from edgeclust.text import printable
from edgeclust.zones import find_zone

LISTED = 20
NARROWEST, WIDEST = 40, 120

state_options = taking(STATE, Group("timezone"))


@click.command()
@click.argument("source", required=False)
@click.option("--open", "only_open", is_flag=True, help="Only those that have not closed.")
@click.option("--reason", metavar="NAME", help="Only those of one kind, such as silent.")
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M"]),
    metavar="DATE",
    help="Only those open since then, such as 2026-03-14 or '2026-03-14 22:00'.",
)
@click.option("--all", "every", is_flag=True, help=f"More than the last {LISTED} that have closed.")
@click.option("--json", "as_json", is_flag=True, help="All of them, one to a line, for programs.")
@click.option("--stream", metavar="NAME", help="Only those of one stream.")
@state_options
def incidents(
    options: Options,
    source: str | None,
    only_open: bool,
    reason: str | None,
    since: datetime | None,
    every: bool,
    as_json: bool,
    stream: str | None,
) -> None:
    """List past and open incidents, latest last. SOURCE may have the wildcards * and ?.

    edgeclust incidents 'freezer*' --since 2026-03-14
    """
    from edgeclust.formats.outputs import encoding, incident_text
    from edgeclust.runtime import archive
    from edgeclust.runtime.systemd import state_path

    settings = options.as_service().load()
    zone = find_zone(settings.timezone)
    with archive.viewing(state_path(settings)) as session:
        found = archive.search(session, source, stream)
    found = [
        each
        for each in found
        if not (only_open and each.closed)
        and (not reason or reason in [alert.reason for alert in each.alerts])
        and (not since or each.was_open_since(since.replace(tzinfo=zone)))
    ]
    if as_json:
        click.echo(b"".join(map(encoding.json_line, found)), nl=False)
        return
    hidden = set() if every else {*[at for at, each in enumerate(found) if each.closed][:-LISTED]}
    shown = [each for at, each in enumerate(found) if at not in hidden]
    _show(incident_text.listing(shown, zone) if shown else ["No incidents."])
    if hidden:
        click.echo(f"--all lists {len(hidden)} earlier ones too.")


@click.command()
@source_argument
@click.argument("incident", type=int, required=False)
@click.option("--field", "fields", metavar="NAME", multiple=True, help="One to draw.")
@stream_option
@state_options
def explain(
    options: Options, source: str, incident: int | None, fields: tuple[str, ...], stream: str | None
) -> None:
    """Draw a source's latest incident, or that with the number given, and what was expected.

    edgeclust explain freezer_plug
    """
    import shutil

    from edgeclust.formats.outputs.incident_text import explanation
    from edgeclust.runtime import archive
    from edgeclust.runtime.systemd import state_path

    settings = options.as_service().load()
    with archive.viewing(state_path(settings)) as session:
        past = archive.past_of(session, source, stream)
    width = max(NARROWEST, min(shutil.get_terminal_size().columns, WIDEST))
    _show(explanation(past, incident, fields, width, find_zone(settings.timezone)))


def _show(lines: Iterable[str]) -> None:
    text = "\n".join(printable(line).rstrip() for line in lines)
    click.echo(re.sub(r"\n{3,}", "\n\n", text).rstrip().encode())


COMMANDS = [incidents, explain]
