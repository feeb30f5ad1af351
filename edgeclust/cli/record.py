from pathlib import Path

import click

from edgeclust.cli.options import OUTPUT, Options, shared


@click.command("record")
@click.argument("file", type=OUTPUT)
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long.")
@shared
def command(options: Options, file: Path, seconds: float | None) -> None:
    """Save live traffic for replay, adding to FILE until interrupted.

    edgeclust record week.log --topic '#'
    """
    from edgeclust.runtime.live.recorder import record

    messages = record(options.load(), file, seconds)
    click.echo(f"recorded {messages:,} messages", err=True)
