"""BIRCH: clustering features of bounded spread, merged bottom-up.

Zhang, Ramakrishnan and Livny, "BIRCH: An Efficient Data Clustering Method for Very Large
Databases".

A clustering feature keeps the number, sum and sum of squares of its points. That is enough to give
their centre and spread, and two features merge by addition, so no point need be kept. A point joins
the nearest feature if the root mean square spread stays within a threshold, and otherwise starts a
new one. The global phase treats the features as weighted points, and merges the two that add least
to the scatter (the paper's distance D4, which is Ward's) until `k` clusters are left.

Departures:
- `radius` is twice the threshold.
- The features lie in one table, and not in a tree. A scan of a few hundred is quick, and always
  finds the nearest, which a descent may miss.
- We keep the mean and the scatter about it. Sums of squares lose precision far from the origin.
- Weights fade, since a stream has no end. Features under `min_weight` are the paper's outliers.
- A full table drops its lightest tenth. The paper raises the threshold and rebuilds, which one
  burst of noise would make permanent.
- With no `k`, merging is by nearness, and stops at two radii, or a little less if calibrated.
"""

from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.partitioning import ward
from edgeclust.structures.two_phase import TwoPhaseClusterer, TwoPhaseParams


class Birch(TwoPhaseClusterer[TwoPhaseParams]):
    Params = TwoPhaseParams
    COARSENESS, STRETCH = 1.25, 0.87

    def _update(self, point: Point) -> None:
        table = self.table
        table.now = self.count
        row = table.aim(point)
        if row >= 0 and table.spread_with(row) <= self.radius / 2:
            table.absorb(row)
        else:
            table.add()

    def _partition(self, centres: Floats, weights: Floats, before: Ints, k: int) -> Ints:
        return ward(centres, weights, k)
