"""An outage: one incident for all the sources that fell silent together."""

from typing import TYPE_CHECKING

from msgspec import Struct

from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.silence.bridges import SEVERAL
from edgeclust.events import MOST_MEMBERS, timestamp
from edgeclust.state import Stateful

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

MOST_NAMED = 5
"""In a message, which must fit on a phone."""


class Outage(Struct):
    number: int
    name: str
    """The `source` of its events."""
    bridge: str
    """The one that all of its first members came through, if there is one."""
    message: str
    time: float
    """When it opened, as events tell time."""
    start: float
    end: float
    """The sources stopped between these times."""
    away: dict[str, None] = {}
    back: int = 0
    listed: list[str] = []
    """The first members to join, whether or not they are back."""
    reason: str = SILENT

    @property
    def is_over(self) -> bool:
        """Slow members cannot all be waited for, and one of them may be dead."""
        return self.back >= len(self.away)


class Outages(Stateful):
    SAVED = (("open", dict[int, Outage]), ("ended", dict[int, Outage]))

    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.open: dict[int, Outage] = {}
        self.ended: dict[int, Outage] = {}
        """Those that are over, but still show on members that have yet to report."""
        self.changed: dict[str, None] = {}
        """Sources that have joined or left, for the reader to clear, since no event tells of it."""

    def of(self, slot: Slot) -> Outage | None:
        return self.open.get(slot.outage_number) or self.ended.get(slot.outage_number)

    def named(self, name: str) -> list[Outage]:
        return [outage for outage in self.open.values() if outage.name == name]

    def of_bridge(self, bridge: str) -> list[Outage]:
        return [outage for outage in self.open.values() if outage.bridge == bridge]

    def begin(self, slots: list[Slot], message: str, now: float, start: float, end: float) -> None:
        stream, bridges = self.stream, {slot.bridge for slot in slots}
        bridge = bridges.pop() if len(bridges) == 1 and SEVERAL not in bridges else ""
        name = bridge or stream.name
        while name in stream.slots:
            name += " (all)"
        stream.incidents.count += 1
        outage = Outage(stream.incidents.count, name, bridge, message, now, start, end)
        self.open[outage.number], stream.context.time = outage, now
        for slot in sorted(slots, key=lambda slot: slot.key):
            self.join(outage, slot)
        more = len(slots) - MOST_NAMED
        names = ", ".join(outage.listed[:MOST_NAMED]) + f" and {more} more" * (more > 0)
        stream.context.emit(
            "anomaly",
            name,
            f"{message}: {names}",
            incident=outage.number,
            reason=SILENT,
            score=1.0,
            began=timestamp(max((slot.heard for slot in slots), default=now)),
            members=list(outage.listed),
        )

    def join(self, outage: Outage, slot: Slot) -> None:
        if not slot.expected:
            self.stream.incidents.end(slot.key, "superseded", outage.message)
        self.leave(slot)
        outage.away[slot.key] = None
        if len(outage.listed) < MOST_MEMBERS and slot.key not in outage.listed:
            outage.listed.append(slot.key)
        slot.outage_number, slot.expected, self.changed[slot.key] = outage.number, False, None
        self.stream.deadlines.schedule(slot)

    def leave(self, slot: Slot, *, is_back: bool = False) -> Outage | None:
        """Returns the outage that it has left, if that is still open."""
        if not (outage := self.of(slot)):
            return None
        del outage.away[slot.key]
        outage.back += is_back
        slot.outage_number, self.changed[slot.key] = 0, None
        if not outage.away:
            self.ended.pop(outage.number, None)
        return self.open.get(outage.number)

    def excuse(self, slot: Slot, reason: str, message: str) -> None:
        """Take out a source that need not come back. The outage ends with the last of them."""
        left = self.leave(slot)
        if left and not left.away:
            self.end(left, reason, message)

    def forget(self, slot: Slot) -> None:
        """No later event may name it."""
        for outage in self.open.values():
            if slot.key in outage.listed:
                outage.listed.remove(slot.key)
        self.excuse(slot, "forgotten", "no longer watched")
        self.changed.pop(slot.key, None)

    def end(self, outage: Outage, reason: str, message: str) -> None:
        del self.open[outage.number]
        members, outage.listed = sorted(outage.listed), []
        if outage.away:
            self.ended[outage.number] = outage
        self.stream.context.emit(
            "anomaly_end",
            outage.name,
            message,
            incident=outage.number,
            reason=reason,
            members=members,
        )
