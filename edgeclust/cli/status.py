from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from edgeclust.cli.options import OUTPUT, STATE, Group, Options, taking
from edgeclust.cli.outputs import replacing
from edgeclust.errors import needs_extra


@click.command("status")
@click.argument("source", required=False)
@click.option("--all", "in_full", is_flag=True, help="Every source in full, with the counters.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.option("--report", type=OUTPUT, help="Draw it as one HTML page too.")
@taking(STATE, Group("mqtt.node timezone"))
def command(
    options: Options, source: str | None, in_full: bool, as_json: bool, report: Path | None
) -> None:
    """Show the sources on one screen, worst first, or one in full. Safe beside a running daemon.

    sudo edgeclust status
    """
    from edgeclust.runtime import archive
    from edgeclust.runtime.daemon_status import status_of, text_of
    from edgeclust.runtime.systemd import state_path

    options = options.as_service()
    settings = options.load()
    with ExitStack() as stack:
        with archive.viewing(state_path(settings)) as session:
            status = status_of(session)
            shown = text_of(status, settings.timezone, source, in_full=in_full, as_json=as_json)
            if report:
                with needs_extra("report"):
                    from edgeclust.evaluation.report import StoredHistory, draw
                log, read = session.store.incidents.events(), partial(archive.readings, session)
                past = StoredHistory(session.engine, [*log], status.events, read)
                page = stack.enter_context(replacing(report, options.files(settings)))
                page.write(draw(settings.mqtt.node, status, past, zone=settings.timezone))
                page.flush()
        click.echo(shown, nl=False)
