"""One sensor source's model: its features, its operating modes, and how strange it looks."""

from math import isnan

from edgeclust import algorithms, config
from edgeclust.engine.features import Features
from edgeclust.engine.model import (
    ClusterStatus,
    Context,
    Finding,
    ModelStatus,
    SourceStatus,
    Verdict,
)
from edgeclust.records import Reading
from edgeclust.state import Pages, State, capture, reinstate
from edgeclust.structures.tracker import Tracker


class Sensor:
    SHARED = False

    def __init__(self, settings: config.Stream, pages: Pages, budget: int) -> None:
        params = {"standardize": True} | settings.params
        self.modes = algorithms.create(settings.algorithm_name, params, pages)
        self.features = Features()
        self.source, self.dims, self.seen = "", 0, 0

    def observe(self, record: Reading, context: Context) -> Verdict:
        self.source = record.source
        point = self.features.update(record, context)
        if point is None or any(map(isnan, point)):
            return Verdict(record.source)
        self.dims = self.dims or len(point)
        point = point[: self.dims]
        self.seen += 1
        progress = min(self.seen / 300, 1.0)
        score = self.modes.score_one(point) / 4 if progress == 1 else 0.0
        verdict = Verdict(record.source, self.modes.predict_one(point), score, score >= 1, progress)
        self.modes.learn_one(point)
        while self.tracker.changes:
            change = self.tracker.changes.pop(0)
            context.emit(
                f"cluster_{change.kind}", record.source, change.kind, cluster=change.cluster.id
            )  # type: ignore[arg-type]
        return verdict

    def explain(self, source: str) -> Finding:
        return Finding("novel", "unlike any known mode")

    def accept(self, source: str) -> None:
        """Every reading is learned already."""

    def resolve(self, name: str) -> str | None:
        return name

    def forget(self, source: str) -> bool:
        return True

    def release(self) -> None:
        self.modes.release()

    def describe(self) -> ModelStatus:
        progress, fields = min(self.seen / 300, 1.0), list(self.features.names)
        status = SourceStatus(source=self.source, progress=progress, cluster=-1, fields=fields)
        return ModelStatus([status], [ClusterStatus(c.id, 0.0) for c in self.modes.clusters()])

    @property
    def tracker(self) -> Tracker:
        return self.modes.tracker

    @property
    def nbytes(self) -> int:
        return self.modes.nbytes + self.features.nbytes

    def save(self) -> State:
        return capture(self, ("modes", "features", "source", "dims", "seen"))

    def restore(self, state: State) -> None:
        reinstate(self, state)
