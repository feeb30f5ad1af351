"""From a landscape to modes: lower the water, and see which hills meet across a real valley.

Levels and depths are natural logarithms of density. A valley's depth is the mean height of the
lower hill above it, less what chance would explain.
"""

from collections.abc import Iterator
from math import inf, log, sqrt

import numpy as np
from msgspec import Struct

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.algorithms.auto.landscape import Landscape
from edgeclust.algorithms.auto.outlines import MOST_FILL, distinctness
from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.connectivity import components
from edgeclust.structures.tracker import NOISE

LEAST_WEIGHT = 12
"""Readings that make a mode. It lasts until it has half as many."""
FAINT = -0.8
"""No fainter valley is looked at further. The rest gain or lose by their hills' `outlines`."""
SHALLOW = 0.03
"""No shallower valley divides two modes."""
DEEP = 0.36
"""Any deeper one does."""
PROMINENCE = 0.68
"""Between the two, it must be this deep for each level that it lies above the lowest valley."""
CHANCE = 4.0
"""The height that chance gives a hill, times the root of its visits."""
RIPPLE = 0.093
"""Likewise for the unevenness of the cells, times the root of its share of all visits."""
MANY_TRIES = 0.12
"""A small hill has many places in which to arise by chance. So until it is a mode, chance counts
this much more for each level by which its weight falls short of half the readings."""
LINGERING = 2.3
"""The height discounted from a hill whose readings all repeat the one before."""
STEEPNESS = 0.45
"""Density is reckoned as on a surface, so heights are corrected by this power of thinness."""
LOYALTY = 0.03
"""Depth granted or denied so that the last division stands."""
BACKGROUND = 1.5
"""A cell this far below its mode's mean level, times its thinness, is noise."""
SCATTERED = 12
"""So is one this many times wider than most, and any hill made mostly of such cells."""

# Readings that glide pile up wherever they turn. At their smoothest, these are added.
SMOOTH_DEPTH = 1.25
SMOOTH_LOYALTY = 0.4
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


def divide(cells: Cells, land: Landscape, before: list[int], roughness: float) -> tuple[Ints, int]:
    """Label each cell by its mode, and count the hills. `before` is the mode that each was in."""
    weights, smoothness = land.weights, 1 - roughness
    if weights.sum() < LEAST_WEIGHT:
        return np.full(len(weights), NOISE), 0
    valleys = sorted(_drain(land, before, smoothness), key=lambda valley: valley.depth)
    ridges = np.delete(land.links, [valley.link for valley in valleys], axis=0)
    labels = components(ridges, np.ones(len(weights), bool))
    lowest = min((valley.level for valley in valleys if valley.depth > SHALLOW), default=-inf)
    # Shallowest first, so that a hill is mostly whole by the time that its outline matters.
    for valley in valleys:
        needed = max(SHALLOW, min(PROMINENCE * (valley.level - lowest), DEEP))
        if valley.depth < needed + MOST_FILL * roughness:
            ends = land.links[valley.link]
            sides = [(labels == labels[end]).nonzero()[0] for end in ends]
            if valley.depth + roughness * distinctness(cells, land, sides, ends) < needed:
                labels[sides[1]] = labels[ends[0]]
    # The ripples of a single mode are not worth a finer table.
    hills = len(valleys) + 1 if (labels != labels[0]).any() else 1
    return _without_background(land, labels, smoothness), hills


def _without_background(land: Landscape, labels: Ints, smoothness: float) -> Ints:
    below = usual(land.levels, labels, land.weights) - land.levels
    kept = below <= BACKGROUND * land.thinness + SMOOTH_BACKGROUND * smoothness
    kept &= land.widths <= SCATTERED * np.sort(land.widths)[len(labels) // 2]
    return np.where(kept & (usual(kept.astype(float), labels, land.weights) > 0.5), labels, NOISE)


def usual(values: Floats, labels: Ints, weights: Floats) -> Floats:
    """For each cell, the mean of the values over all that share its label."""
    bins = labels - NOISE
    return np.divide(np.bincount(bins, weights * values)[bins], np.bincount(bins, weights)[bins])


def _drain(land: Landscape, before: list[int], smoothness: float) -> Iterator[Valley]:
    """Join the cells link by link, yielding each valley that is not too faint, highest first."""
    chance = CHANCE + RIPPLE * sqrt(land.visits.sum())
    half = float(land.weights.sum()) / 2
    loyalty = LOYALTY + SMOOTH_LOYALTY * smoothness
    sums = land.weights, land.visits, land.weights * land.levels, land.weights * land.thinness
    hills = [
        Hill([cell], weight, visits, level, thinness, (weight, before[cell]))
        for cell, (weight, visits, level, thinness) in enumerate(np.array(sums).T.tolist())
    ]
    links = zip(land.links.tolist(), land.link_levels.tolist(), strict=True)
    for link, ((one, other), water) in enumerate(links):
        large, small = hills[one], hills[other]
        if large.weight < small.weight:
            large, small = small, large
        apart = small.summit[1] not in (NOISE, large.summit[1])
        # Most links only add a cell at the water's edge, which has no height to measure.
        if small.weight >= LEAST_WEIGHT / (1 + apart) and small.level > water * small.weight:
            luck = chance if apart else chance * (1 + MANY_TRIES * log(half / small.weight))
            depth = min(large.height(water, luck), small.height(water, luck))
            depth += (loyalty if apart else -loyalty) - SMOOTH_DEPTH * smoothness
            if depth > FAINT:
                yield Valley(link, water, depth)
        large.absorb(small)
        for cell in small.cells:
            hills[cell] = large
