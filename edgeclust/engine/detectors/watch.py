"""All of one source's detectors, and when each of them learns and forgets."""

import msgspec

from edgeclust.engine.detectors import gauges
from edgeclust.engine.detectors.combinations import Combinations
from edgeclust.engine.detectors.drift import Drift
from edgeclust.engine.detectors.gauges import WARM_UP, Gauge, Spell
from edgeclust.engine.detectors.rhythm import Rhythm
from edgeclust.engine.detectors.saving import flatten, refill
from edgeclust.engine.detectors.timetable import Timetable
from edgeclust.engine.incidents import Episode
from edgeclust.engine.model import Context
from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Point
from edgeclust.structures.tracker import Tracker

GENERATION_SECONDS = 7.25 * 86400
"""Long enough that the remembered generations always hold a weekly event twice."""
GENERATION_READINGS = 600
MOST_SCORE = 1e9
GAUGE_BYTES = 1500

PARTS = ("combinations", "rhythm", "timetable", "drift")
COUNTERS = ("count", "generation_began", "generation_count", "scores")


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
        self.generation_began = 0.0
        self.scores = 0.0, 0.0, 0.0, 0.0
        """Of the last point: its fields alone and together, its mode's rhythm and its hour."""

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
        now, warm, drift = context.now, self.count >= WARM_UP, self.drift
        if len(point) > len(self.gauges):
            self.gauges += [Gauge() for _ in point[len(self.gauges) :]]
        if learning:
            self.count += 1
            if self.spell.is_over(self.count, now):
                self._end_spell(now)
        self.scores = (
            gauges.observe(self.gauges, point, now, stale, self.sensitivity, learning),
            self.combinations.observe(point, warm, learning),
            self.rhythm.observe(mode, now, tracker, learning),
            self.timetable.observe(mode, context.time, now, learning) if context.dated else 0.0,
        )
        score = max(self.scores) if warm else 0.0
        if now >= drift.next_sample:
            drift.sample(self.gauges, point, now, score < 1, learning)
        if drift.score > score:
            score = drift.score
        if self.episode or score >= 1:
            self.follow(score, now)
        return score if score < MOST_SCORE else MOST_SCORE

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

    def accept(self) -> None:
        self.timetable.accept()
        self.drift.accept()
        self._release(accept=True)

    def forget(self, modes: set[int]) -> None:
        """These modes are gone, or are no longer what they were."""
        self.rhythm.forget(modes)
        self.timetable.forget(modes)

    def _release(self, *, accept: bool) -> None:
        self.episode = None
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
        young = self.count <= WARM_UP + 1
        tolerances = [g.readings.tolerance if young or g.warm else 0.0 for g in self.gauges]
        self.combinations.rescale(tolerances, self.sensitivity)

    @property
    def nbytes(self) -> int:
        return GAUGE_BYTES * len(self.gauges) + sum(getattr(self, part).nbytes for part in PARTS)

    def save(self) -> State:
        return capture(self, PARTS + COUNTERS) | {
            "gauges": [flatten(gauge) for gauge in self.gauges],
            "spell": flatten(self.spell),
            "episode": msgspec.to_builtins(self.episode),
        }

    def restore(self, state: State) -> None:
        reinstate(self, {name: state[name] for name in PARTS + COUNTERS})
        self.gauges = [refill(Gauge(), saved) for saved in state["gauges"]]
        refill(self.spell, state["spell"])
        self.episode = state["episode"] and Episode(*state["episode"])
