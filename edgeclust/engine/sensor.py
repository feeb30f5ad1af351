"""One sensor source's model: its features, its operating modes, and how strange it looks."""

from collections.abc import Callable

from edgeclust import config
from edgeclust.engine.detectors import findings
from edgeclust.engine.detectors.watch import Watch
from edgeclust.engine.features import MIN_HOLD_SECONDS, Features
from edgeclust.engine.model import Context, Finding, ModelStatus, SourceStatus, Verdict
from edgeclust.engine.modes import Modes
from edgeclust.records import Reading
from edgeclust.state import Pages, State, capture, reinstate
from edgeclust.structures.arrays import Point
from edgeclust.structures.tracker import Tracker

HELD_SECONDS = 2 * MIN_HOLD_SECONDS


class Sensor:
    SHARED = False

    def __init__(self, settings: config.Stream, pages: Pages, budget: int) -> None:
        self.features = Features()
        self.modes = Modes(settings, pages)
        self.watch = Watch(settings.sensitivity)
        self.source = ""
        self.point: Point = []
        self.score = 0.0

    def observe(self, record: Reading, context: Context) -> Verdict:
        source = self.source = record.source
        if self.features.doubtful:
            self.drop_fields(self.features.superseded_by(record).__contains__)
        modes, watch = self.modes, self.watch
        if context.resumed:
            watch.interrupt(context.now)
        point = self.features.update(record, context)
        if point is None:
            watch.follow(self.score, context.now)
        else:
            warm, learning = watch.progress == 1, source not in context.frozen
            mode = modes.observe(point, warm, learning)
            tracker = modes.clusterer.tracker
            if tracker.changes and warm:
                watch.forget(modes.announce(source, self.features.names, context))
            # A field that has vanished keeps its value for a while, and must not seem frozen.
            stale = context.now - (0.0 if len(record.names) == len(point) else HELD_SECONDS)
            self.point = point
            self.score = watch.observe(point, stale, mode, tracker, context, learning)
        return Verdict(source, modes.current, self.score, self.score >= 1, watch.progress)

    def explain(self, source: str) -> Finding:
        return findings.explain(self.watch, self.modes, self.features.names, self.point)

    def accept(self, source: str) -> None:
        self.watch.accept()
        self.score = 0.0

    def drop_fields(self, is_unwanted: Callable[[str], bool]) -> None:
        """Erase all that was learned of some fields, and keep what is known of the others."""
        before, columns = len(self.features.names), self.features.drop(is_unwanted)
        if len(columns) < before:
            self.modes.keep(columns)
            old, self.watch = self.watch, Watch(self.watch.sensitivity)
            self.watch.gauges = [old.gauges[at] for at in columns if at < len(old.gauges)]
            self.watch.count, self.watch.progress = old.count, old.progress
            self.point, self.score = [], 0.0

    def resolve(self, name: str) -> str | None:
        return name

    def forget(self, source: str) -> bool:
        return True

    def describe(self) -> ModelStatus:
        names = self.features.names
        status = SourceStatus(
            source=self.source,
            progress=self.watch.progress,
            cluster=self.modes.current,
            fields=list(names),
        )
        return ModelStatus([status], self.modes.describe(names), self.modes.clusterer.details())

    @property
    def tracker(self) -> Tracker:
        return self.modes.clusterer.tracker

    @property
    def nbytes(self) -> int:
        return self.features.nbytes + self.modes.nbytes + self.watch.nbytes

    def save(self) -> State:
        return capture(self, ("features", "modes", "watch", "source", "point", "score"))

    def restore(self, state: State) -> None:
        reinstate(self, state)
