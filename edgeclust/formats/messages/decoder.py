"""From one stream's messages to its readings.

The topic gives a route. The payload is parsed and unwrapped into reports, one per device and
moment. The route's `Flattener` then picks out each report's features, and `Screen` removes
those that are private.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from edgeclust import config
from edgeclust.formats import times
from edgeclust.formats.messages import fields, senml_units, skips, sources
from edgeclust.formats.messages.conventions import UNKNOWN_SCOPE
from edgeclust.formats.messages.discovered_units import is_discovery
from edgeclust.formats.messages.envelopes import unwrap
from edgeclust.formats.messages.field_units import FoundUnits, learn_discovery
from edgeclust.formats.messages.payloads import MAX_PAYLOAD_BYTES, lookup, parse, parse_msgpack
from edgeclust.formats.messages.private import Screen
from edgeclust.formats.messages.reports import Report, label
from edgeclust.formats.messages.routes import BARE_NAME, Route, Routes
from edgeclust.records import Message, Reading, Record, Skip
from edgeclust.state import State
from edgeclust.zones import find_zone

_NESTED = (dict, list)


class Explanation(Struct, kw_only=True):
    """How one report was read. Fields go by their names in the payload."""

    source: str
    time: float | None
    """The payload's own, if it has a plausible one."""
    numbers: dict[str, float]
    used: list[str]
    features: list[str]
    """What the used fields are called in events."""
    kinds: dict[str, dict[str, str]]
    """The kind of each feature, and why."""
    dropped: dict[str, str]


class Decoder:
    def __init__(self, settings: config.StreamConfig) -> None:
        """Raises `UserError` for bad settings."""
        self.settings = settings
        self.changed = False
        """Set when `memory` changes, for the owner to clear."""
        self._memory: State = {}
        self._routes, self._screen = Routes(settings), Screen(settings)
        self._zone = find_zone(settings.timezone)
        self._keys, self._clock = settings.keys, (settings.time,) if settings.time else ()

    @property
    def memory(self) -> State:
        """Plain data that later messages depend on. The owner saves and restores it."""
        return self._memory

    @memory.setter
    def memory(self, memory: State) -> None:
        self._memory = memory
        self._routes.clear()

    def decode(self, message: Message) -> Sequence[Record | Skip]:
        """Never raises, and never returns nothing: a useless message gives one `Skip`."""
        route = skips.RETAINED if message.retain else self._routes[message.topic]
        if isinstance(route, Skip):
            if is_discovery(message.topic) and learn_discovery(self._memory, message.payload):
                self.changed = True
                self._routes.clear()
            return [route]
        if route.direct:
            payload = parse(message.payload)
            if type(payload) is dict and route.envelope_keys.isdisjoint(payload):
                reading = route.flattener.reading(payload, route.source, message.time)
                reading = self._screened(route, reading)
                if isinstance(reading, Reading):
                    found = route.found
                    if found is None or found.stated or found.names is not reading.names:
                        found = route.found = self._units_of(
                            route, reading, Report(payload), message
                        )
                    reading.units = found.units
                return [self._retime(reading, Report(payload)) if self._clock else reading]
            reports = unwrap(route.row, payload, message, self._senml_field)
        else:
            reports = self._reports(route, message)
        records: list[Record | Skip] = []
        for report in reports:
            if isinstance(report, Skip):
                records.append(report)
                continue
            records.append(record := self._screened(route, self._reading(route, report, message)))
            if isinstance(record, Reading):
                record.units = self._units_of(route, record, report, message).units
        return records or [skips.NO_VALUE]

    def explain(self, message: Message) -> list[Explanation | Skip]:
        """As `decode`, but showing what was dropped and why."""
        route = skips.RETAINED if message.retain else self._routes[message.topic]
        if isinstance(route, Skip):
            return [route]
        return [
            report if isinstance(report, Skip) else self._explain(route, report, message)
            for report in self._reports(route, message) or [skips.NO_VALUE]
        ]

    def _units_of(
        self, route: Route, reading: Reading, report: Report, message: Message
    ) -> FoundUnits:
        return self._routes.units(route, message.topic, reading.names, report, self._memory)

    def _screened(self, route: Route, reading: Reading | Skip) -> Reading | Skip:
        if not isinstance(reading, Reading):
            return reading
        reading.dialect = route.row.format
        if reading.names is route.public_names and reading.source == route.public_source:
            return reading
        screened = self._screen.apply(reading)
        if screened is reading:
            route.public_source, route.public_names = reading.source, reading.names
        return screened

    def _reports(self, route: Route, message: Message) -> list[Report | Skip]:
        if not message.payload:
            return [skips.EMPTY]
        if len(message.payload) > MAX_PAYLOAD_BYTES:
            return [skips.OVERSIZED]
        if route.row.encoding == "sparkplug":
            return self._read_sparkplug(message)
        read = parse_msgpack if route.row.encoding == "msgpack" else parse
        return unwrap(route.row, read(message.payload), message, self._senml_field)

    def _senml_field(self, topic: str, name: str, unit: str) -> str:
        field, changed = senml_units.field_name(self._memory, topic, name, unit)
        self.changed |= changed
        return field

    def _read_sparkplug(self, message: Message) -> list[Report | Skip]:
        try:
            from edgeclust.formats.messages import sparkplug
        except ImportError:
            return [skips.NEEDS_PROTOBUF]
        reports, changed = sparkplug.read(message.topic, message.payload, self._memory)
        self.changed |= changed
        return reports

    def _reading(self, route: Route, report: Report, message: Message) -> Reading | Skip:
        if report.is_passing and not self._is_named(route, report, message.topic):
            return skips.PASSING
        if isinstance(report.body, _NESTED):
            reading = route.flattener.reading(report.body, "", message.time)
        else:
            reading = self._bare_reading(route, report.body, message.time)
        if self._clock:
            reading = self._retime(reading, report)
        if isinstance(reading, Reading):
            reading.source = self._source(route, report, message.topic)
        return reading

    def _is_named(self, route: Route, report: Report, topic: str) -> bool:
        ours = self.settings.rename.values()
        return bool(ours) and self._source(route, report, topic) in ours

    def _retime(self, reading: Reading | Skip, report: Report) -> Reading | Skip:
        if isinstance(reading, Reading):
            time = self._stated_time(report, self._clock)
            if time is None or times.is_ahead(time, reading.time):
                return skips.BAD_TIME
            reading.time = time
        return reading

    def _bare_reading(self, route: Route, body: object, time: float) -> Reading | Skip:
        bare = route.bare or self._routes.bare(route)
        number = bare.read(body)
        if number is None:
            return skips.NO_VALUE
        if number in bare.sentinels:
            return skips.SENTINEL
        return skips.NO_FEATURES if bare.objection else Reading("", time, bare.names, [number])

    def _stated_time(self, report: Report, names: Sequence[str]) -> float | None:
        for name in names:
            if (time := times.read_time(_find(report, name), self._zone)) is not None:
                return time
        return report.time

    def _source(self, route: Route, report: Report, topic: str) -> str:
        if self._keys and any(keyed := [label(_find(report, key)) for key in self._keys]):
            return self._name("/".join(keyed), "")
        if identity := report.identity:
            if route.device == topic and identity[0] in topic.split("/"):
                identity = identity[1:]
            return self._name("/".join(filter(None, (route.device, *identity))), route.scope)
        if (bare := route.bare) and not isinstance(report.body, _NESTED):
            bare.source = bare.source or self._name(bare.device, route.scope)
            return bare.source
        if not route.source:
            name, scope = route.device or topic, route.scope
            if not route.field and self._memory.get("names", {}).get(topic) == UNKNOWN_SCOPE:
                name, scope = topic, UNKNOWN_SCOPE  # keep the name that an older state gave it
            route.source = self._name(name, scope)
            route.direct = route.row.encoding == "auto" and not (route.row.body or self._keys)
        return route.source

    def _name(self, name: str, scope: str) -> str:
        claims = self._memory.setdefault("names", {})
        before = len(claims)
        scope = sources.short_scope(claims, scope) if "/" in scope else scope
        source = sources.claim(claims, name or "/", scope)
        self.changed |= len(claims) != before
        return self.settings.rename.get(source, source)

    def _explain(self, route: Route, report: Report, message: Message) -> Explanation | Skip:
        reading = self._reading(route, report, message)
        if isinstance(reading, Skip) and reading not in (skips.NO_FEATURES, skips.PASSING):
            return reading
        source = self._source(route, report, message.topic)
        chosen = () if isinstance(reading, Skip) else reading.names
        hidden = self._screen.hidden(source, chosen)
        features = [name for name in chosen if name not in hidden]
        if isinstance(report.body, _NESTED):
            found = route.flattener.numbers(report.body)
            dropped = route.chooser.dropped(list(found))
            if reading is skips.PASSING:
                dropped = dict.fromkeys(found, skips.PASSING.reason)
            own = {name: name.removeprefix(route.field and f"{route.field}.") for name in found}
        else:
            bare = self._routes.bare(route)
            found = dict.fromkeys(bare.names, bare.read(report.body) or 0.0)
            dropped = dict.fromkeys(bare.names, bare.objection) if bare.objection else {}
            own = dict.fromkeys(bare.names, BARE_NAME)

        time = self._stated_time(report, self._clock or route.row.times)
        if not self._clock and time is not None and not times.is_plausible(time, message.time):
            time = None
        shown = (name for name in found if name in features or not fields.is_label(own[name]))
        return Explanation(
            source=source,
            time=time,
            numbers={own[name]: found[name] for name in shown if name not in hidden},
            used=[own[name] for name in features],
            features=features,
            kinds=fields.kinds(
                Reading(source, 0, tuple(features), [], dialect=route.row.format), self.settings
            ),
            dropped={own[name]: reason for name, reason in (dropped | hidden).items()},
        )


def _find(report: Report, path: str) -> Any:
    value = lookup(report.body, path)
    return lookup(report.envelope, path) if value is None else value
