"""How long a source stays in each mode, and how often it switches."""

from dataclasses import dataclass, field
from math import inf

from edgeclust.engine.detectors.gauges import MOST_FOR_DURATION, Peak
from edgeclust.engine.detectors.saving import flatten, refill
from edgeclust.state import State
from edgeclust.structures.tracker import NOISE, Tracker

MOST_HABITS = 16
STAYS_TO_KNOW = 10
ROUNDS_TO_KNOW = 8
SWITCHES_PER_ROUND = 6
LEAST_FACTOR, MOST_FACTOR = 3.0, 10.0
BACKLOG_SECONDS = 300
"""After an outage, times may be those of a backlog's delivery for this long."""


@dataclass(slots=True)
class Habit:
    """A recurring positive quantity. The less regular it is, the further it may pass its peak."""

    peak: Peak = field(default_factory=Peak)
    count: int = 0
    mean: float = 0.0

    def limit(self, needed: int, sensitivity: float) -> float:
        if self.count < needed or self.peak.value <= 0:
            return inf
        factor = min(max(2 * self.peak.value / self.mean, LEAST_FACTOR), MOST_FACTOR)
        factor *= 1 + needed / self.count
        return self.peak.value * (1 + (factor - 1) / sensitivity)

    def learn(self, value: float) -> None:
        self.peak.note(value)
        if not self.peak.held:
            self.peak.close()
            self.count += 1
            self.mean += (value - self.mean) / min(self.count, 100)


@dataclass(slots=True)
class Switching:
    """The switches from one mode to one other, timed a round at a time."""

    began: float = 0.0
    switches: int = 0
    rate: float = 0.0
    """In the last round, per second."""
    rates: Habit = field(default_factory=Habit)


@dataclass(slots=True)
class Stay:
    mode: int = NOISE
    previous: int = NOISE
    seconds: float = 0.0
    usual: float = inf
    """The mode's longest usual stay."""
    limit: float = inf
    heard: float = 0.0
    astray: bool = True
    """Whether the last reading was in no mode."""
    blind_until: float = 0.0


class Rhythm:
    def __init__(self, sensitivity: float) -> None:
        self.stay = Stay()
        self.stays: dict[int, Habit] = {}
        self.switchings: dict[tuple[int, int], Switching] = {}
        self.racing: tuple[int, int] | None = None
        """The pair of modes whose last round was too quick."""
        self.sensitivity = sensitivity

    def observe(
        self, mode: int, last: float, now: float, tracker: Tracker, learning: bool
    ) -> float:
        """Readings of an unchanged mode may be left out for `rest()`. `last` is the latest."""
        stay = self.stay
        if not stay.astray:
            stay.seconds += last - stay.heard
        gap, stay.heard, stay.astray = now - last, now, mode == NOISE
        if mode == NOISE:
            return 0.0
        # One long silence is not a long stay.
        stay.seconds += gap if gap < stay.usual else stay.usual
        if mode != stay.mode:
            self._switch(mode, now, learning)
        score = stay.seconds / stay.limit
        if score >= 1:
            score = self._overstay(score, tracker, learning)
        return max(score, self.cycling_score()) if self.racing else score

    def rest(self) -> float:
        return 0.0 if self.racing else self.stay.limit - self.stay.seconds

    def interrupt(self, now: float) -> None:
        """We missed some readings. A stay that was already too long still is."""
        self.stay.blind_until = now + BACKLOG_SECONDS
        if self.stay.seconds < self.stay.limit:
            self.stay.mode = NOISE

    def cycling_score(self) -> float:
        if self.racing is None:
            return 0.0
        switching = self.switchings[self.racing]
        seconds = max(self.stay.heard - switching.began, SWITCHES_PER_ROUND / switching.rate)
        score = (
            SWITCHES_PER_ROUND / seconds / switching.rates.limit(ROUNDS_TO_KNOW, self.sensitivity)
        )
        return min(score, MOST_FOR_DURATION)

    def _overstay(self, score: float, tracker: Tracker, learning: bool) -> float:
        stay = self.stay
        peak = self.stays[stay.mode].peak
        if not peak.held and stay.previous not in {NOISE, *tracker.ids.values()}:
            self.forget({stay.mode})  # the mode has swallowed the one that it alternated with
            return 0.0
        if learning:
            peak.held = True
            peak.note(stay.seconds)
        return min(score, MOST_FOR_DURATION)

    def _switch(self, mode: int, now: float, learning: bool) -> None:
        stay = self.stay
        if stay.mode != NOISE and now >= stay.blind_until:
            if learning and (habit := self.stays.get(stay.mode)):
                habit.learn(stay.seconds)
            self._count_switch((stay.mode, mode), now, learning)
        stay.previous, stay.mode, stay.seconds = stay.mode, mode, 0.0
        if mode not in self.stays and len(self.stays) < MOST_HABITS:
            self.stays[mode] = Habit()
        self._set_limit()

    def _set_limit(self) -> None:
        stay, habit = self.stay, self.stays.get(self.stay.mode)
        stay.limit = habit.limit(STAYS_TO_KNOW, self.sensitivity) if habit else inf
        stay.usual = habit.peak.value if habit and stay.limit < inf else inf

    def _count_switch(self, pair: tuple[int, int], now: float, learning: bool) -> None:
        switching = self.switchings.get(pair)
        if switching is None:
            if len(self.switchings) < MOST_HABITS:
                self.switchings[pair] = Switching(now)
            return
        switching.switches += 1
        if switching.switches < SWITCHES_PER_ROUND or now <= switching.began:
            return
        switching.rate = switching.switches / (now - switching.began)
        switching.began, switching.switches = now, 0
        if switching.rate >= switching.rates.limit(ROUNDS_TO_KNOW, self.sensitivity):
            self.racing, switching.rates.peak.held = pair, learning
        elif self.racing == pair:
            self.racing = None
        if learning:
            switching.rates.learn(switching.rate)

    def forget(self, modes: set[int]) -> None:
        for mode in modes:
            self.stays.pop(mode, None)
        self.switchings = {
            pair: each for pair, each in self.switchings.items() if modes.isdisjoint(pair)
        }
        if self.racing not in self.switchings:
            self.racing = None
        self._set_limit()

    def release(self, accept: bool) -> None:
        """An incident is over."""
        stay = self.stay
        if accept and stay.seconds >= stay.limit:
            self.forget({stay.mode})
        if accept and self.racing:
            self.switchings = {}
        self.racing = None
        for peak in self._peaks():
            peak.release(False)

    def age(self) -> None:
        for peak in self._peaks():
            peak.age()

    def _peaks(self) -> list[Peak]:
        habits = [*self.stays.values(), *(each.rates for each in self.switchings.values())]
        return [habit.peak for habit in habits]

    @property
    def nbytes(self) -> int:
        return 800 + 450 * len(self.stays) + 650 * len(self.switchings)

    def save(self) -> State:
        return {
            "stay": flatten(self.stay),
            "stays": [(mode, flatten(habit)) for mode, habit in self.stays.items()],
            "switchings": [(*pair, flatten(each)) for pair, each in self.switchings.items()],
            "racing": self.racing,
        }

    def restore(self, state: State) -> None:
        refill(self.stay, state["stay"])
        self.stays = {mode: refill(Habit(), saved) for mode, saved in state["stays"]}
        self.switchings = {
            (old, new): refill(Switching(), saved) for old, new, saved in state["switchings"]
        }
        self.racing = state["racing"] and tuple(state["racing"])
