"""D-Stream: fading counts on a grid, with clusters made of dense cells that share a face.

Chen and Tu, "Density-Based Clustering for Real-Time Stream Data".

Cells are two `radius` wide, and only those with points are kept. A cell is dense at `density`
times the mean weight of the cells in the data's bounding box. A transitional cell, at 0.8 times
the mean, joins a dense neighbour but never bridges two clusters. Sporadic cells are dropped.

Departures:
- A dense cell also needs `min_weight`. Otherwise one distant outlier, or a few more dimensions,
  makes the box so large that every cell is dense.
- The box counts as at least 100 cells, or a lone tight cluster could never stand out from it.
- The mean is of the weight so far, not of its limit, so a young model has clusters too.
- With no `radius`, a cell keeps the mean of its points, and cells join when their means are close,
  much as by the attraction of Tu and Chen's later version. Transitional cells then bridge, unless
  they lie in a valley. Faces alone break every thin or slanting shape.
"""

from math import fsum, prod, sqrt

import numpy as np

from edgeclust.config import Positive
from edgeclust.structures.arrays import Floats, Point
from edgeclust.structures.connectivity import adopt, link
from edgeclust.structures.micro import MicroClusterer, MicroParams
from edgeclust.structures.scale import divided, snapped
from edgeclust.structures.table import Table, faded
from edgeclust.structures.tracker import NOISE, Grouping

TRANSITIONAL = 0.8
FEWEST_CELLS = 100
ATTRACTION = 1.4
"""In sides of a cell."""


class DStreamParams(MicroParams, frozen=True):
    half_life: Positive = 1000
    density: Positive = 3


class DStream(MicroClusterer[DStreamParams]):
    """The table's centres are the cells' whole-number coordinates; if calibrated, their means."""

    Params = DStreamParams
    SAVED = ("table",)
    COARSENESS = 0.6

    def _start(self, dims: int) -> None:
        self.table = Table(dims, self.params.capacity, self.params.half_life)
        self.side = 2 * self.radius

    def _update(self, point: Point) -> None:
        table = self.table
        table.now = self.count
        if self.calibrated:
            table.aim(divided(point, self.side))
            row = table.in_cell()
            table.absorb(row) if row >= 0 else table.add()
        else:
            row = table.aim(snapped(point, self.side))
            table.count(row) if row >= 0 and not table.distance(row) else table.add()

    def _places(self) -> Floats:
        return self.table.centres() * self.side

    def _locate(self, point: Point) -> tuple[int, float]:
        if self.calibrated:
            return self.table.locate(divided(point, self.side), ATTRACTION)
        return self.table.locate(snapped(point, self.side), 0.5)

    def _regroup(self) -> Grouping:
        table = self.table
        dense = self._dense_weight()
        transitional = dense * min(TRANSITIONAL / self.params.density, 1)
        sporadic = transitional * (1 - faded(table.idle_times() + 1, self.params.half_life))
        table.keep(table.weights() >= sporadic)
        cells, weights = table.centres(), table.weights()
        if self.calibrated:
            labels = self._link(ATTRACTION, weights >= min(transitional, self.params.min_weight))
            labels[~np.isin(labels, labels[weights >= dense])] = NOISE
        else:
            labels = adopt(cells, 1, link(cells, 1, weights >= dense), weights >= transitional)
        grouping = table.grouped(labels)
        grouping.centres, grouping.spreads = cells * self.side, self.side / sqrt(12)
        return grouping

    def _dense_weight(self) -> float:
        if not self.table.size:
            return self.params.min_weight
        cells: float = prod((np.ptp(self.table.centres(), axis=0) + 1).tolist())
        mean: float = fsum(self.table.weights().tolist()) / max(cells, FEWEST_CELLS)
        return max(self.params.density * mean, self.params.min_weight)
