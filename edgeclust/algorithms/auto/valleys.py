# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""From a landscape to modes, by the persistence of its peaks.

Cells are joined link by link, from the densest down. A *hill* is a set of cells joined so far, and
a *valley* is a link at which two hills meet. Its *depth* is the mean height of the lower hill above
it, less what chance would explain. Levels, heights and depths are natural logarithms of density.
"""

from __future__ import annotations

from operator import attrgetter

import cython
import numpy as np
from cython.cimports.libc.math import log, sqrt
from msgspec import Struct

from edgeclust.algorithms.auto.outlines import MOST_FILL, distinctness
from edgeclust.structures.arrays import Floats, Ints, upper_median
from edgeclust.structures.tracker import NOISE

if cython.compiled:
    from cython.cimports.edgeclust.algorithms.auto.landscape import Landscape
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import join, root, total
else:
    from edgeclust.algorithms.auto.landscape import Landscape
    from edgeclust.structures.buffers import Indices, Matrix, Vector
    from edgeclust.structures.primitives import join, root, total

LEAST_WEIGHT = cython.declare(cython.double, 12)
"""Readings that make a mode. It lasts until it has half as many."""
FAINT = cython.declare(cython.double, -0.8)
"""No fainter valley is looked at further. The rest gain or lose by their hills' `outlines`."""
SHALLOW = cython.declare(cython.double, 0.03)
"""No shallower valley divides two modes."""
DEEP = cython.declare(cython.double, 0.36)
"""Any deeper one does."""
PROMINENCE = cython.declare(cython.double, 0.68)
"""Between the two, it must be this deep for each level that it lies above the lowest valley."""
CHANCE = cython.declare(cython.double, 4.0)
"""The height that chance gives a hill, times the root of its visits."""
UNEVENNESS = cython.declare(cython.double, 0.093)
"""Likewise for the unevenness of the cells, times the root of its share of all visits."""
MULTIPLE_TESTING = cython.declare(cython.double, 0.12)
"""A small hill has many places in which to arise by chance. So until it is a mode, chance counts
this much more for each level by which its weight falls short of half the readings."""
REPEATS = cython.declare(cython.double, 2.3)
"""The height discounted from a hill whose readings all repeat the one before."""
STEEPNESS = cython.declare(cython.double, 0.45)
"""Density is reckoned as on a surface, so heights are corrected by this power of thinness."""
HYSTERESIS = cython.declare(cython.double, 0.03)
"""Depth granted or denied so that the last division stands."""
BACKGROUND = cython.declare(cython.double, 1.5)
"""A cell this far below its mode's mean level, times its thinness, is noise."""
SCATTERED = cython.declare(cython.double, 12)
"""So is one this many times wider than most, and any hill made mostly of such cells."""

# Readings that change smoothly pile up wherever they turn. At their smoothest, these are added.
SMOOTH_DEPTH = cython.declare(cython.double, 1.25)
SMOOTH_HYSTERESIS = cython.declare(cython.double, 0.4)
SMOOTH_BACKGROUND = cython.declare(cython.double, 3)


class Valley(Struct, gc=False):
    link: int
    level: float
    depth: float


@cython.final
@cython.cclass
class Hill:
    weight: float
    visits: float
    level: float  # summed over its readings, as is its thinness
    thinness: float
    heaviest: float  # the weight of its heaviest cell
    mode: cython.longlong  # that cell's, at the last regrouping

    def __init__(self, land: Landscape, cell: cython.Py_ssize_t, mode: cython.longlong) -> None:
        self.weight = self.heaviest = land.weights[cell]
        self.visits, self.mode = land.visits[cell], mode
        self.level = self.weight * land.levels[cell]
        self.thinness = self.weight * land.thinness[cell]

    @cython.cfunc
    def height_above(self, level: float, chance: float) -> float:
        steepness: float = (self.weight / self.thinness) ** STEEPNESS
        repeats: float = 1 - self.visits / self.weight
        discount: float = chance / sqrt(1 + self.visits) + REPEATS * repeats * repeats
        return (self.level / self.weight - level) * steepness - discount

    @cython.cfunc
    def absorb(self, other: Hill) -> None:
        self.weight += other.weight
        self.visits += other.visits
        self.level += other.level
        self.thinness += other.thinness
        is_tie: cython.bint = other.heaviest == self.heaviest
        if other.heaviest > self.heaviest or (is_tie and other.mode > self.mode):
            self.heaviest, self.mode = other.heaviest, other.mode


def divide(land: Landscape, before: Indices, roughness: float) -> tuple[Ints, int]:
    """Label each cell by its mode, and count the hills. `before` is the mode that each was in."""
    size: cython.Py_ssize_t = before.shape[0]
    if total(land.weights) < LEAST_WEIGHT:
        return np.full(size, NOISE, np.int64), 0
    parents: Indices = np.arange(size, dtype=np.int64)
    valleys = _find_valleys(land, before, 1 - roughness, parents)
    lowest = min([valley.level for valley in valleys if valley.depth > SHALLOW], default=-np.inf)
    is_divided = False
    # Shallowest first, so that a hill is mostly whole by the time that its outline matters.
    for valley in sorted(valleys, key=attrgetter("depth")):
        needed: float = max(SHALLOW, min(PROMINENCE * (valley.level - lowest), DEEP))
        depth: float = valley.depth
        link: cython.Py_ssize_t = valley.link
        one: cython.Py_ssize_t = root(parents, land.links[link, 0])
        other: cython.Py_ssize_t = root(parents, land.links[link, 1])
        if depth < needed + MOST_FILL * roughness:
            depth += roughness * distinctness(land, link, _sides(land, parents, one, other))
        if depth < needed:
            parents[other] = one
        else:
            is_divided = True
    for cell in range(size):
        parents[cell] = root(parents, cell)
    # The ripples of a single mode are not worth a finer table.
    return _without_background(land, parents, 1 - roughness), len(valleys) + 1 if is_divided else 1


def widths_in_modes(land: Landscape, labels: Indices, least: float) -> Floats:
    """Each cell's width, held to the mean of its mode's; 0 if it is in none."""
    widths: Vector = _mode_means(land.widths, labels, land.weights)
    for cell in range(labels.shape[0]):
        widths[cell] = (
            max(min(land.widths[cell], widths[cell]), least) if labels[cell] >= 0 else 0.0
        )
    return np.asarray(widths)


@cython.cfunc
def _find_valleys(
    land: Landscape, before: Indices, smoothness: float, parents: Indices
) -> list[Valley]:
    """Those that are not too faint. Every other link is joined in the union-find `parents`."""
    chance: float = CHANCE + UNEVENNESS * sqrt(total(land.visits))
    half: float = total(land.weights) / 2
    hysteresis: float = HYSTERESIS + SMOOTH_HYSTERESIS * smoothness
    hills = [Hill(land, cell, before[cell]) for cell in range(before.shape[0])]
    joined: Indices = np.arange(len(hills), dtype=np.int64)  # by every link, valley or not
    valleys = []
    for link in range(land.links.shape[0]):
        one: cython.Py_ssize_t = root(joined, land.links[link, 0])
        other: cython.Py_ssize_t = root(joined, land.links[link, 1])
        large: Hill = hills[one]
        small: Hill = hills[other]
        if large.weight < small.weight:
            large, small, one, other = small, large, other, one
        level: float = land.link_levels[link]
        apart: cython.bint = small.mode >= 0 and small.mode != large.mode
        depth: float = FAINT
        # Most links only add a cell at the foot of a hill, which has no height to measure.
        if small.weight >= LEAST_WEIGHT / (1 + apart) and small.level > level * small.weight:
            luck: float = chance * (1 if apart else 1 + MULTIPLE_TESTING * log(half / small.weight))
            depth = min(large.height_above(level, luck), small.height_above(level, luck))
            depth += (hysteresis if apart else -hysteresis) - SMOOTH_DEPTH * smoothness
        if depth > FAINT:
            valleys.append(Valley(link, level, depth))
        else:
            join(parents, land.links[link, 0], land.links[link, 1])
        large.absorb(small)
        joined[other] = one
    return valleys


@cython.cfunc
def _sides(
    land: Landscape, parents: Indices, one: cython.Py_ssize_t, other: cython.Py_ssize_t
) -> Matrix:
    """The weight that each cell has under either of two roots."""
    sides: Matrix = np.zeros((2, parents.shape[0]))
    for cell in range(parents.shape[0]):
        if root(parents, cell) == one:
            sides[0, cell] = land.weights[cell]
        elif root(parents, cell) == other:
            sides[1, cell] = land.weights[cell]
    return sides


@cython.cfunc
def _without_background(land: Landscape, labels: Indices, smoothness: float) -> Ints:
    usual: Vector = _mode_means(land.levels, labels, land.weights)
    widest: float = SCATTERED * upper_median(land.widths)
    kept: Vector = np.zeros(labels.shape[0])
    for cell in range(labels.shape[0]):
        deepest: float = BACKGROUND * land.thinness[cell] + SMOOTH_BACKGROUND * smoothness
        kept[cell] = usual[cell] - land.levels[cell] <= deepest and land.widths[cell] <= widest
    shares: Vector = _mode_means(kept, labels, land.weights)
    for cell in range(labels.shape[0]):
        if not kept[cell] or shares[cell] <= 0.5:
            labels[cell] = NOISE
    return np.asarray(labels)


@cython.cfunc
def _mode_means(values: Vector, labels: Indices, weights: Vector) -> Vector:
    """For each cell, the mean of the values over all that share its label, which may be -1."""
    sums: Matrix = np.zeros((2, labels.shape[0] + 1))
    for cell in range(labels.shape[0]):
        sums[0, labels[cell] + 1] += weights[cell] * values[cell]
        sums[1, labels[cell] + 1] += weights[cell]
    means: Vector = np.empty(labels.shape[0])
    for cell in range(labels.shape[0]):
        means[cell] = sums[0, labels[cell] + 1] / sums[1, labels[cell] + 1]
    return means
