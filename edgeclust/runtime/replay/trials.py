"""One recording replayed many times over, for `tune`. It is read afresh, so memory stays flat."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path

import msgspec

from edgeclust import config
from edgeclust.evaluation.goals import Part
from edgeclust.formats.recordings import Recording
from edgeclust.runtime.replay import engines
from edgeclust.runtime.replay.loop import Row
from edgeclust.runtime.replay.summary import RunSummary


class Trials:
    def __init__(self, settings: config.Config, stream: str, read: Callable[[], Recording]) -> None:
        self.settings, self.stream, self.read = settings, stream, read

    def survey(self) -> Part:
        """Replay it all as configured, and say what was read."""
        replay, recording = engines.temporary(self.settings, self.stream), self.read()
        whole = Part(self.stream, range(sys.maxsize))
        replay.observers.append(whole)
        summary = RunSummary(replay, recording)
        replay.run(_renumbered(recording), recording.where)
        summary.finish()
        return whole

    def run(self, candidate: config.StreamConfig, parts: list[Part]) -> None:
        streams = self.settings.streams | {self.stream: candidate}
        settings = msgspec.structs.replace(self.settings, streams=streams)
        replay, end = engines.temporary(settings, self.stream), parts[-1].rows.stop
        replay.observers += parts
        replay.on_event += [part.event for part in parts]
        replay.run(takewhile(lambda row: row[0] < end, _renumbered(self.read())))


def _renumbered(rows: Iterable[Row]) -> Iterator[Row]:
    """In order of time, since a part is a span of it and a table's own order may be any."""
    return ((number, item, label) for number, (_, item, label) in enumerate(rows, 1))


def fingerprint(paths: Iterable[Path], *question: object) -> str:
    """The same for workers that ask the same of the same data, and so may share a study."""
    digest = hashlib.sha256(msgspec.json.encode(question))
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"edgeclust-{digest.hexdigest()[:16]}"
