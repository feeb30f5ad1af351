"""The contract that every numeric algorithm meets, and the work that they would all repeat."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import isfinite
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from edgeclust.config import Positive, Section
from edgeclust.state import Pages, State, capture, reinstate
from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.tracker import NOISE, Cluster, Grouping, Tracker

WARM_UP = 100


class Params(Section, frozen=True):
    radius: Positive | None = None
    standardize: bool | None = None
    """Measure each field in units of its own spread. The default unless a radius is given."""


P = TypeVar("P", bound=Params)


class Clusterer(ABC, Generic[P]):
    """Learns points one at a time and regroups every so often. Its clock counts points.

    An algorithm fills in the four abstract methods, all of which work in the model's own units.
    """

    Params: ClassVar[type[Any]]
    SAVED: ClassVar[tuple[str, ...]]
    """The algorithm's own attributes that make up its state once it has started."""

    def __init__(self, params: P, pages: Pages) -> None:
        self.params, self.pages = params, pages
        self.tracker = Tracker()
        self.count = 0
        self.next_regroup = 0
        self.radius = 0.0
        self.offset: Point = []
        self.unit: Point = []
        self.sample: list[Point] = []

    @abstractmethod
    def _start(self, dims: int) -> None:
        """Build empty structures. `radius` is set by now."""

    @abstractmethod
    def _learn(self, point: Point) -> None: ...

    @abstractmethod
    def _locate(self, point: Point) -> tuple[int, float]:
        """The point's key (NOISE for none), and its distance from the clusters in radii."""

    @abstractmethod
    def _regroup(self) -> Grouping:
        """Do the periodic work, and say which keys now belong together."""

    def learn_one(self, x: Sequence[float]) -> None:
        point = self._place(x)
        if not self.radius:
            self._warm_up(point)
            return
        self.count += 1
        self._learn(point)
        if self.count >= self.next_regroup:
            self.regroup()

    def predict_one(self, x: Sequence[float]) -> int:
        """The stable id of the point's cluster; -1 is noise."""
        point = self._place(x)
        return self.tracker.ids.get(self._locate(point)[0], NOISE) if self.radius else NOISE

    def score_one(self, x: Sequence[float]) -> float:
        """0 during warm-up; higher is stranger; above 1 lies outside every cluster."""
        point = self._place(x)
        return self._locate(point)[1] if self.radius else 0.0

    def learn_many(self, rows: ArrayLike) -> None:
        for x in np.asarray(rows, float).tolist():
            self.learn_one(x)

    def predict_many(self, rows: ArrayLike) -> Ints:
        return np.array([self.predict_one(x) for x in np.asarray(rows, float).tolist()], np.int64)

    def clusters(self) -> list[Cluster]:
        """The clusters at the last regrouping, in the data's units."""
        return self.tracker.clusters()

    def regroup(self) -> None:
        """Bring the clusters up to date. Learning does so by itself, more often while young."""
        grouping = self._regroup()
        if grouping.centres is not None:
            grouping.centres = grouping.centres * self.unit + self.offset
            grouping.spreads = np.multiply(grouping.spreads, self.unit)
        self.tracker.update(grouping)
        self.next_regroup = self.count + min(max(self.count // 8, 16), 500)

    def release(self) -> None:
        """Free whatever the model holds in pages. It is not used afterwards."""

    def _place(self, x: Sequence[float]) -> Point:
        dims = len(self.unit or (self.sample[0] if self.sample else x))
        if len(x) != dims or not all(map(isfinite, x)):
            raise ValueError(f"a point must be {dims} finite numbers")
        if not self.unit:
            return [float(value) for value in x]
        return [(v - o) / u for v, o, u in zip(x, self.offset, self.unit, strict=True)]

    def _warm_up(self, point: Point) -> None:
        self.sample.append(point)
        standardize = self.params.standardize or not self.params.radius
        if standardize and len(self.sample) < WARM_UP:
            return
        sample: Floats = np.array(self.sample)
        spread = sample.std(axis=0) * standardize
        self.offset = (sample.mean(axis=0) * standardize).tolist()
        self.unit = np.where(spread > 0, spread, 1.0).tolist()
        self.radius = self.params.radius or 0.3 * len(point) ** 0.5
        self.sample = []
        self._start(len(point))
        self.learn_many(sample)

    @property
    def nbytes(self) -> int:
        """Memory held now."""
        own = (getattr(self, name) for name in self.SAVED) if self.radius else ()
        return self.tracker.nbytes + sum(getattr(part, "nbytes", 0) for part in own)

    def save(self) -> State:
        shared = ("tracker", "count", "next_regroup", "radius", "offset", "unit", "sample")
        own = self.SAVED if self.radius else ()
        return {"shared": capture(self, shared), "own": capture(self, own)}

    def restore(self, state: State) -> None:
        reinstate(self, state["shared"])
        if self.radius:
            self._start(len(self.unit))
            reinstate(self, state["own"])
