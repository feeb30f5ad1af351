"""`forget`: take a source out of every place that may hold it, whether or not it has a model."""

from collections.abc import Mapping

from msgspec.structs import replace

from edgeclust.engine import commands
from edgeclust.engine.stream import Stream
from edgeclust.events import Event
from edgeclust.records import Command
from edgeclust.runtime.decoder_names import release_name
from edgeclust.runtime.session import Session
from edgeclust.state import pack
from edgeclust.storage.incident_log import without_members


def forget(
    session: Session,
    name: str,
    only: str | None,
    running: tuple[Stream, str] | None,
    times: Mapping[str, float],
) -> bool:
    """False if nothing held it. The caller then rewrites the file.

    `only` spares the other streams that run, and `running` is the source's place in one that does.
    """
    session.commit()
    engine, outbox = session.engine, session.store.outbox
    spared = engine.streams.keys() - {only} if only else set()
    set_aside = [stream for stream in reversed(engine.set_aside) if stream.name not in spared]
    first = running or next((place for s in set_aside if (place := _locate(s, name))), None)
    identities = _identities(*first) if first else {name}
    # An alias means someone else in another stream, so only an identity is looked for there.
    erased = {(first[0].name, first[1])} if first else set()
    for stream in set_aside:
        erased |= _erase_set_aside(stream, identities)
    engine.set_aside = [stream for stream in engine.set_aside if stream.slots]
    engine.events.clear()  # their sources were announced as gone when they were set aside
    if running:
        stream, source = running
        session.feed(stream.name, Command("forget", source, times.get(stream.name, stream.time)))

    def revise(event: Event) -> Event | None:
        named = {event.source, *(event.joined or ()), *(event.left or ())}
        is_trace = named & identities or any((event.stream, each) in erased for each in named)
        if event.stream in spared:
            return event
        return None if is_trace else without_members(event, identities)

    found = [first, outbox.revise(revise), session.store.has_journalled(pack(name))]
    found.append(session.totals.digest_state.forget(identities, erased, spared))
    outbox.add(engine.events, stored=False)  # the news that it is gone names it too
    engine.events.clear()
    for stream_name, memory in session.totals.decoders.items():
        if stream_name not in spared:
            found += [release_name(engine, stream_name, memory, each) for each in identities]
    session.intake.restore(session.totals.decoders)
    return any(found)


def _locate(stream: Stream, name: str) -> tuple[Stream, str] | None:
    place = commands.locate(stream, name)
    return (stream, place[1]) if place else None


def _identities(stream: Stream, source: str) -> set[str]:
    """A sensor's name, or all of a client's addresses."""
    slot = stream.slot_of(source)
    if not (stream.shared and slot):
        return {source}
    clients = stream.memory.peek(slot, stream).describe().sources
    held = {client.identity for client in clients if client.source == source and client.identity}
    return held | {address for address, given in stream.settings.names.items() if given == source}


def _erase_set_aside(stream: Stream, identities: set[str]) -> set[tuple[str, str]]:
    erased = set()
    for identity in sorted(identities):
        if place := commands.locate(stream, identity):
            slot, source = place
            commands.execute(stream, Command("forget", source, stream.time))
            stream.memory.page_out(slot)
            erased.add((stream.name, source))
    names = stream.settings.names.items()
    stream.settings = replace(
        stream.settings, names={k: v for k, v in names if k not in identities}
    )
    return erased
