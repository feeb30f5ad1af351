"""One hard limit on one field: whether it is broken, and since when. Times are the model's."""

from math import inf

from msgspec import Struct

from edgeclust.config import HardLimit
from edgeclust.detection.constants import CALM_SECONDS
from edgeclust.detection.finding import Finding
from edgeclust.detection.wording import with_unit
from edgeclust.events import Field, duration
from edgeclust.meaning.units import unit_in_name, without_unit

LIMIT = "limit"
"""The reason of an incident that a hard limit opened."""


class LimitCheck(Struct, array_like=True, gc=False):
    limit: HardLimit
    field: str
    value: float = 0.0
    since: float = inf
    """When the value went beyond the limit. It holds until the next reading."""
    is_raised: bool = False
    accepted: bool = False
    """By the operator, until the value is back within the limit."""
    lowered_at: float = -inf
    """While it is raised, when it is to be lowered; and then when it was."""
    is_intermittent: bool = False
    """Whether it was raised soon after the time before, and so is slow to be lowered."""
    unit: str = ""

    def take(self, value: float, now: float) -> None:
        self.value = value
        if self.limit.is_broken_by(value):
            self.since = min(self.since, now)
            self.lowered_at = inf if self.is_raised else self.lowered_at
        elif self.since < inf:
            self.since, self.accepted = inf, False
            if self.is_raised:
                self.lowered_at = self._lowering(now)

    def came_back_at(self, now: float) -> bool:
        """Whether a breach that was told ended with a reading at this time."""
        return self.is_raised and self.lowered_at == self._lowering(now)

    def _lowering(self, came_back: float) -> float:
        return came_back + CALM_SECONDS * self.is_intermittent

    @property
    def due(self) -> float:
        """When it is to be raised or lowered, unless a reading comes first."""
        if self.is_raised:
            return self.lowered_at
        return inf if self.accepted else self.since + self.limit.seconds

    @property
    def is_broken(self) -> bool:
        return self.is_raised and self.since < inf

    def flip(self, now: float) -> None:
        self.is_raised = not self.is_raised
        if self.is_raised:
            self.is_intermittent, self.lowered_at = now - self.lowered_at < CALM_SECONDS, inf

    def stand_down(self, *, accepted: bool) -> None:
        """Its incident has been ended. Unless it is accepted, a breach is told again."""
        self.accepted = accepted and self.is_broken
        self.is_raised, self.lowered_at = False, -inf

    def explain(self, now: float) -> Finding:
        above, below, lasted = self.limit.above, self.limit.below, now - self.since
        side, bound = ("above", above) if self.value > above else ("below", below)
        unit = self.unit or unit_in_name(self.field)
        value, limit = (with_unit(f"{each:.10g}", unit) for each in (self.value, bound))
        breach = f"{side} its limit of {limit}"
        if lasted >= 1:
            breach = f"and has been {breach} for {duration(lasted)}"
        message = f"{without_unit(self.field)} is {value}, {breach}"
        return Finding(LIMIT, message, [Field(self.field, self.value, unit=unit)])
