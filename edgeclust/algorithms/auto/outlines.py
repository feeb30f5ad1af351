# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""What the outlines of two neighbouring hills say about whether they are one mode or two.

Round blobs that lie well apart are two, though a shallow valley or a neck joins them. Long
shapes are the other way about: end to end they are pieces of one, and side by side they are two.
The profile across the valley (`projection`) shows which.
"""

from math import inf

import cython
import numpy as np
from cython.cimports.libc.math import log, sqrt

from edgeclust.algorithms.auto.projection import dip, project

if cython.compiled:
    from cython.cimports.edgeclust.algorithms.auto.landscape import Landscape
    from cython.cimports.edgeclust.structures.buffers import Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import total, weighted_mean
else:
    from edgeclust.algorithms.auto.landscape import Landscape
    from edgeclust.structures.buffers import Matrix, Vector
    from edgeclust.structures.primitives import total, weighted_mean

HALVES = cython.declare(cython.double, 3.5)
"""The separation of the two halves of one evenly filled shape."""
LEAST_EXCESS = cython.declare(cython.double, -0.15)
MOST_EXCESS = cython.declare(cython.double, 1.7)
"""How far a separation may count as falling short of that, or as passing it."""
DEPTH = cython.declare(cython.double, 1.4)
MOST_ROUNDNESS = cython.declare(cython.double, 0.8)
"""What a unit of excess is worth for each level of roundness, and the most levels that count."""
ROUND = cython.declare(cython.double, 0.9)
"""A round hill is about as dense as its weight and variance suggest. A long one is denser, since
it leaves most of that room empty. This divides the two, in levels."""
KERNEL_VARIANCE = cython.declare(cython.double, 0.3)
"""What a cell adds to its hill's variance, as a share of its kernel."""
CHANCE_DIP = cython.declare(cython.double, 0.33)
DIP_DEPTH = cython.declare(cython.double, 3)
"""The dip in a profile that counts neither way, and what each level more or less is worth."""
LONG_DIP = cython.declare(cython.double, 0.2)
"""What is added to that dip for each level by which a hill is long, as thin shapes are uneven."""
LONG_FILL = cython.declare(cython.double, 2)
"""The most that a slight dip takes away, for each level by which a hill is long. It takes nothing
from round hills, whose valley may be too broad for a profile to show."""
MOST_FILL = 1.5
"""The most depth that outlines take away, so that an empty gap stays one."""


def distinctness(land: Landscape, link: cython.Py_ssize_t, sides: Matrix) -> float:
    """The depth to add to the valley where a link joins two hills: negative, to fill it.

    `sides` has a row for each hill, with the weight that each cell has in it.
    """
    places: Matrix = _places_from(land, land.links[link, 0], land.links[link, 1])
    variances: Vector = np.divide(land.variances, places.shape[0])  # along any one direction
    along, length = project(places, sides)
    spread: float = _deviation(along, variances, sides[0]) + _deviation(along, variances, sides[1])
    separation: float = 2 * length / spread if spread else inf  # Ashman's D
    excess: float = max(min(separation - HALVES, MOST_EXCESS), LEAST_EXCESS)
    roundness: float = min(_roundness(land, places, sides[0]), _roundness(land, places, sides[1]))
    roundness = max(min(roundness, MOST_ROUNDNESS), -MOST_ROUNDNESS)
    elongation: float = max(-roundness, 0.0)
    # The space between two steps of a coarse sensor is no dip.
    fall: float = dip(places, np.add(variances, land.step * land.step), sides)
    fall -= CHANCE_DIP + LONG_DIP * elongation
    profile: float = max(DIP_DEPTH * fall, -LONG_FILL * elongation)
    return max(DEPTH * roundness * excess + profile, -MOST_FILL)


@cython.cfunc
def _places_from(land: Landscape, one: cython.Py_ssize_t, other: cython.Py_ssize_t) -> Matrix:
    """A column for each cell: where it lies, in units, from half-way between these two."""
    places: Matrix = np.empty((land.zoom.shape[0], land.weights.shape[0]))
    for field in range(places.shape[0]):
        origin: float = (land.centres[field, one] + land.centres[field, other]) / 2
        for cell in range(places.shape[1]):
            places[field, cell] = (land.centres[field, cell] - origin) * land.zoom[field]
    return places


@cython.cfunc
def _roundness(land: Landscape, places: Matrix, weights: Vector) -> float:
    variance: float = KERNEL_VARIANCE * weighted_mean(land.kernels, weights)
    for field in range(places.shape[0]):
        variance += _variance(places[field], weights)
    return float(log(total(weights) / variance) - weighted_mean(land.levels, weights) - ROUND)


@cython.cfunc
def _deviation(along: Vector, within: Vector, weights: Vector) -> float:
    return sqrt(_variance(along, weights) + weighted_mean(within, weights))


@cython.cfunc
def _variance(values: Vector, weights: Vector) -> float:
    mean: float = weighted_mean(values, weights)
    squares: float = 0.0
    for cell in range(weights.shape[0]):
        squares += weights[cell] * (values[cell] - mean) * (values[cell] - mean)
    return squares / total(weights)
