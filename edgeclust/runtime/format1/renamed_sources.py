"""Format 1 named some devices wrongly, and learned fields that are now dropped.

Nothing will be heard of those names and fields again, and that must not pass for a fault.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, cast

from edgeclust.engine.engine import Engine
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.sensors.features import RATE_SUFFIX
from edgeclust.engine.stream import Stream
from edgeclust.formats.messages import sources
from edgeclust.formats.messages.conventions import UNKNOWN_SCOPE, Conventions
from edgeclust.formats.messages.fields import FieldChooser, is_quantity
from edgeclust.formats.messages.quantities import holds_number
from edgeclust.state import State

if TYPE_CHECKING:
    from edgeclust.engine.sensors.sensor import SensorModel

WHY = "forgotten, since its messages are now read under another name, or skipped"
NEW_DIALECTS = ("tasmota", "thingsboard", "zwave", "dsmr", "opendtu", "ems-esp", "frigate")
"""Those with topics that format 1 took for devices of their own."""
TYRE_PRESSURE = re.compile(r"pressure_(kPa|PSI|bar)")
VICTRON_SERVICE = re.compile(r"[a-z]+/\d+")


def retire_old_names(engine: Engine, decoders: dict[str, State]) -> None:
    """Changes only what is in memory. Doing it twice does no harm."""
    conventions_of = cache(Conventions)
    for stream, slot in list(engine.slots()):
        if stream.shared:
            continue
        conventions = conventions_of(stream.settings.format)
        memory = decoders.get(stream.name, {})
        name = next((old for old, new in stream.settings.rename.items() if new == slot.key), None)
        name = name or slot.key
        scope = memory.get("names", {}).get(name, "")
        columns = stream.memory.peek(slot, stream).describe().sources[0].fields
        fields = [column.removesuffix(RATE_SUFFIX) for column in columns]
        stream.context.time = stream.time
        if scope == UNKNOWN_SCOPE and _is_superseded(conventions, name, fields):
            stream.remove(slot, WHY)
            sources.release(memory, name)
            continue
        chooser = FieldChooser(stream.settings, dialect=_dialect(name, scope), source=name)
        dropped = chooser.dropped(fields)
        # These names may or may not be heard again: nothing stored says which.
        is_tyre = any(map(TYRE_PRESSURE.fullmatch, fields))
        if scope == "home" or is_tyre or (fields and len(dropped) == len(fields)):
            stream.incidents.end(slot.key, "forgotten", "not watched until it reports again")
            slot.expected = False
        else:
            _revise_fields(stream, slot, fields, set(dropped))


def _is_superseded(conventions: Conventions, name: str, fields: list[str]) -> bool:
    """`name` was a topic, or the parent of some that each ended in a quantity."""
    if any(field.startswith("ZbReceived.") for field in fields):
        return conventions.match(name)[0].format == "tasmota"
    row, captures = conventions.match(name)
    if not row.format and fields and all(map(is_quantity, fields)):
        row, captures = conventions.match(f"{name}/{fields[0]}")
    if row.format not in NEW_DIALECTS:
        return False
    is_field = bool(row.field) or "field" in captures
    return bool(row.skip) or not row.source or (is_field and row.source.format(**captures) != name)


def _dialect(name: str, scope: str) -> str:
    if scope == UNKNOWN_SCOPE:
        return "ems-esp" if name.startswith("ems-esp") else ""
    if scope.startswith("zigbee2mqtt"):
        return "zigbee2mqtt"
    return "victron" if scope and VICTRON_SERVICE.fullmatch(name) else scope


def _revise_fields(stream: Stream, slot: Slot, fields: list[str], dropped: set[str]) -> None:
    # A `value` may now go by the quantity that its payload names, and would then look stuck.
    unnamed = [name for name in fields if holds_number(name.rpartition(".")[2])]
    if unnamed or dropped:
        memory, was_resident = stream.memory, slot.resident
        model = cast("SensorModel", memory.open(slot, stream))
        model.features.doubtful = unnamed
        model.drop_fields(dropped.__contains__)
        (memory.unload if was_resident else memory.page_out)(slot)
