"""Dates as people and spreadsheets write them: 14.03.26 9:20, Mar 14, 2026 9:20 AM."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

MAX_LENGTH = 64
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_TIME = re.compile(
    r"(?P<day>.*?)(?:^|[\s,t_:])(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<zone>[a-z]{1,5})?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_DAY = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,.]+)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(\d{1,4})(?:[ ,.-]|at)*"
)


class Spelled(NamedTuple):
    """A date, a time of day, or both."""

    days: dict[str, date]
    """The date under each order, `dmy` and `mdy`, that gives a real one."""
    clock: time | None
    zone_name: str | None = None
    """An abbreviation such as IST, which could mean several offsets."""


def spelled(cell: str) -> Spelled | None:
    text = cell.strip().lower()
    if len(text) > MAX_LENGTH:
        return None
    parts = _TIME.fullmatch(text)
    if not parts:
        return Spelled(days, None) if (days := _days(text)) else None
    days = _days(f"{day[:4]}-{day[4:6]}-{day[6:]}" if (day := parts["day"]).isdigit() else day)
    if day and not days:
        return None
    hour, zone = int(parts["hour"]), None
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    micro = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    try:
        if parts["sign"]:
            offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
            zone = timezone(-offset if parts["sign"] == "-" else offset)
        elif parts["zone"] in ("z", "utc", "gmt"):
            zone = UTC
        clock = time(hour, int(parts["minute"]), int(parts["second"] or 0), micro, zone)
    except ValueError:
        return None
    return Spelled(days, clock, None if zone else parts["zone"])


def compact(digits: str) -> datetime | None:
    """20260314, 202603140920 or 20260314092000, which would pass for epoch counts."""
    if re.fullmatch(r"20\d{6}(\d{4}(\d\d)?)?", digits):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    return None


@lru_cache(maxsize=64)
def _days(text: str) -> dict[str, date]:
    parts = _DAY.fullmatch(text)
    if not parts:
        return {}
    first, gap, second, third = parts.groups()
    day_first, month_first = (third, second, first), (third, first, second)
    if len(first) == 4 and first.isdigit():
        day_first = month_first = first, second, third
    elif first.isalpha():
        day_first = month_first
    elif second.isalpha() or "." in gap:  # no country writes 03.14.2026
        month_first = day_first
    found = {"dmy": _date(*day_first), "mdy": _date(*month_first)}
    return {order: day for order, day in found.items() if day}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if year >= "70" else 2000
    try:
        number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        return date(century + int(year), number, int(day))
    except ValueError:
        return None
