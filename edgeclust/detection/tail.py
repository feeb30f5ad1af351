# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The tail model: how extreme a statistic is beside its own past.

It is the block maxima method of extreme value theory, with order statistics in place of a fitted
distribution. The past is cut into blocks, of which only each one's maximum and minimum are kept.
"""

import cython
from cython.cimports.libc.math import exp, fabs

from edgeclust.detection import constants
from edgeclust.detection.finding import Statistic
from edgeclust.state import PUBLIC
from edgeclust.structures.arrays import filled

if cython.compiled:
    from cython.cimports.edgeclust.detection.single import single
else:
    from edgeclust.detection.single import single

BLOCKS = cython.declare(cython.int, 2 * constants.FEW)
FEW = cython.declare(cython.int, constants.FEW)
LONGEST_BLOCK = cython.declare(cython.double, constants.MEMORY / BLOCKS)
MUCH = cython.declare(cython.double, constants.MUCH)
INFINITY = cython.declare(cython.double, float("inf"))
MARGIN = cython.declare(cython.double, constants.MARGIN)
MANY = cython.declare(cython.double, constants.MANY)
WARM_UP = cython.declare(cython.double, constants.WARM_UP)
DAY = cython.declare(cython.double, constants.DAY)
ROUNDING = cython.declare(cython.double, 2.0**-22)
NO_SCALE = 1e3
"""The score of any move by a statistic that has never moved."""
MOST_SCORE = cython.declare(cython.double, 1e9)


class Tail:
    """The block maxima and minima of one statistic.

    Blocks grow with the history until together they span `MEMORY`, so that the same model suits
    a waveform of minutes and a meter of years. A score is 0 at the median of the maxima, and 1 at
    their usual extreme plus a margin.
    """

    SAVED = PUBLIC

    def __init__(self, kind: Statistic) -> None:
        self.both_ways, self.stop, self.anchored, self.gross, self.relative = kind
        self.highs, self.lows = filled(BLOCKS), filled(BLOCKS)
        self.origin = 0.0  # subtracted from those, so that single precision is enough
        # The block in progress.
        self.high, self.low = -INFINITY, INFINITY
        self.total = self.samples = self.seconds = 0.0
        # The whole history. `path_length` sums the steps from each value to the next.
        self.count = self.age = self.last = self.path_length = self.blocks = 0.0
        # `typical_high` is the median of the maxima, and `usual_high` is near the greatest.
        self.centre = self.typical_high = self.typical_low = self.usual_high = self.usual_low = 0.0
        self.margin = INFINITY
        # The latest judgement, and the threshold that it was made against.
        self.value = self.limit = 0.0
        self.score = -INFINITY
        self.firing = False
        self.is_steady = False  # whether it has been through its range many times
        self.climbing = False  # whether it is nonetheless leaving that range
        self.in_incident = False  # in the open incident, and so not learning
        self.worst = 0.0  # its furthest value in that incident

    def judge(self, value: float, gain: float, wander: float, resolution: float) -> float:
        """`wander` widens the margin and `gain` narrows it, but never below `resolution`."""
        self.value = self.limit = value
        is_ready: cython.bint = self.margin < INFINITY and self.anchored == self._is_anchored()
        if value != value or not is_ready or not gain:
            self.score = -INFINITY
            return float(self.score)
        below: cython.bint = self.both_ways and value < self.centre
        side: float = -1.0 if below else 1.0
        typical: float = self.typical_low if below else self.typical_high
        usual: float = self.usual_low if below else self.usual_high
        room: float = side * (usual - typical)
        margin: float = self.margin * (1 + wander)
        if self.gross:
            margin = min(min(self.margin, 2 * MARGIN) * (1 + wander), MUCH)
            self.is_steady = 2 * wander < 1
        reach: float = side * (usual - self.centre) if self.both_ways else usual
        room += max(reach * margin / gain, resolution)
        if room > MANY * ROUNDING * fabs(usual - self.origin):  # more than rounding could leave
            self.limit = typical + side * room
            self.score = min(side * (value - typical) / room, MOST_SCORE)
        elif self.gross and side * (value - typical) > 0:
            self.score = NO_SCALE
        else:
            self.score = -INFINITY
        return float(self.score)

    def fire(self) -> None:
        """An incident is learned as one value, at the threshold that it crossed.

        Each incident thus raises the threshold a little. Something harmless that is just beyond it
        soon stops alerting, while a gross fault goes on doing so.
        """
        if not self.in_incident:
            taught: float = self.limit if self.score > 1 else self.value
            self.high, self.low = max(self.high, taught), min(self.low, taught)
            self.in_incident, self.worst = True, self.value
        elif fabs(self.value - self.centre) > fabs(self.worst - self.centre):
            self.worst = self.value

    def learn(self, seconds: float) -> None:
        """Learn the value just judged."""
        value: float = self.value
        if value != value or self.in_incident or self._is_anchored():
            return
        self.path_length += min(fabs(value - self.last), self.usual_high - self.usual_low)
        self.last, self.high, self.low = value, max(self.high, value), min(self.low, value)
        self.total += value
        self.samples += 1
        self.seconds += seconds
        # A block stays open longer while a steady signal is leaving its range. Otherwise a slow
        # fault, such as a thaw, would be learned block by block.
        projected: float = 2 * self.total / self.samples - self.centre
        is_high: cython.bint = min(self.high, projected) > self.usual_high
        self.climbing = self.is_steady and (is_high or max(self.low, projected) < self.usual_low)
        due: float = max(self.seconds / LONGEST_BLOCK, self.samples * FEW / max(self.count, 1.0))
        if self.samples >= FEW and due >= (FEW if self.climbing else 1.0):
            self._close_block()

    def admit(self, value: float) -> None:
        """Take a value for usual from now on."""
        for _ in range(2):  # a single block would be taken for an outlier
            self.high = max(self.high, self.usual_high, value)
            self.low = min(self.low, self.usual_low, value)
            self.total += self.centre
            self.samples += 1
            self._close_block()

    def seed(self, low: float, high: float, count: float) -> None:
        """Start from a range that `count` samples have shown."""
        self.usual_high, self.usual_low, self.centre = high, low, (low + high) / 2
        for _ in range(BLOCKS // 2):
            self.count, self.path_length = count, constants.RANGE_CROSSINGS * (high - low)
            self.admit(self.centre)

    def _is_anchored(self) -> cython.bint:
        return bool(self.anchored and MUCH * self.age > BLOCKS * LONGEST_BLOCK)

    def _close_block(self) -> None:
        if not self.blocks:
            self.origin = self.low if fabs(self.low) < fabs(self.high) else self.high
        # Rounded outward, so that a value never exceeds its own record.
        high: float = self.high - self.origin
        low: float = self.low - self.origin
        slot: cython.int = int(self.blocks % BLOCKS)
        self.highs[slot] = single(high + ROUNDING * fabs(high))
        self.lows[slot] = single(low - ROUNDING * fabs(low))
        self.blocks += 1
        self.count += self.samples
        self.age += self.seconds
        if self.seconds >= LONGEST_BLOCK:
            self.path_length -= self.path_length / BLOCKS
        known: cython.int = int(min(self.blocks, BLOCKS))
        highest, next_highest, self.typical_high = self._order_statistics(known, 1.0)
        lowest, next_lowest, self.typical_low = self._order_statistics(known, -1.0)
        self.centre += (self.total / self.samples - self.centre) / min(known, FEW)
        self.centre = max(self.typical_low, min(self.centre, self.typical_high))
        self.usual_high = self._extreme(highest, next_highest)
        self.usual_low = self._extreme(lowest, next_lowest)
        # Blocks are closed late, so this is a little short of a warm-up.
        if self.count >= 0.75 * WARM_UP or (2 * known >= FEW and self.age > 2 * DAY):
            # Durations and gaps to peers cross their range slowly by nature, so allow for that.
            path_length: float = self.path_length * (MUCH if self.stop or self.relative else 1.0)
            self.margin = _margin(self.usual_high - self.usual_low, path_length, self.age)
        self.high, self.low = -INFINITY, INFINITY
        self.total = self.samples = self.seconds = 0.0

    def _order_statistics(self, known: cython.int, side: float) -> tuple[float, float, float]:
        """The first, second and median of the block maxima; with a negative `side`, the minima."""
        ordered = cython.declare(cython.double[16])
        for block in range(known):
            value: float = self.highs[block] if side > 0 else -self.lows[block]
            place: cython.int = block
            while place and ordered[place - 1] < value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = value
        first: float = self.origin + side * ordered[0]
        second: float = self.origin + side * ordered[min(known - 1, 1)]
        return first, second, self.origin + side * ordered[known // 2]

    def _extreme(self, first: float, second: float) -> float:
        """The mean of the two furthest blocks, or the second if the first is an outlier.

        For a machine's time in one state, the longest counts in full.
        """
        if fabs(first - self.centre) > MANY * fabs(second - self.centre):
            return second
        return first if self.stop else (first + second) / 2


@cython.cfunc
def _margin(width: float, path_length: float, age: float) -> float:
    """More room for a statistic that has shown little of its range, or only part of a day."""
    crossings: float = constants.RANGE_CROSSINGS
    unseen: float = crossings * width / max(path_length, width) if width > 0 else 0.0
    days: float = age / DAY
    first_day: float = days * exp(1 - days)  # 1 at a day's age, when most is new
    return float(MARGIN * (1 + unseen * unseen) * (1 + first_day))
