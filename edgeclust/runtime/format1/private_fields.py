"""Format 1 learned secrets and positions like any other number. This takes them out."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.sensors.features import RATE_SUFFIX
from edgeclust.engine.stream import Stream
from edgeclust.events import Event
from edgeclust.formats.messages import sources
from edgeclust.formats.messages.private import Screen, has_private_tag
from edgeclust.runtime import aliases
from edgeclust.runtime.decoder_names import release_name
from edgeclust.runtime.format1 import renamed_sources
from edgeclust.state import State
from edgeclust.storage.outbox import Outbox

if TYPE_CHECKING:
    from edgeclust.engine.sensors.sensor import SensorModel

WHY = "forgotten, since it reports only secrets or positions"
TRACKER_VALUE = re.compile(r"messages\.\d+\.\d+\.measurementValue")
"""A SenseCAP tracker says in a label which of these are coordinates, and no label was stored."""


def screen(engine: Engine, outbox: Outbox, decoders: dict[str, State]) -> None:
    """Changes only what is in memory, so a reader can do it too. Doing it twice does no harm."""
    streams = [*engine.set_aside, *engine.streams.values()]
    screens = {stream: Screen(stream.settings) for stream in streams}
    dropped: dict[tuple[str, str], set[str]] = {}
    for stream, slot in list(engine.slots()):
        if not stream.shared and (names := _screen_model(stream, slot, screens[stream])):
            dropped.setdefault((stream.name, slot.key), set()).update(names)
            if slot.key not in stream.slots and stream.name in decoders:
                release_name(engine, stream.name, decoders[stream.name], slot.key)
    for memory in decoders.values():
        for name in list(filter(has_private_tag, memory.get("names", ()))):
            sources.release(memory, name)
    renamed_sources.retire_old_names(engine, decoders)
    by_name = {stream.name: screen for stream, screen in screens.items()}
    strictest = Screen(config.StreamConfig(topics=("#",)))

    def revise(event: Event) -> Event | None:
        fields = [field.name for field in event.fields or ()]
        private = (
            _hidden(by_name.get(event.stream, strictest), event.source, fields)
            or _quotes(event.message, dropped.get((event.stream, event.source), ()))
            or has_private_tag(event.source)
        )
        return None if private else event

    aliases.follow(engine, outbox, aliases.browsing_settings(engine))
    outbox.revise(revise)


def _screen_model(stream: Stream, slot: Slot, screen: Screen) -> set[str]:
    """Returns the fields that it dropped."""
    memory, source, was_resident = stream.memory, slot.key, slot.resident
    model = cast("SensorModel", memory.peek(slot, stream))
    columns = (name.removesuffix(RATE_SUFFIX) for name in model.features.names)
    names = sorted({*columns, *model.roles.by_field})
    hidden = _hidden(screen, source, names)
    stream.context.time = stream.time
    if has_private_tag(source) or (names and len(hidden) == len(names)):
        stream.remove(slot, WHY)
    elif hidden:
        model = cast("SensorModel", memory.open(slot, stream))
        model.drop_fields(lambda name: name in hidden or bool(screen.hidden(source, [name])))
        stream.feedback.forget(source)
        incident = stream.incidents.open.get(source)
        if incident and _quotes(incident.message, hidden):
            stream.incidents.end(source, "forgotten", "a private field is no longer watched")
        (memory.unload if was_resident else memory.page_out)(slot)
    return hidden


def _hidden(screen: Screen, source: str, columns: list[str]) -> set[str]:
    names = [name.removesuffix(RATE_SUFFIX) for name in columns]
    return {*screen.hidden(source, names), *filter(TRACKER_VALUE.fullmatch, names)}


def _quotes(message: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(^|[ (]){re.escape(name)} ", message) for name in names)
