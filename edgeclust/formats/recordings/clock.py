"""Which columns hold a table's time, and what they say."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from math import ceil

from edgeclust.errors import UserError
from edgeclust.formats import times
from edgeclust.formats.recordings.dates import MAX_LENGTH, Spelled, compact, spelled
from edgeclust.formats.recordings.numbers import read_number

Cells = Sequence[str]

TIME_NAMES = (
    *("timestamp", "datetime", "dateandtime", "time", "ts", "epoch", "unixtime", "unixtimestamp"),
    *("lastchanged", "lastupdated", "createdat", "receivedat", "date", "zeitstempel", "zeit"),
)
"""Best first, in letters alone."""

_UNIT = re.compile(r"[ _]*(?:[(\[](.*)[)\]]|[ _](s|secs?|seconds|ms|ns|utc|local))$")
_EITHER_ORDER = re.compile(r"([^\W\d]+,? )?\d\d?[-/ ]\d\d?[-/ ]\d")
_DAY_SECONDS = 86_400
_MAX_STEP_BACK = 3600
"""A time of day that goes back further than this belongs to the next day."""
_PLAIN_SECONDS = 1e11
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(36_526, 73_051)  # the years 2000 to 2099


def time_rank(name: str) -> int | None:
    """The name's place in `TIME_NAMES`, whatever its spacing and its unit."""
    letters = re.sub(r"[\W_]", "", _UNIT.sub("", name[:MAX_LENGTH].lower()))
    return TIME_NAMES.index(letters) if letters in TIME_NAMES else None


def find_time(columns: dict[int, Cells], names: Cells, given: int | None) -> list[int]:
    """No column, one, or a date's and a time of day's. `columns` holds samples of cells."""
    spellings = {at: _spelling(cells) for at, cells in columns.items()}
    dated = [at for at, found in spellings.items() if found and found.days]
    clocks = [at for at, found in spellings.items() if found and not found.days]
    ranked = sorted((rank, at) for at in columns if (rank := time_rank(names[at])) is not None)
    named = [at for _, at in ranked if any(columns[at])]
    # A date beats a number, since a column called "time" may hold a duration.
    order = [at for at in named if at in dated] + named + dated
    chosen = given if given is not None else next(iter(order), None)
    if chosen is None:
        return []
    days = [at for at in dated if (found := spellings[at]) and found.clock is None]
    days += [at for at in named if len(first := columns[at][0]) == 8 and compact(first)]
    if chosen in days and clocks:
        return [chosen, next((at for at in named if at in clocks), clocks[0])]
    if chosen in clocks and days:
        return [days[0], chosen]
    return [chosen]


def _spelling(cells: Cells) -> Spelled | None:
    """How the column's times look, if it holds any. Midnight may be written as a bare date."""
    found = [each for cell in [*filter(None, cells)][:8] if (each := spelled(cell))]
    return max(found, key=lambda each: each.clock is not None, default=None)


class Clock:
    """Reads the times of a table's rows, which it must be given in the file's order."""

    def __init__(self, at: list[int], name: str, sample: Sequence[Cells], zone: str | None) -> None:
        self.at, self.zone, self._zone_given = at, times.find_zone(zone), zone is not None
        self.date_order: str | None = None
        self._first = at[0]
        self._last = self._step = 0.0
        cells = [text for row in sample if (text := self.text(row))]
        unit = _UNIT.search(name[:MAX_LENGTH])
        # Small counts of milliseconds cannot be told from seconds by their size.
        self._scale = 1000 if unit and "ms" in unit.groups() else 1
        self._from_count = (
            self._choose_count(name, cells) if cells and not unit else self._from_epoch
        )
        self._spelled = _spelling(cells) is not None
        self._plain = (
            not self._spelled and self._from_count == self._from_epoch and self._scale == 1
        )

    def text(self, cells: Cells) -> str:
        if len(self.at) == 1:
            return cells[self._first].strip()
        day, clock = (cells[at].strip() for at in self.at)
        return f"{day} {clock}" if day and clock else ""

    def read(self, cells: Cells) -> float | None:
        try:
            if self._plain:
                seconds = float(cells[self._first])
                return seconds if 0 <= seconds < _PLAIN_SECONDS else times.from_epoch(seconds)
            if self._spelled and (text := self.text(cells))[4:5] == "-":
                return self._seconds(datetime.fromisoformat(text))
        except ValueError:
            pass
        text = self.text(cells)
        if found := spelled(text):
            return self._from_spelled(found, text)
        count = read_number(text, "," if "," in text else ".")
        if count is None:
            return times.from_iso(text, self.zone)
        # Among dates, a small number is what is left of one, or a footer's count of rows.
        return None if self._spelled and count < times.EARLIEST else self._from_count(count)

    def needs_order(self, sample: Sequence[Cells]) -> bool:
        """Whether dates are written like 01/02/2026, with the month either first or second."""
        texts = [self.text(row) for row in sample]
        return any(_EITHER_ORDER.match(text) for text in texts)

    def find_order(self, rows: Iterable[Cells]) -> str | None:
        """The order shown by the first date that can be read one way only."""
        for row in rows:
            if (found := spelled(self.text(row))) and len(found.days) == 1:
                return next(iter(found.days))
        return None

    def _choose_count(self, name: str, cells: Cells) -> Callable[[float], float | None]:
        first = cells[0]
        if compact(first) and (len(first) > 8 or "date" in name):
            return self._from_compact
        # A spreadsheet's count of days, unlike a count of seconds, has a long fraction.
        whole = re.match(r"\d{5}(?=[.,]|$)", first)
        long = any(re.search(r"[.,]\d{5}", cell) for cell in cells)
        if whole and int(whole[0]) in _SPREADSHEET_DAYS and (long or "date" in name):
            return self._from_days
        return self._from_epoch

    @property
    def counts_days(self) -> bool:
        return self._from_count == self._from_days

    def _from_epoch(self, count: float) -> float | None:
        return times.from_epoch(count / self._scale)

    def _from_compact(self, count: float) -> float | None:
        moment = compact(f"{count:.0f}")
        return self._seconds(moment) if moment else None

    def _from_days(self, count: float) -> float | None:
        if not _SPREADSHEET_DAYS.start <= count < _SPREADSHEET_DAYS.stop:
            return None
        return self._seconds(_SPREADSHEET_EPOCH + timedelta(seconds=round(count * _DAY_SECONDS)))

    def _from_spelled(self, found: Spelled, text: str) -> float | None:
        days, clock = found.days, found.clock or time()
        if found.zone_name and not self._zone_given:
            raise UserError(f"{text!r} names a zone loosely; give --timezone, such as Europe/Paris")
        if not days:
            seconds = (datetime.combine(_EPOCH, clock, None) - _EPOCH).total_seconds()
            midnights = max(ceil((self._last - _MAX_STEP_BACK - seconds) / _DAY_SECONDS), 0)
            self._last = seconds + midnights * _DAY_SECONDS
            return self._last
        day = self._pick_day(days, text)
        return self._seconds(datetime.combine(day, clock)) if day else None

    def _pick_day(self, days: dict[str, date], text: str) -> date | None:
        if self.date_order:
            return days.get(self.date_order)
        if len({*days.values()}) > 1:
            raise UserError(
                f"{text!r} may be {days['dmy']} or {days['mdy']}; "
                "give --date-order dmy or --date-order mdy"
            )
        return next(iter(days.values()))

    def _seconds(self, moment: datetime) -> float | None:
        if not 1940 < moment.year < 9999:
            return None
        if moment.tzinfo:
            return moment.timestamp()
        if self.zone is UTC:
            return (moment - _EPOCH).total_seconds()
        # The hour that repeats when clocks go back is told by the rows before it.
        expected = self._last + self._step
        both = (moment.replace(tzinfo=self.zone, fold=fold).timestamp() for fold in (0, 1))
        seconds = min(both, key=lambda each: abs(each - expected))
        self._last, self._step = seconds, seconds - self._last if self._last else 0.0
        return seconds
