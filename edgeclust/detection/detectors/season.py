# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""An hour unlike the same hour of other days, or of last week."""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import fabs

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding, Statistic
from edgeclust.structures.arrays import filled

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
    from cython.cimports.edgeclust.detection.single import single
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal
    from edgeclust.detection.single import single

HOUR = cython.declare(cython.double, constants.HOUR)
MUCH = cython.declare(cython.double, constants.MUCH)
WEEK_HOURS = cython.declare(cython.int, round(constants.WEEK / constants.HOUR))
DOUBT = cython.declare(cython.double, 1.33)
"""An error this far above the limit takes over a day of good predictions to fade."""
NAN = cython.declare(cython.double, float("nan"))
INFINITY = cython.declare(cython.double, float("inf"))
DAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""1970 began on a Thursday."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Season(Detector):
    """Hourly means. Everything may come an hour early or late, as when the clocks change.

    So an hour is *untimely* if nothing like it was seen within an hour of its time, and what was
    expected is *missed* once the hour after has not brought it either. Arrays of two are by day
    and by week, and each is judged only if it usually predicts the field.
    """

    STATISTICS = (Statistic(), Statistic())

    week: cython.float[168]
    origin: float
    """Of `week`, which is in single precision."""
    recent: cython.double[3]
    """The last three hours, latest first."""
    hour: cython.longlong
    total: float
    seconds: float
    turned: cython.bint
    hours: float
    mean: float
    deviation: float
    errors: cython.double[2]
    low: cython.double[2]
    high: cython.double[2]
    """What this hour may be."""
    standing: cython.double[2]
    """How wrong the last hours were."""

    def __init__(self) -> None:
        super().__init__()
        self.week, self.recent = filled(WEEK_HOURS, NAN), [NAN] * 3
        self.low, self.high, self.standing = [NAN, NAN], [NAN, NAN], [0.0, 0.0]
        self.errors, self.hour, self.turned = [0.0, 0.0], 0, False
        self.total = self.seconds = self.origin = self.hours = self.mean = self.deviation = 0.0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        self.turned = False
        if not sample.local_time > 2 * WEEK_HOURS * HOUR:
            self.values[0] = self.values[1] = NAN
            return
        hour: cython.longlong = int(sample.local_time / HOUR)
        if hour != self.hour:
            self._turn(hour)
        self.total += field.median * sample.seconds
        self.seconds += sample.seconds
        for weekly in range(2):
            is_known: cython.bint = self.low[weekly] <= self.high[weekly] and not field.has_peers()
            self.values[weekly] = (
                max(self.standing[weekly], self._untimely(weekly)) if is_known else NAN
            )
        self.resolution = max(self.deviation, field.resolution)

    @cython.cfunc
    def _past(self, hour: cython.longlong) -> float:
        return float(self.origin + self.week[hour % WEEK_HOURS])

    @cython.cfunc
    def _untimely(self, weekly: cython.int) -> float:
        """How far out the hour is already, even if the rest of it is as usual as can be."""
        left: float = max(HOUR - self.seconds, 0.0)
        least: float = (self.total + left * self.low[weekly]) / (self.seconds + left)
        most: float = (self.total + left * self.high[weekly]) / (self.seconds + left)
        return float(max(least - self.high[weekly], self.low[weekly] - most, 0.0))

    @cython.cfunc
    def _turn(self, hour: cython.longlong) -> cython.void:
        mean: float = self.total / self.seconds if 2 * self.seconds > HOUR else NAN
        self.recent[2], self.recent[1], self.recent[0] = self.recent[1], self.recent[0], mean
        self.turned = hour == self.hour + 1
        for weekly in range(2):
            self.standing[weekly] = 0.0
            if self.turned and self.low[weekly] <= self.high[weekly]:
                untimely: float = self._untimely(weekly)  # first, as `_missed` moves the range
                self.standing[weekly] = max(untimely, self._missed(weekly))
            self._expect(weekly, hour - 1, hour + 1)
            if self.hours < WEEK_HOURS or MUCH * self.errors[weekly] > self.deviation:
                self.low[weekly] = NAN
        if not self.turned:
            self.recent[0] = self.recent[1] = self.recent[2] = NAN
        self.hour, self.total, self.seconds = hour, 0.0, 0.0

    @cython.cfunc
    def _missed(self, weekly: cython.int) -> float:
        """How far the middle one of the last three hours should have lain beyond all three."""
        self._expect(weekly, self.hour - 1, self.hour - 1)
        last: float = self.recent[0]
        middle: float = self.recent[1]
        first: float = self.recent[2]
        if not (self.low[weekly] <= self.high[weekly] and fabs(last + middle + first) >= 0):
            return 0.0
        above: float = self.low[weekly] - max(last, middle, first)
        return float(max(above, min(last, middle, first) - self.high[weekly]))

    @cython.cfunc
    def _expect(
        self, weekly: cython.int, first: cython.longlong, last: cython.longlong
    ) -> cython.void:
        """Set `low` and `high` to the range of these hours a week ago, or on any day since."""
        self.low[weekly], self.high[weekly] = INFINITY, -INFINITY
        for hour in range(first, last + 1):
            is_known: cython.bint = False
            for day in range(7 if weekly else 1, 8):
                mean: float = self._past(hour - 24 * day)
                if mean == mean:
                    self.low[weekly] = min(self.low[weekly], mean)
                    self.high[weekly] = max(self.high[weekly], mean)
                    is_known = True
            if not is_known:  # as at dusk, for a source that sleeps
                self.low[weekly] = NAN
                return

    @cython.cfunc
    def learn(self, field: Signal, sample: Sample) -> cython.void:
        """An hour is learned late, once nothing can be found to have been missed in it."""
        mean: float = self.recent[1]
        if not self.turned or mean != mean:
            return
        self.origin = self.origin if self.hours else mean
        self.hours += 1
        self.mean += (mean - self.mean) / min(self.hours, WEEK_HOURS)
        self.deviation += (fabs(mean - self.mean) - self.deviation) / min(self.hours, WEEK_HOURS)
        for weekly in range(2):
            error: float = fabs(mean - self._past(self.hour - 2 - (WEEK_HOURS if weekly else 24)))
            if self.hours <= (WEEK_HOURS if weekly else 24):
                self.errors[weekly] = self.deviation  # it has yet to predict anything
            elif error == error:
                self.errors[weekly] += (error - self.errors[weekly]) / (WEEK_HOURS / 2)
        self.week[(self.hour - 2) % WEEK_HOURS] = single(mean - self.origin)

    def move(self, hours: int) -> None:
        """The site's zone has been changed, so its clocks are this much further ahead.

        Times that name no zone are now read differently too, and for them the move is wrong. We
        cannot tell them here, so the table must first show that it still predicts the field.
        """
        old = list(self.week)
        self.week = [old[(hour - hours) % len(old)] for hour in range(len(old))]
        self.hour += hours
        for weekly in range(2):
            self.errors[weekly] = max(self.errors[weekly], DOUBT * self.deviation / MUCH)
            self.low[weekly], self.standing[weekly] = NAN, 0.0

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        weekly: cython.int = evidence.statistic
        hours = {self.hour: self.total / self.seconds if self.seconds else NAN}
        if self.standing[weekly] > self._untimely(weekly):
            hours = {self.hour - 1: self.recent[0], self.hour - 2: self.recent[1]}
        odds = []
        for hour, mean in hours.items():
            days = [self._past(hour - 24 * day) for day in range(7 if weekly else 1, 8)]
            if mean == mean and (known := [each for each in days if each == each]):
                odds.append((max(mean - max(known), min(known) - mean), hour, mean, known))
        _, hour, mean, known = max(odds, default=(0.0, self.hour, field.value, [self.mean]))
        odd = wording.field(evidence.name, mean, min(known), max(known))
        when = f"{hour % 24:02}:00" + f" on {DAYS[hour // 24 % 7]}" * weekly
        message = (
            f"in the hour from {when}, " + "{name} averaged {value}; it is usually {usual} then"
        )
        return Finding("missed" if mean < min(known) else "wrong_time", message, [odd])
