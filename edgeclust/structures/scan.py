# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The one scan of micro-clusters: how far each centre lies from a point."""

import cython
import numpy as np

from edgeclust.structures.arrays import Floats

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Matrix, Vector
else:
    from edgeclust.structures.buffers import Matrix, Vector


def scan(
    centres: Matrix,
    point: Vector,
    zoom: Vector,
    squares: Vector,
    start: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Fill a stretch of `squares` with squared distances, and return the nearest; -1 if none.

    Each centre is a column, so that the compiler can measure several at once. `zoom` scales each
    field, and may be None.
    """
    dims: cython.Py_ssize_t = point.shape[0]
    value: float = point[0]
    scale: float = 1.0 if zoom is None else zoom[0]
    for cell in range(start, stop):
        step: float = (centres[0, cell] - value) * scale
        squares[cell] = step * step if dims % 2 else 0.0
    for field in range(dims % 2, dims, 2):  # two at a time halves the stores
        value, scale = point[field], 1.0 if zoom is None else zoom[field]
        next_value: float = point[field + 1]
        next_scale: float = 1.0 if zoom is None else zoom[field + 1]
        for cell in range(start, stop):
            step = (centres[field, cell] - value) * scale
            other: float = (centres[field + 1, cell] - next_value) * next_scale
            squares[cell] += step * step + other * other
    nearest: cython.Py_ssize_t = -1
    least: float = 1e308
    for cell in range(start, stop):
        if squares[cell] < least:
            nearest, least = cell, squares[cell]
    return nearest


def squared_distances(probes: Floats, points: Floats) -> Floats:
    """The squared distance from each probe to each point."""
    row: cython.Py_ssize_t
    columns: Matrix = np.ascontiguousarray(points.T)
    rows: Matrix = np.ascontiguousarray(probes)
    squares: Matrix = np.empty((len(probes), len(points)))
    for row in range(rows.shape[0]):
        scan(columns, rows[row], None, squares[row], 0, squares.shape[1])
    return np.asarray(squares)
