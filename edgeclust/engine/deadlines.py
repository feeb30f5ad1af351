"""The passing of a stream's time: each source has one deadline, and they are met in order.

A deadline is only the next time to look. Reports do not move it, which keeps them cheap; it is
worked out afresh when it comes.
"""

from heapq import heapify, heappop, heappush
from math import inf
from typing import TYPE_CHECKING

from edgeclust.detection.constants import DAY, HOUR
from edgeclust.engine.backlog import LONGEST_STALL, Backlog
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules import hard_limits
from edgeclust.events import duration

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

QUARANTINE = DAY
UNESTABLISHED_EXPIRY = 0.1
"""As a share of the usual expiry."""


class Deadlines:
    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self._heap: list[tuple[float, str]] = []

    def advance(self, time: float) -> None:
        """Meet each deadline up to `time` at its own time, so that when we tick does not matter."""
        stream, timeline = self.stream, self.stream.timeline
        if timeline.interrupted:
            self.skip_outage(time)
        while self._heap and self._heap[0][0] <= time:
            due, key = heappop(self._heap)
            slot = stream.slots.get(key)
            if slot is not None and slot.due == due:
                if due > timeline.time:
                    timeline.time = due
                self._handle(slot)
        if time > timeline.time:
            timeline.time = time
        stream.due = self._heap[0][0] if self._heap else inf

    def tick(self, time: float) -> None:
        """Time has passed while we listened to every source."""
        resuming = self.stream.timeline.interrupted
        self.advance(time)
        for slot in self.stream.slots.values() if resuming else ():
            if slot.due == inf:
                slot.heard = time
                self.schedule(slot)

    def schedule(self, slot: Slot, due: float | None = None) -> None:
        """Look at it again at `due`, or at its deadline."""
        stream, now = self.stream, self.stream.timeline.time
        if due is None:
            due = self._deadline(slot)
        if slot.appliance and slot.run_due < due:
            due = slot.run_due
        if slot.limit_checks:
            due = min(due, hard_limits.deadline(stream, slot))
        if due < now:
            due = now
        elif slot.expected and due > now + HOUR:
            due = now + HOUR  # what it learns, or an end to its mute, may bring a silence forward
        slot.due = due
        heappush(self._heap, (due, slot.key))
        if due < stream.due:
            stream.due = due

    def bring_forward(self, slot: Slot) -> None:
        """Its hard limits, or the end of its appliance's run, may now be due sooner."""
        if (due := min(slot.run_due, hard_limits.deadline(self.stream, slot))) < slot.due:
            self.schedule(slot, due)

    def watch_for_silence(self, slot: Slot) -> None:
        """Again, if it has been learned."""
        if slot.established and not (slot.expected or slot.quarantined or slot.is_ignored):
            slot.expected = True
            self.schedule(slot)

    def rebuild(self) -> None:
        """The slots' own deadlines have been changed or restored."""
        self._heap = [(slot.due, key) for key, slot in self.stream.slots.items()]
        heapify(self._heap)
        self.stream.due = self._heap[0][0] if self._heap else inf

    def skip_outage(self, time: float) -> None:
        """Time in which we did not listen counts as nobody's silence."""
        stream = self.stream
        outage = abs(time - stream.time)
        queued = bool(stream.slots) and not (stream.has_own_clock or stream.timeline.is_table)
        stream.draining_until = time + LONGEST_STALL if queued else 0.0
        for slot in stream.slots.values():
            slot.outage = (slot.outage or 0.0) + outage
            slot.backlog = Backlog.after(slot.outage, time) if queued else None
        self.move_to(time)

    def move_to(self, time: float) -> None:
        """Set the stream's time without any passing."""
        stream, shift = self.stream, time - self.stream.time
        for slot in stream.slots.values():
            slot.heard += shift
            slot.due += shift
            # Hours of the day cannot be moved, so one that keeps them is awaited afresh.
            slot.awaited = time if slot.habits.timetable else slot.awaited + shift
        stream.silence.shift(shift)
        stream.timeline.time, stream.timeline.interrupted = time, False
        self.rebuild()

    def _deadline(self, slot: Slot) -> float:
        if slot.expected:
            return self.stream.silence.deadline(slot)
        if slot.quarantined:
            return slot.heard + QUARANTINE
        share = 1 if slot.established or self.stream.shared else UNESTABLISHED_EXPIRY
        return slot.heard + share * self.stream.expiry

    def _handle(self, slot: Slot) -> None:
        stream = self.stream
        if slot.appliance and slot.run_due <= slot.due:
            self._set_context(slot)
            slot.appliance.finish(slot.key, stream.context)
        if slot.limit_checks and hard_limits.deadline(stream, slot) <= slot.due:
            self._set_context(slot)
            hard_limits.meet_deadline(stream, slot)
        if (deadline := self._deadline(slot)) > slot.due:
            self.schedule(slot, deadline)
            return
        self._set_context(slot)
        if slot.expected:
            stream.silence.miss(slot)
        elif slot.quarantined:
            stream.remove(slot, "its quarantine is over; it will be learned afresh")
        elif stream.timeline.is_table:
            slot.due = inf  # its history has ended, which does not mean that the device has gone
        elif self._must_stay(slot):
            self.schedule(slot, slot.due + DAY)
        else:
            stream.memory.counts["sources_expired"] += 1
            quiet = duration(slot.due - slot.heard)
            stream.remove(slot, f"forgotten after {quiet} without a report")

    def _must_stay(self, slot: Slot) -> bool:
        """Whether expiry would close an unresolved incident, or undo what the operator asked."""
        stream = self.stream
        # A wildcard would mute it again if it came back, but a mute by name would be lost.
        until = stream.incidents.muted_until.get(slot.key)
        is_muted_for_good = until == inf and stream.mutes.end_for(slot.key) < inf
        is_breached = any(check.since < inf for check in slot.limit_checks)
        return stream.silence.is_silent(slot) or is_breached or is_muted_for_good or slot.is_ignored

    def _set_context(self, slot: Slot) -> None:
        """To the time of its deadline, by the source's own clocks."""
        context, quiet = self.stream.context, slot.due - slot.heard
        context.time, context.now = slot.due + slot.skew, slot.clock + quiet
