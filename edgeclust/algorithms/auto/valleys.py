"""From a landscape to modes: lower the water, and see which hills meet across a real valley."""

from math import sqrt

import numpy as np
from msgspec import Struct

from edgeclust.algorithms.auto.cells import Landscape
from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.grouping import components
from edgeclust.structures.tracker import NOISE

LEAST_WEIGHT = 12
"""Readings that make a mode. It lasts until it has half as many."""
# Depths are in natural logarithms of density, below the lower hill's mean level.
SHALLOW = 0.26
"""No shallower valley divides two modes."""
DEEP = 0.8
"""Any deeper one does."""
PROMINENCE = 0.7
"""Between the two, it must be this deep for each level down to the next valley round both."""
CHANCE = 0.62
"""The depth that chance gives a hill, times the root of its weight."""
RIPPLE = 0.03
"""Likewise, times the root of its share of all the weight."""
STEEPNESS = 0.67
"""Density is reckoned as on a surface, so depth is corrected by this power of thinness."""
LOYALTY = 0.03
"""Depth granted or denied so that the last division stands."""
BACKGROUND = 3.2
"""A cell this far below its mode's mean level is noise."""
# Readings that glide pile up wherever they linger, so they must show more. At their smoothest:
SMOOTH_SHALLOW = 1.2
SMOOTH_CHANCE = 4
SMOOTH_LOYALTY = 0.5
SMOOTH_BACKGROUND = 3


class Valley(Struct, gc=False):
    link: int
    level: float
    depth: float


class Hill(Struct, gc=False):
    """Cells that are joined above the water. Its level and thinness are sums over its readings."""

    cells: list[int]
    weight: float
    level: float
    thinness: float
    summit: tuple[float, int]
    """The weight of the heaviest cell, and the mode that it was in."""
    doubtful: tuple[Valley, ...] = ()

    def height(self, water: float, chance: float) -> float:
        steepness: float = (self.weight / self.thinness) ** STEEPNESS
        return (self.level / self.weight - water) * steepness - chance / sqrt(self.weight)

    def absorb(self, other: "Hill") -> None:
        self.cells += other.cells
        self.weight += other.weight
        self.level += other.level
        self.thinness += other.thinness
        self.summit = max(self.summit, other.summit)
        self.doubtful += other.doubtful


def divide(land: Landscape, weights: Floats, before: list[int], smoothness: float) -> Ints:
    """Label each cell by its mode. `before` is the id of the mode that each was in."""
    if weights.sum() < LEAST_WEIGHT:
        return np.full(len(weights), NOISE)
    links = np.column_stack([np.arange(len(weights)), land.parents])
    cut = list(_cuts(land, weights, before, smoothness))
    links[cut, 1] = cut
    labels = components(links, np.ones(len(weights), bool))
    usual = np.bincount(labels, weights * land.levels)[labels] / np.bincount(labels, weights)[labels]
    return np.where(land.levels < usual - BACKGROUND - SMOOTH_BACKGROUND * smoothness, NOISE, labels)


def _cuts(land: Landscape, weights: Floats, before: list[int], smoothness: float) -> set[int]:
    """The links that cross a valley between modes."""
    chance = CHANCE + RIPPLE * sqrt(weights.sum()) + SMOOTH_CHANCE * smoothness
    loyalty = LOYALTY + SMOOTH_LOYALTY * smoothness
    sums = weights.tolist(), (weights * land.levels).tolist(), (weights * land.thinness).tolist()
    hills = [
        Hill([cell], weight, level, thinness, (weight, before[cell]))
        for cell, (weight, level, thinness) in enumerate(zip(*sums, strict=True))
    ]
    parents, waters = land.parents.tolist(), land.link_levels.tolist()
    cuts = set()
    for link in sorted(range(1, len(hills)), key=waters.__getitem__, reverse=True):
        large, small, water = hills[link], hills[parents[link]], waters[link]
        if large.weight < small.weight:
            large, small = small, large
        apart = small.summit[1] not in (NOISE, large.summit[1])
        if small.weight >= (LEAST_WEIGHT / 2 if apart else LEAST_WEIGHT):
            depth = min(large.height(water, chance), small.height(water, chance))
            depth += (loyalty if apart else -loyalty) - SMOOTH_SHALLOW * smoothness
            if depth > SHALLOW:
                for inner in large.doubtful + small.doubtful:
                    if inner.depth < PROMINENCE * (inner.level - water):
                        cuts.remove(inner.link)
                cuts.add(link)
                large.doubtful = ()
                small.doubtful = (Valley(link, water, depth),) if depth < DEEP else ()
        large.absorb(small)
        for cell in small.cells:
            hills[cell] = large
    return cuts
