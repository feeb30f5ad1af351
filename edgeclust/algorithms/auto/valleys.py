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
SHALLOW = 0.24
"""No shallower valley divides two modes."""
DEEP = 0.7
"""Any deeper one does."""
PROMINENCE = 0.65
"""Between the two, it must be this deep for each level down to the next valley round both."""
CHANCE = 1.1
"""The depth that chance gives a hill, times the root of its weight."""
RIPPLE = 0.036
"""Likewise, times the root of its share of all the weight."""
STEEPNESS = 0.75
"""Density is reckoned as on a surface, so depth is corrected by this power of thinness."""
LOYALTY = 0.03
"""Depth granted or denied so that the last division stands."""
BACKGROUND = 3.2
"""A cell this far below its mode's mean level is noise."""
SCATTERED = 8
"""So is one this many times wider than most, and any hill made mostly of such cells."""
# Readings that glide pile up wherever they linger, so they must show more. At their smoothest:
SMOOTH_SHALLOW = 1.0
LINGERING = 2.5
"""Further depth asked of a hill whose readings all repeat the one before."""
SMOOTH_LOYALTY = 0.6
SMOOTH_BACKGROUND = 3


class Valley(Struct, gc=False):
    link: int
    level: float
    depth: float


class Hill(Struct, gc=False):
    """Cells that are joined above the water. Its level and thinness are sums over its readings."""

    cells: list[int]
    weight: float
    visits: float
    level: float
    thinness: float
    summit: tuple[float, int]
    """The weight of the heaviest cell, and the mode that it was in."""
    doubtful: tuple[Valley, ...] = ()

    def height(self, water: float, chance: float) -> float:
        steepness: float = (self.weight / self.thinness) ** STEEPNESS
        doubt = chance / sqrt(1 + self.visits) + LINGERING * (1 - self.visits / self.weight) ** 2
        return (self.level / self.weight - water) * steepness - doubt

    def absorb(self, other: "Hill") -> None:
        self.cells += other.cells
        self.weight += other.weight
        self.visits += other.visits
        self.level += other.level
        self.thinness += other.thinness
        self.summit = max(self.summit, other.summit)
        self.doubtful += other.doubtful


def divide(
    land: Landscape, weights: Floats, visits: Floats, before: list[int], roughness: float
) -> Ints:
    """Label each cell by its mode. `before` is the id of the mode that each was in."""
    if weights.sum() < LEAST_WEIGHT:
        return np.full(len(weights), NOISE)
    links = np.column_stack([np.arange(len(weights)), land.parents])
    cut = list(_cuts(land, weights, visits, before, roughness))
    links[cut, 1] = cut
    labels = components(links, np.ones(len(weights), bool))
    totals = np.bincount(labels, weights)[labels]
    usual = np.bincount(labels, weights * land.levels)[labels] / totals
    kept = land.levels >= usual - BACKGROUND - SMOOTH_BACKGROUND * (1 - roughness)
    kept &= land.widths <= SCATTERED * np.sort(land.widths)[len(weights) // 2]
    kept &= np.bincount(labels, weights * kept)[labels] > totals / 2
    return np.where(kept, labels, NOISE)


def _cuts(
    land: Landscape, weights: Floats, visits: Floats, before: list[int], roughness: float
) -> set[int]:
    """The links that cross a valley between modes."""
    smoothness = 1 - roughness
    chance = CHANCE + RIPPLE * sqrt(visits.sum())
    loyalty = LOYALTY + SMOOTH_LOYALTY * smoothness
    sums = np.array([weights, visits, weights * land.levels, weights * land.thinness]).T.tolist()
    hills = [
        Hill([cell], weight, visited, level, thinness, (weight, before[cell]))
        for cell, (weight, visited, level, thinness) in enumerate(sums)
    ]
    parents, waters = land.parents.tolist(), land.link_levels.tolist()
    cuts: set[int] = set()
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
