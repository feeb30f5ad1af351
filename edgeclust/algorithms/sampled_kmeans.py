"""Weighted k-means over a sample of the stream: a reservoir, or a sliding window.

Two of the systems compared in "Data Stream Clustering Techniques, Applications, and Models".

The sample holds `window` points. At each regrouping k-means runs on it, and the best of several
starts gives the clusters. They are convex, and every point is in one: there is no noise, although
a far point still has a high score.

Departures:
- One start is the last answer, and two are fresh. The survey makes ten fresh starts each time,
  which costs more and lets the clusters jump about.
- A point is labelled by its nearest centre, not by its nearest sampled point.
- With no `k`, it is the number of sizeable groups that the sample makes, linked at two radii.
"""

from abc import abstractmethod
from math import inf
from typing import TypeVar

import numpy as np

from edgeclust.config import Count, Positive
from edgeclust.structures.arrays import Floats, Point
from edgeclust.structures.clusterer import Clusterer, Params
from edgeclust.structures.connectivity import link
from edgeclust.structures.partitioning import kmeans, nearest, seed_centres
from edgeclust.structures.points import Points
from edgeclust.structures.table import Table, faded
from edgeclust.structures.tracker import NOISE, Grouping

FRESH_STARTS = 2
SIZEABLE = 0.03
"""The share of the sample that a group needs to count towards k."""
MOST_LINKED = 256
MULTIPLIER, INCREMENT, MODULUS = 6364136223846793005, 1442695040888963407, 2**64
"""Knuth's linear congruential generator, whose whole state is one number."""


class SampleParams(Params, frozen=True):
    k: Count | None = None
    window: Count = 256
    seed: Count = 1


class ReservoirParams(SampleParams, frozen=True):
    biased: bool = True
    """Favour recent points. Otherwise every point so far is equally likely to be held."""


class WindowParams(SampleParams, frozen=True):
    half_life: Positive = 1000


P = TypeVar("P", bound=SampleParams)


class SampledKMeans(Clusterer[P]):
    SAVED = ("points", "means", "keys", "reaches", "next_key", "random_state")

    def _start(self, dims: int) -> None:
        self.points = Points(dims, self.params.window)
        self.means = Table(dims, self.most_keys, half_life=inf)
        self.keys: list[int] = []
        self.reaches: list[float] = []
        """How far each cluster extends from its mean."""
        self.next_key = 0
        self.random_state = self.params.seed

    @abstractmethod
    def _weights(self) -> Floats:
        """The weight of each point in the sample."""

    def _draw(self) -> float:
        self.random_state = (self.random_state * MULTIPLIER + INCREMENT) % MODULUS
        return (self.random_state >> 11) * 2.0**-53

    def _locate(self, point: Point) -> tuple[int, float]:
        row = self.means.aim(point)
        return self.keys[row], min(self.means.distance(row) / self.reaches[row], 1e300)

    def _regroup(self) -> Grouping:
        points, weights = self.points.array(), self._weights()
        labels, squares = nearest(points, centres := self._fit(points, weights))
        totals = np.bincount(labels, weights, len(centres)).astype(float)
        used = totals > 0
        variances = np.bincount(labels, weights * squares, len(centres))[used] / totals[used]
        centres, totals = centres[used], totals[used]
        self.keys = self._inherit_keys(centres, totals)
        self.reaches = (self.radius + 2 * np.sqrt(variances)).tolist()
        self.means.keep(np.zeros(0, np.int64))
        for centre in centres.tolist():
            self.means.aim(centre)
            self.means.add()
        spreads = np.sqrt(variances / self.dims)[:, None]
        return Grouping(np.array(self.keys), np.arange(len(centres)), totals, centres, spreads)

    def _fit(self, points: Floats, weights: Floats) -> Floats:
        k = min(self.params.k or self._count_groups(points), len(points))
        starts = [self.means.centres()] if self.means.size == k else []
        for _ in range(FRESH_STARTS):
            starts.append(seed_centres(points, weights, [self._draw() for _ in range(k)]))
        return min((kmeans(points, weights, start) for start in starts), key=lambda fit: fit[0])[1]

    def _count_groups(self, points: Floats) -> int:
        some = points[:: 1 + (len(points) - 1) // MOST_LINKED]
        sizes = np.bincount(link(some, 2 * self.radius, np.ones(len(some), bool)))
        return max(int((sizes >= max(SIZEABLE * len(some), 3)).sum()), 1)

    def _inherit_keys(self, centres: Floats, weights: Floats) -> list[int]:
        """Each old cluster's key goes to the heaviest new centre that lies in it."""
        keys = [NOISE] * len(centres)
        for row in np.argsort(-weights, kind="stable").tolist():
            key, reaches = self._locate(centres[row].tolist()) if self.keys else (NOISE, inf)
            if reaches > 1 or key in keys:
                key, self.next_key = self.next_key, self.next_key + 1
            keys[row] = key
        return keys

    def details(self) -> dict[str, int]:
        return {"sampled_points": self.points.size if self.radius else 0}

    @property
    def most_keys(self) -> int:
        return min(self.params.k or int(1 / SIZEABLE), self.params.window)

    @property
    def most_bytes(self) -> int:
        return super().most_bytes + 8 * self.dims * self.params.window


class ReservoirKMeans(SampledKMeans[ReservoirParams]):
    Params = ReservoirParams

    def _learn(self, point: Point) -> None:
        points, window = self.points, self.params.window
        if self.params.biased:
            points.put(min(int(self._draw() * window), points.size), point)
        elif self.count <= window:
            points.put(points.size, point)
        elif (slot := int(self._draw() * self.count)) < window:
            points.put(slot, point)

    def _weights(self) -> Floats:
        return np.ones(self.points.size)


class WindowKMeans(SampledKMeans[WindowParams]):
    Params = WindowParams

    def _learn(self, point: Point) -> None:
        self.points.put((self.count - 1) % self.params.window, point)

    def _weights(self) -> Floats:
        ages = (self.count - 1 - np.arange(self.points.size, dtype=np.int64)) % self.params.window
        return np.maximum(faded(ages, self.params.half_life), np.finfo(float).tiny)
