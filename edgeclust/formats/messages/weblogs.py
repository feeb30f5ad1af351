"""Lines from the logs of resolvers, proxies and web servers."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from math import isnan
from typing import Any, NamedTuple

from edgeclust.formats.times import from_iso, read_time
from edgeclust.records import Skip
from edgeclust.state import State
from edgeclust.zones import to_datetime

NOT_A_VISIT = Skip("not-a-visit")
NOT_A_QUERY = Skip("not-a-query")
REVERSE_LOOKUP = Skip("reverse-lookup")

FIRST_YEAR = 2004
"""For a log file that states none. It is a leap year, so any date fits."""
MOST_HEADERS = 16
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_MONTH = "|".join(MONTHS)
_SYSLOG = (
    r"(?:<\d+>)?(?:(?:\w{3} )??"  # syslog's priority; OpenWrt's weekday, and below its year
    rf"({_MONTH}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d+)?) (?:(2\d\d\d) )?|(\d{{4}}-\S+) )?(?:\S+ )?"
)
_DNSMASQ = re.compile(
    _SYSLOG + r"dnsmasq[\w-]*(?:\[\d+\])?: "
    r"(?:(?:(?:UDP |TCP )?\d+ \S+ )?query\[[^\]]+\] (\S+) from (\S+))?",
    re.ASCII,
)
_UNBOUND = re.compile(
    rf"(?:\[(\d+)\] )?{_SYSLOG}unbound(?:(?:\[\d+\])?: )?\[\d+:\w+\] "
    r"(?:(?:info|query): ([\da-f]*[.:][\da-f.:]+) (\S+) \w+ IN\s*$)?",  # a reply's line goes on
    re.ASCII,
)
_SQUID = re.compile(r"(\d+\.\d+) +-?\d+ (\S+) \w+/\d+ +\d+ [A-Z_]+ (\S+)", re.ASCII)
_NGINX = re.compile(
    rf'(\S+) \S+ \S+ \[(\d\d)/({_MONTH})/(\d{{4}}):([\d:]+) ([+-]\d+)\] "[A-Z]+ ([^ "]+)', re.ASCII
)
_HOST = re.compile(r"(?:(?:[\w+.-]+:)*//)?(?:[^/?#@]*@)*(?:\[([^\]/?#]*)|([^/?#:]*))")
_ZEEK_HEADER = "#fields\t"


class Entry(NamedTuple):
    """What a log said, not yet checked. `address` is the client's, where `entity` is a name."""

    entity: Any
    time: float | None
    value: Any
    address: Any = None


def host_of(url: str) -> str:
    """Without scheme, user, port, path or query."""
    match = _HOST.match(url)
    return (match[1] or match[2] or "").lower().removesuffix(".") if match else ""


class LogReader:
    """Each method gives None for a line of another program's."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.memory: State = {}
        """Plain data that later lines depend on. The owner saves and restores it."""
        self.changed = False

    def dnsmasq(self, line: str, topic: str, arrival: float) -> Entry | Skip | None:
        if not (match := _DNSMASQ.match(line)):
            return None
        *stamp, name, client = match.groups()
        return query(client, self._syslog_time(stamp, arrival), name) if name else NOT_A_QUERY

    def unbound(self, line: str, topic: str, arrival: float) -> Entry | Skip | None:
        if not (match := _UNBOUND.match(line)):
            return None
        epoch, *stamp, client, name = match.groups()
        if not name:
            return NOT_A_QUERY
        return query(client, read_time(epoch) or self._syslog_time(stamp, arrival), name)

    def squid(self, line: str, topic: str, arrival: float) -> Entry | Skip | None:
        if not (match := _SQUID.match(line)):
            return None
        time, client, url = match.groups()
        if url.startswith("error:"):
            return NOT_A_VISIT
        return Entry(client, read_time(time), host_of(url))

    def nginx(self, line: str, topic: str, arrival: float) -> Entry | Skip | None:
        if not (match := _NGINX.match(line)):
            return None
        client, day, month, year, clock, offset, path = match.groups()
        time = from_iso(f"{year}-{MONTHS.index(month) + 1:02}-{day}T{clock}{offset}")
        return Entry(client, time, path)

    def zeek(self, line: str, topic: str, arrival: float) -> Entry | Skip | None:
        cells = line.split("\t")
        if line.startswith(_ZEEK_HEADER):
            self._remember_header(topic, cells[1:])
        if line.startswith("#"):
            return NOT_A_VISIT
        columns = self.memory.get("headers", {}).get(topic) or _usual_zeek_columns(cells)
        if not columns or len(cells) <= max(columns.values()):
            return None
        return zeek_entry({name: cells[at] for name, at in columns.items()}, self.zone)

    def _syslog_time(self, stamp: list[Any], arrival: float) -> float | None:
        month, day, hour, minute, second, year, iso = stamp
        if not month:
            return from_iso(iso, self.zone) if iso else None
        number = MONTHS.index(month) + 1
        start = number, int(day), int(hour), int(minute), self.zone
        return _minute(int(year or self._year(number, arrival)), *start) + float(second)

    def _remember_header(self, topic: str, names: list[str]) -> None:
        headers = self.memory.setdefault("headers", {})
        wanted = ("ts", "id.orig_h", "query", "host")
        headers[topic] = {name: names.index(name) for name in wanted if name in names}
        if len(headers) > MOST_HEADERS:
            del headers[next(iter(headers))]
        self.changed = True

    def _year(self, month: int, arrival: float) -> int:
        """Live, a date is at most a month ahead. In a file, it is at most a month behind."""
        if not isnan(arrival):
            today = to_datetime(arrival, UTC)
            return today.year + (today.month + 1 - month) // 12
        latest = self.memory.get("month", [FIRST_YEAR, month])
        year: int = latest[0] - (month + 1 - latest[1]) // 12
        if [year, month] > latest or "month" not in self.memory:
            self.memory["month"], self.changed = [year, month], True
        return year


def query(client: Any, time: float | None, name: Any, address: Any = None) -> Entry | Skip:
    if not isinstance(name, str):
        return NOT_A_QUERY
    name = name.lower().removesuffix(".")
    if name.endswith((".in-addr.arpa", ".ip6.arpa")):
        return REVERSE_LOOKUP
    return Entry(client, time, name, address)


def adguard_entry(body: dict[Any, Any], zone: tzinfo) -> Entry | Skip:
    address = body.get("IP")
    return query(body.get("CID") or address, read_time(body.get("T"), zone), body["QH"], address)


def zeek_entry(body: dict[Any, Any], zone: tzinfo) -> Entry | Skip:
    client, time = body.get("id.orig_h"), read_time(body.get("ts"), zone)
    name = body.get("query", body.get("host"))
    if not isinstance(name, str) or name in ("-", "(empty)"):
        return NOT_A_VISIT
    return query(client, time, name) if "query" in body else Entry(client, time, host_of(name))


def _usual_zeek_columns(cells: list[str]) -> dict[str, int]:
    """A forwarder that starts part-way through dns.log or http.log never sends the header."""
    match cells[6:8]:
        case ["udp" | "tcp", transaction] if transaction.isdigit():
            return {"ts": 0, "id.orig_h": 2, "query": 9}
        case [depth, method] if depth.isdigit() and method.isupper():
            return {"ts": 0, "id.orig_h": 2, "host": 8}
    return {}


@lru_cache(64)
def _minute(year: int, month: int, day: int, hour: int, minute: int, zone: tzinfo) -> float:
    """Counted from the month's start, since a guessed year may have no 29 February."""
    since = timedelta(days=day - 1, hours=hour, minutes=minute)
    return (datetime(year, month, 1, tzinfo=zone) + since).timestamp()
