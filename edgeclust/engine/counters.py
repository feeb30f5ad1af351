"""A total that only grows is new at every reading, so we watch its rate instead.

A field is taken for a counter only if its name suggests one and it then behaves like one.
"""

from math import inf

from msgspec import Struct

PROOF = 4
"""The trust that proves a counter; its negative refutes one. Each rise earns 1."""
RESET_COST = 3
FALL_COST = 6

# Pauses between changes are judged against the one before.
LATE_FACTOR = 4
STOPPED_FACTOR = 2.5
BURST_FACTOR = 10
BURST_SECONDS = 1.0
MAX_BURST_SECONDS = 60.0

RAPID_SECONDS = 0.5
MAX_PACE_SECONDS = 2.0
PACE_BEATS = 8

MIN_SECONDS = 1e-9
SECONDS_PER_HOUR = 3600


class Metronome(Struct, array_like=True, gc=False):
    """Stands in for the clock of a rapid source, whose arrival times are mostly jitter."""

    last: float
    beats: int = 0
    pace: float = 0.0
    """The recent seconds between readings."""
    period: float = 0.0
    """The pace, once fixed."""

    def beat(self, now: float) -> bool:
        """False if the source has turned out not to be rapid."""
        self.beats += 1
        interval, self.last = min(now - self.last, MAX_PACE_SECONDS), now
        self.pace += (interval - self.pace) / min(self.beats, PACE_BEATS)
        return self.pace < RAPID_SECONDS

    def seconds(self, beats: float) -> float:
        self.period = self.period or self.pace
        return beats * self.period


class Counter(Struct, array_like=True, gc=False):
    """The rate is taken between changes, so a coarse or cached total does not give spikes.

    Times are in beats for as long as there is a metronome.
    """

    total: float
    metronome: Metronome | None
    trust: int = 0
    rate: float | None = None
    """Per hour. It is held across a reset or a short burst."""
    changed_at: float = 0.0
    timely: bool = False
    """Whether the last change came at its true time, so that a rate can start from it."""
    gap: float = inf
    """The time between the last two changes, a backlog aside."""
    calm_at: float = 0.0
    """When a change last came outside a backlog."""

    @property
    def proven(self) -> bool:
        return self.trust >= PROOF

    @property
    def refuted(self) -> bool:
        return self.trust <= -PROOF

    def interrupt(self, now: float) -> None:
        """What comes next is not comparable with what went before, and may be a backlog."""
        self.timely = False
        self.calm_at = self.changed_at = self.metronome.beats if self.metronome else now

    def update(self, total: float, now: float) -> None:
        if self.metronome and not self.metronome.beat(now):
            self.metronome, self.rate, self.gap = None, None, inf
            self.interrupt(now)
        if self.metronome:
            now = self.metronome.beats
        if total > self.total:
            self.trust = min(self.trust + 1, 2 * PROOF)
            self._rise(total - self.total, now)
        elif total < self.total:
            is_reset = 0 <= total <= self.total / 2
            self.trust -= RESET_COST if is_reset else FALL_COST
            self.interrupt(now)
        elif now - self.changed_at > STOPPED_FACTOR * self.gap:
            self.rate = 0.0
        self.total = total

    def _rise(self, step: float, now: float) -> None:
        pause, self.changed_at = now - self.changed_at, now
        hurried = self.gap < inf and pause < min(self.gap / BURST_FACTOR, BURST_SECONDS)
        if hurried and now - self.calm_at < MAX_BURST_SECONDS:
            self.timely = False
            return
        if self.timely and pause <= LATE_FACTOR * self.gap:
            seconds = self.metronome.seconds(pause) if self.metronome else pause
            if seconds >= MIN_SECONDS:
                self.rate = step / seconds * SECONDS_PER_HOUR
        if self.timely or hurried:
            self.gap = pause
        self.timely, self.calm_at = True, now
