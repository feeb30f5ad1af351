"""A total that only grows is new at every reading, so we watch its rate instead.

Whatever suggested that a field is a total, it stays one only while it behaves like one.
"""

from math import inf, isclose

from msgspec import Struct, field

from edgeclust.detection.constants import HOUR
from edgeclust.events import rounded

PROOF = 4
"""The evidence that proves a field to be a total; its negative refutes that. A rise adds 1."""
RESET_COST = 3
FALL_COST = 6
GLITCH_COST = 1

WOBBLE_DIGITS = 1.5
FEWEST_DIGITS = 64
"""A total of fewer least steps than this is too small for one of them to be a mere wobble."""

# Two pauses are the same if they differ only by arrival jitter or, on a coarse meter, by the
# report in which a digit happens to turn.
JITTER_SECONDS = 2.0
JITTER_REPORTS = 2.5
MOST_JITTER = 0.1

# Pauses between changes are judged against the one before.
LATE_FACTOR = 4
STOPPED_FACTOR = 2.5
BURST_FACTOR = 10
BURST_SECONDS = 1.0
MAX_BURST_SECONDS = 60.0

RAPID_SECONDS = 0.5
MAX_PACE_SECONDS = 2.0
PACE_BEATS = 8

BATCH_DIGITS = 32
"""The time that one digit takes to turn says little, so a batched rate waits for this many."""
BATCH_ERROR = 0.25
"""A batch may cut a load's cycle anywhere, so a rate within this share of the last is the same."""
STEP_DIGITS = 6
"""Beyond these, the difference of two totals is rounding error."""
MIN_SECONDS = 1e-9


class ReadingClock(Struct, array_like=True, gc=False):
    """Counts readings in place of seconds, for a source whose arrival times are mostly jitter."""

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


class Debouncer(Struct, array_like=True, gc=False):
    """Filters out a total's false falls: one low reading, or a last digit that wobbles."""

    last: float | None = None
    digit: float = inf
    """The least change between two readings, or between two such changes."""
    change: float = 0.0
    has_dropped: bool = False
    """Whether the last reading was lower than a wobble explains."""

    def debounced(self, value: float, total: float) -> float:
        """The total now, given a reading and the total before it."""
        if change := abs(value - (total if self.last is None else self.last)):
            if not isclose(change, self.change, rel_tol=10**-STEP_DIGITS):
                self.digit = min(self.digit, change, abs(change - self.change))
            self.change = change
        is_wobble = total - value <= WOBBLE_DIGITS * self.digit <= total / FEWEST_DIGITS
        had_dropped, self.has_dropped = self.has_dropped, value < total and not is_wobble
        self.last = value
        return value if had_dropped and self.has_dropped else max(value, total)


class Counter(Struct, array_like=True, gc=False):
    """The rate is taken between changes, so a coarse or cached total does not give spikes.

    Time is counted in readings for as long as there is a `reading_clock`.
    """

    total: float
    reading_clock: ReadingClock | None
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
    debouncer: Debouncer = field(default_factory=Debouncer)
    read_at: float = 0.0
    span: float = 0.0
    """The seconds that the rate was last taken over."""
    is_batched: bool = False
    """Whether the source also reports the load itself, and so the rate can afford to be slow."""
    unrated: float = 0.0
    """The increase since the rate was taken."""

    @property
    def proven(self) -> bool:
        return self.trust >= PROOF

    @property
    def refuted(self) -> bool:
        return self.trust <= -PROOF

    def interrupt(self, now: float) -> None:
        """What comes next is not comparable with what went before, and may be a backlog."""
        self.timely = False
        self.calm_at = self.changed_at = self.reading_clock.beats if self.reading_clock else now

    def update(self, total: float, now: float) -> None:
        if self.reading_clock and not self.reading_clock.beat(now):
            self.reading_clock, self.rate, self.gap = None, None, inf
            self.interrupt(now)
        if self.reading_clock:
            now = self.reading_clock.beats
        reading, total = total, self.debouncer.debounced(total, self.total)
        if self.debouncer.has_dropped and reading < total:
            self.trust -= GLITCH_COST
        if total > self.total:
            self.trust = min(self.trust + 1, 2 * PROOF)
            self.unrated += total - self.total
        elif total < self.total:
            is_reset = 0 <= total <= self.total / 2
            self.trust -= RESET_COST if is_reset else FALL_COST
            self.interrupt(now)
        if self.unrated > ((BATCH_DIGITS - 0.5) * self.debouncer.digit if self.is_batched else 0):
            self._rise(rounded(self.unrated, STEP_DIGITS), now)
            self.unrated = 0.0
        elif now - self.changed_at > STOPPED_FACTOR * self.gap:
            self.rate = 0.0
        self.total, self.read_at = total, now

    def _rise(self, step: float, now: float) -> None:
        pause, self.changed_at = now - self.changed_at, now
        hurried = self.gap < inf and pause < min(self.gap / BURST_FACTOR, BURST_SECONDS)
        if hurried and now - self.calm_at < MAX_BURST_SECONDS:
            self.timely = False
            return
        if self.timely and pause <= LATE_FACTOR * self.gap:
            clock = self.reading_clock
            seconds = clock.seconds(pause) if clock else self._evened(pause, now)
            if seconds >= MIN_SECONDS:
                rate = step / seconds * HOUR
                is_rough = self.is_batched and pause > 2 * (now - self.read_at)
                if not (is_rough and isclose(rate, self.rate or 0.0, rel_tol=BATCH_ERROR)):
                    self.rate = rate
        if self.timely or hurried:
            self.gap = pause
        self.timely, self.calm_at = True, now

    def _evened(self, pause: float, now: float) -> float:
        """The last span again, if this pause differs from it only by jitter."""
        interval = now - self.read_at
        jitter = JITTER_REPORTS * interval if pause > 2 * interval else JITTER_SECONDS
        if abs(pause - self.span) > min(jitter, MOST_JITTER * self.span):
            self.span = pause
        return self.span
