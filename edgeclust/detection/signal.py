# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""What every detector may know of one field: its recent values, and how finely it reads."""

import cython
from cython.cimports.libc.math import fabs

from edgeclust.detection import constants
from edgeclust.state import PUBLIC
from edgeclust.structures.arrays import filled

if not cython.compiled:
    from edgeclust.detection.activity import Activity

SCALES, WINDOW, STRIDE = 3, 16, 4
"""The history is a window of samples, one of means of 4 samples, and one of means of 16."""
_WINDOW = cython.declare(cython.int, WINDOW)
WANDER = cython.declare(cython.double, constants.WANDER)
FADE = cython.declare(cython.double, 1 / constants.MANY**2)
FEW = cython.declare(cython.int, constants.FEW)


class Signal:
    SAVED = PUBLIC

    def __init__(self, is_load: bool) -> None:
        self.activity = Activity(is_load)
        self.history = filled(SCALES * WINDOW)
        self.reading = float("nan")  # as it came
        self.value = float("nan")  # the same, or the one before if it may be a glitch
        self.median = 0.0  # the median of the last three values, which no spike can move
        self.quick_mean = self.slow_mean = 0.0  # of the last 8 and 64 values
        self.resolution = 0.0  # the least step, once seen at two levels: a switch has none
        self.least_step, self.least_step_at, self.moves = float("inf"), 0.0, 0.0
        # How far it lies from its peers, and the extra margin that their own move earns it on
        # that side: negative if they have fallen.
        self.peer_gap, self.peer_slack = float("nan"), 0.0
        # `wander` is an extra margin for a field that moves slowly, and so may not have shown all
        # of its range yet. It compares the range of the block means with their path length.
        self.wander = self.path_length = self.block_mean = 0.0
        self.least = self.most = self.previous = 0.0
        self.count = 0
        self.unbroken = 0  # samples since readings were last missed
        self.in_range_for = 0  # samples since it was last out of its range
        self.is_stale = False  # whether its value may only be remembered from an earlier reading
        self.climbing = False  # whether it is moving beyond a range that it seldom leaves
        self.troubled = False  # whether one of its statistics is firing

    def has_peers(self) -> cython.bint:
        """If so, whatever takes hours is judged against them, since it may be the weather."""
        return self.peer_gap == self.peer_gap

    def past(self, scale: cython.int, back: cython.longlong) -> float:
        """An entry of the history, where 0 is the latest complete one."""
        latest: cython.longlong = self.count >> (2 * scale)
        return float(self.history[scale * 16 + ((latest - back) & 15)])

    def follow(self, seconds: float, is_outside: cython.bint, learning: cython.bint) -> None:
        """Add `value` to the history."""
        value: float = self.value
        last: float = self.past(0, 0) if self.count else value
        before: float = self.past(0, 1) if self.count > 1 else value
        if learning and value != last:
            self._note_step(last)
        self.count += 1
        self.unbroken += 1
        self.in_range_for = 0 if is_outside else self.in_range_for + 1
        self.history[self.count & 15] = value
        self.quick_mean = self._mean(0, FEW)
        if not self.count & 3:
            self.history[_WINDOW + ((self.count >> 2) & 15)] = self._mean(0, 4)
            self.slow_mean = self._mean(1, _WINDOW)
        if not self.count & 15:
            self.history[2 * _WINDOW + ((self.count >> 4) & 15)] = self._mean(1, 4)
        self.median = max(min(value, last), min(max(value, last), before))
        self.block_mean += self.median / FEW
        if not self.count % FEW:
            if learning and self.in_range_for > FEW and not self.climbing:
                self._note_path()
            self.block_mean = 0.0
        self.activity.follow(self.median, seconds, self.unbroken > 1, learning and self.count > 2)

    def _mean(self, scale: cython.int, size: cython.int) -> float:
        """Summed afresh, so that an absurd value leaves no trace once it has left the window."""
        back: cython.int
        total: float = 0.0
        for back in range(size):
            total += self.past(scale, back)
        return float(total / size)

    def _note_path(self) -> None:
        mean: float = self.block_mean
        if self.least == self.most == 0:
            self.least = self.most = self.previous = mean
        self.path_length += fabs(mean - self.previous) - self.path_length * FADE
        shrink: float = (self.most - self.least) * FADE / 2
        self.least, self.most = min(self.least + shrink, mean), max(self.most - shrink, mean)
        self.previous = mean
        span: float = self.most - self.least
        self.wander = (WANDER * span / max(self.path_length, span)) ** 2 if span > 0 else 0.0

    def _note_step(self, last: float) -> None:
        self.moves += 1
        step: float = fabs(self.value - last)
        # Steps on a grid differ by a factor of 2 or more, or else only by rounding.
        if step * step < 2 * self.least_step * self.least_step:
            level: float = min(self.value, last)
            alike: cython.bint = 2 * step * step > self.least_step * self.least_step
            elsewhere: cython.bint = fabs(level - self.least_step_at) > step / 2
            self.least_step, self.least_step_at = min(step, self.least_step), level
            if self.resolution or (alike and elsewhere):
                self.resolution = self.least_step
