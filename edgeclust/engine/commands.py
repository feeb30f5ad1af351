"""What an operator can do to a source. A command that fails changes nothing."""

from collections.abc import Callable, Collection, Iterable
from itertools import islice
from math import inf

from edgeclust.engine.model import ALARM
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules import hard_limits
from edgeclust.engine.rules.limit_check import LIMIT
from edgeclust.engine.rules.wildcards import fits, has_wildcard
from edgeclust.engine.stream import Stream
from edgeclust.errors import UserError, unknown
from edgeclust.events import duration
from edgeclust.records import Command

ACCEPTED = "accepted as normal by the operator"
ERASED = "erased by the operator"
FALSE_ALARM = "called a false alarm by the operator"
MOST_SUGGESTED = 1000
"""The names that a misspelt one is compared with."""
FOR_OUTAGES = ("accept", "false-alarm", "mute")
ONLY_AN_OUTAGE = (
    "that names an outage, which can only be muted or accepted, or called a false alarm; "
    "name one of its members"
)
FIXED = {
    ALARM: "a device's own alarm is always told, unless a rule ignores its field",
    LIMIT: "a hard limit stays as its rule sets it",
}
"""The reasons that no answer makes less likely."""


def locate(stream: Stream, name: str) -> tuple[Slot, str] | None:
    """The slot of the source that an operator calls `name`, and its name in events."""
    slot = stream.slot_of(name)
    if slot is None:
        return None
    source = stream.browsing_model(slot).resolve(name) if stream.shared else name
    if source is None and slot.quarantined and name == stream.name:
        source = name
    return None if source is None else (slot, source)


def unknown_source(streams: Collection[Stream], name: str, others: Iterable[str] = ()) -> UserError:
    """The error for a name that `locate` finds in none of the streams."""
    if any(stream.rulebook.ignores(name) for stream in streams):
        return UserError(f"a rule ignores {name!r}, so nothing is known of it")
    known = (key for stream in streams for key in stream.slots if key)
    return unknown("source", name, {*islice(known, MOST_SUGGESTED), *others})


def is_outage(stream: Stream, name: str) -> bool:
    """Whether the name is that of an outage, open or remembered."""
    return bool(name and (stream.silence.outages.named(name) or stream.feedback.members(name)))


def matching(stream: Stream, pattern: str) -> list[tuple[Slot, str]]:
    watched = (slot for slot in stream.slots.values() if not (slot.quarantined or slot.is_ignored))
    return [
        (slot, name) for slot in watched for name in stream.sources(slot) if fits(name, pattern)
    ]


def execute(stream: Stream, command: Command) -> str:
    """Carry out the command and say what was done."""
    found = locate(stream, command.source)
    if found is None and is_outage(stream, command.source):
        return _execute_for_members(stream, command)
    if found is None and command.name == "mute" and has_wildcard(command.source):
        return _mute_matching(stream, command)
    if found is None:
        raise UserError(f"stream {stream.name!r} has no such source")
    slot, source = found
    if COMMANDS[command.name] is not _erase:
        if slot.quarantined:
            raise UserError("the source is quarantined; reset it first")
        if slot.is_ignored:
            raise UserError("a rule ignores the source; change the rule first")
    stream.context.time, stream.context.now = command.time, slot.clock
    return COMMANDS[command.name](stream, slot, source, **command.args)


def _execute_for_members(stream: Stream, command: Command) -> str:
    if command.name not in FOR_OUTAGES:
        raise UserError(ONLY_AN_OUTAGE)
    outages = stream.silence.outages.named(command.source)
    if not outages and command.name != "false-alarm":
        raise UserError("that outage is over")
    number = outages[-1].number if outages else _remembered_outage(stream, command.source)
    _require_latest(command.args.get("incident"), number, *(each.number for each in outages))
    slots = {slot.key: slot for outage in outages for slot in stream.silence.affected(outage)}
    if command.name == "false-alarm":
        slots |= {name: stream.slots[name] for name in stream.feedback.members(command.source)}
        slots = {name: slot for name, slot in slots.items() if _latest(stream, name) == number}
    if not slots:
        raise UserError("each of that outage's members has had another incident since")
    for slot in slots.values():
        stream.context.time = command.time + slot.skew
        if command.name == "mute":
            done = _mute(stream, slot, slot.key, **command.args)
        elif command.name == "accept":
            done = _accept_absence(stream, slot)
        else:
            done = _false_alarm(stream, slot, slot.key)
    return f"{done}, for {len(slots)} sources"


def _remembered_outage(stream: Stream, name: str) -> int:
    return stream.feedback.latest[stream.feedback.members(name)[0]].number


def _latest(stream: Stream, source: str) -> int | None:
    """The number of its open incident, or else of the last one."""
    found = stream.incident_of(source) or stream.feedback.latest.get(source)
    return found.number if found else None


def _require_latest(incident: int | None, *latest: int | None) -> None:
    """An answer to an old notification must not fall on a newer incident."""
    if incident is not None and incident not in latest:
        raise UserError(f"incident {incident} is not the source's latest, so nothing has changed")


def _accept(stream: Stream, slot: Slot, source: str, incident: int | None = None) -> str:
    if not slot.outage_number and source not in stream.incidents.open:
        raise UserError("the source has no open incident; for one that is over, use false-alarm")
    _require_latest(incident, _latest(stream, source))
    if slot.outage_number:
        return _accept_absence(stream, slot)
    _note_incident(stream, slot, source)
    stream.memory.open(slot, stream).accept(source)
    stream.incidents.accept(source, ACCEPTED)
    if _accept_breach(stream, slot, source):
        return "accepted until it is back within its limit, which stays as the rule sets it"
    return "accepted as normal"


def _accept_absence(stream: Stream, slot: Slot) -> str:
    """It is not missed again until it has reported. Its readings are not what is accepted."""
    _note_incident(stream, slot, slot.key)
    stream.silence.outages.excuse(slot, "accepted", ACCEPTED)
    slot.expected = False
    return "accepted as normal"


def _accept_breach(stream: Stream, slot: Slot, source: str) -> bool:
    """Only if the incident told of it: a silence may have taken its place."""
    was_told = LIMIT in stream.feedback.latest[source].reasons
    return was_told and hard_limits.stand_down(stream, slot, accepted=True)


def _false_alarm(stream: Stream, slot: Slot, source: str, incident: int | None = None) -> str:
    number, is_open = _latest(stream, source), stream.incident_of(source) is not None
    if number is None:
        raise UserError("the source has had no incident")
    _require_latest(incident, number)
    _note_incident(stream, slot, source)
    reasons = stream.feedback.latest[source].reasons
    outcomes = [FIXED[reason] for reason in reasons if reason in FIXED]
    if learned := ", ".join(reason for reason in reasons if reason not in FIXED):
        stream.feedback.answer(source, is_open=is_open)
        outcomes.insert(0, f"such trouble ({learned}) is now told only if it is far worse")
    elif outcomes and not is_open:
        raise UserError(f"nothing has changed: {outcomes[0]}")
    if slot.outage_number:  # any incident of its own lies beneath, and stays
        stream.deadlines.watch_for_silence(slot)
        stream.silence.outages.excuse(slot, "false_alarm", FALSE_ALARM)
    elif is_open:
        _end(stream, slot, source, "false_alarm", FALSE_ALARM)
        _accept_breach(stream, slot, source)
        if ALARM in reasons:
            stream.memory.open(slot, stream).accept(source)
    return f"incident {number} was a false alarm; {'; '.join(outcomes)}"


def _mute(stream: Stream, slot: Slot, source: str, seconds: float) -> str:
    stream.incidents.muted_until[source] = stream.context.time + seconds
    if seconds:
        _note_incident(stream, slot, source)
        _end(stream, slot, source, "muted", f"{_muted_for(seconds)} by the operator")
        hard_limits.stand_down(stream, slot, accepted=False)
    elif slot.limit_checks:
        stream.deadlines.schedule(slot)  # a breach may have been waiting for the mute to end
    return _muted_for(seconds)


def _mute_matching(stream: Stream, command: Command) -> str:
    shared = stream.slot_of(command.source)
    now, seconds = command.time - (shared.skew if shared else 0.0), command.args["seconds"]
    stream.mutes.set(command.source, now, seconds)
    for slot, source in matching(stream, command.source):
        stream.context.time = now + slot.skew
        _mute(stream, slot, source, seconds)
    return _muted_for(seconds)


def _muted_for(seconds: float) -> str:
    if seconds == inf:
        return "muted forever"
    return f"muted for {duration(seconds)}" if seconds else "no longer muted"


def _note_incident(stream: Stream, slot: Slot, source: str) -> None:
    stream.note_incident(slot, source, stream.context.time - slot.skew - slot.heard)


def _end(stream: Stream, slot: Slot, source: str, reason: str, message: str) -> None:
    """End its incident for now. A silence that goes on can be told again."""
    if stream.silence.is_silent(slot):
        stream.deadlines.watch_for_silence(slot)
    stream.silence.outages.excuse(slot, reason, message)
    stream.incidents.end(source, reason, message)


def _name(stream: Stream, slot: Slot, source: str, cluster: int, name: str) -> str:
    known = stream.memory.peek(slot, stream).tracker.tracks
    if cluster not in known:
        raise UserError(f"there is no cluster {cluster}; there are {sorted(known)}")
    stream.memory.open(slot, stream).tracker.tracks[cluster].name = name or None
    return f"cluster {cluster} is now {name!r}" if name else f"cluster {cluster} has no name now"


def _freeze(stream: Stream, slot: Slot, source: str) -> str:
    stream.context.frozen.add(source)
    return "judged from now on, but not learned"


def _resume(stream: Stream, slot: Slot, source: str) -> str:
    stream.context.frozen.discard(source)
    return "learning again"


def _erase(stream: Stream, slot: Slot, source: str) -> str:
    stream.rulebook.forget(source, stream.slots.values())
    if slot.quarantined or not stream.shared:
        stream.remove(slot, ERASED)
    else:
        stream.retire(source, ERASED)
        stream.memory.open(slot, stream)
        stream.browsing_model(slot).forget(source)
    return ERASED


# `forget` differs from `reset` outside the engine, where it also scrubs the state file.
COMMANDS: dict[str, Callable[..., str]] = {
    "accept": _accept,
    "false-alarm": _false_alarm,
    "mute": _mute,
    "name": _name,
    "freeze": _freeze,
    "resume": _resume,
    "reset": _erase,
    "forget": _erase,
}
