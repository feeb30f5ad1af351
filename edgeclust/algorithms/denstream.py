"""DenStream: fading micro-clusters of bounded spread, grouped as DBSCAN groups points.

Cao, Ester, Qian and Zhou, "Density-Based Clustering over an Evolving Data Stream with Noise".

A point joins the nearest potential micro-cluster, one of at least `min_weight`, if the root mean
square spread stays within epsilon; failing that the nearest outlier one; failing that it starts
an outlier. Outliers that grow too slowly ever to become potential are pruned. Micro-clusters of
twice `min_weight` are cores, connected cores are a cluster, and the other potentials are its edge.

Departures:
- `radius` is two epsilons, and also limits how far off a point may be. By spread alone, a heavy
  micro-cluster swallows any outlier.
- Cores connect within 2√3 epsilons, which is how far apart full micro-clusters lie along a line.
  At the paper's two, a cluster falls apart as its micro-clusters fill.
- There is no first pass of DBSCAN: the stream rule builds the same micro-clusters soon enough.
- With no `radius`, cores do not connect across a valley in the density.
"""

from math import log2, sqrt

import numpy as np

from edgeclust.config import Positive
from edgeclust.structures.arrays import Point
from edgeclust.structures.connectivity import adopt
from edgeclust.structures.micro import MicroClusterer, MicroParams
from edgeclust.structures.table import Table, faded
from edgeclust.structures.tracker import Grouping

BETA = 0.5
"""A potential micro-cluster's least weight, as a share of a core's."""
LINK = sqrt(3)
"""In radii."""


class DenStreamParams(MicroParams, frozen=True):
    half_life: Positive = 1000


class DenStream(MicroClusterer[DenStreamParams]):
    Params = DenStreamParams
    SAVED = ("table", "pruned")
    COARSENESS = 1.25

    def _start(self, dims: int) -> None:
        self.table = Table(dims, self.params.capacity, self.params.half_life)
        self.pruned = 0

    def _update(self, point: Point) -> None:
        table, least = self.table, self.params.min_weight
        table.now = self.count
        row = table.aim(point)
        if row >= 0 and table.weight(row) >= least and self._absorbed(row):
            return  # the usual case, and a short cut to what follows
        near = sorted(table.within(self.radius), key=table.distance)
        potentials = [row for row in near if table.weight(row) >= least]
        outliers = [row for row in near if table.weight(row) < least]
        if not any(map(self._absorbed, potentials[:1] + outliers[:1])):
            table.add()

    def _absorbed(self, row: int) -> bool:
        table = self.table
        if table.distance(row) > self.radius or table.spread_with(row) > self.radius / 2:
            return False
        table.absorb(row)
        return True

    def _regroup(self) -> Grouping:
        self._prune()
        table, least, reach = self.table, self.params.min_weight, LINK * self.radius
        centres, weights = table.centres(), table.weights()
        cores = self._link(reach, weights >= least / BETA)
        return table.grouped(adopt(centres, reach, cores, weights >= least))

    def _prune(self) -> None:
        """One point per period just sustains a potential. Drop whatever has had fewer."""
        table, half_life = self.table, self.params.half_life
        least = max(self.params.min_weight, 2)
        period = half_life * log2(least / (least - 1))
        if self.count - self.pruned >= period:
            self.pruned = self.count
            sustained = least - (least - 1) * faded(table.ages(), half_life)
            table.keep(table.weights() >= np.minimum(sustained, self.params.min_weight))
