"""Operators' requests, whichever way they come: each gets the same kind of response."""

from collections.abc import Mapping
from math import inf
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from edgeclust.config import Section, convert
from edgeclust.engine.commands import (
    FOR_OUTAGES,
    ONLY_AN_OUTAGE,
    is_outage,
    locate,
    matching,
    unknown_source,
)
from edgeclust.engine.rules.wildcards import has_wildcard
from edgeclust.engine.stream import Stream
from edgeclust.errors import UserError, unknown
from edgeclust.records import Command
from edgeclust.runtime.erasure import forget
from edgeclust.runtime.session import Session

LARGEST_REQUEST = 4096
YEAR = 365 * 86400


class Envelope(Section, frozen=True):
    token: str | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | None


class AboutSource(Section, frozen=True):
    source: str
    stream: str | None = None


class Mute(AboutSource, frozen=True):
    seconds: Annotated[float, Meta(ge=0, le=YEAR)] | Literal["forever"] = 3600


class Answer(AboutSource, frozen=True):
    incident: Annotated[int, Meta(ge=1, le=2**63 - 1)] | None = None


class Name(AboutSource, frozen=True, kw_only=True):
    cluster: int
    name: Annotated[str, Meta(max_length=64)]


REQUESTS: dict[str, type[Section]] = {
    "accept": Answer,
    "false-alarm": Answer,
    "mute": Mute,
    "unmute": AboutSource,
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
        if not session.saving:
            raise UserError("the state file cannot be written just now; see the log")
        return {"message": "snapshot taken"}
    if command == "forget":
        return {"message": _forget(session, request, times)}
    arguments = msgspec.structs.asdict(request)
    del arguments["source"], arguments["stream"]
    if command == "unmute":
        command, arguments = "mute", {"seconds": 0.0}
    elif arguments.get("seconds") == "forever":
        arguments["seconds"] = inf
    found = _find(session, request, outages=command in FOR_OUTAGES)
    if not found and command == "mute" and has_wildcard(request.source):
        return {"message": _mute_matching(session, request, arguments, times)}
    if not found:
        raise unknown_source(_searched(session, request), request.source)
    stream, source = found
    if command == "clusters":
        slot = stream.slot_of(source)
        model = stream.memory.peek(slot, stream) if slot and not slot.quarantined else None
        return {"clusters": model.describe().clusters if model else []}
    time = times.get(stream.name, stream.time)
    message = session.feed(stream.name, Command(command, source, time, arguments))
    session.commit()
    return {"message": message}


def _mute_matching(
    session: Session, request: AboutSource, arguments: dict[str, Any], times: Mapping[str, float]
) -> str:
    pattern, streams = request.source, _searched(session, request)
    count = sum(len(matching(stream, pattern)) for stream in streams)
    if not count and not any(pattern in stream.mutes.until for stream in streams):
        raise UserError(f"no source matches {pattern!r}; `edgeclust status` lists them")
    for stream in streams:
        time = times.get(stream.name, stream.time)
        message = session.feed(stream.name, Command("mute", pattern, time, arguments))
    session.commit()
    return f"{count} source{'s' * (count != 1)} {message}"


def _forget(session: Session, request: AboutSource, times: Mapping[str, float]) -> str:
    found = _find(session, request)
    if not forget(session, request.source, request.stream, found, times):
        raise unknown_source(_searched(session, request), request.source)
    if not session.rewrite():
        raise UserError("forgotten, but the state file cannot be scrubbed just now; see the log")
    return "erased by the operator"


def _find(
    session: Session, request: AboutSource, *, outages: bool = False
) -> tuple[Stream, str] | None:
    """The source among the streams that run."""
    streams = session.engine.streams
    set_aside = (stream.name for stream in session.engine.set_aside)
    if request.stream and request.stream not in (*streams, *set_aside):
        raise unknown("stream", request.stream, streams)
    searched = _searched(session, request)
    found = [(s, place[1]) for s in searched if (place := locate(s, request.source))]
    if not found:
        if outages:
            found = [(s, request.source) for s in searched if is_outage(s, request.source)]
        elif any(s.silence.outages.named(request.source) for s in searched):
            raise UserError(ONLY_AN_OUTAGE)
    if len(found) > 1:
        names = ", ".join(stream.name for stream, _ in found)
        raise UserError(f"that source is in several streams ({names}); say which")
    return found[0] if found else None


def _searched(session: Session, request: AboutSource) -> list[Stream]:
    streams = session.engine.streams.values()
    return [stream for stream in streams if stream.name == (request.stream or stream.name)]
