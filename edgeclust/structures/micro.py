"""What the algorithms that summarise points in a table of micro-clusters have in common."""

from typing import Any, TypeVar

from edgeclust.config import Count, Positive
from edgeclust.structures.arrays import Point
from edgeclust.structures.clusterer import Clusterer, Params
from edgeclust.structures.table import Table


class MicroParams(Params, frozen=True):
    capacity: Count = 256
    min_weight: Positive = 3
    """The points that a micro-cluster needs before it can be part of a cluster."""


P = TypeVar("P", bound=MicroParams)


class MicroClusterer(Clusterer[P]):
    """A point belongs to the nearest clustered centre within `radius`."""

    table: Table

    def _locate(self, point: Point) -> tuple[int, float]:
        return self.table.locate(point, self.radius)

    def details(self) -> dict[str, Any]:
        size, overflows = (self.table.size, self.table.overflows) if self.radius else (0, 0)
        return {"micro_clusters": size, "overflows": overflows}
