"""What the cells say about each field: how far it ranges, and how smoothly it moves."""

import numpy as np

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.structures.arrays import Floats

LEAST_UNIT = 1e-30
"""For a field that is constant or has a few exact states, so that any change is a long way."""
SPARSE = 16
"""A stretch of a field's range counts in full until it has this many times fewer visits than
the rest. So glitches add at most this many times their share of the visits."""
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
BENEFIT_OF_DOUBT = 2
"""Units added to both, so that a field which has hardly moved is not taken to glide."""
MOST_SETTINGS = 4
"""A field that keeps to this many steps above zero is a setting, such as a fan's speed."""
GLITCHES = 0.05
"""The share of visits that may lie elsewhere."""


def measure(cells: Cells, detail: float) -> tuple[Floats, float]:
    """Each field's unit, and the readings' roughness: 1 if independent, near 0 if they glide.

    A field's range is `detail` units long.
    """
    centres, weights = cells.of_cells("centres"), cells.of_cells("weights")
    order, total = centres.argsort(kind="stable"), weights.sum()
    values = np.sort(centres)
    gaps, ordered = values[:, 1:] - values[:, :-1], weights[order]
    visits = cells.of_cells("visits")
    within = CELL_DEVIATIONS * np.sqrt(cells.of_cells("scatter").sum(axis=1) / total)
    steps = resolutions(cells) / min(STEP_IN_RADII * cells.radius, WIDEST_STEP)
    ranges = np.maximum(_occupied(gaps, visits[order]), within)
    units = np.maximum(ranges / detail, np.maximum(steps, LEAST_UNIT))

    below = ordered.cumsum(axis=1)[:, :-1] / total
    crossings = 2 * total * below * (1 - below)
    shuffled = (crossings * np.minimum(gaps, WIDEST_GAP * units[:, None])).sum(axis=1)
    doubt = BENEFIT_OF_DOUBT * units
    travel = ((cells.of_fields("travel") + doubt) / (shuffled + doubt))[units > LEAST_UNIT]
    return units, float(travel.min(initial=ROUGH)) / ROUGH


def resolutions(cells: Cells) -> Floats:
    """The step in which each field is measured; 0 if its values are separate states."""
    steps, visits = cells.of_fields("resolution"), cells.of_cells("visits")
    centres = cells.of_cells("centres")
    beyond = (centres < 0) | (centres > (MOST_SETTINGS + 0.5) * steps[:, None])
    return np.where((beyond * visits).sum(axis=1) > GLITCHES * visits.sum(), steps, 0.0)


def _occupied(gaps: Floats, visits: Floats) -> Floats:
    """The length of each row's range, leaving out most of what is empty or nearly so.

    It is the greatest `length` equal to the sum of `min(gap, allowance * length)`. So neither an
    absurd value nor the space between two modes makes a field's other differences look small.
    """
    shares = np.minimum(visits[:, 1:], visits[:, :-1]) / visits[0].sum()
    allowances = np.minimum(SPARSE * shares, WIDEST_GAP)
    order = np.arange(len(gaps))[:, None], (gaps / allowances).argsort(kind="stable")
    gaps, allowances = gaps[order], allowances[order]
    # Each column supposes that the gaps up to it count in full, and the rest are capped.
    free = 1 - (allowances.sum(axis=1, keepdims=True) - allowances.cumsum(axis=1))
    lengths = gaps.cumsum(axis=1) / np.where(free > 0, free, np.nan)
    occupied = np.fmin.reduce(lengths, axis=1, initial=np.inf)
    return np.where(allowances.sum(axis=1) > 1, occupied, 0.0)
