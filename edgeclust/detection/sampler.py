# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""From readings as they arrive to samples at the source's own pace.

A device then looks the same whether it is polled, reports on change or repeats itself.
"""

import cython
from cython.cimports.libc.math import exp, log

from edgeclust.detection import constants
from edgeclust.state import PUBLIC
from edgeclust.structures.arrays import Point

if not cython.compiled:
    from edgeclust.detection.detector import Sample

FEW = cython.declare(cython.double, constants.FEW)
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
WARM_UP = cython.declare(cython.double, constants.WARM_UP)

REPEAT = -1


class Sampler:
    SAVED = PUBLIC

    def __init__(self) -> None:
        self.point: list[float] = []
        self.time = self.gaps = self.log_step = self.longest = 0.0
        self.step = 0.0  # the geometric mean of the gaps, which neither bursts nor rests drag far
        self.seconds = 0.0  # the time that each sample of the last reading stands for
        self.uncounted = 0.0  # the time that has passed, less what samples have stood for, in steps
        self.is_surplus = False  # whether it came in a burst, and must not add to its mode's weight
        self.broken = True  # whether readings were missed before it

    def take(self, point: Point, now: float, resumed: cython.bint) -> cython.int:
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
            self.uncounted = min(self.uncounted + gap / self.step - max(samples, 1), 1.0)
            self.is_surplus = self.uncounted <= -1
            self.uncounted += self.is_surplus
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
    if len(point) != len(other):
        return False
    for column in range(len(point)):
        one: float = point[column]
        two: float = other[column]
        if one != two and (one == one or two == two):
            return False
    return True
