"""Which columns hold a table's time, and what they say."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from math import ceil, hypot

from edgeclust.detection.constants import DAY, HOUR
from edgeclust.errors import UserError
from edgeclust.formats import times
from edgeclust.formats.recordings.dates import MAX_LENGTH, OFFSET, WrittenTime, written_time
from edgeclust.formats.recordings.numbers import plain_numbers, read_number
from edgeclust.formats.recordings.wall_clock import WallClock

Cells = Sequence[str]

TIME_NAMES = (
    *("timestamp", "datetime", "dateandtime", "time", "ts", "epoch", "unixtime", "unixtimestamp"),
    *("lastchanged", "lastupdated", "createdat", "receivedat", "date", "zeitstempel", "zeit"),
)
"""The likeliest first, without spaces or punctuation."""

_UNIT = re.compile(r"[ _]*(?:[(\[](.*)[)\]]|[ _](s|secs?|seconds|ms|ns|utc|local))$")
_ZONE = re.compile(rf"(?<![a-z])(gmt|utc)( ?{OFFSET})?|(?<=\()([a-z]{{1,2}}[sd]t|[cew]es?t)\b")
"""In a heading: `Date Time, GMT-04:00` or `Date-Time (EST/EDT)`."""
_COMPACT = re.compile(r"(20\d\d[01]\d[0-3]\d)(\d{4}|\d{6}|)")
"""20260314, 202603140920 or 20260314092000, which would pass for epoch counts."""
EITHER_ORDER = re.compile(r"([^\W\d]+,? )?\d\d?[-/ ]\d\d?[-/ ]\d")
_MAX_STEP_BACK = HOUR
"""A time of day that goes back further than this belongs to the next day."""
_PLAIN_SECONDS = 1e11
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(36_526, 73_051)  # the years 2000 to 2099


def time_rank(name: str) -> int | None:
    """The name's place in `TIME_NAMES`, whatever its spacing, its unit and its zone."""
    letters = re.sub(r"[\W_]", "", _ZONE.sub("", _UNIT.sub("", name[:MAX_LENGTH].lower())))
    return TIME_NAMES.index(letters) if letters in TIME_NAMES else None


def find_time(columns: dict[int, list[str]], names: Cells, given: int | None) -> list[int]:
    """The time's columns: none, one, or a date and a time of day. `columns` holds samples."""
    examples = {at: _example(cells) for at, cells in columns.items()}
    dated = [at for at, found in examples.items() if found and found.days]
    timed = [at for at, found in examples.items() if found and not found.days]
    ranked = sorted((rank, at) for at in columns if (rank := time_rank(names[at])) is not None)
    named = [at for _, at in ranked if any(columns[at])]
    # A date beats a number, since a column called "time" may hold a duration.
    order = [at for at in named if at in dated] + named + dated
    chosen = given if given is not None else next(iter(order), None)
    days = [at for at in dated if (found := examples[at]) and not found.time_of_day]
    days += [at for at in named if len(first := columns[at][0]) == 8 and _COMPACT.match(first)]
    if chosen in days and timed:
        return [chosen, next((at for at in named if at in timed), timed[0])]
    if chosen in timed and days:
        return [days[0], chosen]
    return [] if chosen is None else [chosen]


def _example(cells: Cells) -> WrittenTime | None:
    """One of the column's first times: the latest in its day, as midnight may be a bare date."""
    found = [each for cell in [*filter(None, cells)][:8] if (each := written_time(cell))]
    return max(found, key=lambda each: each.time_of_day, default=None)


class TimeColumns:
    """Reads the times of a table's rows, which it must be given in the file's order."""

    def __init__(self, at: list[int], name: str, sample: Sequence[Cells], zone: WallClock) -> None:
        """`name` holds the headings of the columns `at`, in lower case."""
        self.at, self._zone = at, zone
        self._stated = found[0] if (found := _ZONE.search(name)) else ""
        self.date_order: str | None = None
        self._last = 0.0
        cells = [text for row in sample if (text := self.text(row))]
        self.counts = "dates" if _example(cells) else _counted_in(name, cells)

    def text(self, cells: Cells) -> str:
        if len(self.at) == 1:
            return cells[self.at[0]].strip()
        # A spreadsheet may keep a date as its midnight.
        day, hour = cells[self.at[0]].strip().removesuffix(" 00:00:00"), cells[self.at[1]].strip()
        return f"{day} {hour}" if day and hour else ""

    def read(self, cells: Cells) -> float | None:
        text = self.text(cells)
        if self.counts == "digits" and (parts := _COMPACT.fullmatch(text)):
            text = f"{parts[1]}T{parts[2] or '00'}"
        if text[4:5] == "-" or text[8:9] == "T":
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                return self._seconds(moment, self._stated)
        if not text.isdecimal() and (found := written_time(text)):
            return self._from_written(found, text)
        count = read_number(text, "," if "," in text else ".")
        return None if count is None else self._from_count(count)

    def read_plain(self, cells: Cells) -> Sequence[float | None] | None:
        """A whole column at once, if it holds only ISO times or only seconds."""
        with suppress(ValueError):
            if self.counts == "dates" and len(self.at) == 1:
                moments = [*map(datetime.fromisoformat, cells)]
                return [self._seconds(moment, self._stated) for moment in moments]
            if self.counts == "epoch" and min(counts := plain_numbers(cells)) >= 0:
                return counts if hypot(*counts) < _PLAIN_SECONDS else None
        return None

    def find_order(self, rows: Iterable[Cells]) -> str | None:
        """The order shown by the first date that can be read one way only."""
        dates = filter(None, map(written_time, map(self.text, rows)))
        return next((min(found.days) for found in dates if len(found.days) == 1), None)

    def _from_count(self, count: float) -> float | None:
        if self.counts == "days" and _SPREADSHEET_DAYS.start <= count < _SPREADSHEET_DAYS.stop:
            moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(count * DAY))
            return self._seconds(moment, self._stated)
        # Among dates, a small number is a truncated date, or a footer's count of rows.
        if self.counts in ("epoch", "ms") or (self.counts == "dates" and count >= times.EARLIEST):
            return times.from_epoch(count / 1000 if self.counts == "ms" else count)
        return None

    def _from_written(self, found: WrittenTime, text: str) -> float | None:
        days, time_of_day, zone = found
        if not days:
            seconds = time_of_day.total_seconds()
            midnights = max(ceil((self._last - _MAX_STEP_BACK - seconds) / DAY), 0)
            self._last = seconds + midnights * DAY
            return self._last
        if not self.date_order and len(days) > 1 and days["dmy"] != days["mdy"]:
            raise UserError(
                f"{text!r} may be {days['dmy']:%F} or {days['mdy']:%F}; "
                "give --date-order dmy or --date-order mdy"
            )
        day = days.get(self.date_order or min(days))
        return self._seconds(day + time_of_day, zone or self._stated) if day else None

    def _seconds(self, moment: datetime, stated: str) -> float | None:
        if not 1940 < moment.year < 9999:
            return None
        if moment.tzinfo:
            return moment.timestamp()
        return self._zone.seconds(moment, stated)


def _counted_in(name: str, cells: Cells) -> str:
    """What a numeric time is: `epoch` (its size gives the unit), `ms`, `digits` as in 20260314,
    or a spreadsheet's `days`."""
    if unit := _UNIT.search(name[:MAX_LENGTH]):
        return "ms" if "ms" in unit.groups() else "epoch"
    first = cells[0] if cells else ""
    if _COMPACT.fullmatch(first) and (len(first) > 8 or "date" in name):
        return "digits"
    # A spreadsheet's count of days, unlike a count of seconds, has a long fraction.
    long = any(re.search(r"[.,]\d{5}", cell) for cell in cells)
    is_day = re.match(r"\d{5}([.,]|$)", first) and int(first[:5]) in _SPREADSHEET_DAYS
    return "days" if is_day and (long or "date" in name) else "epoch"
