# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Whether a field rests and runs, at what levels, and how regularly. Everything is by time."""

import cython
from cython.cimports.libc.math import fabs, log

from edgeclust.detection import constants
from edgeclust.state import PUBLIC

FEW = cython.declare(cython.double, constants.FEW)
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
DAY = cython.declare(cython.double, constants.DAY)
WEEK = cython.declare(cython.double, constants.WEEK)
HORIZON = cython.declare(cython.double, constants.MEMORY / 2)
FLOOR_BAND = cython.declare(cython.double, constants.FLOOR_BAND)
NEAR_ZERO = cython.declare(cython.double, constants.NEAR_ZERO)
STANDBY = cython.declare(cython.double, constants.STANDBY)
IRREGULAR = cython.declare(cython.double, constants.IRREGULAR)
INFINITY = cython.declare(cython.double, float("inf"))


class Activity:
    """A field *switches* if it spends much of its time on a narrow floor, and *rests* if that floor
    is near zero, as an appliance's is. It is *regular* if its rests are of much the same length,
    as under a thermostat; otherwise a person works it, and no pattern of use is a fault.
    """

    SAVED = PUBLIC

    def __init__(self, is_load: bool) -> None:
        self.is_load = is_load  # whether its name says that it is a power, a current or a flow
        self.age = self.mean = self.variance = self.last = self.highest = self.review_at = 0.0
        self.lowest = INFINITY  # since the floor was last reviewed
        self.floor = self.noise = self.band = self.rested = self.rest_share = 0.0
        self.top = 0.0  # the level at which it does most of its work
        self.stay = -INFINITY  # seconds since it started or stopped, if that was seen
        # The mean and variance of the logarithms of its rests, weighted by their lengths.
        self.runs = self.rests_weight = self.rests_mean = self.rests_variance = 0.0
        self.running = self.switches = self.rests = self.regular = False

    def is_machine(self) -> cython.bint:
        """Whether it runs and rests. Unless it rests near zero, it must do so regularly."""
        if self.rests or not (self.switches and self.regular):
            return self.rests
        # How far its mean would lie above its floor, if it were only ever there or at its top.
        on_off_rise: float = (1 - self.rest_share) * (self.top - self.floor)
        return bool(self.mean - self.floor > (1 - NEAR_ZERO) * on_off_rise)

    def is_manual(self) -> cython.bint:
        return self.rests and not self.regular

    def is_in_first_week(self) -> cython.bint:
        """Whether a manual appliance is too new to have shown all the ways that it is used."""
        return self.is_load and self.is_manual() and self.age < WEEK

    def is_idle_beside(self, value: float, level: float) -> cython.bint:
        """Whether a rise from `level` to `value` is an appliance being switched on.

        A flag going from 0 to 1 is not: it may be a leak sensor's first word. A load that is
        always on and yet varies widely is a whole circuit, where each appliance has a first use.
        """
        if self.is_load and self.age < WEEK and self.highest > 2 * self.floor > 2 * STANDBY:
            return bool(value > 2 * level and not self.regular)
        may_idle: cython.bint = self.is_load or (self.floor == 0 and value != 1)
        return may_idle and self.floor >= 0 and level < min(NEAR_ZERO * value, STANDBY)

    def note_start(self, value: float) -> cython.bint:
        """Whether this is the first run that it has shown. All before it was then standby."""
        if not self.is_idle_beside(value, self.top):
            return False
        if not self.running or not self.switches:
            self.floor, self.rest_share, self.rested = self.mean, 1.0, min(self.age, DAY)
            self.band = FLOOR_BAND * value
        return True

    def follow(
        self, value: float, seconds: float, unbroken: cython.bint, learning: cython.bint
    ) -> None:
        self.stay = self.stay + seconds if unbroken else -INFINITY
        running: cython.bint = value > self.floor + self.band
        if running != self.running:
            if running and learning and self.switches and self.stay > 0:
                self._note_rest()
            self.running, self.stay = running, 0.0
        if learning and seconds > 0:
            self._learn_levels(value, seconds)
        self.last = value

    def _note_rest(self) -> None:
        self.runs += 1
        self.rests_weight += self.stay - self.rests_weight / MANY
        share: float = self.stay / self.rests_weight
        gap: float = log(self.stay) - self.rests_mean
        self.rests_mean += share * gap
        self.rests_variance = (1 - share) * (self.rests_variance + share * gap * gap)
        self.regular = self.runs >= FEW and self.rests_variance < IRREGULAR

    def _learn_levels(self, value: float, seconds: float) -> None:
        if not self.age:
            self.floor = self.top = self.highest = self.last = value
            self.running = False
        self.age += seconds
        share: float = min(seconds / min(self.age, HORIZON), 1.0)
        gap: float = value - self.mean
        self.mean += share * gap
        self.variance = (1 - share) * (self.variance + share * gap * gap)
        self.rest_share += share * ((not self.running) - self.rest_share)
        self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
        if not self.running:
            # Once it has run several times, a dip is a power cut and not a lower floor.
            if value < self.floor - self.band and self.runs < FEW:
                self.floor, self.rested = value, 0.0
            self.rested += seconds
            share = min(seconds / min(self.rested, DAY), 1.0)
            self.floor += share * (value - self.floor)
            if self.stay:
                self.noise += share * (min(fabs(value - self.last), self.band) - self.noise)
        if self.age >= self.review_at:
            if self.lowest > self.floor + self.band:
                self.floor, self.rested = self.lowest, 0.0
            self.lowest, self.review_at = INFINITY, self.age + min(self.age / 2, DAY)
        if self.mean > self.floor:
            self.top = min(self.mean + self.variance / (self.mean - self.floor), self.highest)
        near: float = NEAR_ZERO * (self.top - self.floor)
        self.band = max(FLOOR_BAND * (self.top - self.floor), min(FEW * self.noise, near))
        self.switches = MUCH * self.rest_share > 1 and FEW * self.noise < near
        self.rests = self.switches and fabs(self.floor) < near
