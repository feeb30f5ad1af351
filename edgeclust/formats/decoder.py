"""From one stream's messages to its readings.

A topic's convention is looked up once and kept as a route. The payload is parsed, unwrapped into
reports, and each report's features are picked out by a layout. Routes and layouts are only caches:
all are dropped when they outgrow their budget, and no result depends on them.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from msgspec import Struct

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats import fields, skips, sources, times
from edgeclust.formats.conventions import UNKNOWN, Convention, Conventions
from edgeclust.formats.envelopes import telltales, unwrap
from edgeclust.formats.layout import MAX_NAME_LENGTH, SLOT_BYTES, Layout
from edgeclust.formats.payloads import MAX_PAYLOAD_BYTES, lookup, parse, parse_msgpack, read_number
from edgeclust.formats.reports import Report, label
from edgeclust.records import Message, Reading, Record, Skip
from edgeclust.state import State

MAX_TOPIC_LENGTH = 512
CACHE_BYTES = 2_000_000
BARE_NAME = "value"

_ROUTE_BYTES = 300


class Explanation(Struct, kw_only=True, omit_defaults=True):
    """How one report was read. Fields go by their names in the payload."""

    source: str
    time: float | None
    """The payload's own, if it has a plausible one."""
    numbers: dict[str, float]
    used: list[str]
    features: list[str]
    """What the used fields are called in events."""
    dropped: dict[str, str]


class Bare(Struct, gc=False):
    """What a lone value on some topic stands for."""

    device: str
    names: tuple[str]
    sentinels: frozenset[float]
    objection: str | None
    source: str | None = None


class Route(Struct, gc=False):
    """What a topic alone tells us."""

    row: Convention
    device: str
    scope: str
    field: str
    layout: Layout
    telltales: frozenset[str]
    plain_source: str | None = None
    """Set once an object with no telltale key is known to be a whole reading from this source."""
    bare: Bare | None = None


class Decoder:
    def __init__(self, settings: config.Stream) -> None:
        """Raises `UserError` for bad settings."""
        self.settings = settings
        self.changed = False
        """Set when `memory` changes, for the owner to clear."""
        self._conventions = Conventions(settings.format)
        self._zone = times.find_zone(settings.timezone)
        self._keys = settings.keys
        if settings.format == "sparkplug" and not _has_protobuf():
            raise UserError("format 'sparkplug' needs: pip install 'edgeclust[sparkplug]'")
        self.memory = {}

    @property
    def memory(self) -> State:
        """Plain data that later messages depend on. The owner saves and restores it."""
        return self._memory

    @memory.setter
    def memory(self, memory: State) -> None:
        self._memory = memory
        self._drop_caches()

    def decode(self, message: Message) -> Sequence[Record | Skip]:
        """Never raises, and never returns nothing: a useless message gives one `Skip`."""
        route = self._routes.get(message.topic) or self._add_route(message.topic)
        if isinstance(route, Route) and route.plain_source and not message.retain:
            payload = parse(message.payload)
            if type(payload) is dict and route.telltales.isdisjoint(payload):
                return [route.layout.reading(payload, route.plain_source, message.time)]
            reports = unwrap(route.row, payload, message.time)
        else:
            reports = self._reports(route, message)
        return [self._record(route, report, message) for report in reports] or [skips.NO_VALUE]

    def explain(self, message: Message) -> list[Explanation | Skip]:
        """As `decode`, but showing what was dropped and why."""
        route = self._routes.get(message.topic) or self._add_route(message.topic)
        reports = self._reports(route, message)
        return [self._explain(route, report, message) for report in reports] or [skips.NO_VALUE]

    def _reports(self, route: Route | Skip, message: Message) -> list[Report | Skip]:
        if message.retain:
            return [skips.RETAINED]
        if isinstance(route, Skip):
            return [route]
        if not message.payload:
            return [skips.EMPTY]
        if len(message.payload) > MAX_PAYLOAD_BYTES:
            return [skips.OVERSIZED]
        if route.row.encoding == "sparkplug":
            return self._read_sparkplug(message)
        read = parse_msgpack if route.row.encoding == "msgpack" else parse
        return unwrap(route.row, read(message.payload), message.time)

    def _read_sparkplug(self, message: Message) -> list[Report | Skip]:
        try:
            from edgeclust.formats import sparkplug
        except ImportError:
            return [skips.NEEDS_PROTOBUF]
        reports, changed = sparkplug.read(message.topic, message.payload, self._memory)
        self.changed |= changed
        return reports

    def _record(self, route: Any, report: Report | Skip, message: Message) -> Reading | Skip:
        if isinstance(report, Skip):
            return report
        if isinstance(report.body, dict | list):
            reading: Reading | Skip = route.layout.reading(report.body, "", message.time)
        else:
            reading = self._bare_reading(route, report.body, message.time)
        if isinstance(reading, Skip):
            return reading
        if self.settings.time:
            time = self._stated_time(report, (self.settings.time,))
            # A clock that has not been set cannot tell what is ahead of it.
            if time is None or times.EARLIEST <= message.time < time - times.MAX_AHEAD_SECONDS:
                return skips.BAD_TIME
            reading.time = time
        reading.source = self._source(route, report, message.topic)
        return reading

    def _bare_reading(self, route: Route, body: object, time: float) -> Reading | Skip:
        bare = route.bare = route.bare or self._describe_bare(route)
        number = read_number(body)
        if number is None:
            return skips.NO_VALUE
        if number in bare.sentinels:
            return skips.SENTINEL
        return skips.NO_FEATURES if bare.objection else Reading("", time, bare.names, [number])

    def _describe_bare(self, route: Route) -> Bare:
        chooser, device, field = self._chooser(route.row), route.device, route.field
        parent, _, last = device.rpartition("/")
        if route.row is UNKNOWN and parent and (fields.is_quantity(last) or chooser.asks_for(last)):
            device, field = parent, last
        objection = chooser.objection(field or BARE_NAME)
        if not field and not self.settings.fields:
            objection = objection or chooser.objection(last) if parent else objection
            objection = objection or fields.housekeeping(last)
        self._charge(SLOT_BYTES + 2 * len(device))
        return Bare(device, (field or BARE_NAME,), fields.sentinels(field or last), objection)

    def _stated_time(self, report: Report, names: Sequence[str]) -> float | None:
        stated = (times.read_time(_find(report, name), self._zone) for name in names)
        return next((time for time in stated if time is not None), report.time)

    def _source(self, route: Route, report: Report, topic: str) -> str:
        if self._keys and (
            keyed := [text for k in self._keys if (text := label(_find(report, k)))]
        ):
            return self._name("/".join(keyed), "")
        if identity := report.identity:
            if route.device == topic and identity[0] in topic.split("/"):
                identity = identity[1:]
            return self._name("/".join(filter(None, (route.device, *identity))), route.scope)
        if route.bare and not isinstance(report.body, dict | list):
            route.bare.source = route.bare.source or self._name(route.bare.device, route.scope)
            return route.bare.source
        source = self._name(route.device or topic, route.scope)
        if route.row.encoding == "auto" and not (
            route.row.body or self._keys or self.settings.time
        ):
            route.plain_source = source
        return source

    def _name(self, name: str, scope: str) -> str:
        claims = self._memory.setdefault("names", {})
        before = len(claims)
        source = sources.claim(claims, name or "/", scope)
        self.changed |= len(claims) != before
        return self.settings.rename.get(source, source)

    def _explain(self, route: Any, report: Report | Skip, message: Message) -> Explanation | Skip:
        record = self._record(route, report, message)
        if isinstance(report, Skip) or (isinstance(record, Skip) and record != skips.NO_FEATURES):
            return record if isinstance(record, Skip) else skips.NO_VALUE
        features = list(record.names) if isinstance(record, Reading) else []
        if isinstance(report.body, dict | list):
            found = route.layout.numbers(report.body)
            dropped = self._chooser(route.row).dropped(list(found))
            own = {name: name.removeprefix(f"{route.field}.") for name in found}
        else:
            name, objection = route.bare.names[0], route.bare.objection
            found, own = {name: read_number(report.body)}, {name: BARE_NAME}
            dropped = {name: objection} if objection else {}
        time = self._stated_time(report, route.row.times)
        if self.settings.time and isinstance(record, Reading):
            time = record.time
        elif time is not None and not times.is_plausible(time, message.time):
            time = None
        return Explanation(
            source=self._source(route, report, message.topic),
            time=time,
            numbers={
                own[name]: number
                for name, number in found.items()
                if name in features or not fields.is_label(name)
            },
            used=[own[name] for name in features],
            features=features,
            dropped={own[name]: reason for name, reason in dropped.items()},
        )

    def _add_route(self, topic: str) -> Route | Skip:
        if len(topic) > MAX_TOPIC_LENGTH:
            return skips.OVERSIZED
        self._charge(_ROUTE_BYTES + 3 * len(topic.encode(errors="replace")))
        row, captures = self._conventions.match(topic)
        route = self._routes[topic] = row.skip or self._new_route(row, captures)
        return route

    def _new_route(self, row: Convention, captures: dict[str, str]) -> Route | Skip:
        field = captures.get("field", "").replace("/", ".")
        if len(field) > MAX_NAME_LENGTH:
            return skips.OVERSIZED
        if (row, field) not in self._layouts:
            self._charge(4 * SLOT_BYTES)
            layout = Layout(field, self._chooser(row), self._charge)
            self._layouts[row, field] = layout, telltales(row)
        device, scope = row.source.format_map(captures), row.scope.format_map(captures)
        return Route(row, device, scope, field, *self._layouts[row, field])

    def _chooser(self, row: Convention) -> fields.FieldChooser:
        return fields.FieldChooser(self.settings, dull=row.ignore + row.keys)

    def _charge(self, nbytes: int) -> None:
        if self._cached_bytes > CACHE_BYTES:
            self._drop_caches()
        self._cached_bytes += nbytes

    def _drop_caches(self) -> None:
        self._routes: dict[str, Route | Skip] = {}
        self._layouts: dict[tuple[Convention, str], tuple[Layout, frozenset[str]]] = {}
        self._cached_bytes = 0


def _find(report: Report, path: str) -> Any:
    value = lookup(report.body, path)
    return lookup(report.envelope, path) if value is None else value


def _has_protobuf() -> bool:
    return bool(find_spec("google") and find_spec("google.protobuf"))
