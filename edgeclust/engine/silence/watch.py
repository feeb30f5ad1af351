"""Which of a stream's sources have stopped reporting, and whether they stopped together."""

from collections.abc import Iterable
from math import inf
from typing import TYPE_CHECKING

from edgeclust.detection.constants import WEEK
from edgeclust.detection.finding import Finding
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.silence.bridges import Bridges
from edgeclust.engine.silence.cadence import SAME_ROUND
from edgeclust.engine.silence.outages import Outage, Outages
from edgeclust.engine.silence.timetables import SiteHours
from edgeclust.events import duration
from edgeclust.state import Stateful

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

OVERDUE = 3 / 8
"""As a share of a source's patience: one and a half of its longest gaps."""
FEWEST_TOGETHER = 3
NEARLY_ALL = 0.9
SEARCH_SECONDS = 60.0
"""Between searches for sources that stopped together, since each looks at every source."""


class Silence(Stateful):
    SAVED = ("searched", ("hours", SiteHours), "bridges", "outages")

    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.bridges, self.outages = Bridges(stream), Outages(stream)
        self.searched = -inf
        self.hours = SiteHours(stream.settings.timezone)

    def follow_zone(self) -> None:
        """The stream's settings may have changed."""
        self.hours = self.hours.moved_to(self.stream.settings.timezone, self.stream.time)

    def deadline(self, slot: Slot) -> float:
        """When an expected source is to be called silent."""
        due = self._after(slot, 1.0)
        if self.bridges.offline:
            due = min(due, self.bridges.deadline(slot))
        due = max(due, slot.heard + self.stream.feedback.tolerated_silence(slot.key))
        if muted := self.stream.incidents.muted_until.get(slot.key):
            due = max(due, muted - slot.skew)
        return due

    def miss(self, slot: Slot) -> None:
        """Its deadline has come."""
        now = slot.due
        if self.bridges.deadline(slot) <= now:
            self._blame_bridge(slot, now)
        elif outage := self._outage_of(slot):
            self.outages.join(outage, slot)
        elif now < self.searched + SEARCH_SECONDS:
            self.stream.deadlines.schedule(slot, self.searched + SEARCH_SECONDS)
        else:
            self._search(now)

    def is_silent(self, slot: Slot) -> bool:
        incident = self.stream.incident_of(slot.key)
        return incident is not None and incident.reason == SILENT

    def hear(self, slot: Slot) -> None:
        """A member of an outage has reported."""
        outage = self.outages.leave(slot, is_back=True)
        if outage and outage.is_over:
            back = f"{outage.back} of {outage.back + len(outage.away)} sources are reporting again"
            self._recover(outage, back)

    def hear_bridge(self, bridge: str, *, online: bool) -> None:
        if not online:
            for slot in self.bridges.lose(bridge):
                self.stream.deadlines.schedule(slot)
        elif self.bridges.offline.pop(bridge, None) is not None:
            for outage in self.outages.of_bridge(bridge):
                self._recover(outage, "the bridge is online again")

    def affected(self, outage: Outage) -> list[Slot]:
        """Its members, and the slower sources that it may yet turn out to have taken."""
        start, end = outage.start, outage.end
        return [
            slot
            for slot in self.stream.slots.values()
            if slot.key in outage.away
            or (slot.expected and slot.due < inf and self._stopped_within(slot, start, end))
        ]

    def release(self, slot: Slot) -> None:
        """Its model is being dropped."""
        self.outages.forget(slot)
        self.bridges.detach(slot)

    def shift(self, seconds: float) -> None:
        """The stream's time has moved without any passing."""
        self.searched += seconds
        self.bridges.offline = {name: at + seconds for name, at in self.bridges.offline.items()}
        for outage in self.outages.open.values():
            outage.start += seconds
            outage.end += seconds

    def _after(self, slot: Slot, share: float) -> float:
        """When it will have used up a share of its patience."""
        habits, cadence, since = slot.habits, slot.cadence, slot.quiet_since
        if not (habits.timetable or habits.rests_daily):
            return since + share * habits.patience(cadence)
        if self.stream.timeline.dated and not habits.is_on_demand(cadence):
            due = habits.after(since, share * habits.patience(cadence), self.hours)
            if due < inf:
                return due
        return since + share * max(cadence.patience, WEEK)

    def _is_muted(self, slot: Slot, now: float) -> bool:
        return self.stream.incidents.muted_until.get(slot.key, -inf) - slot.skew > now

    def _stopped_within(self, slot: Slot, start: float, end: float) -> bool:
        """It stopped at some time between its last report and the next that it owed."""
        return slot.quiet_since <= end and self._after(slot, OVERDUE) >= start

    def _outage_of(self, slot: Slot) -> Outage | None:
        fitting = (
            outage
            for outage in reversed(self.outages.open.values())
            if self._stopped_within(slot, outage.start, outage.end)
        )
        return next(fitting, None)

    def _candidates(self, slots: Iterable[Slot], now: float) -> list[Slot]:
        """Those that could join an outage. A source that was missed alone may have been first."""
        return [
            slot
            for slot in slots
            if slot.due < inf
            and (slot.expected or self.stream.incidents.reason(slot.key) == SILENT)
            and not self._is_muted(slot, now)
        ]

    def _search(self, now: float) -> None:
        """Alert for every source whose deadline has come, with any that stopped when it did."""
        self.searched = now
        overdue = [
            slot
            for slot in self._candidates(self.stream.slots.values(), now)
            if self._after(slot, OVERDUE) < now
        ]
        for slot in [slot for slot in overdue if slot.expected and self.deadline(slot) <= now]:
            if not slot.expected:
                continue  # an outage has just taken it
            if outage := self._outage_of(slot):
                self.outages.join(outage, slot)
                continue
            start, end = slot.quiet_since, self._after(slot, OVERDUE)
            together = [
                other
                for other in overdue
                if other.outage_number not in self.outages.open
                and self._stopped_within(other, start, end)
                and not (other.expected and self._outage_of(other))
            ]
            if len(together) >= FEWEST_TOGETHER:
                message = f"{len(together)} sources stopped reporting together"
                self.outages.begin(together, message, now, start, end)
            else:
                self._alert(slot, now)

    def _blame_bridge(self, slot: Slot, now: float) -> None:
        bridge, carried = slot.bridge, self.bridges.carried(slot.bridge)
        since = self.bridges.offline[bridge]
        quiet = [other for other in carried if other.heard <= since]
        if len(quiet) < NEARLY_ALL * len(carried):
            del self.bridges.offline[bridge]  # it is back, or these never depended on it
            self.stream.deadlines.schedule(slot)
            return
        members = [other for other in self._candidates(quiet, now) if other.expected]
        if outages := self.outages.of_bridge(bridge):
            for member in members:
                self.outages.join(outages[-1], member)
        else:
            message = "the bridge says that it is offline"
            self.outages.begin(members, message, now, since, since)

    def _alert(self, slot: Slot, now: float) -> None:
        context, quiet = self.stream.context, now - slot.heard
        context.time, context.now = now + slot.skew, slot.clock + quiet
        self.outages.leave(slot)
        usual = duration(max(slot.cadence.usual, SAME_ROUND))
        message = f"no report for {duration(quiet)}; it usually reports within {usual}"
        self.stream.incidents.begin(slot.key, Finding(SILENT, message), 1.0, slot.heard + slot.skew)
        slot.expected = False
        self.stream.deadlines.schedule(slot)

    def _recover(self, outage: Outage, message: str) -> None:
        """Those still away get their whole patience again, and then an alert of their own."""
        stream = self.stream
        self.bridges.offline.pop(outage.bridge, None)
        for slot in self.affected(outage):
            slot.awaited = stream.time
            stream.deadlines.watch_for_silence(slot)
        stream.context.time = stream.time
        self.outages.end(outage, "recovered", message)
