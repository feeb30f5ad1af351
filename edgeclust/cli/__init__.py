"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import os
from typing import Any

import click

from edgeclust.cli import check, decode, demo, record, replay, run, status, steer, tune
from edgeclust.errors import Failure, UserError
from edgeclust.formats.output import printable
from edgeclust.version import banner


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        from edgeclust.runtime import logs

        # Before numpy loads: its idle threads would cost memory, and we never use them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        logs.to_stderr()
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise Mistake(printable(str(error))) from None
        except BrokenPipeError:
            raise  # click leaves quietly
        except (Failure, OSError) as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(
    cls=Commands,
    commands=[each.command for each in (run, replay, record, decode, check, status, tune, demo)]
    + steer.COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(banner(), message="%(version)s")
def main() -> None:
    """Learn what is normal for each MQTT device, and say when that changes."""
