"""What the cells say about each field: how far it ranges, and how smoothly it moves."""

import numpy as np

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.structures.arrays import Floats

LEAST_UNIT = 1e-30
"""For a field that is constant or has a few exact states, so that any change is a long way."""
SPARSE = 32
"""A stretch of a field's range counts in full until it is this much emptier than the rest."""
SMOOTH_SPARSE = 10
"""The same for readings that glide, whose sparse stretches are only passed through."""
CELL_DEVIATIONS = 3
"""A field's unit is at least this many standard deviations within cells."""
STEP_IN_RADII = 0.55
"""The most that one step of a sensor's resolution may count for."""
WIDEST_STEP = 0.25
"""The same, in units."""
WIDEST_GAP = 0.15
"""The most units that any gap in a field's values counts for."""
ROUGH = 0.7
"""Readings count as independent if they travel this share of what they would if shuffled."""


def measure(cells: Cells, last_roughness: float) -> tuple[Floats, float]:
    """Each field's unit, and the readings' roughness: 1 if independent, near 0 if they glide."""
    centres, weights = cells.of_cells("centres"), cells.of_cells("weights")
    order, total = centres.argsort(kind="stable"), weights.sum()
    values = np.sort(centres)
    gaps, ordered = values[:, 1:] - values[:, :-1], weights[order]
    sparse = SMOOTH_SPARSE + (SPARSE - SMOOTH_SPARSE) * last_roughness
    within = CELL_DEVIATIONS * np.sqrt(cells.of_cells("scatter").sum(axis=1) / total)
    steps = cells.of_fields("resolution") / min(STEP_IN_RADII * cells.radius, WIDEST_STEP)
    units = np.maximum(
        np.maximum(_occupied(gaps, ordered, sparse), within), np.maximum(steps, LEAST_UNIT)
    )

    below = ordered.cumsum(axis=1)[:, :-1] / total
    crossings = 2 * total * below * (1 - below)
    shuffled = (crossings * np.minimum(gaps, WIDEST_GAP * units[:, None])).sum(axis=1)
    moving = (units > LEAST_UNIT) & (shuffled > 0)
    travel = cells.of_fields("travel")[moving] / shuffled[moving]
    return units, float(travel.min(initial=ROUGH)) / ROUGH


def _occupied(gaps: Floats, weights: Floats, sparse: float) -> Floats:
    """The length of each row's range, leaving out most of what is empty or nearly so.

    It is the greatest `length` equal to the sum of `min(gap, allowance * length)`. So neither an
    absurd value nor the space between two modes makes a field's other differences look small.
    """
    roots = np.sqrt(weights)
    shares = np.minimum(roots[:, 1:], roots[:, :-1]) / roots[0].sum()
    allowances = np.minimum(sparse * shares, WIDEST_GAP)
    order = np.arange(len(gaps))[:, None], (gaps / allowances).argsort(kind="stable")
    gaps, allowances = gaps[order], allowances[order]
    # Each column supposes that the gaps up to it count in full, and the rest are capped.
    free = 1 - (allowances.sum(axis=1, keepdims=True) - allowances.cumsum(axis=1))
    lengths = gaps.cumsum(axis=1) / np.where(free > 0, free, np.nan)
    occupied = np.fmin.reduce(lengths, axis=1, initial=np.inf)
    return np.where(allowances.sum(axis=1) > 1, occupied, 0.0)
