"""A field whose name says nothing may be a total. It is measured as a level until it proves one."""

from msgspec import field

from edgeclust.detection.constants import DAY, FEW
from edgeclust.engine.sensors.counters import Debouncer
from edgeclust.engine.sensors.roles.role import Role

PROOF_RISES = 32
PROOF_SECONDS = 1.25 * DAY
"""Anything with a daily cycle will have fallen within this time."""
LONGEST_PROOF_SECONDS = 7 * DAY


class SuspectedTotal(Role):
    total: float
    first_seen: float
    is_inherited: bool
    """Whether it was learned as a level by 0.1.0, which did not look for totals."""
    debouncer: Debouncer = field(default_factory=Debouncer)
    rises: int = 0
    setbacks: int = 0
    first_rise: float = 0.0
    proven: bool = False
    refuted: bool = False

    def take(self, value: float, now: float) -> float:
        if value == self.total == self.debouncer.last:
            return value
        total = self.debouncer.debounced(value, self.total)
        self.setbacks += value < total
        self.refuted = value < 0 or total < self.total or self.setbacks > self.rises / 2 + FEW
        if total > self.total:
            self._rise(now)
        self.total = total
        return total if value == 0 and self.rises >= FEW else value

    def _rise(self, now: float) -> None:
        if not self.rises:
            self.first_rise = now
        self.rises += 1
        # What stood still and then began to climb may be a fault, so it must climb for as long.
        stood = min(self.first_rise - self.first_seen, LONGEST_PROOF_SECONDS)
        has_lasted = now - self.first_rise >= max(PROOF_SECONDS, stood)
        self.proven = has_lasted and self.rises >= max(PROOF_RISES, 2 * self.setbacks)
