"""Cluster cells: minimum bounding boxes with a weight. All lengths are in radii."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgeclust.structures.arrays import Floats

ABSORB = 0.25
"""A point this near a cell adds to its weight."""
MEMBER = 0.5
"""A point this near a cell is in its cluster."""
ADJACENT = 0.75
"""Cells this near each other are in one cluster."""
UNLABELLED = -1


@dataclass(slots=True)
class Cells:
    """A row per cell: low corner, high corner, key, label, weight. One array makes one page."""

    rows: Floats

    @classmethod
    def of(cls, low: Floats, high: Floats, weights: ArrayLike = 0.0) -> "Cells":
        cells = cls(np.concatenate([low, high, np.zeros((len(low), 3))], axis=1))
        cells.labels[:], cells.weights[:] = UNLABELLED, weights
        return cells

    @classmethod
    def join(cls, parts: Iterable["Cells"]) -> "Cells":
        return cls(np.concatenate([part.rows for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: ArrayLike) -> "Cells":
        return Cells(self.rows[np.asarray(which)])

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
        """Equal for cells that were in one cluster at the last regrouping."""
        return self.rows[:, -2]

    @property
    def weights(self) -> Floats:
        return self.rows[:, -1]

    def areas(self) -> Floats:
        """The two longest sides multiplied, each counting as at least one radius.

        True volume is zero for a flat box, and spans many magnitudes in 30 dimensions.
        """
        areas: Floats = np.sort(np.maximum(self.high - self.low, 1.0))[:, -2:].prod(axis=1)
        return areas

    def densities(self) -> Floats:
        return self.weights / self.areas()
