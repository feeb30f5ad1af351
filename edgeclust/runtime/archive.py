"""The past as a state file holds it: incidents, and each source's readings. It only reads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import isfinite
from pathlib import Path

from edgeclust.engine.commands import locate, unknown_source
from edgeclust.engine.past import Interval, PastIncident, SourcePast, intervals, recall
from edgeclust.engine.rules.wildcards import fits, has_wildcard
from edgeclust.engine.sensors.notation import Notations
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.engine.stream import Stream
from edgeclust.errors import UserError, unknown
from edgeclust.runtime import control
from edgeclust.runtime.session import Session

Place = tuple[str, str]
"""A stream and a source in it."""


@contextmanager
def viewing(path: Path) -> Iterator[Session]:
    """The state as a restart would find it, once any daemon has committed what it holds."""
    with suppress(OSError):
        control.ask(path, control.SYNC, timeout=2)
    with Session(path, read_only=True) as session:
        yield session


def incidents(session: Session) -> list[PastIncident]:
    """Oldest first."""
    return recall(session.store.incidents.events(), session.engine)


def readings(session: Session, stream_name: str, source: str) -> dict[str, list[Interval]]:
    """By field, oldest first. Empty for a browsing client, or a source that has no model."""
    sensor = _sensor(session.engine.streams.get(stream_name), source)
    return intervals(sensor.history, sensor.features.names) if sensor else {}


def search(session: Session, pattern: str | None, only: str | None) -> list[PastIncident]:
    """The incidents of one source, or of those that fit a wildcard, in one stream or all."""
    past = _incidents_in(session, only)
    if pattern is None:
        return past
    places = _places(session, past, pattern, only)
    if not (places or has_wildcard(pattern)):
        raise _unknown_source(session, past, pattern)
    places = places or {place for place in _named(past) if fits(place[1], pattern)}
    return [each for each in past if _named([each]) & places]


def past_of(session: Session, name: str, only: str | None) -> SourcePast:
    past = _incidents_in(session, only)
    places = _places(session, past, name, only)
    # A stream that no longer runs must not stand in the way of one that does.
    places = {place for place in places if place[0] in session.engine.streams} or places
    if not places:
        raise _unknown_source(session, past, name)
    if len(places) > 1:
        names = ", ".join(sorted(stream for stream, _ in places))
        raise UserError(f"that source is in several streams ({names}); say which with --stream")
    ((stream_name, source),) = places
    stream = session.engine.streams.get(stream_name)
    slot = stream and stream.slot_of(source)
    # An outage lists only its first members.
    shown = stream and stream.incident_of(source)
    own = [
        each
        for each in past
        if _named([each]) & places
        or (shown and (each.stream, each.incident) == (stream_name, shown.number))
    ]
    found = SourcePast(
        source=source,
        incidents=own,
        now=stream.time + (slot.skew if slot else 0.0) if stream else 0.0,
        is_client=bool(stream and stream.shared),
    )
    if slot and (sensor := _sensor(stream, source)):
        found.progress, found.last_heard = sensor.progress, slot.last_message
        found.longest_gap = slot.cadence.patience
        found.readings = intervals(sensor.history, sensor.features.names)
        found.latest = [
            sensor.roles.shown(each) for each in sensor.expected() if isfinite(each.value)
        ]
        found.notations = Notations(sensor.features, sensor.monitor).all()
    return found


def _sensor(stream: Stream | None, source: str) -> SensorModel | None:
    slot = stream.slots.get(source) if stream else None
    model = stream.memory.peek(slot, stream) if stream and slot else None
    return model if isinstance(model, SensorModel) else None


def _incidents_in(session: Session, only: str | None) -> list[PastIncident]:
    past = incidents(session)
    known = {*session.engine.streams, *(each.stream for each in past)}
    if only and only not in known:
        raise unknown("stream", only, known)
    return [each for each in past if each.stream == (only or each.stream)]


def _named(past: list[PastIncident]) -> set[Place]:
    return {(each.stream, name) for each in past for name in (each.source, *(each.members or ()))}


def _places(session: Session, past: list[PastIncident], name: str, only: str | None) -> set[Place]:
    """Where there is a source that an operator calls `name`, or a record of one."""
    streams = [each for each in session.engine.streams.values() if each.name == (only or each.name)]
    present = {(each.name, place[1]) for each in streams if (place := locate(each, name))}
    return present | {place for place in _named(past) if place[1] == name}


def _unknown_source(session: Session, past: list[PastIncident], name: str) -> UserError:
    return unknown_source(session.engine.streams.values(), name, (each.source for each in past))
