"""From a browsing stream's messages to its visits.

Visits are what the journal keeps, so excluded clients and the paths of URLs stop here.
"""

import re
from collections.abc import Sequence
from math import isnan
from typing import Any

from edgeclust import config
from edgeclust.errors import unknown
from edgeclust.formats.messages import payloads
from edgeclust.formats.messages.conventions import MAX_TOPIC_LENGTH
from edgeclust.formats.messages.payloads import lookup
from edgeclust.formats.messages.skips import EMPTY, MALFORMED, OVERSIZED, RETAINED
from edgeclust.formats.messages.weblogs import (
    NOT_A_VISIT,
    Entry,
    LogReader,
    adguard_entry,
    host_of,
    zeek_entry,
)
from edgeclust.formats.times import is_plausible, read_time
from edgeclust.records import Message, Skip, Visit
from edgeclust.zones import find_zone

MAX_ENTITY_LENGTH = 128
MAX_VALUE_LENGTH = 1024
MAX_LINE_LENGTH = 16384
EXCLUDED = Skip("excluded")

LINE_FORMATS = ("dnsmasq", "squid", "nginx", "unbound", "zeek")
FORMATS = (*LINE_FORMATS, "adguard", "json", "msgpack")
ENTITY_FIELDS = ("entity", "client", "user", "id.orig_h")
VALUE_FIELDS = ("value", "domain", "site", "url")
TIME_FIELDS = ("time", "timestamp", "ts")

_URL = re.compile(
    r"(?:[\w+.-]+:)*//|([\w-]+(\.[\w-]+)+|\[[\w:.]+\]|localhost|[\w-]+(?=:\d))(:\d+)?[/?#]"
)
_QUERY = re.compile(r"[?#]")


class VisitDecoder(LogReader):
    def __init__(self, settings: config.StreamConfig) -> None:
        """Raises `UserError` for bad settings."""
        if settings.format not in (None, *FORMATS):
            raise unknown("browsing format", str(settings.format), FORMATS)
        super().__init__(find_zone(settings.timezone))
        self.settings = settings
        self.parse = payloads.parse_msgpack if settings.format == "msgpack" else payloads.parse
        chosen = [name for name in LINE_FORMATS if settings.format in (None, name)]
        self.line_readers = [getattr(self, name) for name in chosen]
        names = {settings.names.get(client, client) for client in settings.exclude}
        named = (address for address, name in settings.names.items() if name in names)
        self.excluded = frozenset((*settings.exclude, *named))

    def visit(self, entity: str, time: float, value: str) -> Visit | Skip:
        """A URL is cut to its host, and a bare path loses its query."""
        if entity in self.excluded:
            return EXCLUDED
        if "/" in value or "?" in value:
            if _URL.match(url := value.strip()):
                value = host_of(url)
            elif "/" in value:
                value = _QUERY.split(value, 1)[0]
        if not entity or not value:
            return EMPTY
        if len(entity) > MAX_ENTITY_LENGTH or len(value) > MAX_VALUE_LENGTH:
            return OVERSIZED
        return Visit(entity, time, value)

    def decode(self, message: Message) -> Sequence[Visit | Skip]:
        """Never raises, and never returns nothing: a useless message gives one `Skip`."""
        if message.retain:
            return [RETAINED]
        if len(message.topic) > MAX_TOPIC_LENGTH:
            return [OVERSIZED]
        body = self.parse(message.payload)
        if (isinstance(body, str) or body is MALFORMED) and b"\n" in message.payload.strip():
            body = [self.parse(line) for line in message.payload.splitlines() if line]
        items = body if isinstance(body, list) else [body]
        return [self._check(self._read(item, message), message.time) for item in items] or [EMPTY]

    def _read(self, item: Any, message: Message) -> Entry | Skip:
        if isinstance(item, dict):
            return self._read_fields(item, isnan(message.time))
        if isinstance(item, str):
            line = item[:MAX_LINE_LENGTH]
            for read in self.line_readers:
                entry: Entry | Skip | None = read(line, message.topic, message.time)
                if entry:
                    return entry
        return item if isinstance(item, Skip) else NOT_A_VISIT

    def _read_fields(self, body: dict[Any, Any], needs_time: bool) -> Entry | Skip:
        """What the settings name overrides what the fields suggest."""
        settings = self.settings
        entry: Entry | Skip
        if "QH" in body:
            entry = adguard_entry(body, self.zone)
        elif "id.orig_h" in body and ("query" in body or "host" in body):
            entry = zeek_entry(body, self.zone)
        else:
            time = read_time(_first(body, TIME_FIELDS), self.zone) if needs_time else None
            entry = Entry(_first(body, ENTITY_FIELDS), time, _first(body, VALUE_FIELDS))
        if isinstance(entry, Skip):
            return entry
        if settings.entity:
            entry = entry._replace(entity=lookup(body, settings.entity))
        if settings.value:
            entry = entry._replace(value=lookup(body, settings.value))
        if settings.time:
            entry = entry._replace(time=read_time(lookup(body, settings.time), self.zone))
        return entry

    def _check(self, entry: Entry | Skip, arrival: float) -> Visit | Skip:
        if isinstance(entry, Skip):
            return entry
        entity, time, value, address = entry
        if not isinstance(entity, str | int) or not isinstance(value, str | int):
            return NOT_A_VISIT
        if isinstance(address, str) and address in self.excluded:
            return EXCLUDED
        if time is None or not (isnan(arrival) or is_plausible(time, arrival)):
            time = self._next_second() if isnan(arrival) else arrival
        return self.visit(str(entity), time, str(value))

    def _next_second(self) -> float:
        """In a file with no times, visits are a second apart."""
        second: float = self.memory.get("second", -1.0) + 1
        self.memory["second"], self.changed = second, True
        return second


def _first(body: dict[Any, Any], fields: Sequence[str]) -> Any:
    return next((body[field] for field in fields if field in body), None)
