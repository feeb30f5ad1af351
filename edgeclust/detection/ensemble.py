# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The detectors of one field, or of a whole source, with a tail model for each statistic.

Each sample is judged (`read`), and then either starts statistics firing or is learned (`conclude`).
The monitor decides which, from the scores of all of the source's ensembles.
"""

from collections.abc import Iterator

import cython
from cython.cimports.libc.math import fabs

from edgeclust.detection import constants
from edgeclust.detection.detectors import OF_A_READING, Registry

if not cython.compiled:
    from edgeclust.detection.activity import Activity
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal
    from edgeclust.detection.tail import Tail

MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
STANDBY = cython.declare(cython.double, constants.STANDBY)
RELEASE = cython.declare(cython.double, constants.RELEASE)
LONE_SECONDS = cython.declare(cython.double, constants.LONE_SECONDS)
WARM_UP = cython.declare(cython.double, constants.WARM_UP)
SLOW_WARM_UP = cython.declare(cython.double, constants.SLOW_WARM_UP)
SLOW_WARM_UP_DAYS = 3
SLOW_WARM_UP_SECONDS = cython.declare(cython.double, SLOW_WARM_UP_DAYS * constants.DAY)
INFINITY = cython.declare(cython.double, float("inf"))
NAN = cython.declare(cython.double, float("nan"))
LARGEST = cython.declare(cython.double, 1e30)
"""Values are clipped to this, and those under its inverse to 0, to fit in single precision."""


class TopThree:
    """The three highest of some scores."""

    def clear(self) -> None:
        self.first = self.second = self.third = -INFINITY

    def add(self, score: float) -> None:
        self.third = max(self.third, min(self.second, score))
        self.second = max(self.second, min(self.first, score))
        self.first = max(self.first, score)


class Ensemble:
    SAVED = (
        "field", "age", "count", "troubled_for", "lowest_outside", "highest_outside", "excused",
        "is_held_back", "is_clean", "news", "stop", "excused_count", "skipped", "in_incident",
    )  # fmt: skip
    UNSAVED = ("detectors", "tails")

    def __init__(self, registry: Registry, is_load: bool) -> None:
        self.registry, self.field = registry, Signal(is_load)
        self.detectors = [kind() for kind in registry.values()]
        self.per_reading = len(registry.keys() & OF_A_READING.keys())
        # A tail is made when its statistic first has a value. A field's first is that of its level.
        self.tails: list[Tail | None] = [None for each in self.detectors for _ in each.STATISTICS]
        self.age, self.count = 0.0, 0  # the seconds and samples learned
        self.troubled_for = 0  # samples in a row with a statistic firing
        self.lowest_outside, self.highest_outside = INFINITY, -INFINITY  # in the present incident
        self.excused = 0.0  # the score of a reading that is odd, but no reason to wake anyone
        self.is_held_back = False  # whether the last reading was held back to await the next
        self.is_clean = True  # whether it was neither that, nor out of range
        self.excused_count = 0  # how many of the first statistics are excused
        self.news = -1  # the place of a statistic that shows what the open incident does not
        self.in_incident = self.stop = self.skipped = False

    def progress(self) -> float:
        """Of its warm-up, from 0 to 1."""
        slow: float = min(self.count / SLOW_WARM_UP, self.age / SLOW_WARM_UP_SECONDS)
        return min(max(self.count / WARM_UP, slow), 1.0)

    def read(self, value: float, sample: Sample, top: TopThree, learning: cython.bint) -> None:
        """Judge the next value of its field, and add the scores to `top`."""
        field: Signal = self.field
        field.reading = value
        if value != value:
            field.value = value
            self.skip()
            return
        field.value = max(-LARGEST, min(value, LARGEST)) if fabs(value) * LARGEST > 1 else 0.0
        field.is_stale = sample.held_for > 0 and field.value == field.past(0, 0)
        if sample.broken:
            field.unbroken = 0
        is_starting: cython.bint = field.activity.note_start(field.value)
        field.activity.rests |= is_starting
        self.judge(0, self.per_reading, sample, None)
        is_outside: cython.bint = self._screen(sample)
        is_warm: cython.bint = self.progress() == 1
        for place in range(self.per_reading if is_warm else 0):
            tail: Tail | None = self.tails[place]
            if tail is not None and (place >= self.excused_count or tail.firing):
                top.add(tail.score)
        level: Tail | None = self.tails[0]
        field.climbing = level is not None and level.climbing
        field.follow(sample.seconds, is_outside, learning and not (is_outside or field.troubled))
        field.activity.rests |= is_starting
        self.judge(self.per_reading, len(self.detectors), sample, top if is_warm else None)

    def _screen(self, sample: Sample) -> cython.bint:
        """Excuse an appliance's first use, and hold back an odd reading until a second confirms it.

        Returns whether the field is outside its usual range.
        """
        tail: Tail | None
        field: Signal = self.field
        level: Tail | None = self.tails[0]
        was_held_back: cython.bint = self.is_held_back
        self.excused, self.excused_count, self.is_held_back, self.is_clean = 0.0, 0, False, True
        if level is None or self.progress() < 1:
            return False
        if level.score > 0 and not level.firing:
            activity: Activity = field.activity
            is_barely_used: cython.bint = activity.is_in_first_week() and level.usual_high < STANDBY
            if is_barely_used or activity.is_idle_beside(field.value, level.usual_high):
                self.excused, self.excused_count = level.score, self.per_reading
                self.is_clean = False
                return False
            if fabs(field.peer_slack) > 1:
                self.excused = level.score * (1 + fabs(field.peer_slack))
        sudden: float = 0.0
        for place in range(self.per_reading):
            tail = self.tails[place]
            if tail is not None and not tail.firing:
                sudden = max(sudden, tail.score)
        # A slow source cannot wait for a second reading, unless this one may be a motor's
        # inrush or is absurdly far out.
        can_wait: cython.bint = sample.step < LONE_SECONDS or field.activity.is_load
        if sudden >= (RELEASE if can_wait else MANY) and not was_held_back and field.count:
            self.excused, self.excused_count, self.is_held_back = sudden, self.per_reading, True
            field.value = field.past(0, 0)
            self.is_clean = not level.firing
        elif level.score >= (RELEASE if level.firing else 1.0):
            self.lowest_outside = min(self.lowest_outside, field.value)
            self.highest_outside = max(self.highest_outside, field.value)
            self.is_clean = False
        return not self.is_clean

    def skip(self) -> None:
        """There is nothing to judge in this sample."""
        tail: Tail | None
        for tail in self.tails:
            if tail is not None:
                tail.judge(NAN, 1.0, 0.0, 0.0)
        self.field.unbroken, self.skipped, self.is_clean, self.excused = 0, True, True, 0.0

    def judge(
        self, first: cython.int, last: cython.int, sample: Sample, top: TopThree | None
    ) -> None:
        """Run a stretch of the detectors, and score their statistics."""
        self.skipped = False
        place: cython.int = first  # each detector of a reading has one statistic
        for index in range(first, last):
            # A cast that goes straight into a call costs no type check and no reference count.
            place = self._run(cython.cast(Detector, self.detectors[index]), place, sample, top)

    def _run(
        self, detector: Detector, place: cython.int, sample: Sample, top: TopThree | None
    ) -> cython.int:
        """Its tails start at `place`, and the next detector's at the place returned.

        Only its highest score goes to `top`, since its statistics would agree in any case.
        """
        detector.measure(self.field, sample)
        best: float = -INFINITY
        for statistic in range(detector.size):
            value: float = detector.values[statistic]
            if self.tails[place] is None and value == value:
                self.tails[place] = Tail(detector.STATISTICS[statistic])
            if self.tails[place] is not None:
                score: float = self._score(
                    cython.cast(Tail, self.tails[place]), value, sample.gain, detector.resolution
                )
                best = max(best, score)
            place += 1
        if top is not None:
            top.add(best)
        return place

    def _score(self, tail: Tail, value: float, gain: float, resolution: float) -> float:
        """Statistics that follow the field's level get a wider margin if the level wanders
        slowly, or if the field's peers have moved the same way."""
        wander: float = 0.0
        slack: float = 0.0
        if (tail.both_ways and not tail.relative) or not self.per_reading:
            wander = self.field.wander
            if not self.field.troubled and (self.field.peer_slack * (value - tail.centre) > 0):
                slack = fabs(self.field.peer_slack)
        if slack:
            gain, resolution = gain / (1 + slack), (1 + slack) * resolution
        return tail.judge(value, gain, max(wander, slack), resolution)

    def conclude(self, threshold: float, sample: Sample, learning: cython.bint) -> None:
        """Statistics that score `threshold` start to fire. If none fires, the sample is learned."""
        field: Signal = self.field
        self.news = -1
        if (threshold < INFINITY or self.in_incident) and self.progress() == 1:
            self._fire(threshold)
        self.troubled_for = self.troubled_for + 1 if field.troubled else 0
        if learning and not (field.troubled or self.skipped):
            self._learn(sample)

    def _fire(self, threshold: float) -> None:
        """With hysteresis: one that has fired in this incident needs only `RELEASE`."""
        detector: Detector
        tail: Tail | None
        place: cython.int = -1
        is_back: cython.bint = False
        was_stopped: cython.bint = self.stop
        self.field.troubled = self.stop = False
        for detector in self.detectors:
            detector.firing = False
            for statistic in range(detector.size):  # noqa: B007
                place += 1
                tail = self.tails[place]
                if tail is None or (place < self.excused_count and not tail.firing):
                    continue
                if not tail.firing and self.news < 0 and self._is_news(tail, place, was_stopped):
                    self.news = place
                least: float = min(RELEASE, threshold) if tail.in_incident else threshold
                tail.firing = tail.score >= least
                if tail.firing:
                    is_back |= tail.in_incident and not self.troubled_for
                    tail.fire()
                    detector.firing = self.field.troubled = self.in_incident = True
                    self.stop |= tail.stop
        if is_back:
            self.news = -1

    def _is_news(self, tail: Tail, place: cython.int, was_stopped: cython.bint) -> cython.bint:
        """Another kind of fault, a stop, or a leap in the midst of a fault that has settled."""
        if not tail.in_incident and (not self.troubled_for or (tail.stop and not was_stopped)):
            return bool(tail.score >= 1)
        is_settled: cython.bint = self.troubled_for > MANY and not self.field.in_range_for
        return is_settled and place < self.per_reading and tail.score >= MUCH

    def _learn(self, sample: Sample) -> None:
        self.count += 1
        self.age += sample.seconds
        glitched: cython.int = self.excused_count if self.is_held_back and self.excused >= 1 else 0
        for place in range(glitched, len(self.tails)):
            if self.tails[place] is not None:
                cython.cast(Tail, self.tails[place]).learn(sample.seconds)
        field: Signal = self.field
        for place in range(len(self.detectors)):
            cython.cast(Detector, self.detectors[place]).learn(field, sample)

    def suspects(self, firing: bool) -> list[tuple[int, Detector, int, Tail]]:
        """The statistics that are firing, or else all, each with its place and its detector."""
        return [
            (place, detector, at, tail)
            for _, detector, at, place in (self.places() if self.progress() == 1 else ())
            if (tail := self.tails[place]) and (tail.firing or not firing)
        ]

    def settle(self, accept: bool) -> None:
        """The incident is over. If it is accepted, what each statistic reached is usual."""
        self.lowest_outside, self.highest_outside = INFINITY, -INFINITY
        self.field.troubled = self.in_incident = self.stop = False
        for _, detector, _, place in self.places():
            if (tail := self.tails[place]) and tail.in_incident:
                tail.in_incident = tail.firing = detector.firing = False
                if accept:
                    tail.admit(tail.worst)

    def has_changed(self) -> bool:
        """Whether the field has stopped or left its range, so that its past is no guide."""
        return self.stop or self.lowest_outside <= self.highest_outside

    def renewed(self) -> "Ensemble":
        """A fresh ensemble that knows only this one's range, widened to what the field now does."""
        level, ensemble = self.tails[0], Ensemble(self.registry, self.field.activity.is_load)
        assert level
        low = min(level.usual_low, self.lowest_outside)
        ensemble.seed(low, max(level.usual_high, self.highest_outside), self.count)
        return ensemble

    def seed(self, low: float, high: float, count: int) -> None:
        """Start from a known range, so that a gross fault alerts while the rest warms up."""
        self.count = max(count, constants.WARM_UP)
        self.tails[0] = level = Tail(self.detectors[0].STATISTICS[0])
        level.seed(max(low, -LARGEST), min(high, LARGEST), self.count)

    def places(self) -> Iterator[tuple[str, Detector, int, int]]:
        """For each statistic: its detector's name, the detector, its index there and in `tails`."""
        place = 0
        for name, detector in zip(self.registry, self.detectors, strict=True):
            for statistic in range(len(detector.STATISTICS)):
                yield name, detector, statistic, place
                place += 1
