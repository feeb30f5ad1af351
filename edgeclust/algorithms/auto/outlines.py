"""What the outlines of two neighbouring hills say about whether they are one mode or two.

Round blobs that lie well apart are two, though a shallow valley or a neck joins them. Long
shapes are the other way about: end to end they are pieces of one, and side by side they are two.
The profile across the valley (`profiles`) shows which.
"""

from math import inf, log, sqrt

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.algorithms.auto.landscape import Landscape
from edgeclust.algorithms.auto.projection import dip
from edgeclust.structures.arrays import Floats, Ints

HALVES = 3.5
"""The separation of the two halves of one evenly filled shape."""
LEAST_EXCESS, MOST_EXCESS = -0.15, 1.7
"""How far a separation may count as falling short of that, or as passing it."""
DEPTH, MOST_ROUNDNESS = 1.4, 0.8
"""What a unit of excess is worth for each level of roundness, and the most levels that count."""
ROUND = 0.9
"""A round hill is about as dense as its weight and variance suggest. A long one is denser, since
it leaves most of that room empty. This divides the two, in levels."""
KERNEL_VARIANCE = 0.3
"""What a cell adds to its hill's variance, as a share of its kernel."""
CHANCE_DIP, DIP_DEPTH = 0.33, 3
"""The dip in a profile that counts neither way, and what each level more or less is worth."""
LONG_DIP = 0.2
"""What is added to that dip for each level by which a hill is long, as thin shapes are uneven."""
LONG_FILL = 2
"""The most that a slight dip takes away, for each level by which a hill is long. It takes nothing
from round hills, whose valley may be too broad for a profile to show."""
MOST_FILL = 1.5
"""The most depth that outlines take away, so that an empty gap stays one."""


class HillOutline:
    """Where a hill's readings lie."""

    def __init__(self, places: Floats, land: Landscape, members: Ints) -> None:
        places, weights = places[members], land.weights[members]
        weight = weights.sum()
        self.shares = weights / weight
        self.centre: Floats = (places.T * self.shares).sum(axis=1)
        self.offsets = places - self.centre
        self.within = self._mean(land.variances[members]) / len(self.centre)
        squares = (self.offsets * self.offsets).sum(axis=1)
        variance = self._mean(squares + KERNEL_VARIANCE * land.kernels[members])
        self.roundness = log(weight / variance) - self._mean(land.levels[members]) - ROUND

    def deviation(self, direction: Floats) -> float:
        along = (self.offsets * direction).sum(axis=1)
        return sqrt(self._mean(along * along) + self.within)

    def _mean(self, values: Floats) -> float:
        return float((values * self.shares).sum())


def distinctness(cells: Cells, land: Landscape, sides: list[Ints], ends: Ints) -> float:
    """The depth to add to the valley where a link's `ends` join two hills: negative, to fill it."""
    centres = cells.of_cells("centres").T
    places = (centres - centres[ends].sum(axis=0) / 2) * cells.of_fields("zoom")
    one, other = (HillOutline(places, land, side) for side in sides)
    line = one.centre - other.centre
    length = sqrt((line * line).sum())
    direction = line / (length or 1.0)
    deviations = one.deviation(direction) + other.deviation(direction)
    separation = 2 * length / deviations if deviations else inf  # Ashman's D
    roundness = max(min(one.roundness, other.roundness, MOST_ROUNDNESS), -MOST_ROUNDNESS)
    excess = max(min(separation - HALVES, MOST_EXCESS), LEAST_EXCESS)
    # The space between two steps of a coarse sensor is no dip.
    variances = land.variances / len(line) + land.step**2
    longness = max(-roundness, 0.0)
    fall = dip(places, land.weights, variances, sides) - CHANCE_DIP - LONG_DIP * longness
    profile = max(DIP_DEPTH * fall, -LONG_FILL * longness)
    return max(DEPTH * roundness * excess + profile, -MOST_FILL)
