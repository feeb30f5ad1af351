"""Dates as people and spreadsheets write them: 14.03.26 9:20, Mar 14, 2026 9:20 AM."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

MAX_LENGTH = 64
OFFSET = r"([-+][01]?\d):?([0-5]\d)?"

_TIME_OF_DAY = re.compile(
    r"(?:^|[\s,t_:])([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d)(?:[.,:](\d+))?)?\s*"
    rf"(?:([ap])\.?m\.?)?\s*([a-z]{{0,5}}\s*(?:{OFFSET})?)$"
)
_PART = r"(?:\d\d?(?:st|nd|rd|th)?|[a-z]+)\W+"
# dateutil would also make a date of 12.5, 1.2.3 or "may".
_WHOLE_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?"
    rf"(\d{{4}}\W+{_PART}\d\d?|{_PART}{_PART}(\d\d){{1,2}})(\W|at)*"
)


class WrittenTime(NamedTuple):
    days: dict[str, datetime]
    """The date under each order, `dmy` and `mdy`, that gives a real one. Empty if none is given."""
    time_of_day: timedelta
    zone: str


def written_time(cell: str) -> WrittenTime | None:
    if len(text := cell.strip().lower()) > MAX_LENGTH:
        return None
    if not (parts := _TIME_OF_DAY.search(text)):
        return WrittenTime(days, timedelta(), "") if (days := _days(text)) else None
    hour, minute, second, fraction, half, zone, _, _ = parts.groups("")
    day = text[: parts.start()]
    days = _days(f"{day[:4]}-{day[4:6]}-{day[6:]}" if day.isdigit() else day)
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    seconds = float(f"{second}.{fraction}") if fraction else int(second or 0)
    time_of_day = timedelta(0, hours * 3600 + int(minute) * 60 + seconds)
    return WrittenTime(days, time_of_day, zone) if days or not day else None


@lru_cache(maxsize=64)
def fixed_zone(text: str) -> timezone | None:
    """Of utc, +0100 or gmt-04:00. None for an abbreviation such as ist, which has several."""
    if offset := re.search(OFFSET, text):
        hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(hours), minutes=int(hours[0] + minutes)))
    return timezone(timedelta()) if text in ("z", "utc", "gmt") else None


@lru_cache(maxsize=512)
def _days(text: str) -> dict[str, datetime]:
    """dateutil is slow, so it is given each day once. It would guess the order of 01/02/2026."""
    if not _WHOLE_DATE.fullmatch(text):
        return {}
    if len(numbers := re.findall(r"\d+", text)) == 3 and len(numbers[0]) < 4:
        first, second, year = map(int, numbers)
        year += 0 if year > 99 else 1900 if year >= 70 else 2000
        dotted = f"{numbers[0]}." in text  # no country writes 03.14.2026
        orders = {"dmy": (second, first), "mdy": (second, first) if dotted else (first, second)}
        return {k: day for k, (m, d) in orders.items() if (day := _date(f"{year}-{m:02}-{d:02}"))}
    return {"dmy": day, "mdy": day} if (day := _date(text)) else {}


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if len(text) == 10 and text[4] == text[7] == "-":
            return datetime.fromisoformat(text)
        from dateutil.parser import parse

        return day if (day := parse(text, default=datetime.min, ignoretz=True)).year > 1 else None
    return None
