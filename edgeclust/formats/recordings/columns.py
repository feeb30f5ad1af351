"""The part that each column plays: time, key, label, entity or value."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from edgeclust.errors import UserError, unknown
from edgeclust.formats.messages import skips
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH, MAX_VALUES
from edgeclust.formats.messages.quantities import holds_number, names_quantity, says_nothing
from edgeclust.formats.messages.visits import VisitDecoder
from edgeclust.formats.recordings import feature_columns
from edgeclust.formats.recordings.lines import BAD_BYTE
from edgeclust.formats.recordings.read_options import InputFile, encoding_problem
from edgeclust.formats.recordings.sorting import Row, as_row
from edgeclust.formats.recordings.table_layout import tidy
from edgeclust.formats.recordings.time_columns import (
    EITHER_ORDER,
    Cells,
    TimeColumns,
    find_time,
    time_rank,
)
from edgeclust.formats.recordings.wall_clock import WallClock
from edgeclust.records import Reading, Record, Skip

NO_KEY = Skip("no-key")
BAD_ENCODING = Skip("bad-encoding")

RowParser = Callable[[Iterable[str]], Iterator[Cells]]


class Columns:
    def __init__(
        self, file: InputFile, names: Cells, sample: Sequence[Cells], parse: RowParser
    ) -> None:
        """`sample` holds the first rows, and `parse` makes more; all as wide as `names`."""
        self.lines, self.settings, self.options = file
        if len(names) > MAX_VALUES:
            raise UserError(f"there are more columns than the limit of {MAX_VALUES:,}")
        self.names, self.sample = names, sample
        self.is_browsing = self.settings.kind == "browsing"
        self.free = list(range(len(names)))
        """The columns that play none of these parts."""
        settings, label = file.settings, file.options.label
        self.label = self._claim("--label", label) if label else None
        if self.is_browsing:
            entity, value = file.visit_columns()
            self.keys = [self._claim("--entity", *entity), self._claim("--value", *value)]
            self.visit = VisitDecoder(settings).visit
        else:
            self.keys = [self._claim("--key", key) for key in settings.keys]
        ignored = {name.lower() for name in settings.ignore}
        usable = (at for at in self.free if names[at].lower() not in ignored)
        cells = {at: [row[at] for row in sample] for at in usable}
        self.times = self._find_times(cells, parse)
        self.quantity = [] if self.is_browsing else _naming_quantities(names, cells)
        """In a table with a row for each quantity, the columns that name it."""
        self.free = [at for at in self.free if at not in self.quantity]
        self.source = Cache(self._source).__getitem__

    def time(self, cells: Cells, ahead: int = 0) -> float | None:
        """A row's time. Without a time column, that is the count of rows so far plus `ahead`."""
        if not self.times:
            return float(self.lines.count + ahead)
        if (time := self.times.read(cells)) is None and (text := self.times.text(cells)):
            advice = "if that is the rule, see --time, --date-order and --ignore"
            self.lines.note(advice, f"cannot read {text[:MAX_NAME_LENGTH]!r} as a time")
        return time

    def row(self, cells: Cells, numbers: dict[str, float]) -> Row:
        label = None if self.label is None else label_in(cells[self.label])
        return as_row(self.lines, self._record(cells, numbers), label)

    def _record(self, cells: Cells, numbers: dict[str, float]) -> Record | Skip:
        texts = [tidy(cells[at]) for at in self.keys + self.quantity]
        if BAD_BYTE.search("".join(texts)):
            self.lines.note(f"in {self.lines.name}, some of {encoding_problem(self.options)}")
            return BAD_ENCODING
        if (time := self.time(cells)) is None:
            return skips.BAD_TIME
        if self.is_browsing:
            return self.visit(texts[0], time, texts[1])
        if not (source := self.source(tuple(texts[: len(self.keys)]))):
            return NO_KEY
        if not numbers:
            return skips.NO_VALUE
        return Reading(source, time, self.field_names(cells, numbers), list(numbers.values()))

    def field_names(self, cells: Cells, names: Iterable[str]) -> tuple[str, ...]:
        """The fields that these columns hold in this row, which may name its own quantity."""
        parts = (tidy(cells[at]) for at in self.quantity)
        if self.quantity and (quantity := ".".join(filter(None, parts))[:MAX_NAME_LENGTH]):
            return tuple(quantity if holds_number(n) else f"{quantity}.{n}" for n in names)
        return tuple(names)

    def _source(self, cells: tuple[str, ...]) -> str:
        """Empty if the key is unusable."""
        name = "/".join(filter(None, map(tidy, cells))) if cells else self.options.source
        if len(name) > MAX_NAME_LENGTH or BAD_BYTE.search(name):
            return ""
        return self.settings.rename.get(name, name)

    def _claim(self, option: str, *choices: str) -> int:
        """The position of the first of `choices` that is a column. It is no longer `free`."""
        lowered = [each.lower() for each in self.names]
        name = next((each for each in choices if each.lower() in lowered), choices[0])
        if (wanted := tidy(name).lower()) not in lowered:
            raise unknown(f"{option} column", wanted, filter(None, lowered))
        at = self.names.index(name) if name in self.names else lowered.index(wanted)
        self.free = [each for each in self.free if each != at]
        return at

    def _find_times(self, cells: dict[int, list[str]], parse: RowParser) -> TimeColumns | None:
        settings, names, sample = self.settings, self.names, self.sample
        given = self._claim("--time", settings.time) if settings.time else None
        if not (at := find_time(cells, names, given)):
            self.lines.note("found no time column, so rows are taken as a second apart")
            return None
        self.free = [i for i in self.free if i not in at and time_rank(names[i]) is None]
        zone = WallClock(settings.timezone, self.options.zone_is_guess, self.lines.note)
        found = TimeColumns(at, " ".join(names[i] for i in at).lower(), sample, zone)
        if found.counts == "days":
            self.lines.note("took the times as a spreadsheet's days; if not, head them 'time (s)'")
        found.date_order = self.options.date_order
        if not found.date_order and any(EITHER_ORDER.match(found.text(row)) for row in sample):
            found.date_order = found.find_order(parse(self.lines.read_ahead()))
        return found


def label_in(cell: str) -> str | None:
    return BAD_BYTE.sub("?", tidy(cell)) or None


def _naming_quantities(names: Cells, cells: dict[int, list[str]]) -> list[int]:
    if sum(holds_number(names[at]) for at in cells) != 1:
        return []
    texts = (at for at in cells if names_quantity(names[at]) and feature_columns.is_text(cells[at]))
    return [at for at in texts if not all(map(says_nothing, cells[at]))]
