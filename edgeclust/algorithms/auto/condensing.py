# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""Making room among the cells, by merging those that lose least detail."""

import cython
import numpy as np

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.structures.arrays import ascending, upper_median

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector
    from edgeclust.structures.scan import scan

FAR = cython.declare(cython.double, 1e290)
OUTLYING = cython.declare(cython.double, 4)
"""A cell this many times further from the rest than is usual is dropped rather than merged."""


def condense(cells: Cells, excess: cython.Py_ssize_t, least_gap: float) -> None:
    """Merge the cells that are closer than `least_gap`, and up to `excess` pairs in all."""
    weights: Vector = cells.weights
    size: cython.Py_ssize_t = weights.shape[0]
    partners: Indices = np.zeros(size, np.int64)
    squares: Vector = np.zeros(size)
    _find_partners(cells, partners, squares)
    close: float = least_gap * least_gap
    far: float = max(OUTLYING * OUTLYING * upper_median(squares), close)
    costs: Vector = np.zeros(size)
    too_close: cython.Py_ssize_t = 0
    for cell in range(size):
        if squares[cell] < close:
            too_close += 1
        else:
            theirs: float = weights[partners[cell]]
            costs[cell] = (
                min(squares[cell], far) * weights[cell] * theirs / (weights[cell] + theirs)
            )
    order: Indices = ascending(costs)
    taken: Indices = np.zeros(size, np.int64)
    for rank in range(min(max(2 * excess, too_close), size)):
        cell = order[rank]
        partner: cython.Py_ssize_t = partners[cell]
        if not (taken[cell] or taken[partner]) and (excess > 0 or squares[cell] < close):
            taken[cell] = taken[partner] = True
            excess -= 1
            light: cython.Py_ssize_t = cell if weights[cell] <= weights[partner] else partner
            if squares[cell] > far:
                weights[light] = 0.0
            else:
                cells.merge(light, partner if light == cell else cell)
    cells.compact()


@cython.cfunc
def _find_partners(cells: Cells, partners: Indices, squares: Vector) -> None:
    """For each cell, the merger that adds least scatter (Ward's), and its squared distance."""
    centres: Matrix = cells.centres
    points: Matrix = cells.points()
    zoom: Vector = cells.zoom
    weights: Vector = cells.weights
    scanned: Vector = np.empty(weights.shape[0])
    for cell in range(weights.shape[0]):
        scan(centres, points[cell], zoom, scanned, 0, weights.shape[0])
        least: float = FAR
        for other in range(weights.shape[0]):
            scatter: float = scanned[other] * weights[other]
            pair: float = weights[cell] + weights[other]
            if scatter < least * pair and scatter / pair < least and other != cell:
                least, partners[cell], squares[cell] = scatter / pair, other, scanned[other]
