"""Choose a model's units and radius from a sample of its points."""

from math import sqrt

import numpy as np
from msgspec import Struct

from edgeclust.structures.arrays import Floats, Point
from edgeclust.structures.scan import squared_distances

WARM_UP = 100
"""Points that a model holds back to calibrate on."""
TRIMMED = 0.02
"""The share at each end of a field's values that is too few to trust."""
REACH = 2.0
"""The radius, in typical distances from a point to its nearest neighbour."""
LEAST_RADIUS = 0.14
"""In spreads of the whole sample. Slow signals and duplicates lie closer than anything matters."""
PROBES = 200
"""The points of a larger sample whose neighbours are measured."""
GAP_RANK, GAP_QUANTILE, DETAIL = 8, 0.75, 0.3
"""Its radius is a share of the geometric mean of its spread and the gap to this neighbour."""
SUPPORT_RANK, SUPPORT_QUANTILE, SUPPORT_REACH = 4, 0.85, 1.1
"""But most points must have this many neighbours in reach, or few micro-clusters gain weight."""
FINEST_RADIUS = 0.08
"""What `LEAST_RADIUS` becomes, except on a line, where there is no way round a chance gap."""
STEP_IN_RADII = 0.7
"""The most that one step of a sensor's resolution may count for."""
SMALL_CHANGE = 0.05
"""The share of a value by which a steady field may be expected to wander."""
UNIT_AT_ZERO = 0.1
LARGEST_UNIT = 4e307
ROUNDING = 1e-9
"""A step this much smaller than a field's largest is an error of arithmetic."""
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
    """The first calibration, from too few points to show any detail."""
    fields = _Fields(sample, standardize)
    if radius is None:
        spacing = _typical(squared_distances(fields.points, fields.points), 1, 0.5)
        radius = max(REACH * spacing, LEAST_RADIUS * fields.whole_spread)
        fields.join_steps(radius)
        radius *= coarseness
    return fields.calibration(radius)


def recalibrate(
    sample: Floats, former: Calibration, standardize: bool, coarseness: float
) -> Calibration:
    """A later one. A field that is constant in the sample keeps the reach that it had."""
    fields = _Fields(sample, standardize)
    if not fields.varied.any():
        return former
    # Rounded, because the points have been through a model's units and back.
    points = fields.points.round(6)
    probes = np.linspace(0, len(points) - 1, PROBES).astype(int)
    squares = squared_distances(points[probes], points)
    support = _typical(squares, SUPPORT_RANK, SUPPORT_QUANTILE)
    # A repeat tells nothing of the gaps, but a reading that keeps coming needs no neighbours.
    is_frequent = (squares == 0).sum(axis=1) > GAP_RANK
    squares = squares.take(_distinct_rows(points), axis=1)
    squares[is_frequent] = 0.0
    gap = _typical(squares, GAP_RANK, GAP_QUANTILE)
    spread = fields.whole_spread
    least = (FINEST_RADIUS if fields.varied.sum() > 1 else LEAST_RADIUS) * spread
    radius = max(DETAIL * sqrt(gap * spread), SUPPORT_REACH * support, least)
    fields.join_steps(radius)
    new = fields.calibration(radius * coarseness)
    if standardize:
        kept = np.minimum(np.divide(former.unit, 4) * (former.radius / new.radius), LARGEST_UNIT)
        new.unit = np.where(fields.varied, new.unit, 4 * kept).tolist()
    return new


class _Fields:
    """Measures each field of a sample in its own spread, or else all of them in the widest."""

    def __init__(self, sample: Floats, standardize: bool) -> None:
        # Quartered, so that no difference between two values can overflow.
        ordered, ends = np.sort(sample, axis=0) / 4, int(TRIMMED * len(sample))
        middle = ordered[len(ordered) // 2]
        trimmed = np.clip(sample / 4, ordered[ends], ordered[-1 - ends]) - middle
        extent = np.abs(trimmed).max(axis=0)
        varied = extent > 0
        spread = extent * (trimmed / np.where(varied, extent, 1.0)).std(axis=0)
        if_constant = np.where(middle, SMALL_CHANGE * abs(middle), UNIT_AT_ZERO / 4)
        unit = np.where(varied, spread, if_constant)
        if not standardize:
            unit[:] = spread.max() or unit.max()
        self.unit: Floats = np.maximum(unit, np.finfo(float).tiny)
        self.middle, self.trimmed, self.varied = middle, trimmed, varied
        self.standardize = standardize
        self.points: Floats = trimmed / self.unit
        # Allow for one of the constant fields coming to life.
        self.whole_spread = sqrt(np.square(spread / self.unit).sum() + (not varied.all()))

    def join_steps(self, radius: float) -> None:
        """Widen the unit of a coarse sensor until its levels lie within a radius of each other."""
        if self.standardize:
            steps = [_resolution(*field) for field in zip(self.trimmed.T, self.middle, strict=True)]
            self.unit = np.maximum(self.unit, np.divide(steps, STEP_IN_RADII * radius))

    def calibration(self, radius: float) -> Calibration:
        unit = 4 * np.minimum(self.unit, LARGEST_UNIT)
        return Calibration((4 * self.middle).tolist(), unit.tolist(), KNEE, radius)


def _typical(squares: Floats, rank: int, quantile: float) -> float:
    """A quantile of the distance from a probe to its neighbour of this rank. It is its own 0th."""
    rank = min(rank, squares.shape[1] - 1)
    return sqrt(np.sort(np.partition(squares, rank)[:, rank])[int(quantile * len(squares))])


def _distinct_rows(points: Floats) -> list[int]:
    """The rows that are left when repeats are dropped."""
    return list({point.tobytes(): row for row, point in enumerate(points + 0.0)}.values())  # no -0


def _resolution(changes: Floats, middle: float) -> float:
    """The step in which a field is reported; 0 if its few values look like separate states."""
    steps = np.diff(np.sort(changes))
    steps = steps[steps > ROUNDING * steps.max()]
    if not len(steps):
        return 0.0
    step = float(steps.min())
    return step if len(steps) >= 3 or step <= SMALL_CHANGE * abs(middle) else 0.0
