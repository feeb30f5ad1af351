"""The part that each column plays: time, key, label, entity or value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from edgeclust import config
from edgeclust.errors import UserError, unknown
from edgeclust.formats.messages import skips
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH, MAX_VALUES
from edgeclust.formats.messages.quantities import holds_number, names_quantity, says_nothing
from edgeclust.formats.messages.visits import ENTITY_FIELDS, VALUE_FIELDS, VisitDecoder
from edgeclust.formats.recordings import feature_columns
from edgeclust.formats.recordings.lines import UNDECODED, Lines
from edgeclust.formats.recordings.read_options import ReadOptions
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


class Job(NamedTuple):
    """One file, and all that the user has said about it."""

    lines: Lines
    settings: config.StreamConfig
    options: ReadOptions

    def named_columns(self) -> set[str]:
        names = {*self.settings.keys, self.settings.time, self.options.label}
        if self.settings.kind == "browsing":
            names = names.union(*self.visit_columns())
        return {name.lower() for name in names if name}

    def visit_columns(self) -> tuple[Sequence[str], Sequence[str]]:
        """The names that the entity's column may have, and the value's."""
        entity, value = self.settings.entity, self.settings.value
        return (entity,) if entity else ENTITY_FIELDS, (value,) if value else VALUE_FIELDS


def encoding_problem(options: ReadOptions) -> str:
    name = options.encoding.removesuffix("-sig")
    return f"this is not {name} text or an .xlsx file; give --encoding, such as cp1252 or utf-16"


class Columns:
    def __init__(self, job: Job, names: Cells, sample: Sequence[Cells], parse: RowParser) -> None:
        """`sample` holds the first rows, and `parse` makes more; all as wide as `names`."""
        self.lines, self.settings, self.options = job
        if len(names) > MAX_VALUES:
            raise UserError(f"there are more columns than the limit of {MAX_VALUES:,}")
        self.names, self.sample = names, sample
        self.is_browsing = self.settings.kind == "browsing"
        self.free = list(range(len(names)))
        """The columns that play none of these parts."""
        settings, label = job.settings, job.options.label
        self.label = self._claim("--label", label) if label else None
        if self.is_browsing:
            entity, value = job.visit_columns()
            self.keys = [self._claim("--entity", *entity), self._claim("--value", *value)]
            self.visit = VisitDecoder(settings).visit
        else:
            self.keys = [self._claim("--key", key) for key in settings.keys]
        ignored = {name.lower() for name in settings.ignore}
        usable = (at for at in self.free if names[at].lower() not in ignored)
        cells = {at: [row[at] for row in sample] for at in usable}
        self.clock = self._make_clock(cells, parse)
        self.quantity = [] if self.is_browsing else _naming_quantities(names, cells)
        """In a table with a row for each quantity, the columns that name it."""
        self.free = [at for at in self.free if at not in self.quantity]
        self.source = Cache(self._source).__getitem__

    def time(self, cells: Cells, ahead: int = 0) -> float | None:
        """Of a row that is `ahead` rows past the next one to be counted."""
        if not self.clock:
            return float(self.lines.count + ahead)
        if (time := self.clock.read(cells)) is None and (text := self.clock.text(cells)):
            advice = "if that is the rule, see --time, --date-order and --ignore"
            self.lines.note(advice, f"cannot read {text[:MAX_NAME_LENGTH]!r} as a time")
        return time

    def row(self, cells: Cells, numbers: dict[str, float]) -> Row:
        label = None if self.label is None else label_in(cells[self.label])
        return as_row(self.lines, self._record(cells, numbers), label)

    def _record(self, cells: Cells, numbers: dict[str, float]) -> Record | Skip:
        texts = [tidy(cells[at]) for at in self.keys + self.quantity]
        if UNDECODED.search("".join(texts)):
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
        """Those of some columns of numbers, in a row that may name its own quantity."""
        parts = (tidy(cells[at]) for at in self.quantity)
        if self.quantity and (quantity := ".".join(filter(None, parts))[:MAX_NAME_LENGTH]):
            return tuple(quantity if holds_number(n) else f"{quantity}.{n}" for n in names)
        return tuple(names)

    def _source(self, cells: tuple[str, ...]) -> str:
        """Empty if the key is unusable."""
        name = "/".join(filter(None, map(tidy, cells))) if cells else self.options.source
        if len(name) > MAX_NAME_LENGTH or UNDECODED.search(name):
            return ""
        return self.settings.rename.get(name, name)

    def _claim(self, option: str, *choices: str) -> int:
        lowered = [each.lower() for each in self.names]
        name = next((each for each in choices if each.lower() in lowered), choices[0])
        if (wanted := tidy(name).lower()) not in lowered:
            raise unknown(f"{option} column", wanted, filter(None, lowered))
        at = self.names.index(name) if name in self.names else lowered.index(wanted)
        self.free = [each for each in self.free if each != at]
        return at

    def _make_clock(self, cells: dict[int, list[str]], parse: RowParser) -> TimeColumns | None:
        settings, names, sample = self.settings, self.names, self.sample
        given = self._claim("--time", settings.time) if settings.time else None
        if not (at := find_time(cells, names, given)):
            self.lines.note("found no time column, so rows are taken as a second apart")
            return None
        self.free = [i for i in self.free if i not in at and time_rank(names[i]) is None]
        zone = WallClock(settings.timezone, self.options.zone_is_guess, self.lines.note)
        clock = TimeColumns(at, " ".join(names[i] for i in at).lower(), sample, zone)
        if clock.counts == "days":
            self.lines.note("took the times as a spreadsheet's days; if not, head them 'time (s)'")
        clock.date_order = self.options.date_order
        if not clock.date_order and any(EITHER_ORDER.match(clock.text(row)) for row in sample):
            clock.date_order = clock.find_order(parse(self.lines.rehearsal()))
        return clock


def label_in(cell: str) -> str | None:
    return UNDECODED.sub("?", tidy(cell)) or None


def _naming_quantities(names: Cells, cells: dict[int, list[str]]) -> list[int]:
    if sum(holds_number(names[at]) for at in cells) != 1:
        return []
    texts = (at for at in cells if names_quantity(names[at]) and feature_columns.is_text(cells[at]))
    return [at for at in texts if not all(map(says_nothing, cells[at]))]
