"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import os
import sys
from typing import Any

import click

from edgeclust.cli import (
    check,
    decode,
    demo,
    explain,
    imports,
    record,
    replay,
    run,
    standard_streams,
    status,
    steer,
    tune,
)
from edgeclust.errors import Failure, UserError
from edgeclust.text import printable
from edgeclust.version import banner


class Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        standard_streams.reopen_closed()
        try:
            try:
                return super().main(*args, **options)
            finally:
                standard_streams.flush_output()
        except (UserError, Failure, OSError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2 if isinstance(error, UserError) else 1)

    def invoke(self, ctx: click.Context) -> Any:
        from edgeclust.runtime import logs

        # Before numpy loads: its idle threads would cost memory, and we never use them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # sqlite_utils would import it wherever it is installed, and nearly double our memory.
        ctx.with_resource(imports.blocked("pandas"))
        logs.to_stderr()
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(printable(error.format_message()), error.ctx) from None


@click.group(
    cls=Commands,
    commands=[each.command for each in (run, replay, record, decode, check, status, tune, demo)]
    + explain.COMMANDS
    + steer.COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(banner(), message="%(version)s")
def main() -> None:
    """Learn what is normal for each MQTT device, and say when that changes."""
