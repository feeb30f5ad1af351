"""An alarm flag: the device itself says that something is wrong."""

from math import inf

from edgeclust.detection.constants import CALM_SECONDS
from edgeclust.detection.finding import Finding
from edgeclust.detection.wording import number
from edgeclust.engine.model import ALARM, Verdict
from edgeclust.engine.sensors.roles.role import Role
from edgeclust.events import Field


class Flag(Role):
    has_codes: bool
    """Whether any value but 0 raises it. Otherwise only 1 does."""
    value: float = 0.0
    accepted: bool = False
    """By the operator, until it changes."""
    raised_at: float = -inf
    is_intermittent: bool = False
    """Whether it was last raised soon after the time before, and so is no news."""
    has_news: bool = False
    """Whether the reading in hand changed it."""
    is_news: bool = False
    """The same for the last verdict."""

    def fits(self, value: float) -> bool:
        """A `smoke` of 340 is a concentration."""
        return self.has_codes or value in (0, 1)

    def take(self, value: float, now: float) -> None:
        if value != self.value:
            if not self.value:
                self.is_intermittent, self.raised_at = now - self.raised_at < CALM_SECONDS, now
            self.value, self.accepted, self.has_news = value, False, not self.is_intermittent

    @property
    def is_raised(self) -> bool:
        return self.value != 0 and not self.accepted

    def explain(self, name: str) -> Finding:
        state = "raised" if self.value == 1 else f"raised, with code {number(self.value)}"
        return Finding(ALARM, f"{name} is {state}", [Field(name, self.value)])


def apply_flags(flags: dict[str, Flag], verdict: Verdict) -> None:
    """Add to a verdict what the flags say."""
    rose = fell = is_raised = False
    for flag in flags.values():
        flag.is_news, flag.has_news = flag.has_news, False
        is_raised |= flag.is_raised
        rose |= flag.is_news and flag.is_raised
        fell |= flag.is_news and not flag.is_raised
    if is_raised:
        verdict.score = max(verdict.score, 1.0)
        verdict.anomalous = verdict.stop = True
    verdict.news |= rose
    verdict.urgent = rose or (fell and not verdict.anomalous)


def raised(flags: dict[str, Flag], *, is_news_only: bool) -> Finding | None:
    """The flag that was raised last."""
    up = [
        name
        for name, flag in flags.items()
        if flag.is_raised and (flag.is_news or not is_news_only)
    ]
    name = max(up, key=lambda name: flags[name].raised_at, default=None)
    return None if name is None else flags[name].explain(name)
