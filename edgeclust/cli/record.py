from pathlib import Path

import click
from msgspec.structs import replace

from edgeclust.cli.options import OUTPUT, Options, shared
from edgeclust.config import DEFAULT_STREAM, Stream


@click.command("record")
@click.argument("file", type=OUTPUT)
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long.")
@shared
def command(options: Options, file: Path, seconds: float | None) -> None:
    """Save live traffic for replay, adding to FILE until interrupted.

    edgeclust record week.log --topic '#'
    """
    from edgeclust.runtime.live.recorder import record

    settings = options.load()
    if topics := options.given["topics"]:  # these alone, whatever else is configured
        settings = replace(settings, streams={DEFAULT_STREAM: Stream(topics=topics)})
    messages = record(settings, file, seconds)
    click.echo(f"recorded {messages:,} messages", err=True)
