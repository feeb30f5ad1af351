"""What the algorithms that summarise points in a table of micro-clusters have in common."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from edgeclust.config import Count, Positive
from edgeclust.structures.arrays import Flags, Floats, Ints, Point
from edgeclust.structures.calibration import Calibration
from edgeclust.structures.clusterer import Params
from edgeclust.structures.connectivity import link, neighbours
from edgeclust.structures.recalibration import ADJACENT, RecalibratingClusterer
from edgeclust.structures.table import Table
from edgeclust.structures.tracker import NOISE


class MicroParams(Params, frozen=True):
    capacity: Count = 256
    min_weight: Positive = 3
    """The points that a micro-cluster needs before it can be part of a cluster."""


P = TypeVar("P", bound=MicroParams)


class MicroClusterer(RecalibratingClusterer[P]):
    """A point belongs to the nearest clustered centre within `margin` radii."""

    STRETCH: ClassVar[float] = 1.0
    """With no `radius`, the reach of a link as a multiple of the paper's."""

    table: Table

    def _locate(self, point: Point) -> tuple[int, float]:
        return self.table.locate(point, self.margin * self.radius)

    def _link(self, reach: Floats | float, members: Flags) -> Ints:
        """Label the members by connection; with no `radius` given, parted at valleys."""
        table, centres = self.table, self.table.centres()
        if not self.calibrated:
            return link(centres, reach, members)
        pairs, shares = neighbours(centres, self.margin * self.STRETCH * reach, members)
        adjacent = shares <= ADJACENT / self.margin
        peaks = self._peaks(self._places(), pairs, adjacent, table.last_labels())
        return np.where(members, peaks, NOISE)

    def _places(self) -> Floats:
        """The centres in the model's units."""
        return self.table.centres()

    def _restart(self, calibration: Calibration, sample: Floats) -> None:
        former = self.table
        super()._restart(calibration, sample)
        self.table.next_key, self.table.overflows = former.next_key, former.overflows

    def details(self) -> dict[str, Any]:
        size, overflows = (self.table.size, self.table.overflows) if self.radius else (0, 0)
        return {"micro_clusters": size, "overflows": overflows}
