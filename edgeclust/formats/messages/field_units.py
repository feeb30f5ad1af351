"""The units of a reading's fields: by its payload, or else by discovery, or else by its format."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from edgeclust.formats.messages import discovered_units
from edgeclust.formats.messages.conventions import Convention
from edgeclust.formats.messages.flattening import MAX_ARRAY_LENGTH, MAX_DEPTH
from edgeclust.formats.messages.payloads import lookup
from edgeclust.formats.messages.reports import Report
from edgeclust.meaning.units import is_unit, stated_unit, unit_in_dialect, unit_in_name
from edgeclust.state import State

DISCOVERED = "discovered"
"""The key, in a decoder's memory, of the units learned from Home Assistant discovery."""
MAX_DISCOVERED = 8192
"""Past it, the oldest are forgotten. A source that has reported meanwhile keeps its units."""

_UNIT_KEY = re.compile(r"(.*?)_?(?:units?|uom|unit_of_measurement)", re.IGNORECASE)
_TASMOTA = {
    "Temp": ("Temperature", "DewPoint"),
    "Pressure": ("Pressure", "SeaPressure"),
    "Speed": ("Speed",),
}
"""The fields to which Tasmota's top-level `TempUnit` and the like apply."""


class FoundUnits(Struct, gc=False):
    """The units of one set of fields. Valid while the payload states the same units."""

    names: tuple[str, ...]
    units: dict[str, str] | None
    stated: dict[str, Any]
    """The units that the payload states, by their paths in its body."""
    of_report: dict[str, str] | None

    def holds_for(self, report: Report) -> bool:
        for path, text in self.stated.items():
            if lookup(report.body, path) != text:
                return False
        return report.units == self.of_report

    @property
    def stated_bytes(self) -> int:
        return len(repr(self.stated)) + len(repr(self.of_report)) + 150 * len(self.stated)


def learn_discovery(memory: State, payload: bytes) -> bool:
    """Whether `memory` has changed. It holds only hashes, and so no device's name."""
    changed = False
    for topic, path, unit in discovered_units.entities(payload):
        known, key = memory.setdefault(DISCOVERED, {}), _digest(topic, path)
        if known.get(key, "") != unit:
            changed = True
            known.pop(key, None)
            if unit:
                known[key] = unit
            if len(known) > MAX_DISCOVERED:
                del known[next(iter(known))]
    return changed


def find_units(
    names: tuple[str, ...], report: Report, topic: str, row: Convention, prefix: str, memory: State
) -> FoundUnits:
    """`prefix` is what the topic adds to each name."""
    prefix, is_nested = prefix and f"{prefix}.", isinstance(report.body, dict | list)
    own = {name.removeprefix(prefix) if is_nested else "": name for name in names}
    stated = {path: (text, about) for path, text, about in _stated(report.body, "", [*own])}
    given = {field: text for text, about in stated.values() for field in about}
    given |= report.units or {}
    discovered, units = memory.get(DISCOVERED, {}), {}
    for field, name in own.items():
        paths = field, ".".join(filter(None, (row.body, field)))
        told = (discovered.get(_digest(topic, path)) for path in paths if discovered)
        unit = stated_unit(given.get(field)) or next(filter(None, told), "")
        if unit or (not unit_in_name(name) and (unit := unit_in_dialect(name, row.format))):
            units[name] = unit
    texts = {path: text for path, (text, _) in stated.items()}
    return FoundUnits(names, units or None, texts, report.units)


def _stated(body: Any, path: str, fields: list[str]) -> Iterator[tuple[str, Any, list[str]]]:
    """The path of each unit in a payload, its text, and the fields that it may be about."""
    if isinstance(body, list) and len(body) <= MAX_ARRAY_LENGTH:
        body = dict(enumerate(body))
    if not isinstance(body, dict) or path.count(".") > MAX_DEPTH:
        return
    for key, value in body.items():
        found = _UNIT_KEY.fullmatch(str(key))
        if found and isinstance(value, str):
            yield f"{path}{key}", value, _subjects(found[1], value, body, path, fields)
        elif found and isinstance(value, dict):  # "units": {"temp": "C"}
            units = ((name, text) for name, text in value.items() if isinstance(text, str))
            yield from ((f"{path}{key}.{name}", text, [f"{path}{name}"]) for name, text in units)
        else:
            yield from _stated(value, f"{path}{key}.", fields)


def _subjects(
    stem: str, unit: str, holder: dict[Any, Any], path: str, fields: list[str]
) -> list[str]:
    """`stem` is what the unit's key starts with, as in `temp_unit`."""
    if stem in _TASMOTA and not path:
        return [stem, *(name for name in fields if {*name.split(".")} & {*_TASMOTA[stem]})]
    if stem:
        return [path + stem]
    inside = [name for name in fields if name.startswith(path)]
    if len(inside) == 1 and is_unit(unit):
        return inside
    # `{"type": "pressure", "value": 2}` is named for its label, and not for its place in an array.
    labels = [text for text in holder.values() if isinstance(text, str)]
    places = path, re.sub(r"\d+\.$", "", path)
    return [f"{path}value", *(place + label for place in places for label in labels)]


def _digest(topic: str, path: str) -> str:
    return blake2b(f"{topic}#{path}".encode(errors="replace"), digest_size=8).hexdigest()
