import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import click

from edgeclust.cli.options import INPUT, OUTPUT, Options, shared_and_table
from edgeclust.errors import UserError


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=INPUT)
@click.option("--scores", type=OUTPUT, help="Write a CSV line for each record.")
@shared_and_table
def command(options: Options, files: tuple[Path, ...], scores: Path | None) -> None:
    """Run the engine over recordings or tables, and print the events.

    edgeclust replay history.csv --key device
    """
    from edgeclust.formats.output import json_line
    from edgeclust.runtime import offline
    from edgeclust.runtime.scores import Scores
    from edgeclust.runtime.summary import Summary

    settings = options.load()
    stream, recording = options.table_stream(settings), options.recording(files, settings)
    with ExitStack() as stack:
        if state := options.given["state"]:
            replay = stack.enter_context(offline.lasting(settings, stream, Path(state)))
        else:
            replay = offline.passing(settings, stream)
        replay.on_event.append(lambda event: sys.stdout.buffer.write(json_line(event)))
        if scores:
            replay.observers.append(Scores(stack.enter_context(create(scores, files))))
        summary = Summary(replay, recording)
        replay.run(recording, recording.where)
        sys.stdout.flush()
        summary.finish()


def create(path: Path, inputs: tuple[Path, ...]) -> TextIO:
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UserError(f"{path} is also an input; choose another name for the output")
    try:
        return path.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
