from pathlib import Path

import click
from msgspec.structs import replace

from edgeclust.cli.options import BROKER, OUTPUT, TOPICS, Options, taking
from edgeclust.cli.outputs import require_distinct
from edgeclust.config import DEFAULT_STREAM, StreamConfig
from edgeclust.errors import UserError

SAMPLE_BYTES = 4096


@click.command("record")
@click.argument("file", type=OUTPUT)
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long.")
@taking(BROKER, TOPICS)
def command(options: Options, file: Path, seconds: float | None) -> None:
    """Save live traffic for replay, adding to FILE until interrupted.

    edgeclust record week.log --topic '#'
    """
    from edgeclust.runtime.live.recorder import record

    settings = options.load()
    require_distinct(file, options.files(settings))
    if file.is_file() and file.suffix != ".gz" and not _is_recording(file):
        raise UserError(f"{file} holds something other than a recording; choose another name")
    if topics := options.given["topics"]:  # these alone, whatever else is configured
        settings = replace(settings, streams={DEFAULT_STREAM: StreamConfig(topics=topics)})
    messages = record(settings, file, seconds)
    click.echo(f"recorded {messages:,} messages", err=True)


def _is_recording(path: Path) -> bool:
    """Whether it is empty or starts with a line such as we write, even one that was cut off."""
    with path.open("rb") as file:
        first = file.read(SAMPLE_BYTES).lstrip().partition(b"\n")[0]
    mark = b'{"resume"'
    return mark.startswith(first[: len(mark)]) or (first.startswith(b"{") and b'"topic"' in first)
