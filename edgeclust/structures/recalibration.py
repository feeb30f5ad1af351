"""A calibration that goes on learning, for the algorithms that rest on one radius."""

from abc import abstractmethod
from array import array
from collections.abc import Iterator
from typing import ClassVar, TypeVar

import numpy as np

from edgeclust.state import Pages, Saved
from edgeclust.structures.arrays import Flags, Floats, Ints, Point
from edgeclust.structures.calibration import PROBES, Calibration, recalibrate
from edgeclust.structures.clusterer import Clusterer, Params
from edgeclust.structures.density import Density
from edgeclust.structures.partitioning import nearest
from edgeclust.structures.tracker import NOISE
from edgeclust.structures.watershed import watershed

SAMPLE = 1000
"""The latest points, which a review measures and a rebuilt model learns again."""
FIRST_REVIEW, LONGEST_WAIT = 250, 4000
"""The wait doubles from one to the other, and is always a multiple of the first."""
STEADY, MOST_SKIPPED = 1.1, 4
"""So many reviews in a row are skipped while density and spreads stay within this factor."""
TOLERANCE = 1.2
"""The factor by which the radius, along any field, must be wrong to be worth changing."""
PATIENCE = 3
"""Reviews in a row that must ask for a finer radius. A quiet period is no reason for one."""
NEGLIGIBLE = 0.01
"""The share of the weight that a cluster may have and yet be lost in rebuilding."""
BANDWIDTH = 1.5
"""The radii within which points count towards the density at a place."""
CONTACT, KNOWN_CONTACT = 1.0, 1.3
"""The radii within which the points of two places touch: at first, and once in one cluster."""
ADJACENT = 1.25
"""Their centres must be within this many times the usual reach too."""

P = TypeVar("P", bound=Params)


class RecalibratingClusterer(Clusterer[P]):
    """With no `radius` given, reviews its units and radius from time to time.

    When they change, it empties its structures and learns the latest points again. Each new key
    starts in the cluster that its nearest point was in, so clusters keep their ids.

    No one radius suits both dense clusters and sparse ones. So it errs on the wide side, and
    valleys in the density of the latest points part what it would join.
    """

    SAVED: ClassVar[Saved] = (
        ("latest", array), "next_review", "finer_reviews", "settled_stats", "skipped_reviews",
        "started",
    )  # fmt: skip

    MARGIN: ClassVar[float] = 2.0
    """How many times as far as in its paper a cluster reaches, to take in its thin edge."""

    def __init__(self, params: P, pages: Pages) -> None:
        super().__init__(params, pages)
        self.calibrated = params.radius is None
        self.coarseness = self.COARSENESS
        self.margin = self.MARGIN if self.calibrated else 1.0
        self.latest = array("d")
        """The values of the points that were learned last, end to end."""
        self.next_review = FIRST_REVIEW
        self.finer_reviews = 0
        self.settled_stats: list[float] = []
        """Each field's spread, and the density, at the last review if it asked for no change."""
        self.skipped_reviews = 0
        self.started = 0
        """The count at which the present structures were empty."""

    @abstractmethod
    def _update(self, point: Point) -> None:
        """Learn a point: the algorithm's own rule."""

    def _restart(self, calibration: Calibration, sample: Floats) -> None:
        """Replace the structures by empty ones. An algorithm carries over its next key."""
        self._adopt(calibration)

    def _learn(self, point: Point) -> None:
        if self.calibrated:
            self.latest.fromlist(point)
        self._update(point)

    def _place_many(self, table: Floats) -> Iterator[list[Point]]:
        # Rows are scaled ahead of learning, so a batch ends wherever the units may change.
        first = (self.next_review - self.count - 1) % FIRST_REVIEW + 1
        for rows in np.split(table, range(first, len(table), FIRST_REVIEW)):
            yield from super()._place_many(rows)

    def regroup(self) -> None:
        del self.latest[: -SAMPLE * self.dims]
        if self.calibrated and self.count >= self.next_review:
            self._review()
        super().regroup()
        if self.calibrated:
            self.next_regroup = min(self.next_regroup, self.next_review)

    def _latest_points(self) -> Floats:
        return np.array(self.latest).reshape(-1, self.dims)

    def _peaks(
        self, places: Floats, pairs: Ints, adjacent: Flags, before: Ints, wide: Flags | bool = False
    ) -> Ints:
        """Label places by their peak. Of the `pairs` that are near, only adjacent ones may touch.

        Weights would not do for density: a young or crowded micro-cluster is light too. Nor do two
        centres show whether there is a gap between their points. That cannot be checked for a place
        with none of the latest, or one too `wide` for its centre to stand for it.
        """
        radius = self.radius / self.coarseness
        bandwidth = BANDWIDTH * radius
        density = Density(places, self._latest_points(), bandwidth)
        close = pairs.compress(adjacent, axis=0)
        one, other = before.take(close.T)
        gaps = radius * np.where((one == other) & (one != NOISE), KNOWN_CONTACT, CONTACT)
        touching = adjacent.copy()
        heights, counts = density.heights, density.counts
        unchecked = ((counts == 0) | wide).take(close.T).any(axis=0)
        touching[adjacent] = unchecked | density.in_contact(close, gaps)
        return watershed(pairs, touching, heights, places / bandwidth, counts, before)

    def _review(self) -> None:
        points = self._latest_points()
        probes, bandwidth = points[:PROBES], BANDWIDTH * self.radius / self.coarseness
        stats = np.append(points.std(axis=0), Density(probes, points, bandwidth).heights.mean())
        if self.skipped_reviews < MOST_SKIPPED and self._is_steady(stats):
            self.skipped_reviews += 1
        else:
            is_settled = not self._recalibrate(points) and self.count >= LONGEST_WAIT
            self.settled_stats, self.skipped_reviews = stats.tolist() if is_settled else [], 0
        wait = min(self.count - self.count % FIRST_REVIEW, LONGEST_WAIT)
        self.next_review = self.count - (self.count - self.next_review) % FIRST_REVIEW + wait

    def _is_steady(self, stats: Floats) -> bool:
        if not (settled := self.settled_stats):
            return False
        return bool((np.maximum(stats, settled) <= STEADY * np.minimum(stats, settled)).all())

    def _recalibrate(self, points: Floats) -> bool:
        """Change the calibration if it is time to. True if a change is made or pending."""
        sample, _ = self.scale.revert(points, 0.0)
        if calibration := self._better_calibration(sample):
            ids = [self.tracker.ids.get(self._locate(each)[0], NOISE) for each in points.tolist()]
            if self._are_all_among(ids):
                self._rebuild(calibration, sample, ids)
                self.finer_reviews = 0
        return bool(calibration or self.finer_reviews)

    @np.errstate(over="ignore")
    def _better_calibration(self, sample: Floats) -> Calibration | None:
        old = self.calibration
        new = recalibrate(sample, old, self.params.standardize is not False, self.coarseness)
        if self.count <= SAMPLE:
            return new  # every point so far is at hand, so nothing is lost by starting again
        ratios = np.divide(new.unit, old.unit) * (new.radius / old.radius)
        self.finer_reviews = self.finer_reviews + 1 if ratios.min() < 1 / TOLERANCE else 0
        if self.finer_reviews >= PATIENCE:
            return new
        # Until then, no field's reach may shrink.
        kept = np.multiply(old.unit, old.radius / new.radius)
        new.unit = np.clip(kept, new.unit, np.finfo(float).max).tolist()
        return new if ratios.max() > TOLERANCE else None

    def _are_all_among(self, ids: list[int]) -> bool:
        """A cluster that is lying idle would be lost, so the change waits until it is seen."""
        clusters, seen = self.clusters(), set(ids)
        least = NEGLIGIBLE * sum(cluster.weight for cluster in clusters)
        return all(cluster.id in seen or cluster.weight <= least for cluster in clusters)

    def _rebuild(self, calibration: Calibration, sample: Floats, ids: list[int]) -> None:
        self.count = self.started = self.count - len(sample)
        self._restart(calibration, sample)
        self.latest = array("d")
        for point in (points := self.scale.place_many(sample)):
            self.count += 1
            self._learn(point)
        grouping = self._regroup()
        assert grouping.centres is not None
        self.tracker.rekey(grouping, np.take(ids, nearest(grouping.centres, np.array(points))[0]))

    @property
    def most_bytes(self) -> int:
        held = SAMPLE + min(self.params.regroup_every, LONGEST_WAIT) if self.calibrated else 0
        return super().most_bytes + 8 * self.dims * held
