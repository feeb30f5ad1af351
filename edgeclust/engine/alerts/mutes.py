"""Mutes by wildcard, which also hold for the sources that appear while they last."""

from math import inf
from typing import TYPE_CHECKING

from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules.wildcards import fits
from edgeclust.errors import UserError
from edgeclust.state import Stateful

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

MOST_WILDCARDS = 100


class WildcardMutes(Stateful):
    SAVED = ("until",)

    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.until: dict[str, float] = {}
        """By the stream's time."""

    def set(self, pattern: str, now: float, seconds: float) -> None:
        """It replaces those that it covers, so a `*` for no time ends them all."""
        kept = {old: end for old, end in self.until.items() if end > now and not fits(old, pattern)}
        if seconds and len(kept) >= MOST_WILDCARDS:
            raise UserError(f"at most {MOST_WILDCARDS} wildcards can be muted; unmute some")
        self.until = kept | {pattern: now + seconds} if seconds else kept

    def extend_to(self, slot: Slot, source: str) -> None:
        """Mute a source that was not there when the order was given."""
        if (end := self.end_for(source)) > self.stream.time:
            self.stream.incidents.muted_until.setdefault(source, end + slot.skew)

    def end_for(self, source: str) -> float:
        ends = (end for pattern, end in self.until.items() if fits(source, pattern))
        return max(ends, default=-inf)
