# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The density that the cells add up to, and the maximum spanning tree of their densest links.

A level is the natural logarithm of a density. Levels are taken one at a time, because numpy's
logarithms depend on the processor's vector instructions.
"""

import cython
import numpy as np
from cython.cimports.libc.math import fabs, log, sqrt

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.algorithms.auto.neighbourhoods import Neighbourhoods
from edgeclust.structures.arrays import ascending

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import join, total
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.primitives import join, total

TINY = cython.declare(cython.double, 1e-300)
TOUCHING = cython.declare(cython.double, 1e-12)
"""Added to squared distances that divide."""

WIDTH_READINGS = cython.declare(cython.double, 0.54)
WIDTH_GROWTH = cython.declare(cython.double, 0.56)
"""A cell is as wide as the readings nearest to it: so many, times this power of all visits."""
KERNEL_READINGS = cython.declare(cython.double, 110)
"""Its weight is spread as widely as this many, so that the density is smooth."""
SMOOTHING = cython.declare(cython.double, 1.2)
"""It adds to the density as (1 + d² / (SMOOTHING * kernel)) ** -4, which needs no `exp`."""
OWN_SHARES = cython.declare(cython.double, 3.3)
MOST_VARIANCES = cython.declare(cython.double, 24)
"""A heavy cell would be a spike among its neighbours. So it takes the width of `OWN_SHARES`
times its own readings, though at most this many times its own variance, in case it is alone."""
STRIDE = cython.declare(cython.double, 0.9)
THIN_STRIDE = cython.declare(cython.double, 0.42)
"""A link crosses a gap if it is longer than `STRIDE` widths of its narrower end. Chance leaves
wider gaps on a line than in a volume, so thinness adds `THIN_STRIDE` to the logarithm of that."""
GAP_DEPTH = cython.declare(cython.double, 3.7)
"""Its density then falls with this power of its length."""
UPHILL = cython.declare(cython.double, 0.11)
"""A link counts this share of its rise, so that a cell on a ridge joins the higher side."""


class Landscape:
    """A kernel density estimate at each cell, with a bandwidth from its nearest neighbours.

    `landscape.pxd` makes it a compiled class, and declares its arrays for `valleys` and `outlines`.
    """

    def __init__(
        self, cells: Cells, around: Neighbourhoods, least_width: float, step: float
    ) -> None:
        size = cells.size
        self.step = step
        """The sensor's resolution."""
        self.centres, self.zoom = cells.centres, cells.zoom
        self.weights, self.visits, self.variances = cells.weights, cells.visits, cells.variances()
        self.thinness = around.thinness()
        self.widths: Vector = np.zeros(size)
        """The distance within which other cells are adjacent."""
        self.kernels: Vector = np.zeros(size)
        """The squared bandwidth, over which a cell's weight is spread."""
        self.levels: Vector = np.zeros(size)
        self.links: IndexMatrix = np.zeros((size - 1, 2), np.int64)
        """The pairs of cells that make up the tree, highest first."""
        self.link_levels: Vector = np.zeros(size - 1)
        _find_bandwidths(self, around.near, around.squares, least_width)
        _find_levels(self, around.near, around.squares)
        links, squares = around.links()
        _find_tree(self, links, squares)


@cython.cfunc
def _find_bandwidths(land: Landscape, near: IndexMatrix, squares: Matrix, least: float) -> None:
    weight: float = total(land.weights)
    readings: float = WIDTH_READINGS * total(land.visits) ** WIDTH_GROWTH
    for cell in range(near.shape[0]):
        own: float = _mean_square(land, near, squares, cell, OWN_SHARES * land.weights[cell])
        own = min(own, MOST_VARIANCES * land.variances[cell])
        # A cell that holds most readings, as a machine's rest does, needs less smoothing. That
        # sets it apart from work which starts just above it.
        rest: float = 1 - land.weights[cell] / weight
        shrinkage: float = (rest * rest) * (rest * rest)
        floor: float = max(shrinkage * (least * least), land.step * land.step + TOUCHING)
        narrow: float = _mean_square(land, near, squares, cell, readings)
        wide: float = _mean_square(land, near, squares, cell, KERNEL_READINGS)
        land.widths[cell] = sqrt(max(shrinkage * narrow, own) + floor)
        land.kernels[cell] = max(shrinkage * wide, own) + floor


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mean_square(
    land: Landscape, near: IndexMatrix, squares: Matrix, cell: cython.Py_ssize_t, readings: float
) -> float:
    """The mean squared distance from a cell of so many of the readings nearest to it."""
    wanted: float = readings
    moment: float = 0.0
    for rank in range(near.shape[1]):
        taken: float = min(wanted, land.weights[near[cell, rank]])
        moment += taken * (squares[cell, rank] + land.variances[near[cell, rank]])
        wanted -= taken
        if not wanted:
            break
    return float(moment / (readings - wanted + TOUCHING))


@cython.cfunc
def _find_levels(land: Landscape, near: IndexMatrix, squares: Matrix) -> None:
    density: Vector = np.zeros(near.shape[0])
    for cell in range(near.shape[0]):
        height: float = land.weights[cell] / land.kernels[cell]
        reach: float = SMOOTHING * land.kernels[cell]
        for rank in range(near.shape[1]):
            fall: float = reach / (reach + squares[cell, rank])
            density[near[cell, rank]] += height * (fall * fall) * (fall * fall)
    for cell in range(near.shape[0]):
        land.levels[cell] = log(density[cell] + TINY)


@cython.cfunc
def _find_tree(land: Landscape, links: IndexMatrix, squares: Vector) -> None:
    """By Kruskal's algorithm."""
    costs: Vector = np.empty(links.shape[0])
    for link in range(links.shape[0]):
        costs[link] = -_link_level(land, links[link, 0], links[link, 1], squares[link])
    order: Indices = ascending(costs)
    parents: Indices = np.arange(land.levels.shape[0], dtype=np.int64)
    taken: cython.Py_ssize_t = 0
    for rank in range(order.shape[0]):
        link = order[rank]
        if join(parents, links[link, 0], links[link, 1]):
            land.links[taken, 0], land.links[taken, 1] = links[link, 0], links[link, 1]
            land.link_levels[taken] = -costs[link]
            taken += 1


@cython.cfunc
@cython.exceptval(check=False)
def _link_level(
    land: Landscape, one: cython.Py_ssize_t, other: cython.Py_ssize_t, square: float
) -> float:
    """A link is as dense as its sparser end, and less if it crosses a gap."""
    rise: float = fabs(land.levels[one] - land.levels[other])
    level: float = min(land.levels[one], land.levels[other]) + UPHILL * rise
    stride: float = STRIDE * min(land.widths[one], land.widths[other])
    gap: float = log(square / (stride * stride) + TINY) / 2
    gap -= THIN_STRIDE * (land.thinness[one] + land.thinness[other]) / 2
    return float(level - GAP_DEPTH * max(gap, 0.0))
