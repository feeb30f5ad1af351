"""Which sources get a model when room is short, and saying so when a real device does not."""

from typing import TYPE_CHECKING

from edgeclust.detection.constants import DAY
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.backlog import LONGEST_STALL, Backlog
from edgeclust.engine.residency.memory import MOST_WAITING
from edgeclust.engine.residency.newcomers import PERSISTENT, SIGHTINGS
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.sensors.roles.field_roles import raises_flag
from edgeclust.records import Reading, Record

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

NO_ROOM = "limits.memory is full"


def admit(stream: "Stream", key: str, slot: Slot | None, record: Record) -> Slot | None:
    """The slot for a record, if its source has earned a model and there is room."""
    memory, is_real, time = stream.memory, True, record.time
    rule = stream.rulebook.rule_of(key)
    if rule and rule.ignore:
        memory.counts["records_ignored"] += 1
        stream.rulebook.note(key, ())
        return None
    if slot is None:
        is_awaited = stream.shared or (rule and rule.limits)
        sightings = PERSISTENT if is_awaited else stream.newcomers.sight(key)
        if sightings < SIGHTINGS and not _is_alarm(stream, record):
            memory.counts["records_of_newcomers"] += 1
            return None
        slot, is_real = _new_slot(stream, key, time, time - stream.time), sightings >= PERSISTENT
    elif slot.quarantined:
        memory.counts["records_quarantined"] += 1
        return None
    elif not (slot.resident or _is_real(slot)):
        is_real = stream.newcomers.sight(key) >= PERSISTENT
    if not slot.resident and not _make_room(stream, slot, is_real):
        memory.counts["records_turned_away"] += 1
        # It is not watched, but it is not silent either.
        stream.follow_skew(slot, time - stream.time)
        slot.heard, slot.resumed = stream.time, True
        stream.silence.hear(slot)
        slot.stated = slot.last_message = stream.context.time = time
        if is_real:
            _turn_away(stream, slot, NO_ROOM)
        return None
    if not slot.admitted:
        if key in stream.slots:
            memory.drop(slot)
        slot.admitted = True
        stream.enrol(slot)
    slot.unwatched = ""
    return slot


def shed(stream: "Stream", slot: Slot, why: str) -> None:
    """Drop a model for want of room. A real device stays listed until it is learned again."""
    stream.context.time = stream.time + slot.skew
    if stream.shared or not _is_real(slot):
        stream.remove(slot, why)
        return
    stream.silence.release(slot)
    stream.incidents.end(slot.key, "forgotten", "no longer watched")
    stream.memory.drop(stream.slots.pop(slot.key))
    placeholder = _new_slot(stream, slot.key, slot.last_message, slot.skew)
    stream.enrol(placeholder)
    _turn_away(stream, placeholder, why)


def _is_alarm(stream: "Stream", record: Record) -> bool:
    return isinstance(record, Reading) and raises_flag(record, stream.settings)


def _is_real(slot: Slot) -> bool:
    return slot.established or slot.records >= PERSISTENT or bool(slot.unwatched)


def _new_slot(stream: "Stream", key: str, time: float, skew: float) -> Slot:
    slot = Slot(key, stream.time, time)
    slot.skew = skew
    if stream.time < stream.draining_until:
        slot.backlog = Backlog.after(LONGEST_STALL, stream.time)
    return slot


def _make_room(stream: "Stream", slot: Slot, is_real: bool) -> bool:
    memory = stream.memory
    needs_slot = not (slot.admitted or stream.shared)
    if needs_slot and memory.is_crowded and not _drop_passers_by(stream, slot):
        return False
    if memory.has_room_for(slot, stream):
        return True
    if is_real and memory.has_just_searched and _drop_passers_by(stream, slot):
        memory.refusals_left = 0
        return memory.has_room_for(slot, stream)
    return False


def _drop_passers_by(stream: "Stream", spared: Slot) -> bool:
    """Forget the staler half of the sources that went quiet before they had warmed up."""
    passing = [
        slot
        for slot in stream.slots.values()
        if slot.admitted
        and not (slot.established or slot.resident or slot.quarantined or slot is spared)
        and slot.cadence.is_idle_after(stream.time - slot.heard)
    ]
    stream.context.time = stream.time
    for slot in sorted(passing, key=lambda slot: slot.heard)[: (len(passing) + 1) // 2]:
        stream.memory.counts["sources_expired"] += 1
        stream.remove(slot, "forgotten to make room")
    return bool(passing)


def _turn_away(stream: "Stream", slot: Slot, why: str) -> None:
    """Say that a real device is not watched: once, and at most daily if it comes and goes."""
    if slot.key not in stream.slots:
        if stream.memory.waiting >= MOST_WAITING:
            return
        stream.enrol(slot)
    if stream.incidents.reason(slot.key) == SILENT:
        stream.incidents.end(slot.key, "recovered", "reporting again")
    stream.deadlines.watch_for_silence(slot)
    if not slot.unwatched and (slot.announced is None or stream.time - slot.announced >= DAY):
        slot.announced = stream.time
        stream.context.emit("source_unwatched", slot.key, f"not watched: {why}")
    slot.unwatched = why
