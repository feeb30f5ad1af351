# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""From readings as they arrive to samples at the source's own pace.

A device then looks the same whether it is polled, reports on change or repeats itself.
"""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import exp, log

from edgeclust.detection import constants
from edgeclust.state import PUBLIC

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Sample
else:
    from edgeclust.detection.detector import Sample

FEW = cython.declare(cython.double, constants.FEW)
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
WARM_UP = cython.declare(cython.double, constants.WARM_UP)

REPEAT = -1


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Sampler:
    SAVED = PUBLIC

    point: list[float]
    time: float
    gaps: float
    log_step: float
    step: float
    """The geometric mean of the gaps, which neither bursts nor rests can drag far."""
    longest: float
    seconds: float
    """The time that each sample of the last reading stands for."""
    owed: float
    """The time that has passed, less that which samples have stood for, in steps."""
    is_surplus: cython.bint
    """Whether the last reading came in a burst, and must not add to its mode's weight."""
    broken: cython.bint
    """Whether readings were missed before the last."""

    def __init__(self) -> None:
        self.point, self.broken, self.is_surplus, self.owed = [], True, False, 0.0
        self.time = self.gaps = self.log_step = self.step = self.longest = self.seconds = 0.0

    def take(self, point: list[float], now: float, resumed: cython.bint) -> int:
        """For how many samples the previous reading held before this one; or `REPEAT`."""
        gap: float = now - self.time
        is_soon: cython.bint = MUCH * gap < self.step or MANY * gap < 2 * self.longest
        if is_soon and not resumed and _is_same(point, self.point):
            return REPEAT
        is_timed: cython.bint = not resumed and len(self.point) > 0
        self.point, self.time, self.seconds, self.is_surplus = point, now, 0.0, False
        self.broken = not is_timed or (self.gaps >= FEW and gap > MUCH * self.longest)
        if not is_timed or gap <= 0:
            return 0
        self.gaps += 1
        self.log_step += (log(gap) - self.log_step) / min(self.gaps, WARM_UP)
        self.step = exp(self.log_step)
        if self.broken:
            self.longest, self.seconds = self.longest * (1 + 1 / MUCH), self.step
            return 0
        self.longest = max(self.longest * (1 - 1 / WARM_UP), gap)
        # Gaps of under a second are mostly the network's doing, and hold nothing.
        is_paced: cython.bint = self.gaps > FEW and self.step >= 1
        samples: cython.int = int(min(gap / self.step + 1 / MUCH, MANY)) if is_paced else 1
        self.seconds = gap / max(samples, 1)
        if is_paced:
            self.owed = min(self.owed + gap / self.step - max(samples, 1), 1.0)
            self.is_surplus = self.owed <= -1
            self.owed += self.is_surplus
        return max(samples - 1, 0)

    def describe(self, sample: Sample, local_time: float, held_for: float) -> None:
        """Set the times of the reading just taken."""
        sample.seconds, sample.step, sample.broken = self.seconds, self.step, self.broken
        sample.local_time, sample.held_for = local_time, held_for

    def interrupt(self) -> None:
        """The next reading does not follow on from the last."""
        self.point = []


@cython.cfunc
def _is_same(point: list[float], other: list[float]) -> cython.bint:
    column: cython.Py_ssize_t
    if len(point) != len(other):
        return False
    for column in range(len(point)):
        one: float = point[column]
        two: float = other[column]
        if one != two and (one == one or two == two):
            return False
    return True
