# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Each field on its own: is it outside its usual range, or has it stopped moving?"""

from __future__ import annotations

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import fabs

WARM_UP = 250
SLOW_WARM_UP, SLOW_WARM_UP_SECONDS = 100, 3 * 86400
"""Fewer readings will do, once they cover this long."""
HELD_GAIN = 1.3
"""What has raised an alarm must come well back, or a fault near the threshold would flap."""
MOST_FOR_DURATION = 3.0
"""The highest score for a fault that only goes on, since more of the same is not much worse."""

# A spell lasts a share of the age so far, until it reaches both of these lengths.
SPELL_READINGS = 40
SPELL_SECONDS = 18 * 3600
SPELLS_PER_COUNT, SPELLS_PER_AGE = 20, 17
SHORTEST_SPELL = 4
MOST_OVERTIME = 4
SETTLING_SECONDS = 3600
"""Machines and their sensors climb to a working level after they are switched on."""

# Each tolerance is a share of the usual range, plus a share of the field's noise.
READING_SHARE, READING_NOISE = 0.05, 1.6
AVERAGE_SHARE, AVERAGE_NOISE = 0.07, 0.16
MEDIAN_SHARE, MEDIAN_NOISE = 0.22, 0.6
READING_SMOOTH, AVERAGE_SMOOTH, MEDIAN_SMOOTH = 3.0, 0.9, 0.2
"""Added for a smooth field: its readings repeat each other, so they have shown less of it."""
READING_YOUTH, AVERAGE_YOUTH, MEDIAN_YOUTH = 100, 250, 600
"""The count at which a short history still adds a whole range to the tolerance."""
SWEEPS = 4.0
"""A field that has crossed its range fewer times than this has not shown all of it."""
MOST_WANDER, READING_WANDER, LEAP_WANDER = 4.0, 0.4, 0.6
STEADY_WANDER = 0.1
MOST_CROWD = 8
CREEP_READINGS, CREEP_SECONDS = 100, 2 * 3600
CREEP_GAIN = 4.0
"""In place of `HELD_GAIN`: a creep is so long near the threshold that noise would end it."""

NOTHING = cython.declare(cython.double, float("-inf"))
AVERAGE_READINGS = cython.declare(cython.double, 12)
MEDIAN_READINGS = cython.declare(cython.double, 20)
JITTER_READINGS = cython.declare(cython.double, 500)
UNSMOOTHED_READINGS = cython.declare(cython.double, 12)
ABSURD_WIDTHS = cython.declare(cython.double, 3)
FROZEN_MOVES = cython.declare(cython.double, 100)
FROZEN_READINGS = cython.declare(cython.double, 30)
FROZEN_RUNS = cython.declare(cython.double, 5)


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Spell:
    """A stretch of readings that counts as one piece of evidence."""

    born: float
    ends: float
    left: cython.longlong

    def __init__(self) -> None:
        self.born = self.ends = 0.0
        self.left = SHORTEST_SPELL

    @cython.ccall
    def is_over(self, count: cython.longlong, now: float) -> cython.bint:
        """Take the `count`th reading. If it ends this spell, begin the next."""
        if count == 1:
            self.born = now
        self.left -= 1
        if self.left > 0 or now < self.ends:
            return False
        self.left = min(SHORTEST_SPELL + count // SPELLS_PER_COUNT, SPELL_READINGS)
        self.ends = now + min((now - self.born - SETTLING_SECONDS) / SPELLS_PER_AGE, SPELL_SECONDS)
        return True


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Peak:
    """The greatest value that was reached in two separate spells of recent generations.

    So one absurd value teaches nothing, and nor does one fault: a spell that raised an alarm is
    `held` open until the incident is over.
    """

    value: float
    held: cython.bint
    best: float
    runner_up: float
    """The two greatest values of the present spell."""
    # The two greatest spells of this generation, of the last, and of the last two together.
    first: float
    second: float
    last_first: float
    last_second: float
    past_first: float
    past_second: float

    def __init__(self) -> None:
        self.value = self.best = self.runner_up = NOTHING
        self.first = self.last_first = self.past_first = NOTHING
        self.second = self.last_second = self.past_second = NOTHING
        self.held = False

    @cython.ccall
    def note(self, value: float) -> None:
        if value > self.runner_up:
            self.runner_up = min(value, self.best)
            self.best = max(value, self.best)

    @cython.ccall
    def close(self) -> None:
        """End the spell, unless it is held."""
        if not self.held:
            self._keep(self.best)
            self.best = self.runner_up = NOTHING

    def release(self, accept: bool) -> None:
        """End a held spell. If accepted, it counts as two."""
        if self.held:
            self.held = False
            if accept:
                self._keep(self.runner_up)
            self.close()

    def admit(self, value: float) -> None:
        self._keep(value)
        self._keep(value)

    def age(self) -> None:
        """Begin a generation, and forget the oldest of the three."""
        recent = sorted((self.first, self.second, self.last_first, self.last_second))
        self.past_first, self.past_second = recent[3], recent[2]
        self.last_first, self.last_second = self.first, self.second
        self.first = self.second = NOTHING
        self._keep(NOTHING)

    @cython.cfunc
    def _keep(self, value: float) -> None:
        self.second = max(self.second, min(self.first, value))
        self.first = max(self.first, value)
        twice: float = max(min(self.first, self.past_first), self.second, self.past_second)
        if twice > NOTHING:
            self.value = twice


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Range:
    """The usual range of one series, and how far beyond it the series may go."""

    top: Peak
    bottom: Peak
    """Of the negated series."""
    tolerance: float
    score: float

    def __init__(self) -> None:
        self.top, self.bottom = Peak(), Peak()
        self.tolerance = self.score = 0.0

    @cython.cfunc
    def nearest(self, value: float) -> float:
        if self.top.value == NOTHING:
            return value
        return max(-self.bottom.value, min(value, self.top.value))

    @cython.cfunc
    def excess(self, value: float) -> float:
        return fabs(value - self.nearest(value))

    @cython.cfunc
    def observe(self, value: float, gain: float, learning: cython.bint) -> None:
        """`gain` is the sensitivity, or 0 to give no score."""
        excess: float = self.excess(value) if gain else 0.0
        self.score = gain * excess / self.tolerance if excess and self.tolerance else 0.0
        if learning:
            self.top.note(value)
            self.bottom.note(-value)
            if self.score >= 1:
                (self.top if value > self.top.value else self.bottom).held = True

    @cython.cfunc
    def close(self) -> None:
        self.top.close()
        self.bottom.close()

    @cython.ccall
    def width(self) -> float:
        return max(self.top.value + self.bottom.value, 0.0)

    @cython.cfunc
    def middle(self) -> float:
        return self.top.value - self.width() / 2

    @cython.cfunc
    def is_held(self) -> cython.bint:
        return self.top.held or self.bottom.held

    def usual(self) -> tuple[float, float]:
        return -self.bottom.value, self.top.value


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Trend:
    """A field smoothed two ways: a quick average, and a slow median that spikes cannot move."""

    average: float
    median: float
    scatter: float

    def __init__(self) -> None:
        self.average = self.median = self.scatter = 0.0

    @cython.cfunc
    def follow(self, value: float, grain: float, count: float) -> None:
        self.average += (value - self.average) / min(count, AVERAGE_READINGS)
        gap: float = value - self.median
        pace: float = min(count, MEDIAN_READINGS)
        self.scatter += (min(fabs(gap), 8 * self.scatter + grain) - self.scatter) / pace
        self.median += max(-self.scatter, min(gap, self.scatter)) / pace

    @cython.cfunc
    def copy(self, other: Trend) -> None:
        self.average, self.median, self.scatter = other.average, other.median, other.scatter


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Gauge:
    """What is known of one field."""

    value: float
    count: cython.longlong
    warm: cython.bint
    spell: Spell
    overtime: cython.longlong
    steady: cython.bint
    """Whether it is smooth and has been through its range many times, as under a thermostat."""
    readings: Range
    averages: Range
    medians: Range
    leap_tolerance: float
    unit: float
    """In which this field's gaps are measured beside other fields'."""
    trend: Trend
    calm_trend: Trend
    """The trend before the readings strayed. It resumes when they return, so no alarm lingers."""
    strayed: cython.bint
    outside: cython.longlong
    """Readings in a row that lay outside the range of the averages."""
    grain: float
    """The smallest step that the field has taken."""
    jitter: float
    """Its mean step."""
    travel: float
    """The length of the average's path."""
    lean: cython.longlong
    """Readings in a row for which the average was above the middle; negative for below."""
    moves: cython.longlong
    moved: float
    run: cython.longlong
    """Readings since the last move."""
    longest_run: Peak
    frozen_score: float

    def __init__(self) -> None:
        self.value = self.grain = self.jitter = self.travel = self.moved = self.frozen_score = 0.0
        self.count = self.overtime = self.outside = self.lean = self.moves = self.run = 0
        self.leap_tolerance = self.unit = 0.0
        self.warm = self.steady = self.strayed = False
        self.readings, self.averages, self.medians = Range(), Range(), Range()
        self.trend, self.calm_trend = Trend(), Trend()
        self.spell, self.longest_run = Spell(), Peak()

    @cython.cfunc
    def observe(
        self,
        value: float,
        now: float,
        stale: float,
        fields: float,
        sensitivity: float,
        learning: cython.bint,
    ) -> float:
        gain: float = sensitivity if self.warm else 0.0
        step: float = fabs(value - self.value) if self.count else 0.0
        self.value = value
        if step and not self.strayed and (step < self.grain or not self.grain):
            self.grain = step
            self._set_tolerances(fields)
        self.readings.observe(value, gain * self._suddenness(), learning)
        if not self.readings.width():  # with no scale, no move is much worse than another
            self.readings.score = min(self.readings.score, MOST_FOR_DURATION)
        self._watch_movement(step, now, stale, gain, learning)
        if self.count >= UNSMOOTHED_READINGS:
            self._smooth(gain, learning)
        else:
            self.trend.average = self.trend.median = self.readings.nearest(value)
        if learning:
            self._learn(step, now, fields)
        if self.strayed:
            return self.readings.score
        return max(self.readings.score, self.averages.score, self.medians.score, self.frozen_score)

    @cython.cfunc
    def _suddenness(self) -> float:
        """The room allowed for wandering is no excuse for a leap."""
        excess: float = self.readings.excess(self.value)
        if not excess or not self.leap_tolerance:
            return 1.0
        level: float = self.calm_trend.average if self.strayed else self.trend.average
        leap: float = min(fabs(self.value - level) / excess, 1.0)
        return max(leap * self.readings.tolerance / self.leap_tolerance, 1.0)

    @cython.cfunc
    def _learn(self, step: float, now: float, fields: float) -> None:
        self.count += 1
        step = min(step, self.readings.width())
        self.jitter += (step - self.jitter) / min(self.count, JITTER_READINGS)
        if self.spell.is_over(self.count, now):
            self._end_spell(now)
            self._set_tolerances(fields)
        if not self.warm:
            self.warm = progress(self.count, now - self.spell.born) == 1

    @cython.cfunc
    def _end_spell(self, now: float) -> None:
        """A steady field's excursion prolongs the spell, or a slow climb would be learned."""
        settled: cython.bint = (
            self.steady and self.warm and now - self.spell.born > SETTLING_SECONDS
        )
        if settled and self.readings.excess(self.trend.average) and self.overtime < MOST_OVERTIME:
            self.overtime += 1
            return
        self.overtime = 0
        self.readings.close()
        self.averages.close()
        self.medians.close()
        self.longest_run.close()

    @cython.cfunc
    def _watch_movement(
        self, step: float, now: float, stale: float, gain: float, learning: cython.bint
    ) -> None:
        """At either end of its range a still field is not frozen but off, or saturated."""
        self.frozen_score = 0.0
        if step:
            if learning:
                self.longest_run.note(self.run)
            self.moves, self.run, self.moved = self.moves + 1, 0, now
        elif -self.readings.bottom.value < self.value < self.readings.top.value:
            self.run += 1
            usual: float = max(self.longest_run.value, 0.0)
            if self.run > usual and self.moves >= FROZEN_MOVES and self.moved < stale:
                score: float = gain * (self.run - usual) / (FROZEN_READINGS + FROZEN_RUNS * usual)
                self.frozen_score = min(score, MOST_FOR_DURATION)

    @cython.cfunc
    def _smooth(self, gain: float, learning: cython.bint) -> None:
        trend: Trend = self.trend
        strayed: cython.bint = self.readings.score >= 1
        if not self.warm:
            strayed = self.readings.excess(self.value) > ABSURD_WIDTHS * self.readings.width()
        if strayed and not self.strayed:
            self.calm_trend.copy(trend)
        elif self.strayed and not strayed:
            trend.copy(self.calm_trend)
        self.strayed = strayed
        before: float = trend.average
        trend.follow(self.value, self.grain, self.count - UNSMOOTHED_READINGS + 2)

        # A spike is the readings' business: it neither alarms the averages nor teaches them.
        self.outside = self.outside + 1 if self.averages.excess(self.value) else 0
        spike: cython.bint = strayed and 2 * self.outside < AVERAGE_READINGS
        self.averages.observe(trend.average, gain, learning and not spike)
        # The median is slow to come back, so it counts only while the average is further out.
        ahead: float = self.medians.excess(trend.average) - self.medians.excess(trend.median)
        self.medians.observe(trend.median, gain * (ahead >= 0), learning)
        if self.averages.is_held() or self.medians.is_held():
            hold: float = CREEP_GAIN if self.is_creeping() else HELD_GAIN
            self.averages.score = max(self.averages.score, hold * self.averages.score >= 1)
        side: cython.longlong = 1 if trend.average > self.medians.middle() else -1
        self.lean = self.lean + side if side * self.lean > 0 else side
        if learning and not strayed and self.averages.score < 1:
            self.travel += fabs(trend.average - before)

    @cython.ccall
    def is_creeping(self) -> cython.bint:
        """Whether the average took long to get where it is, with the median keeping up."""
        readings: float = fabs(self.lean)
        seconds: float = (self.moved - self.spell.born) * readings / self.count
        lag: float = fabs(self.trend.average - self.trend.median)
        gradual: cython.bint = lag < 2 * fabs(self.trend.median - self.medians.middle())
        return gradual and readings >= CREEP_READINGS and seconds >= CREEP_SECONDS

    @cython.cfunc
    def _set_tolerances(self, fields: float) -> None:
        """More fields, a short history, smoothness and wandering each call for more room."""
        crowd: float = (1 + min(fields, MOST_CROWD)) / 2
        count: float = max(self.count, 1)
        width: float = self.readings.width()
        span: float = self.averages.width()
        smooth: float = min(span / width, 1.0) if width else 0.0
        unseen: float = SWEEPS * span / max(self.travel, span) if span else 0.0
        wander: float = min(min(fields, MOST_CROWD) * unseen * _square(unseen), MOST_WANDER)
        self.steady = 2 * smooth > 1 and wander < STEADY_WANDER

        share: float = READING_SHARE * crowd + _square(READING_YOUTH / count)
        room: float = share * (width or self.grain) + READING_NOISE * self.jitter
        room = max(room, 1.25 * self.resolution())
        self.unit = room + READING_WANDER * wander * width
        self.readings.tolerance = self.unit + READING_SMOOTH * smooth * self.jitter
        self.leap_tolerance = room + LEAP_WANDER * width

        share = AVERAGE_SHARE * crowd + _square(AVERAGE_YOUTH / count) + wander
        share += AVERAGE_SMOOTH * _square(smooth)
        self.averages.tolerance = share * (span or self.grain) + AVERAGE_NOISE * self.jitter
        share = MEDIAN_SHARE * crowd + _square(MEDIAN_YOUTH / count) + wander
        share += MEDIAN_SMOOTH * _square(smooth)
        self.medians.tolerance = max(
            share * self.medians.width(), MEDIAN_NOISE * crowd * self.trend.scatter, self.grain
        )

    @cython.ccall
    def resolution(self) -> float:
        """The step of a field that reports in steps. One with only two levels has none."""
        return self.grain if self.readings.width() > 1.5 * self.grain else 0.0

    def release(self, fields: float, accept: bool) -> None:
        """An incident is over."""
        for edge, median in (
            (self.readings.top, self.medians.top),
            (self.readings.bottom, self.medians.bottom),
        ):
            if accept and edge.held:
                median.admit(edge.runner_up)  # it was put back after each excursion, so it lags
        for peak in self.peaks():
            peak.release(accept)
        if accept:
            self.strayed = False
            if self.frozen_score >= 1:
                self.moves = 0
        self._set_tolerances(fields)

    def adopt(self) -> None:
        """Take a stray reading for a level that may last, which the averages have yet to reach."""
        if self.strayed:
            above = self.value > self.readings.top.value
            for each in (self.readings, self.averages, self.medians):
                (each.top if above else each.bottom).admit(self.value if above else -self.value)

    def age(self) -> None:
        for peak in self.peaks():
            peak.age()

    def peaks(self) -> list[Peak]:
        ranges = self.readings, self.averages, self.medians
        return [self.longest_run, *(peak for each in ranges for peak in (each.top, each.bottom))]


@cython.ccall
def progress(count: float, seconds: float) -> float:
    """Of a warm-up, from 0 to 1."""
    slow: float = min(count / SLOW_WARM_UP, seconds / SLOW_WARM_UP_SECONDS)
    return min(max(count / WARM_UP, slow), 1.0)


@cython.cfunc
def _square(value: float) -> float:
    return value * value


def observe(
    gauges: list[Gauge],
    point: list[float],
    now: float,
    stale: float,
    sensitivity: float,
    learning: cython.bint,
) -> float:
    """Judge and learn a point, and return its worst field's score. NaN is skipped.

    A value that last moved after `stale` may only be held over, and is not called frozen.
    """
    gauge: Gauge
    field: cython.Py_ssize_t
    worst: float = 0.0
    for field in range(len(point)):
        gauge = gauges[field]
        value: float = point[field]
        if value == value:
            worst = max(worst, gauge.observe(value, now, stale, len(point), sensitivity, learning))
    return worst
