"""Choose a model's units and radius from its first points."""

import numpy as np
from msgspec import Struct

from edgeclust.structures.arrays import Floats, Point

WARM_UP = 100
"""Points that a model holds back to calibrate on."""
TRIMMED = 2
"""Values at each end of a field that are too few to trust."""
REACH = 2.0
"""The radius, in typical distances from a point to its nearest neighbour."""
LEAST_RADIUS = 0.14
"""In spreads of the whole sample. Slow signals and duplicates lie closer than anything matters."""
STEP_IN_RADII = 0.7
"""The most that one step of a sensor's resolution may count for."""
SMALL_CHANGE = 0.05
"""The share of a value by which a steady field may be expected to wander."""
UNIT_AT_ZERO = 0.1
KNEE = 32.0
"""Units from the sample's middle, past which precision is relative: see `Scale`."""
NO_KNEE = 1e100
"""Only enough to keep sums of squares from overflowing."""


class Calibration(Struct):
    offset: Point
    unit: Point
    knee: float
    radius: float


def unscaled(dims: int, radius: float) -> Calibration:
    return Calibration([0.0] * dims, [1.0] * dims, NO_KNEE, radius)


def calibrate(
    sample: Floats, radius: float | None, standardize: bool, coarseness: float = 1.0
) -> Calibration:
    """Measure each field in its own spread, or else all of them in the widest."""
    # Quartered, so that no difference between two values can overflow.
    ordered = np.sort(sample, axis=0) / 4
    middle = ordered[len(ordered) // 2]
    trimmed = np.clip(sample / 4, ordered[TRIMMED], ordered[-1 - TRIMMED]) - middle
    extent = np.abs(trimmed).max(axis=0)
    varied = extent > 0
    spread = extent * (trimmed / np.where(varied, extent, 1.0)).std(axis=0)
    unit = np.where(varied, spread, np.where(middle, SMALL_CHANGE * abs(middle), UNIT_AT_ZERO / 4))
    if not standardize:
        unit[:] = spread.max() or unit.max()
    unit = np.maximum(unit, np.finfo(float).tiny)
    if radius is None:
        # Allow for one of the constant fields coming to life.
        least = LEAST_RADIUS * np.sqrt(np.square(spread / unit).sum() + (not varied.all()))
        radius = float(max(REACH * _spacing(trimmed / unit), least))
        if standardize:
            steps = [_resolution(*field) for field in zip(trimmed.T, middle, strict=True)]
            unit = np.maximum(unit, np.divide(steps, STEP_IN_RADII * radius))
        radius *= coarseness
    return Calibration((4 * middle).tolist(), (4 * np.minimum(unit, 4e307)).tolist(), KNEE, radius)


def _spacing(points: Floats) -> float:
    """The median distance from a point to its nearest neighbour."""
    squares = np.zeros((len(points), len(points)))
    for field in points.T:
        squares += np.square(field[:, None] - field)
    return float(np.sqrt(np.sort(np.sort(squares)[:, 1])[len(points) // 2]))


def _resolution(changes: Floats, middle: float) -> float:
    """The step in which a field is reported; 0 if its few values look like separate states."""
    steps = np.diff(sorted(set(changes.tolist())))
    if not len(steps):
        return 0.0
    step = float(steps.min())
    return step if len(steps) >= 3 or step <= SMALL_CHANGE * abs(middle) else 0.0
