# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""What the cells say about each field: how far it ranges, and how smoothly it moves."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.structures.arrays import Floats, ascending

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import total
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.primitives import total

LEAST_UNIT = 1e-30
"""For a field that is constant or has a few exact states, so that any change is a long way."""
FAR = cython.declare(cython.double, 1e300)
SPARSE = cython.declare(cython.double, 16)
"""A stretch of a field's range counts in full until it has this many times fewer visits than
the rest. So glitches add at most this many times their share of the visits."""
CELL_DEVIATIONS = cython.declare(cython.double, 3)
"""A field's unit is at least this many standard deviations within cells."""
STEP_IN_RADII = cython.declare(cython.double, 0.55)
"""The most that one step of a sensor's resolution may count for."""
WIDEST_STEP = cython.declare(cython.double, 0.25)
"""The same, in units."""
WIDEST_GAP = cython.declare(cython.double, 0.15)
"""The most units that any gap in a field's values counts for."""
ROUGH = cython.declare(cython.double, 0.7)
"""Readings count as independent if they travel this share of what they would if shuffled."""
PRIOR_TRAVEL = cython.declare(cython.double, 2)
"""Units added to both, so that a field which has hardly moved is not taken to be smooth."""
MOST_SETTINGS = cython.declare(cython.double, 4)
"""A field that keeps to this many steps above zero is a setting, such as a fan's speed."""
GLITCHES = cython.declare(cython.double, 0.05)
"""The share of visits that may lie elsewhere."""


def measure(cells: Cells, detail: float) -> tuple[Floats, float]:
    """Each field's unit, and the readings' roughness: 1 if independent, near 0 if smooth.

    A field's range is `detail` units long.
    """
    centres: Matrix = cells.centres
    scatter: Matrix = cells.scatter
    weights: Vector = cells.weights
    visits: Vector = cells.visits
    travel: Vector = cells.travel
    steps: Vector = _steps(cells)
    size: cython.Py_ssize_t = weights.shape[0]
    weight: float = total(weights)
    all_visits: float = total(visits)
    widest_step: float = min(STEP_IN_RADII * cells.radius, WIDEST_STEP)
    least_unit: float = LEAST_UNIT
    orders: IndexMatrix = ascending(centres[:, :size])
    gaps: Vector = np.empty(size - 1)
    limits: Vector = np.empty(size - 1)
    units: Vector = np.empty(centres.shape[0])
    least_share: float = ROUGH
    for field in range(centres.shape[0]):
        for rank in range(size - 1):
            lower: cython.Py_ssize_t = orders[field, rank]
            upper: cython.Py_ssize_t = orders[field, rank + 1]
            gaps[rank] = centres[field, upper] - centres[field, lower]
            limits[rank] = min(SPARSE * min(visits[lower], visits[upper]) / all_visits, WIDEST_GAP)
        within: float = CELL_DEVIATIONS * sqrt(total(scatter[field, :size]) / weight)
        length: float = max(_occupied_length(gaps, limits), within)
        units[field] = max(length / detail, steps[field] / widest_step, least_unit)
        if units[field] > least_unit:
            shuffled: float = _shuffled_travel(gaps, orders[field], weights, units[field])
            prior: float = PRIOR_TRAVEL * units[field]
            least_share = min(least_share, (travel[field] + prior) / (shuffled + prior))
    return np.asarray(units), float(least_share / ROUGH)


def coarsest_step(cells: Cells) -> float:
    """The largest step of a sensor's resolution, in units."""
    steps: Vector = _steps(cells)
    zoom: Vector = cells.zoom
    largest: float = 0.0
    for field in range(steps.shape[0]):
        largest = max(largest, steps[field] * zoom[field])
    return float(largest)


@cython.cfunc
def _steps(cells: Cells) -> Vector:
    """The step in which each field is measured; 0 if its values are separate states."""
    centres: Matrix = cells.centres
    visits: Vector = cells.visits
    resolution: Vector = cells.resolution
    steps: Vector = np.zeros(resolution.shape[0])
    tolerated: float = GLITCHES * total(visits)
    for field in range(steps.shape[0]):
        elsewhere: float = 0.0
        for cell in range(visits.shape[0]):
            if not 0 <= centres[field, cell] <= (MOST_SETTINGS + 0.5) * resolution[field]:
                elsewhere += visits[cell]
        if elsewhere > tolerated:
            steps[field] = resolution[field]
    return steps


@cython.cfunc
def _occupied_length(gaps: Vector, limits: Vector) -> float:
    """The length of a field's range, leaving out most of what is empty or nearly so.

    It is the greatest `length` equal to the sum of `min(gap, limit * length)`, found from above by
    Newton's method. So neither an absurd value nor the space between two modes makes a field's
    other differences look small.
    """
    length: float = FAR
    while True:
        in_full: float = 0.0
        share: float = 1.0  # of the length, which the gaps that count in full make up
        for rank in range(gaps.shape[0]):
            if gaps[rank] <= limits[rank] * length:
                in_full += gaps[rank]
            else:
                share -= limits[rank]
        if share <= 0 or not in_full / share < length:
            return length
        length = in_full / share


@cython.cfunc
def _shuffled_travel(gaps: Vector, order: Indices, weights: Vector, unit: float) -> float:
    """How far a field would move in all, if its readings came in random order."""
    weight: float = total(weights)
    below: float = 0.0
    travel: float = 0.0
    for rank in range(gaps.shape[0]):
        below += weights[order[rank]]
        crossings: float = 2 * below * (1 - below / weight)
        travel += crossings * min(gaps[rank], WIDEST_GAP * unit)
    return travel


def typical_variance(cells: Cells, quantile: float) -> float:
    """The variance within a cell, at this quantile of the readings."""
    variances: Vector = cells.variances()
    weights: Vector = cells.weights
    order: Indices = ascending(variances)
    wanted: float = quantile * total(weights)
    below: float = 0.0
    for rank in range(order.shape[0]):
        below += weights[order[rank]]
        if below >= wanted:
            break
    return float(variances[order[rank]])
