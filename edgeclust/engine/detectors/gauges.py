# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Each field on its own: is it outside its usual range, or has it stopped moving?"""

from __future__ import annotations

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import fabs

NOTHING = cython.declare(cython.double, float("-inf"))
WARM_UP = 200
GENERATIONS = 3
LONGEST_SPELL = 50
"""In readings. Spells are shorter while a field is young."""

# Tolerances, as shares of the range that they extend.
READING_TOLERANCE = 0.08
AVERAGE_TOLERANCE = 0.15
MEDIAN_TOLERANCE = 0.5
YOUTH = 70
MEDIAN_YOUTH = 600
SWEEPS = 4.0
"""A field that has crossed its range fewer times than this has not shown all of it."""
MOST_WANDER = 4.0
GRAINS = 1.25
DP = 0.5
DP1 = 0.75
DW = 1.0
WS0 = 0.4
MS = 1.0
J0 = 0.7
J1 = 0.0

AVERAGE_READINGS = 12
MEDIAN_READINGS = 40
FIRST_SMOOTHED = 12
FAR = 3.0

FROZEN_FACTOR = 5
FROZEN_READINGS = 30
FROZEN_MOVES = 100
MOST_FOR_DURATION = 3.0
"""The highest score for a fault that only goes on, since more of the same is not much worse."""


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
    kept: list[float]
    """The bests of each generation's two greatest spells, newest generation first."""

    def __init__(self) -> None:
        self.value = self.best = self.runner_up = NOTHING
        self.held = False
        self.kept = [NOTHING] * (2 * GENERATIONS)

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

    def age(self) -> None:
        """Forget the oldest generation."""
        self.kept = [NOTHING, NOTHING, *self.kept][: 2 * GENERATIONS]
        self._rank()

    @cython.cfunc
    def _keep(self, value: float) -> None:
        second: float = self.kept[1]
        if value > second:
            first: float = self.kept[0]
            self.kept[0], self.kept[1] = max(first, value), min(first, value)
            self._rank()

    @cython.cfunc
    def _rank(self) -> None:
        first: float = NOTHING
        second: float = NOTHING
        value: float
        for value in self.kept:
            second = max(second, min(first, value))
            first = max(first, value)
        if second > NOTHING:
            self.value = second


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
    def excess(self, value: float) -> float:
        if self.top.value == NOTHING:
            return 0.0
        return max(value - self.top.value, -value - self.bottom.value, 0.0)

    @cython.cfunc
    def observe(self, value: float, gain: float, learning: cython.bint) -> None:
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
    spell_ends: cython.longlong
    readings: Range
    averages: Range
    medians: Range
    trend: Trend
    calm_trend: Trend
    """The trend before the readings strayed. It resumes when they return, so no alarm lingers."""
    strayed: cython.bint
    grain: float
    """The smallest step that the field has taken."""
    jitter: float
    """Its mean step."""
    travel: float
    """The length of the average's path."""
    moves: cython.longlong
    run: cython.longlong
    """Readings since the last move."""
    longest_run: Peak
    frozen_score: float

    def __init__(self) -> None:
        self.value = self.grain = self.jitter = self.travel = self.frozen_score = 0.0
        self.count = self.spell_ends = self.moves = self.run = 0
        self.readings, self.averages, self.medians = Range(), Range(), Range()
        self.trend, self.calm_trend, self.longest_run = Trend(), Trend(), Peak()
        self.strayed = False

    @cython.cfunc
    def observe(
        self, value: float, fields: float, sensitivity: float, learning: cython.bint
    ) -> float:
        gain: float = sensitivity if self.is_warm() else 0.0
        self._watch_movement(value, fields, gain, learning)
        self.count += learning
        self.readings.observe(value, gain, learning)
        self._smooth(value, gain, learning)
        if learning and self.count >= self.spell_ends:
            self.spell_ends = self.count + min(4 + self.count // 10, LONGEST_SPELL)
            self.readings.close()
            self.averages.close()
            self.medians.close()
            self.longest_run.close()
            self.set_tolerances(fields)
        if self.strayed:
            return self.readings.score
        return max(self.readings.score, self.averages.score, self.medians.score, self.frozen_score)

    @cython.cfunc
    def _watch_movement(
        self, value: float, fields: float, gain: float, learning: cython.bint
    ) -> None:
        step: float = fabs(value - self.value) if self.count else 0.0
        self.value, self.frozen_score = value, 0.0
        if learning:
            self.jitter += (min(step, self.readings.width()) - self.jitter) / min(
                self.count + 1, 500
            )
        if step:
            self.moves, self.run = self.moves + 1, 0
            if step < self.grain or not self.grain:
                self.grain = step
                self.set_tolerances(fields)
        elif -self.readings.bottom.value < value < self.readings.top.value:
            # At either end of its range a field is not frozen but off, or saturated.
            self.run += 1
            if self.moves >= FROZEN_MOVES:
                limit: float = max(self.longest_run.value, 0.0)
                room: float = FROZEN_READINGS + FROZEN_FACTOR * limit
                self.frozen_score = min(gain * max(self.run - limit, 0.0) / room, MOST_FOR_DURATION)
        if learning:
            self.longest_run.note(self.run)
            self.longest_run.held |= self.frozen_score >= 1

    @cython.cfunc
    def _smooth(self, value: float, gain: float, learning: cython.bint) -> None:
        strayed: cython.bint = self.readings.score >= 1
        if not gain:
            strayed = self.readings.excess(value) > FAR * self.readings.width()
        if strayed and not self.strayed:
            self.calm_trend.copy(self.trend)
        elif self.strayed and not strayed:
            self.trend.copy(self.calm_trend)
        self.strayed = strayed
        if self.count < FIRST_SMOOTHED:
            self.trend.average = self.trend.median = max(self.readings.top.value, -1e300)
            return
        before: float = self.trend.average
        self.trend.follow(value, self.grain, self.count - FIRST_SMOOTHED + 2)
        self.averages.observe(self.trend.average, gain, learning)
        self.medians.observe(self.trend.median, gain, learning)
        if learning and not strayed and self.averages.score < 1:
            self.travel += fabs(self.trend.average - before)

    @cython.ccall
    def set_tolerances(self, fields: float) -> None:
        """More fields, a short history and a wandering value each call for more room."""
        span: float = self.averages.width()
        wander: float = min(SWEEPS * span / self.travel, 2.0) if self.travel else 0.0
        wander = min(wander * wander * wander, MOST_WANDER) * fields**DW
        youth: float = YOUTH / max(self.count, 1)
        width: float = self.readings.width()
        share: float = READING_TOLERANCE * fields**DP + WS0 * wander + youth * youth
        self.readings.tolerance = share * (width or self.grain) + J0 * self.jitter
        if width > 1.5 * self.grain:
            self.readings.tolerance = max(self.readings.tolerance, GRAINS * self.grain)
        share = AVERAGE_TOLERANCE * fields**DP1 + wander + youth * youth
        self.averages.tolerance = share * span + J1 * self.jitter
        youth = MEDIAN_YOUTH / max(self.count, 1)
        share = MEDIAN_TOLERANCE * fields**DP1 + wander + youth * youth
        self.medians.tolerance = max(
            share * self.medians.width(), MS * self.trend.scatter, self.grain
        )

    @cython.ccall
    def is_warm(self) -> cython.bint:
        return bool(self.count >= WARM_UP)

    def release(self, fields: float, accept: bool) -> None:
        """An incident is over."""
        for peak in self.peaks():
            peak.release(accept)
        if accept:
            self.strayed = False
            self.run = 0
        self.set_tolerances(fields)

    def peaks(self) -> list[Peak]:
        ranges = self.readings, self.averages, self.medians
        return [self.longest_run, *(peak for each in ranges for peak in (each.top, each.bottom))]


def observe(
    gauges: list[Gauge], point: list[float], sensitivity: float, learning: cython.bint
) -> float:
    """Judge and learn a point, and return its worst field's score. NaN is skipped."""
    gauge: Gauge
    field: cython.Py_ssize_t
    worst: float = 0.0
    for field in range(len(point)):
        gauge = gauges[field]
        value: float = point[field]
        if value == value:
            worst = max(worst, gauge.observe(value, len(point), sensitivity, learning))
    return worst
