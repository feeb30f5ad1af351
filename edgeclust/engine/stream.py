"""One stream: it gives each record to its model, and keeps each source's deadline."""

import logging
from heapq import heapify, heappop, heappush
from math import inf

import msgspec

from edgeclust import config
from edgeclust.detection.constants import DAY, HOUR
from edgeclust.engine.alerts.feedback import Feedback
from edgeclust.engine.alerts.incidents import SILENT, Incident, Incidents
from edgeclust.engine.alerts.mutes import WildcardMutes
from edgeclust.engine.backlog import LONGEST_STALL, Backlog
from edgeclust.engine.model import Context, Model, Verdict
from edgeclust.engine.model_kinds import model_kind
from edgeclust.engine.old_streams import upgraded_stream
from edgeclust.engine.residency.admission import admit
from edgeclust.engine.residency.memory import Memory
from edgeclust.engine.residency.newcomers import Newcomers
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules import hard_limits
from edgeclust.engine.rules.rulebook import Rulebook
from edgeclust.engine.sensors.programmes import RUNNING_WATTS, Appliance, power_fields
from edgeclust.engine.silence.outages import Outage
from edgeclust.engine.silence.watch import Silence
from edgeclust.engine.timeline import Timeline
from edgeclust.errors import describe_bug
from edgeclust.events import Event, duration
from edgeclust.records import Presence, Reading, Record
from edgeclust.state import (
    Pages,
    State,
    Stateful,
)

log = logging.getLogger(__name__)

RECORDS_PER_WEIGHING = 32
QUARANTINE = DAY
UNESTABLISHED_EXPIRY = 0.1
"""As a share of the usual expiry."""


class Stream(Stateful):
    SAVED = (
        "context",
        ("timeline", Timeline),
        "incidents",
        "silence",
        "newcomers",
        "draining_until",
        "feedback",
        "mutes",
        "rulebook",
    )

    def __init__(
        self, name: str, settings: config.StreamConfig, memory: Memory, events: list[Event]
    ) -> None:
        self.name, self.settings, self.memory = name, settings, memory
        self.kind = model_kind(settings)
        self.shared = self.kind.SHARED
        self.budget, self.expiry = 0, inf
        self.context = Context(name, events)
        self.context.shared_time = lambda: self.timeline.time
        self.incidents = Incidents(self.context)
        self.feedback, self.mutes = Feedback(self.incidents), WildcardMutes(self)
        self.rulebook = Rulebook(settings.rules)
        self.newcomers = Newcomers()
        self.silence = Silence(self)
        self.slots: dict[str, Slot] = {}
        self.deadlines: list[tuple[float, str]] = []
        self.due = inf
        """Nothing happens before this time unless a record comes."""
        self.timeline = Timeline()
        self.draining_until = 0.0
        """A source first heard before this time may be part of a backlog."""

    def build(self, pages: Pages, source: str = "") -> Model:
        """The model's settings are the stream's, with only its own source's rule."""
        settings = self.settings
        if settings.rules:
            rule = self.rulebook.rule_of(source)
            sensitivity = (rule and rule.sensitivity) or settings.sensitivity
            rules = {source: rule} if rule else {}
            settings = msgspec.structs.replace(settings, sensitivity=sensitivity, rules=rules)
        return self.kind(settings, pages, self.budget)

    @property
    def time(self) -> float:
        return self.timeline.time

    @property
    def has_own_clock(self) -> bool:
        """Whether its records carry their own time, rather than that of their arrival."""
        return self.settings.time is not None or self.shared

    def slot_of(self, source: str) -> Slot | None:
        return self.slots.get("" if self.shared else source)

    def incident_of(self, source: str) -> Incident | Outage | None:
        """The one that it shows: an outage hides its own until it is back."""
        slot = self.slots.get(source)
        return (slot and self.silence.outages.of(slot)) or self.incidents.open.get(source)

    def muted_until(self, slot: Slot, source: str) -> float | None:
        """By the source's own clock. None unless it is muted now."""
        until = self.incidents.muted_until.get(source, -inf)
        return until if until > self.time + slot.skew else None

    def note_incident(self, slot: Slot, source: str, quiet: float) -> None:
        """Remember the one that it shows, as it stands after so many seconds without a report."""
        incident = self.incident_of(source)
        if isinstance(incident, Incident) and incident.reason != SILENT:
            self.feedback.note(source, incident, self.memory.peek(slot, self))
        elif incident:
            self.feedback.note_silence(source, incident, quiet)

    def observe(self, record: Record) -> Verdict | None:
        """Judge and learn a record. None if its source has no model."""
        key = "" if self.shared else record.source
        time = now = record.time
        timeline, context = self.timeline, self.context
        by_arrival = False
        if timeline.is_table:
            if now < timeline.time and not timeline.interrupted:
                self.begin_history(is_table=True)  # the next file
        elif self.has_own_clock:
            now = self._time_given(record, key)
        else:
            by_arrival = True
        if now >= self.due or timeline.interrupted:
            self.advance(now)
        elif now > timeline.time:
            timeline.time = now
        now = timeline.time
        slot = self.slots.get(key)
        if slot is None or not slot.dirty:
            slot = self._wake(key, slot, record)
            if slot is None:
                return None
        if time - now != slot.skew:
            self.follow_skew(slot, time - now)
        quiet = now - slot.heard
        slot.hear(time, now, by_arrival, self.silence.hours)
        if slot.due == inf:
            self.schedule(slot)
        if slot.outage_number:
            self.note_incident(slot, key, quiet)
            self.silence.hear(slot)
        context.time, context.now = time, slot.clock
        if slot.backlog and slot.is_backlogged(now):
            # The record after the last is resumed too, since its gap starts at a false time.
            context.dated, context.resumed, slot.resumed = False, True, True
        else:
            context.dated, context.resumed, slot.resumed = timeline.dated, slot.resumed, False
        told = len(context.events)
        try:
            if slot.plans is not None and type(record) is Reading:
                record = self.rulebook.sift(slot, record)
            verdict: Verdict = slot.model.observe(record, context)
            if slot.guards:
                hard_limits.enforce(self, slot, verdict, quiet)
                if (due := hard_limits.deadline(self, slot)) < slot.due:
                    self.schedule(slot, due)
            elif verdict.score >= 1.0 or verdict.unusual or verdict.source in self.incidents.cases:
                if self.shared and self.mutes.until:
                    self.mutes.welcome(slot, verdict.source)
                self.feedback.follow(verdict, slot.model, quiet)
            if type(record) is Reading and record.names is not slot.unmetered:
                self._follow_power(slot, record)
            if slot.records % RECORDS_PER_WEIGHING == 0:
                self.memory.weigh(slot, self)
        except Exception as bug:
            self._quarantine(slot, bug)
            return None
        if len(context.events) > told:
            self._close_incidents_of_the_departed(told)
        if not slot.expected and not self.shared and (slot.established or verdict.progress >= 1):
            slot.established = slot.expected = True
            self.schedule(slot)
        slot.records += 1
        return verdict

    def advance(self, time: float) -> None:
        """Meet each deadline up to `time` at its own time, so that when we tick does not matter."""
        timeline = self.timeline
        if timeline.interrupted:
            self._skip_outage(time)
        while self.deadlines and self.deadlines[0][0] <= time:
            due, key = heappop(self.deadlines)
            slot = self.slots.get(key)
            if slot is not None and slot.due == due:
                if due > timeline.time:
                    timeline.time = due
                self._meet_deadline(slot)
        if time > timeline.time:
            timeline.time = time
        self.due = self.deadlines[0][0] if self.deadlines else inf

    def interrupt(self, *, dated: bool) -> None:
        """We were not listening, or the clock jumped, between the last input and the next."""
        self.timeline.interrupted, self.timeline.dated, self.timeline.is_table = True, dated, False

    def begin_history(self, *, is_table: bool) -> None:
        """What follows is from another time, and says nothing of the sources that it leaves out."""
        self.timeline = Timeline(self.time, interrupted=True, is_table=is_table)
        for slot in self.slots.values():
            slot.due = slot.outage = inf
        self._reschedule()

    def tick(self, time: float) -> None:
        """Time has passed while we listened to every source."""
        resuming = self.timeline.interrupted
        self.advance(time)
        for slot in self.slots.values() if resuming else ():
            if slot.due == inf:
                slot.heard = time
                self.schedule(slot)

    def hear_bridge(self, news: Presence) -> None:
        if self.timeline.offset is not None or not self.has_own_clock:
            self.advance(self.timeline.at(news.arrived))
        self.silence.hear_bridge(news.bridge, online=news.online)

    def remove(self, slot: Slot, why: str) -> None:
        """Drop a model for good."""
        known = slot.established or self.shared or bool(slot.unwatched)
        self.silence.release(slot)
        for source in self.sources(slot):
            self.retire(source, why, announce=known)
        self.newcomers.forget(slot.key)
        self.memory.drop(self.slots.pop(slot.key))

    def shelve(self, why: str) -> None:
        """Stop watching for now. What the operator has asked for each source is kept."""
        self.context.time, self.timeline.interrupted = self.time, True
        self.silence.bridges.offline.clear()
        for slot in self.slots.values():
            self.withdraw(slot, why)
            self.expect(slot)

    def withdraw(self, slot: Slot, why: str) -> None:
        """End what is open on a model's sources, and put it away."""
        self.silence.outages.excuse(slot, "forgotten", "no longer watched")
        hard_limits.stand_down(self, slot, accepted=False)
        if slot.established or self.shared or slot.key in self.incidents.open:
            for source in self.sources(slot):
                self.incidents.end(source, "forgotten", "no longer watched")
                self.context.emit("source_gone", source, why)
        self.memory.page_out(slot)

    def retire(self, source: str, why: str, *, announce: bool = True) -> None:
        self.incidents.forget(source)
        self.feedback.forget(source)
        self.context.frozen.discard(source)
        self.context.kinship.forget(source)
        self.context.surplus_fields.pop(source, None)
        if announce:
            self.context.emit("source_gone", source, why)

    def sources(self, slot: Slot) -> list[str]:
        if not self.shared:
            return [slot.key]
        return [status.source for status in self.memory.peek(slot, self).describe().sources]

    def enrol(self, slot: Slot) -> None:
        self.slots[slot.key] = slot
        self.memory.register(slot, self)
        self.rulebook.register(slot)
        if not self.shared:
            self.mutes.welcome(slot, slot.key)
        self.schedule(slot)

    def expect(self, slot: Slot) -> None:
        """Mind a learned source's silence again."""
        if slot.established and not (slot.expected or slot.quarantined or slot.is_ignored):
            slot.expected = True
            self.schedule(slot)

    def follow_skew(self, slot: Slot, skew: float) -> None:
        """A mute ends by its source's clock, so it must move when that does."""
        if slot.key in self.incidents.muted_until:
            self.incidents.muted_until[slot.key] += skew - slot.skew
        slot.skew = skew

    def _time_given(self, record: Record, key: str) -> float:
        """The stream's time, given a record that states its own."""
        timeline = self.timeline
        if not self.slots or (timeline.offset is None and record.arrived is not None):
            self._move_to(timeline.start_with(record))
        elif timeline.interrupted:
            self._skip_outage(self.time if record.arrived is None else timeline.at(record.arrived))
        return timeline.believe(record, self.slots.get(key), len(self.slots) == 1)

    def _wake(self, key: str, slot: Slot | None, record: Record) -> Slot | None:
        """Bring the source's model into memory, if it is to have one."""
        slot = admit(self, key, slot, record)
        if slot is None:
            return None
        try:
            self.memory.open(slot, self)
        except Exception as bug:
            self._quarantine(slot, bug)
            return None
        return slot

    def _follow_power(self, slot: Slot, reading: Reading) -> None:
        """A source's machine is behind the first of its fields to draw power."""
        names, machine = reading.names, slot.machine
        if machine is None:
            fields = power_fields(slot.key, names)
            drawing = (name for name in fields if reading.values[names.index(name)] > RUNNING_WATTS)
            if not (field := next(drawing, None)):
                slot.unmetered = None if fields else names
                return
            machine = slot.machine = Appliance(field)
        elif machine.field not in names:
            return
        watts = reading.values[names.index(machine.field)]
        machine.follow(watts, slot.key, self.context, not slot.records)
        if machine.due < inf and slot.run_due < slot.due:
            self.schedule(slot, slot.run_due)

    def _deadline(self, slot: Slot) -> float:
        if slot.expected:
            return self.silence.deadline(slot)
        if slot.quarantined:
            return slot.heard + QUARANTINE
        share = 1 if slot.established or self.shared else UNESTABLISHED_EXPIRY
        return slot.heard + share * self.expiry

    def schedule(self, slot: Slot, due: float | None = None) -> None:
        """Look at it again at `due`, or at its deadline."""
        now = self.timeline.time
        if due is None:
            due = self._deadline(slot)
        if slot.machine and slot.run_due < due:
            due = slot.run_due
        if slot.guards:
            due = min(due, hard_limits.deadline(self, slot))
        if due < now:
            due = now
        elif slot.expected and due > now + HOUR:
            due = now + HOUR  # what it learns, or an end to its mute, may bring a silence forward
        slot.due = due
        heappush(self.deadlines, (due, slot.key))
        if due < self.due:
            self.due = due

    def _reschedule(self) -> None:
        self.deadlines = [(slot.due, key) for key, slot in self.slots.items()]
        heapify(self.deadlines)
        self.due = self.deadlines[0][0] if self.deadlines else inf

    def _meet_deadline(self, slot: Slot) -> None:
        if slot.machine and slot.run_due <= slot.due:
            self._tell_time(slot)
            slot.machine.finish(slot.key, self.context)
        if slot.guards and hard_limits.deadline(self, slot) <= slot.due:
            self._tell_time(slot)
            hard_limits.enforce(self, slot, None)
        if (deadline := self._deadline(slot)) > slot.due:
            self.schedule(slot, deadline)
            return
        self._tell_time(slot)
        if slot.expected:
            self.silence.miss(slot)
        elif slot.quarantined:
            self.remove(slot, "its quarantine is over; it will be learned afresh")
        elif self.timeline.is_table:
            slot.due = inf  # its history has ended, which does not mean that the device has gone
        elif self._must_stay(slot):
            self.schedule(slot, slot.due + DAY)
        else:
            self.memory.counts["sources_expired"] += 1
            self.remove(slot, f"forgotten after {duration(slot.due - slot.heard)} without a report")

    def _must_stay(self, slot: Slot) -> bool:
        """Whether expiry would end an incident with no cure, or undo what the operator asked."""
        # A wildcard would mute it again if it came back, but a mute by name would be lost.
        until, by_wildcard = self.incidents.muted_until.get(slot.key), self.mutes.end_for(slot.key)
        is_muted_for_good = until == inf and by_wildcard < inf
        is_breached = any(guard.since < inf for guard in slot.guards)
        return self.silence.is_silent(slot) or is_breached or is_muted_for_good or slot.is_ignored

    def _tell_time(self, slot: Slot) -> None:
        """That of its deadline, by the source's own clocks."""
        quiet = slot.due - slot.heard
        self.context.time, self.context.now = slot.due + slot.skew, slot.clock + quiet

    def _skip_outage(self, time: float) -> None:
        """Time in which we did not listen counts as nobody's silence."""
        outage = abs(time - self.time)
        queued = bool(self.slots) and not (self.has_own_clock or self.timeline.is_table)
        self.draining_until = time + LONGEST_STALL if queued else 0.0
        for slot in self.slots.values():
            slot.outage = (slot.outage or 0.0) + outage
            slot.backlog = Backlog.after(slot.outage, time) if queued else None
        self._move_to(time)

    def _move_to(self, time: float) -> None:
        """Set the stream's time without any passing."""
        for slot in self.slots.values():
            slot.heard += time - self.time
            slot.due += time - self.time
            # Hours of the day cannot be moved, so one that keeps them is awaited afresh.
            slot.awaited = time if slot.habits.timetable else slot.awaited + time - self.time
        self.silence.shift(time - self.time)
        self.timeline.time, self.timeline.interrupted = time, False
        self._reschedule()

    def _close_incidents_of_the_departed(self, since: int) -> None:
        for event in self.context.events[since:]:
            if event.type == "source_gone":
                self.retire(event.source, event.message, announce=False)

    def _quarantine(self, slot: Slot, bug: Exception) -> None:
        name, fault = slot.key or self.name, type(bug).__name__
        log.error("quarantined %r after a bug in its model: %s", name, describe_bug(bug))
        self.memory.counts["sources_quarantined"] += 1
        self.memory.clear(slot)
        self.context.time, slot.heard = self.time + slot.skew, self.time
        self.silence.release(slot)
        for source in list(self.incidents.open) if self.shared else [slot.key]:
            self.incidents.forget(source)
        message = f"its model failed with {fault}; not watched for {duration(QUARANTINE)}"
        self.context.emit("source_quarantined", name, message)
        slot.quarantined, slot.expected, slot.machine, slot.guards = True, False, None, ()
        self.schedule(slot)

    def save(self) -> State:
        slots = [slot.save() for slot in self.slots.values()]
        return super().save() | {"name": self.name, "settings": self.settings, "slots": slots}

    def restore(self, state: State) -> None:
        state = state if "timeline" in state else upgraded_stream(state)
        super().restore(state)
        for slot in msgspec.convert(state["slots"], list[Slot]):
            self.slots[slot.key] = slot
            self.memory.register(slot, self)
            self.rulebook.register(slot)
            self.silence.bridges.register(slot)
        self.silence.follow_zone()
        self._reschedule()
