"""Operators' requests, whichever way they come: each gets the same kind of response."""

import sqlite3
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edgeclust.config import Section, convert
from edgeclust.engine.commands import locate
from edgeclust.engine.stream import Stream
from edgeclust.errors import UserError, unknown
from edgeclust.records import Command
from edgeclust.runtime.session import Session

LARGEST_REQUEST = 4096
YEAR = 365 * 86400


class Envelope(Section, frozen=True):
    token: str | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | None


class AboutSource(Section, frozen=True):
    source: str
    stream: str | None = None


class Mute(AboutSource, frozen=True):
    seconds: Annotated[float, Meta(ge=0, le=YEAR)] = 3600


class Name(AboutSource, frozen=True, kw_only=True):
    cluster: int
    name: Annotated[str, Meta(max_length=64)]


REQUESTS: dict[str, type[Section]] = {
    "accept": AboutSource,
    "mute": Mute,
    "name": Name,
    "freeze": AboutSource,
    "resume": AboutSource,
    "reset": AboutSource,
    "forget": AboutSource,
    "clusters": AboutSource,
    "snapshot": Section,
}


def parse(payload: bytes) -> dict[str, Any]:
    if len(payload) > LARGEST_REQUEST:
        raise UserError(f"a request may be at most {LARGEST_REQUEST} bytes")
    try:
        return msgspec.json.decode(payload or b"{}", type=dict[str, Any])
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        raise UserError("a request must be a JSON object") from None


def respond(
    session: Session, command: str, payload: bytes, times: Mapping[str, float]
) -> dict[str, Any]:
    """Carry out a request and commit it. `times` has the present time of each stream that runs."""
    token = None
    try:
        arguments = parse(payload)
        token = convert({"token": arguments.pop("token", None)}, Envelope).token
        if command not in REQUESTS:
            raise unknown("command", command, REQUESTS)
        data = _carry_out(session, command, convert(arguments, REQUESTS[command]), times)
    except UserError as error:
        return {"status": "error", "error": str(error), "token": token}
    return {"status": "ok", "data": data, "token": token}


def _carry_out(
    session: Session, command: str, request: Section, times: Mapping[str, float]
) -> dict[str, Any]:
    if not isinstance(request, AboutSource):
        session.snapshot()
        _require_saving(session)
        return {"message": "snapshot taken"}
    stream, source = _find(session, request)
    if command == "clusters":
        slot = stream.slot_of(source)
        model = stream.memory.peek(slot, stream) if slot and not slot.quarantined else None
        return {"clusters": model.describe().clusters if model else []}
    arguments = msgspec.structs.asdict(request)
    del arguments["source"], arguments["stream"]
    time = times.get(stream.name, stream.time)
    message = session.feed(stream.name, Command(command, source, time, arguments))
    session.commit()
    if command == "forget":
        _scrub(session, stream, source, request.source)
    return {"message": message}


def _find(session: Session, request: AboutSource) -> tuple[Stream, str]:
    streams = session.engine.streams
    if request.stream and request.stream not in streams:
        raise unknown("stream", request.stream, streams)
    searched = [streams[request.stream]] if request.stream else streams.values()
    found = [(s, place[1]) for s in searched if (place := locate(s, request.source))]
    if len(found) > 1:
        names = ", ".join(stream.name for stream, _ in found)
        raise UserError(f"that source is in several streams ({names}); say which")
    if not found:
        known = [key for stream in searched for key in stream.slots if key]
        raise unknown("source", request.source, known[:1000])
    return found[0]


def _scrub(session: Session, stream: Stream, source: str, name: str) -> None:
    """Leave no trace in the file: not in older state, the journal, past events or free pages."""
    engine, store = session.engine, session.store
    for old in engine.set_aside:
        if place := locate(old, name):
            engine.memory.drop(old.slots.pop(place[0].key))
    session.ledger.examples.clear()
    session.purge()
    _require_saving(session)
    try:
        with store.file.transaction() as db:
            store.outbox.erase_history(db, stream.name, source)
        store.file.scrub()
    except sqlite3.Error as error:
        raise UserError(f"forgotten, but the state file could not be scrubbed: {error}") from None


def _require_saving(session: Session) -> None:
    if not session.saving:
        raise UserError("the state file cannot be written just now; see the log")
