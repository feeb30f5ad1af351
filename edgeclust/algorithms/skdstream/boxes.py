"""Cluster cells: minimum bounding boxes with a weight. All lengths are in radii."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgeclust.structures.arrays import Floats
from edgeclust.structures.tracker import NOISE

ABSORB = 0.25
"""A point this near a cell adds to its weight."""
MEMBER = 0.5
"""A point this near a cell is in its cluster."""
FARTHEST = 1e100
"""Any further, and squares of distances would overflow."""
LEAST_AREA = 1.5
"""However small its box, a cell catches the noise around it, and must outweigh that to live."""
DEATH, PAGE_OUT = 0.5, 2.0
"""Multiples of the density at which a cell is born. The gaps keep cells from flickering."""


def adjacency(dims: int) -> float:
    """The gap within which two cells are in one cluster.

    On a line that is one radius. With more fields, boxes have corners that no point comes near.
    """
    return 0.75 + 0.25 / dims


@dataclass(slots=True)
class Boxes:
    """A row per cell: low corner, high corner, key, label, weight. One array makes one page."""

    rows: Floats

    @classmethod
    def of(cls, low: Floats, high: Floats, weights: ArrayLike = 0.0) -> "Boxes":
        cells = cls(np.concatenate([low, high, np.zeros((len(low), 3))], axis=1))
        cells.labels[:], cells.weights[:] = NOISE, weights
        return cells

    @classmethod
    def join(cls, parts: Iterable["Boxes"]) -> "Boxes":
        return cls(np.concatenate([part.rows for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: ArrayLike) -> "Boxes":
        return Boxes(self.rows[np.asarray(which)])

    @property
    def dims(self) -> int:
        return (int(self.rows.shape[1]) - 3) // 2

    @property
    def low(self) -> Floats:
        return self.rows[:, : self.dims]

    @property
    def high(self) -> Floats:
        return self.rows[:, self.dims : -3]

    @property
    def keys(self) -> Floats:
        return self.rows[:, -3]

    @property
    def labels(self) -> Floats:
        """Equal for cells that were in one cluster at the last regrouping; -1 for none."""
        return self.rows[:, -2]

    @property
    def weights(self) -> Floats:
        return self.rows[:, -1]

    def areas(self) -> Floats:
        """The two longest sides multiplied, each counting as at least one radius.

        True volume is zero for a flat box, and spans many magnitudes in 30 dimensions.
        """
        areas: Floats = np.sort(np.maximum(self.high - self.low, 1.0))[:, -2:].prod(axis=1)
        return np.maximum(areas, LEAST_AREA)

    def densities(self) -> Floats:
        return self.weights / self.areas()
