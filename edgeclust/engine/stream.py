# cython: cdivision=True
"""One stream: it gives each record to its model, and passes the verdict on."""

import logging
from math import inf
from typing import TYPE_CHECKING, cast

import cython
import msgspec

from edgeclust import config
from edgeclust.engine.alerts.feedback import Feedback
from edgeclust.engine.alerts.incidents import SILENT, Incident, Incidents
from edgeclust.engine.alerts.mutes import WildcardMutes
from edgeclust.engine.deadlines import QUARANTINE, Deadlines
from edgeclust.engine.model import Model, Verdict
from edgeclust.engine.model_kinds import model_kind
from edgeclust.engine.old_streams import upgraded_stream
from edgeclust.engine.residency.admission import admit
from edgeclust.engine.residency.memory import Memory
from edgeclust.engine.residency.newcomers import Newcomers
from edgeclust.engine.rules import hard_limits
from edgeclust.engine.rules.rulebook import Rulebook
from edgeclust.engine.sensors.programmes import follow_power
from edgeclust.engine.silence.outages import Outage
from edgeclust.engine.silence.watch import Silence
from edgeclust.engine.timeline import Timeline
from edgeclust.errors import describe_bug
from edgeclust.events import Event, duration
from edgeclust.records import Presence, Reading, Record
from edgeclust.state import Pages, State, Stateful, from_columns, to_columns

if cython.compiled:
    from cython.cimports.edgeclust.engine.context import Context
    from cython.cimports.edgeclust.engine.residency.slot import Slot
else:
    from edgeclust.engine.context import Context
    from edgeclust.engine.residency.slot import Slot
if TYPE_CHECKING:
    from edgeclust.engine.browsing.browsing_model import BrowsingModel

log = logging.getLogger(__name__)

RECORDS_PER_WEIGHING = cython.declare(cython.int, 32)


class Stream(Stateful):
    SAVED = (
        "context", ("timeline", Timeline), "incidents", "silence", "newcomers", "draining_until",
        "feedback", "mutes", "rulebook",
    )  # fmt: skip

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
        self.deadlines = Deadlines(self)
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
        time: float = record.time
        now: float = time
        timeline = self.timeline
        context: Context = self.context
        by_arrival: cython.bint = False
        if timeline.is_table:
            if now < timeline.time and not timeline.interrupted:
                self.begin_history(is_table=True)  # the next file
        elif self.has_own_clock:
            now = self._time_given(record, key)
        else:
            by_arrival = True
        if now >= self.due or timeline.interrupted:
            self.deadlines.advance(now)
        elif now > timeline.time:
            timeline.time = now
        now = timeline.time
        slot: Slot | None = self.slots.get(key)
        if slot is None or not slot.dirty:
            slot = self._wake(key, slot, record)
            if slot is None:
                return None
        if time - now != slot.skew:
            self.follow_skew(slot, time - now)
        quiet: float = now - slot.heard
        slot.hear(time, now, by_arrival, self.silence.hours)
        if slot.due == inf:
            self.deadlines.schedule(slot)
        if slot.outage_number:
            self.note_incident(slot, key, quiet)
            self.silence.hear(slot)
        context.time, context.now = time, slot.clock
        if slot.backlog and slot.is_backlogged(now):
            # The record after the last is resumed too, since its gap starts at a false time.
            context.dated, context.resumed, slot.resumed = False, True, True
        else:
            context.dated, context.resumed, slot.resumed = timeline.dated, slot.resumed, False
        events_before: cython.Py_ssize_t = len(context.events)
        try:
            verdict = self._judge(slot, record, quiet)
        except Exception as bug:
            self._quarantine(slot, bug)
            return None
        if len(context.events) > events_before:
            self._close_incidents_of_the_departed(events_before)
        if not slot.expected and not self.shared and (slot.established or verdict.progress >= 1):
            slot.established = slot.expected = True
            self.deadlines.schedule(slot)
        slot.records += 1
        return verdict

    def _judge(self, slot: Slot, record: Record, quiet: float) -> Verdict:
        if slot.plans is not None and type(record) is Reading:
            record = self.rulebook.filter(slot, record)
        verdict: Verdict = slot.model.observe(record, self.context)
        flipped = hard_limits.amend(self, slot, verdict) if slot.limit_checks else None
        self.pass_on(slot, verdict, quiet)
        if flipped is not None:
            hard_limits.conclude(self, slot, flipped)
        if type(record) is Reading and record.names is not slot.unpowered_names:
            follow_power(slot, record, self.context)
        if slot.limit_checks or (slot.appliance and slot.appliance.due < inf):
            self.deadlines.bring_forward(slot)
        if slot.records % RECORDS_PER_WEIGHING == 0:
            self.memory.weigh(slot, self)
        return verdict

    def pass_on(self, slot: Slot, verdict: Verdict, quiet: float) -> None:
        """To the source's alarm, unless all is calm. It had been quiet for so many seconds."""
        if verdict.score >= 1.0 or verdict.unusual or verdict.source in self.incidents.cases:
            if self.shared and self.mutes.until:  # a sensor is muted when it gets its slot
                self.mutes.extend_to(slot, verdict.source)
            self.feedback.follow(verdict, self.memory.peek(slot, self), quiet)

    def interrupt(self, *, dated: bool) -> None:
        """We were not listening, or the clock jumped, between the last input and the next."""
        self.timeline.interrupted, self.timeline.dated, self.timeline.is_table = True, dated, False

    def begin_history(self, *, is_table: bool) -> None:
        """What follows is from another time, and says nothing of the sources that it leaves out."""
        self.timeline = Timeline(self.time, interrupted=True, is_table=is_table)
        for slot in self.slots.values():
            slot.due = slot.outage = inf
        self.deadlines.rebuild()

    def hear_bridge(self, news: Presence) -> None:
        if self.timeline.offset is not None or not self.has_own_clock:
            self.deadlines.advance(self.timeline.at(news.arrived))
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
            self.deadlines.watch_for_silence(slot)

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
        self.context.peer_groups.forget(source)
        self.context.surplus_fields.pop(source, None)
        if announce:
            self.context.emit("source_gone", source, why)

    def browsing_model(self, slot: Slot) -> "BrowsingModel":
        """That of a shared stream's one slot. Open the slot first to change it."""
        return cast("BrowsingModel", self.memory.peek(slot, self))

    def sources(self, slot: Slot) -> list[str]:
        if not self.shared:
            return [slot.key]
        return [status.source for status in self.memory.peek(slot, self).describe().sources]

    def enrol(self, slot: Slot) -> None:
        self.slots[slot.key] = slot
        self.memory.register(slot, self)
        self.rulebook.register(slot)
        if not self.shared:
            self.mutes.extend_to(slot, slot.key)
        self.deadlines.schedule(slot)

    def follow_skew(self, slot: Slot, skew: float) -> None:
        """A mute ends by its source's clock, so it must move when that does."""
        if slot.key in self.incidents.muted_until:
            self.incidents.muted_until[slot.key] += skew - slot.skew
        slot.skew = skew

    def _time_given(self, record: Record, key: str) -> float:
        """The stream's time, given a record that states its own."""
        timeline = self.timeline
        if not self.slots or (timeline.offset is None and record.arrived is not None):
            self.deadlines.move_to(timeline.start_with(record))
        elif timeline.interrupted:
            self.deadlines.skip_outage(
                self.time if record.arrived is None else timeline.at(record.arrived)
            )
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
        slot.quarantined, slot.expected, slot.appliance, slot.limit_checks = True, False, None, ()
        self.deadlines.schedule(slot)

    def save(self) -> State:
        slots = to_columns([*self.slots.values()])
        return super().save() | {"name": self.name, "settings": self.settings, "slots": slots}

    def restore(self, state: State) -> None:
        state = state if "timeline" in state else upgraded_stream(state)
        super().restore(state)
        slots = [Slot(key) for key in state["slots"].get("key", ())]
        from_columns(slots, state["slots"])
        for slot in slots:
            self.slots[slot.key] = slot
            self.memory.register(slot, self)
            self.rulebook.register(slot)
            self.silence.bridges.register(slot)
        self.silence.follow_zone()
        self.deadlines.rebuild()
