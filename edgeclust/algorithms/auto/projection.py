# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""A second look at a valley: the readings near it, projected on a line from one side to the other.

The tree judges a valley by its best crossing, which one stray cell can spoil. The profile of
density along the line counts the whole width. So a neck, or a narrow gap between long shapes, is a
deep dip, while a chance gap in a thin ring is a slight one.

`places` has a column for each cell. `sides` has two rows: the weight of each cell on either side.
"""

import cython
import numpy as np
from cython.cimports.libc.math import exp, log, sqrt

from edgeclust.structures.arrays import Floats, ascending

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import weighted_mean
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector
    from edgeclust.structures.primitives import weighted_mean
    from edgeclust.structures.scan import scan

READINGS = (100, 150, 220)
"""How many are taken from each side. The dip is the mean over these, as any one is noisy."""
BANDWIDTH = cython.declare(cython.double, 0.18)
"""Of the profile, as a share of the distance between the two sides."""
PRIOR_READINGS = 3.0
"""Added all along the profile, so that a handful cannot make a deep dip."""
GRID = np.linspace(-0.25, 1.25, 13)
"""Where the profile is measured. One side's centre is at 0, and the other's at 1."""


def project(places: Matrix, sides: Matrix) -> tuple[Floats, float]:
    """Each cell's distance along the line from one side's centre to the other's, and its length."""
    along: Vector = np.zeros(places.shape[1])
    square: float = 0.0
    for field in range(places.shape[0]):
        start: float = weighted_mean(places[field], sides[0])
        step: float = weighted_mean(places[field], sides[1]) - start
        square += step * step
        for cell in range(places.shape[1]):
            along[cell] += (places[field, cell] - start) * step
    length: float = sqrt(square)
    for cell in range(places.shape[1] if length else 0):
        along[cell] /= length
    return np.asarray(along), length


def dip(places: Matrix, variances: Vector, sides: Matrix) -> float:
    """How many levels the profile falls between two sides, which meet at the origin.

    `variances` are those of each cell's readings along any one direction.
    """
    size: cython.Py_ssize_t = places.shape[1]
    squares: Vector = np.zeros(size)
    scan(places, np.zeros(places.shape[0]), None, squares, 0, size)
    order: Indices = ascending(squares)
    taken: Matrix = np.zeros((2, size))
    dips: float = 0.0
    for readings in READINGS:
        for side in range(2):
            wanted: float = readings
            for rank in range(size):
                taken[side, order[rank]] = min(wanted, sides[side, order[rank]])
                wanted -= taken[side, order[rank]]
        along, length = project(places, taken)
        if length:
            dips += _deepest_dip(_profile(along, length, variances, taken))
    return dips / len(READINGS)


@cython.cfunc
def _profile(along: Vector, length: float, variances: Vector, sides: Matrix) -> Vector:
    """A Gaussian kernel density estimate at each point of the grid."""
    grid: Vector = GRID
    profile: Vector = np.full(grid.shape[0], PRIOR_READINGS)
    for cell in range(along.shape[0]):
        weight: float = sides[0, cell] + sides[1, cell]
        if weight:
            variance: float = variances[cell] / (length * length) + BANDWIDTH * BANDWIDTH
            height: float = weight * BANDWIDTH / sqrt(variance)
            for point in range(grid.shape[0] if height else 0):
                offset: float = grid[point] - along[cell] / length
                profile[point] += height * exp(-offset * offset / (2 * variance))
    return profile


@cython.cfunc
def _deepest_dip(profile: Vector) -> float:
    """In levels, below the lower of the highest points to its left and to its right."""
    ratio: float = 1.0
    left: float = 0.0
    for point in range(profile.shape[0]):
        left = max(left, profile[point])
        for other in range(point, profile.shape[0]):
            ratio = max(ratio, min(left, profile[other]) / profile[point])
    return log(ratio)
