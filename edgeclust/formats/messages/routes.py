"""What a topic alone tells us, worked out once per topic.

Routes and their flatteners are only caches. All are dropped when they outgrow their budget, and no
result depends on them.
"""

from collections.abc import Callable

from msgspec import Struct

from edgeclust import config
from edgeclust.formats.messages import fields, skips
from edgeclust.formats.messages.conventions import MAX_TOPIC_LENGTH, Convention, Conventions
from edgeclust.formats.messages.envelopes import envelope_keys
from edgeclust.formats.messages.field_units import FoundUnits, find_units
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH, Flattener
from edgeclust.formats.messages.private import may_be_private
from edgeclust.formats.messages.reports import Report
from edgeclust.meaning.batteries import battery_hints
from edgeclust.meaning.names import words
from edgeclust.meaning.rules import sentinels
from edgeclust.records import Skip
from edgeclust.state import State

CACHE_BYTES = 4_000_000
"""Enough for over 3,000 topics of 8 fields. More than fit would each be worked out every time."""
BARE_NAME = "value"

_ROUTE_BYTES = 250
_BARE_BYTES = 450
_FLATTENER_BYTES = 1600
_FOUND_BYTES = 400
_UNIT_BYTES = 50


class Bare(Struct, gc=False):
    """What a payload that is one bare value, such as `21.5`, stands for on some topic."""

    device: str
    names: tuple[str]
    sentinels: frozenset[float]
    objection: str | None
    read: Callable[[object], float | None]
    source: str | None = None


class Route(Struct):
    row: Convention
    device: str
    scope: str
    field: str
    flattener: Flattener
    envelope_keys: frozenset[str]
    chooser: fields.FieldChooser
    bare: Bare | None = None
    source: str | None = None
    """Once known, the source of a report that does not identify itself."""
    direct: bool = False
    """Whether an object with none of the `envelope_keys` can go straight to the flattener."""
    public_source: str = ""
    public_names: tuple[str, ...] = ()
    """Of the last reading that had nothing private. The next like it needs no second look."""
    found: FoundUnits | None = None
    """The units of the last reading."""


class Routes(dict[str, Route | Skip]):
    """Any topic may be looked up."""

    def __init__(self, settings: config.StreamConfig) -> None:
        self._settings, self._conventions = settings, Conventions(settings.format)
        self._flatteners: dict[object, tuple[Flattener, frozenset[str], fields.FieldChooser]] = {}
        self._found: dict[tuple[str, tuple[str, ...]], FoundUnits] = {}
        self._nbytes = 0

    def __missing__(self, topic: str) -> Route | Skip:
        if len(topic) > MAX_TOPIC_LENGTH:
            return skips.OVERSIZED
        self._charge(_ROUTE_BYTES + 3 * len(topic.encode(errors="replace")))
        row, captures = self._conventions.match(topic)
        route = self[topic] = row.skip or self._route(row, captures)
        return route

    def _route(self, row: Convention, captures: dict[str, str]) -> Route | Skip:
        if row.is_private and not self._settings.fields:
            return skips.METADATA
        field = (row.field(captures) if row.field else captures.get("field", "")).replace("/", ".")
        if len(field) > MAX_NAME_LENGTH:
            return skips.OVERSIZED
        device, scope = row.source.format_map(captures), row.scope.format_map(captures)
        # Devices share a flattener unless their names change how it is read.
        hints, is_guarded = battery_hints(words(device)), may_be_private(device)
        key = row, field, hints, is_guarded
        if key not in self._flatteners:
            self._charge(_FLATTENER_BYTES)
            chooser = fields.FieldChooser(self._settings, dialect=row.format, source=hints)
            flattener = Flattener(field, chooser, self._charge, is_guarded)
            self._flatteners[key] = flattener, envelope_keys(row), chooser
        return Route(row, device, scope, field, *self._flatteners[key])

    def bare(self, route: Route) -> Bare:
        """`plant/pump3/flow` is a field of `plant/pump3`, but `plant/pump3` is a device."""
        if route.bare:
            return route.bare
        chooser, device, field = route.chooser, route.device, route.field
        parent, _, last = device.rpartition("/")
        is_sibling = parent and (fields.is_quantity(last) or chooser.asks_for(last))
        if route.row.joins and is_sibling and not field:
            device, field = parent, last
        name, subject = field or BARE_NAME, field or last
        objection = chooser.objection(name if chooser.asks_for(name) else subject)
        self._charge(_BARE_BYTES + 2 * len(device))
        read = fields.reader(subject)
        route.bare = Bare(device, (name,), sentinels(subject), objection, read)
        return route.bare

    def units(
        self, route: Route, topic: str, names: tuple[str, ...], report: Report, memory: State
    ) -> FoundUnits:
        """The units of a reading with these names. Cached until the payload states others."""
        found = self._found.get((topic, names))
        if found is None or not found.holds_for(report):
            found = find_units(names, report, topic, route.row, route.field, memory)
            self._charge(_FOUND_BYTES + _UNIT_BYTES * len(names) + found.stated_bytes)
            self._found[topic, names] = found
        return found

    def clear(self) -> None:
        super().clear()
        self._found.clear()
        self._flatteners.clear()
        self._nbytes = 0

    def _charge(self, nbytes: int) -> None:
        if self._nbytes > CACHE_BYTES:
            self.clear()
        self._nbytes += nbytes
