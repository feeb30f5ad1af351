"""A total that only grows is new at every reading, so we watch its rate instead.

A field is taken for a counter only if its name suggests one and it then behaves like one.
"""

import re
from math import inf

from msgspec import Struct

from edgeclust.engine.names import words

PROOF = 4
"""Rises that prove a counter. Trust is kept within twice this, and a fall costs nearly as much."""
FALL_COST = 3
MIN_SPAN_SECONDS = 1.0
"""A rate is measured over at least this long, since arrival times jitter."""
LATE_FACTOR = 4
BURST_FACTOR = 10
MAX_BURST_SECONDS = 60.0
STOPPED_FACTOR = 2.5
SECONDS_PER_HOUR = 3600

_SUGGESTS = re.compile(
    r"energy|total|\b(counter|cumulative|consumption|consumed|(odo)?meter|[km]? ?wh|m3|lit(re|er)s"
    r"|pulses|cycles|rain(fall)?|yield|today|run ?time|hours|(rx|tx) (bytes|packets)"
    r"|(bytes|packets) (sent|recv|received|in|out)"
    r"|(pulse|cycle|part|piece|start|strike|event|step) count)\b|^count$"
)
_RULES_OUT = re.compile(
    r"(power|temp|temperature|current|voltage|factor|frequency|level|rate|flow|pressure|speed"
    r"|humidity|price|percent|remaining|\b(k?w|per \w+|mm h))( (\d+|l\d|[a-z]|value))?$"
)


def suggests_counter(name: str) -> bool:
    spaced = words(name)
    return bool(_SUGGESTS.search(spaced)) and not _RULES_OUT.search(spaced)


class Counter(Struct, array_like=True, gc=False):
    """The rate is taken between changes, so a coarse or cached total does not give spikes."""

    total: float
    changed_at: float
    trust: int = 0
    rate: float | None = None
    """Per hour. It is held across a reset, an outage or a backlog."""
    gap: float = inf
    """The time between the last two changes, a backlog aside."""
    calm_at: float = 0.0
    """When a change last came outside a backlog."""
    start: tuple[float, float] | None = None
    """The time and total from which the next rate is measured, if there is a sound one."""

    @property
    def proven(self) -> bool:
        return self.trust >= PROOF and self.rate is not None

    @property
    def refuted(self) -> bool:
        return self.trust <= -PROOF

    def interrupt(self, now: float) -> None:
        """What comes next is not comparable with what went before, and may be a backlog."""
        self.start, self.calm_at, self.changed_at = None, now, now
        self.gap = max(self.gap, MIN_SPAN_SECONDS)

    def update(self, total: float, now: float) -> None:
        pause = now - self.changed_at
        if total > self.total:
            self.trust = min(self.trust + 1, 2 * PROOF)
            self._rise(total, now, pause)
            self.changed_at = now
        elif total < self.total:
            is_reset = 0 <= total <= self.total / 2
            self.trust -= FALL_COST if is_reset else 2 * FALL_COST
            self.interrupt(now)
        elif pause > max(STOPPED_FACTOR * self.gap, MIN_SPAN_SECONDS):
            self.rate = 0.0
        self.total = total

    def _rise(self, total: float, now: float, pause: float) -> None:
        hurried = MIN_SPAN_SECONDS <= self.gap < inf and pause < min(
            self.gap / BURST_FACTOR, MIN_SPAN_SECONDS
        )
        if hurried and now - self.calm_at < MAX_BURST_SECONDS:
            self.start = None
            return
        if self.start is None or pause > max(LATE_FACTOR * self.gap, MIN_SPAN_SECONDS):
            self.gap = pause if self.start or hurried else self.gap
            self.start = now, total
        else:
            self.gap = pause
            if (span := now - self.start[0]) >= MIN_SPAN_SECONDS:
                self.rate = (total - self.start[1]) / span * SECONDS_PER_HOUR
                self.start = now, total
        self.calm_at = now
