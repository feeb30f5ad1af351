"""CluStream: a fixed number of micro-clusters, divided by k-means.

Aggarwal, Han, Wang and Yu, "A Framework for Clustering Evolving Data Streams".

A point joins the nearest micro-cluster if it lies within that one's boundary: `boundary` times the
root mean square spread of its points or, for a lone point, the distance to the next micro-cluster.
Otherwise it starts a new one. To keep their number at `capacity`, a stale micro-cluster is deleted
or, if there is none, the two closest merge. Offline, weighted k-means divides them into `k`.

Departures:
- A boundary is never less than `radius`, or a steady reading would cost a merge at every flicker.
  Until the table is full it is just that, which replaces the paper's first pass of k-means.
- Weights fade, and a micro-cluster is stale once it weighs half a point. The paper estimates when
  its last points came, and subtracts stored snapshots to look back over a chosen horizon. We keep
  no snapshots, so the one horizon is `half_life`.
- One start of k-means is the last answer, and the others are fixed, so nothing is random.
- With no `k`, micro-clusters within two radii are joined.
"""

from math import sqrt

import numpy as np

from edgeclust.config import Positive
from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.partitioning import closest_pair, kmeans, nearest, seed_centres
from edgeclust.structures.table import FORGOTTEN
from edgeclust.structures.tracker import NOISE
from edgeclust.structures.two_phase import TwoPhaseClusterer, TwoPhaseParams

FRESH_STARTS = 3
GOLDEN_SECTION = (sqrt(5) - 1) / 2
"""Its multiples are spread evenly round the unit interval, and stand in for random draws."""


class CluStreamParams(TwoPhaseParams, frozen=True):
    boundary: Positive = 2


class CluStream(TwoPhaseClusterer[CluStreamParams]):
    Params = CluStreamParams

    def _update(self, point: Point) -> None:
        table = self.table
        table.now = self.count
        row = table.aim(point)
        if row >= 0 and table.distance(row) <= self.radius:
            table.absorb(row)
        elif table.size < table.capacity:
            table.add()
        else:
            fits = table.distance(row) < self._boundary(row)
            if not fits:
                self._make_room()
            table.aim(point)
            table.absorb(row) if fits else table.add()

    def _boundary(self, row: int) -> float:
        table = self.table
        weight = table.weight(row)
        if weight > 1:
            # A few points understate their spread, which Bessel's correction puts right.
            return self.params.boundary * table.spread(row) * sqrt(weight / max(weight - 1, 1))
        centres = table.centres()
        others = np.delete(centres, row, axis=0)
        return sqrt(nearest(centres[[row]], others)[1][0]) if len(others) else 0.0

    def _make_room(self) -> None:
        table = self.table
        table.overflows += 1
        lightest = int(table.weights().argmin())
        if table.weight(lightest) <= FORGOTTEN or table.size == 1:
            table.remove(table.key(lightest))
        else:
            table.merge(*closest_pair(table.centres()))

    def _partition(self, centres: Floats, weights: Floats, before: Ints, k: int) -> Ints:
        draws = (np.arange(FRESH_STARTS * k) + 1) * GOLDEN_SECTION % 1
        starts = [seed_centres(centres, weights, each) for each in draws.reshape(-1, k).tolist()]
        groups = [before == label for label in sorted(set(before.tolist()) - {NOISE})]
        if len(groups) == k:
            starts.insert(0, np.array([np.average(centres[g], 0, weights[g]) for g in groups]))
        _, means = min((kmeans(centres, weights, start) for start in starts), key=lambda f: f[0])
        return nearest(centres, means)[0]
