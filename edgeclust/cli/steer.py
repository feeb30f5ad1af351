"""The operator's commands. They reach a running daemon, or else act on the state file."""

import time
from typing import Any

import click
import msgspec

from edgeclust.cli.options import STATE, Options, taking
from edgeclust.config import seconds_in
from edgeclust.errors import Failure, UserError
from edgeclust.text import printable

source_argument = click.argument("source")
stream_option = click.option("--stream", metavar="NAME", help="If several have such a source.")


def send(options: Options, command: str, **arguments: Any) -> Any:
    from edgeclust.runtime import control, requests
    from edgeclust.runtime.session import Session
    from edgeclust.runtime.systemd import state_path
    from edgeclust.storage.file import InUse, require_readable

    path, payload = state_path(options.as_service().load()), msgspec.json.encode(arguments)
    require_readable(path)
    try:
        with Session(path) as session:
            times = session.engine.times(time.time())
            response = msgspec.to_builtins(requests.respond(session, command, payload, times))
            if not session.saving:
                raise Failure(f"{path} cannot be written, so nothing has changed")
    except InUse:
        try:
            response = control.ask(path, command, payload)
        except OSError as error:
            raise Failure(f"{path} is in use, but no daemon answers: {error}") from None
    if response["status"] != "ok":
        raise UserError(response["error"])
    if message := response["data"].get("message"):
        click.echo(printable(message))
    return response["data"]


def simple(name: str, summary: str) -> click.Command:
    @click.command(name, help=f"{summary}\n\nedgeclust {name} freezer_plug")
    @source_argument
    @stream_option
    @taking(STATE)
    def command(options: Options, source: str, stream: str | None) -> None:
        send(options, name, source=source, stream=stream)

    return command


@click.command()
@source_argument
@click.argument("duration", default="1h")
@stream_option
@taking(STATE)
def mute(options: Options, source: str, duration: str, stream: str | None) -> None:
    """Raise no alerts for a source for a time, such as 90m, 2d or forever. It takes wildcards.

    edgeclust mute 'lamp*' 2h
    """
    seconds = duration if duration == "forever" else seconds_in(duration)
    send(options, "mute", source=source, stream=stream, seconds=seconds)


@click.command("name")
@source_argument
@click.argument("cluster", type=int)
@click.argument("name")
@stream_option
@taking(STATE)
def name_cluster(
    options: Options, source: str, cluster: int, name: str, stream: str | None
) -> None:
    """Name one of a source's clusters.

    edgeclust name freezer_plug 2 defrost
    """
    send(options, "name", source=source, stream=stream, cluster=cluster, name=name)


@click.command()
@source_argument
@stream_option
@taking(STATE)
def clusters(options: Options, source: str, stream: str | None) -> None:
    """List a source's clusters.

    edgeclust clusters freezer_plug
    """
    from edgeclust.engine.model import ClusterStatus
    from edgeclust.formats.outputs.status_text import cluster_line

    found = send(options, "clusters", source=source, stream=stream)["clusters"]
    lines = map(cluster_line, msgspec.convert(found, list[ClusterStatus]))
    click.echo("\n".join(lines) or "no clusters yet")


@click.command()
@taking(STATE)
def snapshot(options: Options) -> None:
    """Save a snapshot now.

    edgeclust snapshot
    """
    send(options, "snapshot")


COMMANDS = [
    simple("accept", "Take a source's open incident as normal."),
    simple("false-alarm", "Make alerts like a source's latest one less likely."),
    simple("unmute", "End a mute. It takes wildcards."),
    simple("freeze", "Go on judging a source, but stop learning from it."),
    simple("resume", "Learn from a frozen source again."),
    simple("reset", "Learn a source afresh."),
    simple("forget", "Erase a source or client from the state file."),
    mute,
    name_cluster,
    clusters,
    snapshot,
]
