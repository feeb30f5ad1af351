import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgeclust import config
from edgeclust.cli import imports
from edgeclust.cli.options import BROKER, INPUT, MODELS, OUTPUT, RECORDINGS, STATE, Options, taking
from edgeclust.cli.outputs import positive, replacing, say
from edgeclust.errors import Failure, UserError, needs_extra

if TYPE_CHECKING:
    from edgeclust.evaluation.expectation import Expectation
    from edgeclust.evaluation.quality import Quality
    from edgeclust.runtime.replay.loop import Replay

SAVED = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=INPUT)
@click.option("--scores", type=OUTPUT, help="Write a CSV line for each record.")
@click.option("--report", type=OUTPUT, help="Draw the run as one HTML page.")
@click.option("--horizon", type=click.IntRange(2), help="Records a source to measure at a time.")
@click.option("--expect", type=SAVED, help="Fail unless the events match these saved ones.")
@click.option("--publish", is_flag=True, help="Send the events to the broker too.")
@click.option("--speed", type=positive, metavar="N", help="Publish at N times the recorded pace.")
@taking(STATE, BROKER, MODELS, *RECORDINGS)
def command(
    options: Options,
    files: tuple[Path, ...],
    scores: Path | None,
    report: Path | None,
    horizon: int | None,
    expect: Path | None,
    publish: bool,
    speed: float | None,
) -> None:
    """Run the engine over recordings or tables, and print the events.

    edgeclust replay history.csv --key device
    """
    with imports.without_collections():
        from edgeclust.formats.outputs.encoding import json_line
        from edgeclust.runtime.replay import engines
        from edgeclust.runtime.replay.scores import Scores
        from edgeclust.runtime.replay.summary import RunSummary
        from edgeclust.runtime.systemd import state_path

    given, settings = options.given, options.load()
    if speed and not publish:
        raise UserError("--speed needs --publish")
    if (given["broker"] or options.sets("mqtt")) and not publish:
        raise UserError("--broker and --set mqtt need --publish")
    if horizon and not given["label"]:
        raise UserError("--horizon needs --label")
    if report:
        with needs_extra("report"):
            from edgeclust.evaluation.report import History, draw
    stream, recording = options.table_stream(settings), options.recording(files, settings)
    inputs = (*files, expect, *options.files(settings))
    # Files change as this block ends, and only if all went well: the state first, then the rest.
    with ExitStack() as stack:
        # Being stopped must clear the drafts away, as Ctrl-C does.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, usual)
        table = stack.enter_context(replacing(scores, inputs)) if scores else None
        page = stack.enter_context(replacing(report, (*inputs, scores))) if report else None
        if given["state"] or options.sets("state"):
            replay = stack.enter_context(engines.persistent(settings, stream, state_path(settings)))
        else:
            replay = engines.temporary(settings, stream)
        replay.on_event.append(lambda event: sys.stdout.buffer.write(json_line(event)))
        quality = _measure(replay, horizon) if given["label"] else None
        expectation = _expect(replay, expect) if expect else None
        if publish:
            _publish(replay, settings.mqtt, speed, stack)
        if table:
            replay.observers.append(Scores(table))
        if page:
            history = History(replay.engine)
            replay.observers.append(history)
            replay.on_event.append(history.event)
        summary = RunSummary(replay, recording)
        replay.run(recording, recording.where)
        sys.stdout.flush()
        summary.finish()
        if quality:
            say(*quality.lines())
        if page:
            from edgeclust.engine.engine_status import describe

            title = ", ".join(path.name for path in files)
            page.write(draw(title, describe(replay.engine), history, quality, settings.timezone))
        for file in filter(None, (table, page)):
            file.flush()  # a full disk must show before anything is replaced
        if expectation:
            say(*expectation.differences())
            if not expectation.is_met:
                raise Failure(expectation.verdict())
            say(expectation.verdict())


def _measure(replay: "Replay", horizon: int | None) -> "Quality":
    from edgeclust.evaluation.quality import HORIZON, Quality

    replay.observers.append(quality := Quality(horizon or HORIZON))
    return quality


def _expect(replay: "Replay", path: Path) -> "Expectation":
    from edgeclust.evaluation.expectation import Expectation

    with path.open("rb") as lines:
        expectation = Expectation(lines, str(path))
    replay.on_event.append(expectation.event)
    return expectation


def _publish(replay: "Replay", mqtt: config.Mqtt, speed: float | None, stack: ExitStack) -> None:
    from edgeclust.runtime.replay.replay_publisher import ReplayPublisher

    publisher = stack.enter_context(ReplayPublisher(mqtt, speed or float("inf")))
    # Each event is printed once it has been sent.
    replay.on_event[:] = [publisher.event, *replay.on_event, lambda _: sys.stdout.flush()]
    replay.on_pause.append(publisher.keep_alive)
