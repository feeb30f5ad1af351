"""The latest points, each with the key of the cell that took it."""

from array import array

import numpy as np

from edgeclust.algorithms.skdstream.boxes import FARTHEST
from edgeclust.state import Stateful
from edgeclust.structures.arrays import Floats

UNASSIGNED = -1


class Recent(Stateful):
    """Oldest first. The unassigned points are the paper's buffer, from which cells form; the
    others tell a page that is read back which of its cells the arrivals went to.
    """

    SAVED = (("arrivals", array), "points", "owners", "weights")

    def __init__(self, dims: int, half_life: float) -> None:
        self.fade: float = 0.5 ** (1 / half_life)
        self.arrivals = array("d")
        """The values of the points learned since the last regrouping, end to end."""
        self.points: Floats = np.zeros((0, dims))
        self.owners: Floats = np.zeros(0)
        self.weights: Floats = np.zeros(0)

    def admit(self, radius: float) -> int:
        """Take in the arrivals, in radii and as yet unassigned, and count them."""
        values = np.clip(self.arrivals, -FARTHEST * radius, FARTHEST * radius)
        points = values.reshape(-1, self.points.shape[1]) / radius
        del self.arrivals[:]
        count = len(points)
        fades = np.append(1.0, np.full(count, self.fade)).cumprod()[::-1]
        self.points = np.concatenate([self.points, points])
        self.owners = np.concatenate([self.owners, np.full(count, UNASSIGNED)])
        self.weights = np.concatenate([self.weights * fades[0], fades[1:]])
        return count

    def trim(self, window: int) -> None:
        self.points, self.owners, self.weights = (
            part[-window:].copy() for part in (self.points, self.owners, self.weights)
        )
