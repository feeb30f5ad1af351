"""All of one source's detectors, and when each of them learns and forgets."""

import msgspec

from edgeclust.engine.detectors import gauges
from edgeclust.engine.detectors.combinations import Combinations
from edgeclust.engine.detectors.drift import Drift
from edgeclust.engine.detectors.gauges import Gauge, Spell
from edgeclust.engine.detectors.rhythm import Rhythm
from edgeclust.engine.detectors.saving import flatten, refill
from edgeclust.engine.detectors.timetable import Timetable
from edgeclust.engine.incidents import Episode
from edgeclust.engine.model import Context
from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Point
from edgeclust.structures.tracker import NOISE, Tracker

GENERATION_SECONDS = 7.25 * 86400
"""Long enough that the remembered generations always hold a weekly event twice."""
GENERATION_READINGS = 1000
MOST_SCORE = 1e9
GAUGE_BYTES = 1500

PARTS = ("combinations", "rhythm", "timetable", "drift")
COUNTERS = ("count", "progress", "generation_began", "generation_count")
LATEST = ("mode", "heard", "due", "together", "untimely")


class Watch:
    def __init__(self, sensitivity: float) -> None:
        self.sensitivity = sensitivity
        self.gauges: list[Gauge] = []
        self.combinations = Combinations()
        self.rhythm = Rhythm(sensitivity)
        self.timetable = Timetable(sensitivity)
        self.drift = Drift(sensitivity)
        self.episode: Episode | None = None
        self.spell = Spell()
        self.count = self.generation_count = 0
        self.progress = self.generation_began = self.heard = 0.0
        self.mode, self.due = NOISE, 0.0
        """Until the mode changes or this time comes, no habit can be broken."""
        self.together = self.untimely = 0.0
        """The last point's scores for its fields together, and for its hour."""

    def observe(
        self,
        point: Point,
        stale: float,
        mode: int,
        tracker: Tracker,
        context: Context,
        learning: bool,
    ) -> float:
        """Judge a point, then learn it. Values that moved after `stale` are not called frozen."""
        now, warm = context.now, self.progress == 1
        if len(point) > len(self.gauges):
            self.gauges += [Gauge() for _ in point[len(self.gauges) :]]
        if learning:
            self.count += 1
            if self.spell.is_over(self.count, now):
                self._end_spell(now)
        score = gauges.observe(self.gauges, point, now, stale, self.sensitivity, learning)
        # Just past its range a field is far from every centre, but its gauge is the better judge.
        judging = warm and (not score or self.episode is not None)
        together = self.together = self.combinations.observe(point, judging, learning)
        if together > score:
            score = together
        if mode != self.mode or now >= self.due:
            score = self._check_habits(score, point, mode, tracker, context, learning)
        self.heard = now
        if not warm:
            if learning:
                self.progress = gauges.progress(self.count, now - self.spell.born)
            return 0.0
        if self.episode or score >= 1:
            self.follow(score, now)
        return score if score < MOST_SCORE else MOST_SCORE

    def _check_habits(
        self,
        score: float,
        point: Point,
        mode: int,
        tracker: Tracker,
        context: Context,
        learning: bool,
    ) -> float:
        """Consult the detectors that go by the clock, and ask when they are next due."""
        now, drift = context.now, self.drift
        habits = self.rhythm.observe(mode, self.heard, now, tracker, learning)
        self.untimely = 0.0
        if context.dated:
            self.untimely = self.timetable.observe(mode, context.time, now, learning)
        score = max(score, habits, self.untimely)
        if now >= drift.next_sample:
            drift.sample(self.gauges, point, now, score < 1, learning)
        rest = min(self.rhythm.rest(), self.timetable.rest(context.time), drift.next_sample - now)
        self.mode, self.due = mode, now + rest if drift.score < 1 else now
        return max(score, drift.score)

    def follow(self, score: float, now: float) -> None:
        """Keep step with the source's incident, even while it is muted."""
        episode = self.episode
        if episode is None:
            self.episode = Episode(now, now) if score >= 1 else None
        elif episode.is_over(score, now):
            # What has lasted as long as all that came before it has as good a claim.
            self._release(accept=episode.lasted > episode.opened - self.spell.born)

    def interrupt(self, now: float) -> None:
        """Readings were missed, through no fault of the source."""
        self.rhythm.interrupt(now)
        self.drift.interrupt()
        self.due = now

    def accept(self) -> None:
        for gauge in self.gauges:
            gauge.adopt()
        self.timetable.accept()
        self.drift.accept()
        self._release(accept=True)

    def forget(self, modes: set[int]) -> None:
        """These modes are gone, or are no longer what they were."""
        self.rhythm.forget(modes)
        self.timetable.forget(modes)
        self.due = 0.0

    def _release(self, *, accept: bool) -> None:
        self.episode, self.due = None, 0.0
        for gauge in self.gauges:
            gauge.release(len(self.gauges), accept)
        self.combinations.release(accept)
        self.rhythm.release(accept)
        self._rescale()

    def _end_spell(self, now: float) -> None:
        self.combinations.end_spell()
        self._rescale()
        if (
            now - self.generation_began >= GENERATION_SECONDS
            and self.count - self.generation_count >= GENERATION_READINGS
        ):
            self.generation_began, self.generation_count = now, self.count
            self.combinations.age()
            self.rhythm.age()
            for gauge in self.gauges:
                gauge.age()

    def _rescale(self) -> None:
        young = self.progress < 1
        tolerances = [g.unit if young or g.warm else 0.0 for g in self.gauges]
        self.combinations.rescale(tolerances, self.sensitivity)

    @property
    def nbytes(self) -> int:
        return GAUGE_BYTES * len(self.gauges) + sum(getattr(self, part).nbytes for part in PARTS)

    def save(self) -> State:
        return capture(self, PARTS + COUNTERS + LATEST) | {
            "gauges": [flatten(gauge) for gauge in self.gauges],
            "spell": flatten(self.spell),
            "episode": msgspec.to_builtins(self.episode),
        }

    def restore(self, state: State) -> None:
        reinstate(self, {name: state[name] for name in PARTS + COUNTERS + LATEST})
        self.gauges = [refill(Gauge(), saved) for saved in state["gauges"]]
        refill(self.spell, state["spell"])
        self.episode = state["episode"] and Episode(*state["episode"])
