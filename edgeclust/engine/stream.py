"""One stream: it gives each record to its model, and minds the sources that stop reporting."""

import logging
from heapq import heapify, heappop, heappush
from math import inf

import msgspec

from edgeclust import config
from edgeclust.engine.cadence import DAY, SAME_ROUND
from edgeclust.engine.incidents import SILENT, Incidents
from edgeclust.engine.kinds import model_kind
from edgeclust.engine.memory import Memory
from edgeclust.engine.model import Context, Finding, Model, Verdict
from edgeclust.engine.newcomers import Newcomers
from edgeclust.engine.slot import Slot
from edgeclust.errors import describe_bug
from edgeclust.events import Event, duration
from edgeclust.records import Record
from edgeclust.state import Pages, State, capture, reinstate

log = logging.getLogger(__name__)

RECORDS_PER_WEIGHING = 32
LATEST_RECORD = 3600.0
"""A record older than this is not late: its source's clock has been set back."""
BRIEF_OUTAGE = 120.0
"""Where records carry their own time, a shorter gap is just the next record."""
QUARANTINE = DAY
UNESTABLISHED_EXPIRY = 0.1
"""As a share of the usual expiry."""


class Stream:
    def __init__(
        self, name: str, settings: config.Stream, memory: Memory, events: list[Event]
    ) -> None:
        self.name, self.settings, self.memory = name, settings, memory
        self.kind = model_kind(settings)
        self.shared = self.kind.SHARED
        self.budget, self.expiry = 0, inf
        self.context = Context(name, events)
        self.incidents = Incidents(self.context)
        self.newcomers = Newcomers()
        self.slots: dict[str, Slot] = {}
        self.deadlines: list[tuple[float, str]] = []
        self.due = inf
        """Nothing happens before this time unless a record comes."""
        self.time = 0.0
        self.interrupted = False

    def build(self, pages: Pages) -> Model:
        return self.kind(self.settings, pages, self.budget)

    @property
    def has_own_clock(self) -> bool:
        """Whether its records carry their own time, rather than that of their arrival."""
        return self.settings.time is not None or self.shared

    def slot_of(self, source: str) -> Slot | None:
        return self.slots.get("" if self.shared else source)

    def observe(self, record: Record) -> Verdict | None:
        """Judge and learn a record. None if its source has no model."""
        time = record.time
        key = "" if self.shared else record.source
        if self.interrupted:
            self._resume_with(key, time)
        behind = self.time - time
        if time >= self.due:
            self.advance(time)
        self.time = time
        slot = self.slots.get(key)
        if slot is None or not slot.dirty:
            slot = self._wake(key, slot)
            if slot is None:
                return None
        gap = time - slot.heard
        if gap >= SAME_ROUND and not self.shared:
            slot.cadence.note(gap)
        if (behind > SAME_ROUND and not self.shared) or slot.cadence.lag:
            slot.cadence.note_lag(behind)
        if gap > 0:
            slot.clock += gap
            slot.heard = time
        elif gap < -LATEST_RECORD:
            slot.heard, slot.resumed = time, True
        context = self.context
        context.time = slot.last_message = time
        context.now, context.resumed, slot.resumed = slot.clock, slot.resumed, False
        told = len(context.events)
        try:
            verdict: Verdict = slot.model.observe(record, context)
            if verdict.score >= 1 or verdict.source in self.incidents.open:
                self.incidents.follow(verdict, slot.model)
            if slot.records % RECORDS_PER_WEIGHING == 0:
                self.memory.weigh(slot, self)
        except Exception as bug:
            self._quarantine(slot, bug)
            return None
        if len(context.events) > told:
            self._close_incidents_of_the_departed(told)
        if not slot.expected and not self.shared and verdict.progress >= 1:
            slot.established = slot.expected = True
            self._schedule(slot)
        slot.records += 1
        return verdict

    def advance(self, time: float) -> None:
        """Meet each deadline up to `time` at its own time, so that when we tick does not matter."""
        if self.interrupted and not self.has_own_clock:
            self._skip_outage(time - self.time, brief=0)
        self.time = time
        while self.deadlines and self.deadlines[0][0] <= time:
            due, key = heappop(self.deadlines)
            slot = self.slots.get(key)
            if slot is not None and slot.due == due:
                self._meet_deadline(slot)
        self.due = self.deadlines[0][0] if self.deadlines else inf

    def remove(self, slot: Slot, why: str) -> None:
        """Drop a model for good."""
        for source in self.sources(slot):
            self.retire(source, why, announce=slot.established or self.shared)
        self.newcomers.forget(slot.key)
        self.memory.drop(self.slots.pop(slot.key))

    def retire(self, source: str, why: str, *, announce: bool = True) -> None:
        self.incidents.forget(source)
        self.context.frozen.discard(source)
        if announce:
            self.context.emit("source_gone", source, why)

    def sources(self, slot: Slot) -> list[str]:
        if not self.shared:
            return [slot.key]
        return [status.source for status in self.memory.peek(slot, self).describe().sources]

    def _wake(self, key: str, slot: Slot | None) -> Slot | None:
        """Bring the source's model into memory, if it has earned one and there is room."""
        counts = self.memory.counts
        if slot is None and not self.shared and not self.newcomers.has_earned(key):
            counts["records_of_newcomers"] += 1
            return None
        if slot is None and self.memory.is_crowded and not self._drop_passers_by():
            counts["records_turned_away"] += 1
            return None
        slot = slot or Slot(key, self.time)
        if slot.quarantined:
            counts["records_quarantined"] += 1
            return None
        if not slot.resident and not self.memory.has_room_for(slot, self):
            counts["records_turned_away"] += 1
            slot.heard = self.time  # not watched, but not silent either
            return None
        if key not in self.slots:
            self.slots[key] = slot
            self.memory.register(slot, self)
            self._schedule(slot)
        try:
            self.memory.open(slot, self)
        except Exception as bug:
            self._quarantine(slot, bug)
            return None
        return slot

    def _drop_passers_by(self) -> bool:
        """Forget the staler half of the sources that never finished warming up."""
        passing = [s for s in self.slots.values() if not s.established and not s.resident]
        for slot in sorted(passing, key=lambda slot: slot.heard)[: (len(passing) + 1) // 2]:
            self.memory.counts["sources_expired"] += 1
            self.remove(slot, "forgotten to make room")
        return bool(passing) or self.shared

    def _deadline(self, slot: Slot) -> float:
        if slot.quarantined:
            wait = QUARANTINE
        elif slot.expected:
            wait = slot.cadence.patience
        else:
            wait = self.expiry * (1 if slot.established or self.shared else UNESTABLISHED_EXPIRY)
        return slot.heard + slot.cadence.lag + wait

    def _schedule(self, slot: Slot) -> None:
        slot.due = self._deadline(slot)
        heappush(self.deadlines, (slot.due, slot.key))
        self.due = min(self.due, slot.due)

    def _reschedule(self) -> None:
        self.deadlines = [(slot.due, key) for key, slot in self.slots.items()]
        heapify(self.deadlines)
        self.due = self.deadlines[0][0] if self.deadlines else inf

    def _meet_deadline(self, slot: Slot) -> None:
        self.context.time = slot.due - slot.cadence.lag
        quiet = self.context.time - slot.heard
        self.context.now = slot.clock + quiet
        if self._deadline(slot) > slot.due:
            self._schedule(slot)
        elif slot.expected:
            usual = duration(max(slot.cadence.usual, SAME_ROUND))
            message = f"no report for {duration(quiet)}; it usually reports within {usual}"
            self.incidents.begin(slot.key, Finding(SILENT, message), 1.0)
            slot.expected = False
            self._schedule(slot)
        elif slot.quarantined:
            self.remove(slot, "its quarantine is over; it will be learned afresh")
        else:
            self.memory.counts["sources_expired"] += 1
            self.remove(slot, f"forgotten after {duration(quiet)} without a report")

    def _resume_with(self, key: str, time: float) -> None:
        """Measure an outage by the first record after it."""
        if self.has_own_clock:
            lag = self.slots[key].cadence.lag if key in self.slots else 0.0
            heard = (slot.heard + slot.cadence.lag for slot in self.slots.values())
            self._skip_outage(max(time + lag - max(heard, default=time), 0), brief=BRIEF_OUTAGE)
        self.advance(time)

    def _skip_outage(self, outage: float, brief: float) -> None:
        """Time in which we did not listen counts as nobody's silence."""
        self.interrupted = False
        for slot in self.slots.values():
            missed = abs(outage) > max(brief, 2 * slot.cadence.usual)
            if missed or not brief:
                slot.heard += outage
                slot.due += outage
                slot.resumed |= missed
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
        self.context.time = slot.heard = self.time
        for source in list(self.incidents.open) if self.shared else [slot.key]:
            self.incidents.forget(source)
        message = f"its model failed with {fault}; not watched for {duration(QUARANTINE)}"
        self.context.emit("source_quarantined", name, message)
        slot.quarantined, slot.expected = True, False
        self._schedule(slot)

    def save(self) -> State:
        return {
            "own": capture(self, ("incidents", "newcomers", "time", "interrupted")),
            "context": capture(self.context, ("serial", "dated", "frozen")),
            "slots": [slot.save() for slot in self.slots.values()],
        }

    def restore(self, state: State) -> None:
        reinstate(self, state["own"])
        reinstate(self.context, state["context"] | {"frozen": set(state["context"]["frozen"])})
        for slot in msgspec.convert(state["slots"], list[Slot]):
            self.slots[slot.key] = slot
            self.memory.register(slot, self)
        self._reschedule()
