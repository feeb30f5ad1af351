# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""How many visits a client makes, and in which hours of the day, judged by the tail model."""

from datetime import tzinfo

import cython
from cython.cimports.libc.math import exp, log

from edgeclust.algorithms.nominal.profiles import levelled
from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Finding, Statistic
from edgeclust.events import duration
from edgeclust.structures.arrays import filled
from edgeclust.zones import to_datetime

if cython.compiled:
    from cython.cimports.edgeclust.detection.tail import Tail
else:
    from edgeclust.detection.tail import Tail

BUCKET_SECONDS = 600.0
"""Longer tells a trickle from silence, but warms up later and hides a brief flood."""
VOLUME_BYTES = 1240
"""The object and its two tails."""
BUCKET = cython.declare(cython.double, BUCKET_SECONDS)
HOURS = cython.declare(cython.int, 24)
NO_HOUR = cython.declare(cython.int, -1)
WEEK = cython.declare(cython.double, constants.WEEK)
MEMORY = cython.declare(cython.double, constants.MEMORY)
FEW = cython.declare(cython.double, constants.FEW)
MUCH = cython.declare(cython.double, constants.MUCH)
NAN = cython.declare(cython.double, float("nan"))
LOGARITHM = Statistic(both_ways=True)
"""It has no natural zero, so its margin is measured from its centre. Only high values count."""


@cython.final
@cython.cclass
class Volume:
    """A sliding window counter, with a tail for its size and another for its hour.

    Buckets with no visit are not samples, so a client may sleep for as long as it likes.
    """

    SAVED = (
        "peaks", "bucket", "hour", "age", "count", "previous", "level", "score", "flooding", "size",
        "timing",
    )  # fmt: skip

    peaks = cython.declare(cython.double[24], visibility="public")
    """The highest level in each local hour, slowly fading."""
    bucket = cython.declare(cython.double, visibility="public")
    """When it began, by the model's clock."""
    hour = cython.declare(cython.int, visibility="public")
    age = cython.declare(cython.double, visibility="public")
    count = cython.declare(cython.double, visibility="public")
    previous = cython.declare(cython.double, visibility="public")
    level = cython.declare(cython.double, visibility="public")
    """The most visits that the window has held during this bucket."""
    score = cython.declare(cython.double, visibility="public")
    flooding = cython.declare(cython.bint, visibility="public")
    news = cython.declare(cython.bint, visibility="readonly")
    """Whether the last visit showed trouble that the open incident does not cover."""
    size = cython.declare(Tail, visibility="readonly")
    timing = cython.declare(Tail, visibility="readonly")
    zone: tzinfo

    def __init__(self, zone: tzinfo) -> None:
        self.zone, self.peaks, self.hour = zone, filled(HOURS), 0
        self.size, self.timing = Tail(LOGARITHM), Tail(LOGARITHM)
        self.bucket = self.age = self.count = self.previous = self.level = self.score = 0.0
        self.flooding = self.news = False

    def visit(
        self, now: float, time: float, counts: cython.bint, gain: float, learn: cython.bint
    ) -> float:
        """Take a visit, and give the score.

        `time` is NaN if it cannot tell the time of day. With a `gain` of 0 nothing is judged.
        """
        self.news = False
        if counts:
            self._count(now, time, gain, learn)
        score: float = self.score
        return score

    @cython.cfunc
    def _count(self, now: float, time: float, gain: float, learn: cython.bint) -> cython.void:
        if now >= self.bucket + BUCKET or not self.count:
            self._turn(now, time, learn)
        self.count += 1
        level: float = self.count + self.previous * (1 - (now - self.bucket) / BUCKET)
        if level > self.level:
            self.level = level
            self._judge(gain)

    @cython.cfunc
    def _turn(self, now: float, time: float, learn: cython.bint) -> cython.void:
        start: float = now - now % BUCKET
        if learn and self.count:
            self._learn(start - self.bucket)
        self.previous = self.count if start == self.bucket + BUCKET else 0.0
        self.bucket, self.count, self.level = start, 0.0, 0.0
        self.hour = to_datetime(time, self.zone).hour if time == time else NO_HOUR

    @cython.cfunc
    def _learn(self, seconds: float) -> cython.void:
        self.age += seconds
        if self.size.in_incident:
            return
        self.size.learn(seconds)
        if self.timing.in_incident or self.hour == NO_HOUR:
            return
        self.timing.learn(seconds)
        self.peaks[self.hour] = max(self.peaks[self.hour], self.level)
        fade: float = exp(-min(seconds, WEEK) / MEMORY)
        for hour in range(HOURS):
            self.peaks[hour] *= fade

    @cython.cfunc
    def _judge(self, gain: float) -> cython.void:
        """Both statistics are logarithms, so the least margin of each is a factor."""
        size: float = self._score(self.size, log(self.level + FEW), gain, log(MUCH))
        timing: float = self._score(self.timing, self._untimeliness(), gain, log(FEW))
        worse: float = max(size, timing)
        self.score, self.flooding = levelled(worse) if worse > 0 else 0.0, size >= 1

    @cython.cfunc
    def _score(self, tail: Tail, value: float, gain: float, least_margin: float) -> float:
        score: float = tail.judge(value, gain, 0.0, least_margin / gain if gain else 0.0)
        if value < tail.centre:
            return 0.0
        if score >= 1:
            self.news |= not tail.in_incident
            tail.fire()
        return score

    @cython.cfunc
    def _untimeliness(self) -> float:
        """The level beside this hour's peak. What exceeds every hour's is a matter of size."""
        ratio: float = NAN
        if self.hour != NO_HOUR and self.age >= WEEK:  # a weekend may keep other hours
            busiest: float = 0.0
            for hour in range(HOURS):
                busiest = max(busiest, self.peaks[hour])
            ratio = (min(self.level, busiest) + 1) / (self._peak_nearby() + 1)
        return log(ratio)

    @cython.cfunc
    def _peak_nearby(self) -> float:
        before: float = self.peaks[(self.hour + HOURS - 1) % HOURS]
        peak: float = max(before, self.peaks[self.hour], self.peaks[(self.hour + 1) % HOURS])
        return peak

    def explain(self) -> Finding:
        reason, when, most = "flood", "", exp(self.size.usual_high) - FEW
        if not self.flooding and self.timing.score > self.size.score:
            reason, when, most = "wrong_time", f" around {self.hour:02}:00", self._peak_nearby()
        odd = wording.field("visits", round(self.level), 0, round(most))
        lately = f"made {wording.number(odd.value)} visits in {duration(BUCKET)}{when}"
        usually = f"it usually makes {wording.span(odd)}{' then' if when else ''}"
        return Finding(reason, f"{lately}; {usually}", [odd])

    def settle(self, accept: bool) -> None:
        """The incident is over. If it is accepted, what each statistic reached is usual."""
        tail: Tail
        for tail in (self.size, self.timing):
            if tail.in_incident and accept:
                tail.admit(tail.worst)
            tail.in_incident = False
        self.score, self.flooding = 0.0, False
