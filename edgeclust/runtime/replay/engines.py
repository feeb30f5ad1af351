"""An engine for a replay: either a temporary one, or that of a state file to be added to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import asdict, replace

from edgeclust import config
from edgeclust.engine.engine import Engine, validate
from edgeclust.errors import Failure
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.replay.loop import Replay
from edgeclust.storage.scratch import ScratchPages


def temporary(settings: config.Config, default: str) -> Replay:
    validate(settings, ScratchPages())
    engine = Engine(ScratchPages())
    engine.configure(settings.streams, settings.limits)
    return Replay(engine, Intake(settings.streams), default)


def _added(settings: config.Config, engine: Engine) -> config.Config:
    """A replay adds to a file: the streams and limits that it leaves unsaid stay as they are."""
    streams = {name: stream.settings for name, stream in engine.streams.items()}
    default = config.Limits()
    given = {k: v for k, v in asdict(settings.limits).items() if v != getattr(default, k)}
    return replace(
        settings, streams=streams | settings.streams, limits=replace(engine.limits, **given)
    )


@contextmanager
def persistent(settings: config.Config, default: str, path: Path) -> Iterator[Replay]:
    """It works on a copy, so a replay that fails leaves the file as it was."""
    from edgeclust.runtime import disk
    from edgeclust.runtime.session import Session
    from edgeclust.storage.draft import drafting

    temporary(settings, default)  # find any mistake before touching the file
    with drafting(path) as draft, Session(draft) as session:
        session.configure(_added(settings, session.engine))
        session.listen(settings.streams)
        replay = Replay(session.engine, session.intake, default)
        # History is for `status`: a daemon that starts on this file must not publish it.
        replay.on_event.append(session.store.outbox.remember)
        replay.on_pause.append(session.commit_if_urgent)
        yield replay
        batch = session.batch
        batch.received, batch.skipped = replay.rows, dict(replay.skipped)
        batch.examples = {reason: places[0] for reason, places in replay.places.items()}
        session.purge()
        if disk.is_full(session):
            raise Failure(f"{path} would outgrow limits.disk and lose models; raise the limit")
        session.store.shrink()
        if not session.saving:
            raise Failure(f"could not save to {path}")
