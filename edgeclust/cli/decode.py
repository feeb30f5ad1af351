import sys
from pathlib import Path

import click

from edgeclust.cli.options import INPUT, RECORDINGS, STATE, Options, taking


@click.command("decode")
@click.argument("files", nargs=-1, required=True, type=INPUT)
@taking(STATE, *RECORDINGS)
def command(options: Options, files: tuple[Path, ...]) -> None:
    """Show how each message or row is read: what is used, what is not, and why.

    edgeclust decode traffic.log
    """
    from edgeclust.formats.outputs.encoding import json_line
    from edgeclust.runtime.intake import Intake
    from edgeclust.runtime.replay.decoding import describe, remembered
    from edgeclust.runtime.systemd import state_path

    settings = options.load()
    intake, default = Intake(settings.streams), options.table_stream(settings)
    if options.given["state"] or options.sets("state"):
        intake.restore(remembered(state_path(settings)))
    for row, item, _ in options.recording(files, settings):
        for line in describe(item, intake, default):
            sys.stdout.buffer.write(json_line({"row": row} | line))
    sys.stdout.flush()
