"""CSV and its relatives. Regular rows are read a block at a time, and any others one by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, cycle, groupby, pairwise
from math import hypot
from typing import Any, NamedTuple

from msgspec.msgpack import encode
from msgspec.structs import replace

from edgeclust import config
from edgeclust.errors import UserError, unknown
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.fields import FieldChooser
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH, MAX_VALUES
from edgeclust.formats.messages.payloads import MAX_MAGNITUDE
from edgeclust.formats.messages.private import is_nameless, is_private
from edgeclust.formats.messages.skips import MALFORMED, OVERSIZED
from edgeclust.formats.recordings import feature_columns
from edgeclust.formats.recordings.columns import Columns, label_in
from edgeclust.formats.recordings.lines import TOO_LONG
from edgeclust.formats.recordings.numbers import MISSING, decimal_mark, plain_numbers, unit_of
from edgeclust.formats.recordings.read_options import Entry, InputFile
from edgeclust.formats.recordings.rows import Block, split_rows
from edgeclust.formats.recordings.sorting import Row, Rows, as_row, by_time, joined
from edgeclust.formats.recordings.table_layout import TableLayout, tidy
from edgeclust.formats.recordings.time_columns import Cells
from edgeclust.meaning.names import matches
from edgeclust.meaning.rules import sentinels
from edgeclust.meaning.units import stated_unit, unit_in_name
from edgeclust.records import Skip
from edgeclust.text import some

ROW_NUMBERS = frozenset({"#", "no", "no.", "nr", "nr.", "row", "record", "index", "unnamed: 0"})
SUMMARIES = frozenset({"total", "totals", "sum", "average", "mean"})
SMALLEST_BLOCK = 8
"""Fewer rows are as quickly read one by one."""


class FeatureColumn(NamedTuple):
    at: int
    name: str
    mark: str | None
    """The decimal mark, if the column shows one."""
    sentinels: frozenset[float]


class TableReader:
    def __init__(self, file: InputFile, layout: TableLayout) -> None:
        self.file, self.layout = file, layout
        names = layout.names()
        self.width, self._units = len(names), Cache[str, dict[str, str]](lambda _: {})
        self.columns = Columns(file, names, [*map(self._padded, layout.sample)], self._parse)
        self.features = [] if self.columns.is_browsing else self._find_features()
        self._numeric = {each.at for each in self.features}
        if not layout.header:
            file.lines.note("found no header, so the columns are column1, column2 and so on")

    def entries(self) -> Iterator[Entry]:
        blocks = split_rows(self.file.lines, self.layout.separator, self.layout.start)
        rows = chain.from_iterable(map(self._read, blocks))
        entries = by_time(rows, self.file.lines, Cache(self._units_of).__getitem__)
        if self.columns.quantity:
            return feature_columns.chosen(joined(entries), self.file.settings)
        is_named_by_key = self.columns.keys and any(is_nameless(f.name) for f in self.features)
        return feature_columns.chosen(entries, self.file.settings) if is_named_by_key else entries

    def _read(self, block: Block) -> list[Rows]:
        """A block with a bad row is cut at rows with empty cells, or else in half, and retried."""
        if len(block) < SMALLEST_BLOCK or self.columns.quantity:
            rows = [self._read_row(cells) for self.file.lines.line, cells in block]
            return [list(zip(*filter(None, rows), strict=True))]
        with suppress(ValueError):
            return [self._read_block(block)]
        runs = [[*run] for _, run in groupby(block, lambda row: "" in row[1] or "\n" in row[1])]
        if not 1 < len(runs) < len(block) / SMALLEST_BLOCK:
            runs = [block[: len(block) // 2], block[len(block) // 2 :]]
        return [part for run in runs for part in self._read(run)]

    def _read_block(self, block: Block) -> Rows:
        """Column by column, which spares Python a loop. Raises `ValueError` if any row is bad."""
        lines, columns = self.file.lines, self.columns
        places, rows = zip(*block, strict=True)
        cells = [*map(self._stripped, count(), zip(*rows, strict=True))]
        if len(cells) != self.width:
            raise ValueError("the rows are not as wide as the header")
        values = [*zip(*(_floats(cells[each.at], each) for each in self.features), strict=True)]
        keys = [cells[at] for at in columns.keys]
        if columns.is_browsing:
            sources = keys[0] if "".join(chain(*keys)).isascii() else [""]
        else:
            sources = [*map(columns.source, zip(*keys, strict=True))] or [columns.source(())]
        if not all(sources) or (keys and columns.names[columns.keys[0]] in keys[0]):
            raise ValueError("a key is unusable, or is the header again")
        times: Any = columns.times and columns.times.read_plain(cells[columns.times.at[0]])
        times = times or [columns.time(row, n) for n, (lines.line, row) in enumerate(block)]
        labels = [None] if columns.label is None else [*map(label_in, cells[columns.label])]
        numbers = [*range(lines.count + 1, lines.count + len(block) + 1)]
        if not columns.is_browsing:
            lines.count, names = numbers[-1], encode([each.name for each in self.features])
            return times, places, numbers, labels, sources, [names], values
        visits: list[Any] = [*map(columns.visit, sources, times, keys[1])]
        if Skip in map(type, visits):
            each_row = zip(places, visits, cycle(labels))
            return [*zip(*[as_row(lines, v, tag) for lines.line, v, tag in each_row], strict=True)]
        lines.line, lines.count = places[-1], numbers[-1]
        return times, places, numbers, labels, sources, [b""], [visit.value for visit in visits]

    def _stripped(self, at: int, column: Cells) -> Cells:
        """Stripping is slow, and numbers are read without it, so it is skipped if it can be."""
        if at in self._numeric and column[0] == column[0].strip():
            return column
        return [*map(str.strip, column)]

    def _read_row(self, raw: list[str]) -> Row | None:
        """None for what is no data row: an empty one, or the header again."""
        lines, columns = self.file.lines, self.columns
        cells = self._padded([*map(str.strip, raw)])
        is_header = cells[1:] == columns.names[1:] and tidy(cells[0]) == columns.names[0]
        if is_header or not any(cells):
            return None
        if raw[0].startswith(TOO_LONG.strip()):
            return as_row(lines, OVERSIZED)
        if any(cells[self.width :]) or (not columns.times and cells[0].lower() in SUMMARIES):
            return as_row(lines, MALFORMED)
        return columns.row(cells, self._numbers(cells))

    def _numbers(self, cells: Cells) -> dict[str, float]:
        numbers = {}
        for at, name, mark, markers in self.features:
            if not (cell := cells[at]):
                continue
            if (number := feature_columns.number_in(cell, mark)) is None:
                if cell.lower() not in MISSING:
                    problem = f"{cell[:40]!r} in {name!r} is no number"
                    self.file.lines.note("such cells are taken as empty", problem)
            elif number not in markers:
                if unit := unit_of(cell):
                    self._check_unit(cells, name, unit)
                numbers[name] = number
        return numbers

    def _check_unit(self, cells: Cells, name: str, unit: str) -> None:
        """Dashboards export 900 W above 1.2 kW. Several sources may each have their own unit."""
        columns = self.columns
        known = self._units[columns.source(tuple(cells[at] for at in columns.keys))]
        (field,) = columns.field_names(cells, [name])
        if len(known) < MAX_VALUES and unit != (first := known.setdefault(field, unit)):
            raise UserError(f"{name!r} mixes {first} and {unit}; export the numbers unformatted")

    def _units_of(self, source: str) -> dict[str, str] | None:
        """The units in a source's cells, once all are read, or else those under the header."""
        row = self._padded(self.layout.units)
        # Such a row may also hold other words, so it counts only as far as a heading would.
        units = {
            f.name: unit_in_name(f"{f.name} ({row[f.at].strip('()[]')})")
            for f in self.features
            if row[f.at]
        }
        units |= {field: stated_unit(text) for field, text in self._units.get(source, {}).items()}
        return {field: unit for field, unit in units.items() if unit} or None

    def _find_features(self) -> list[FeatureColumn]:
        (lines, settings, options), columns = self.file, self.columns
        if columns.quantity:
            settings = replace(settings, fields=())  # they name quantities, not columns
        else:
            _check_patterns(settings, [name.lower() for name in columns.names if name])
        names = _field_names(columns.names, settings)
        allowed = FieldChooser(settings, guess=False)
        usable = (at for at in columns.free if names[at] and not allowed.objection(names[at]))
        cells = {at: [row[at] for row in columns.sample] for at in usable}
        text = [at for at in cells if not settings.fields and feature_columns.is_text(cells[at])]
        numeric = [at for at in cells if at not in text and not _counts_rows(names[at], cells[at])]
        kept = [numeric[i] for i in feature_columns.choose([names[at] for at in numeric], settings)]
        if not kept:
            advice = "for browsing, give --entity and --value"
            if self.width == 1:
                advice = "it has no commas or tabs; for a DNS or web log, give --kind browsing"
            raise UserError(f"found no column of numbers among {_listed(columns.names)}; {advice}")
        if text:
            hint = "" if columns.keys else "; if one names the device, give it as --key"
            lines.note(f"text columns left out: {_listed([names[at] for at in text])}{hint}")
        if dropped := _listed([names[at] for at in numeric if at not in kept]):
            lines.note(f"columns left out as identifiers, housekeeping or private: {dropped}")
        marks = {at: options.decimal or decimal_mark(cells[at]) for at in kept}
        usual = next(filter(None, marks.values()), None)
        has_points = any("." in cell for at in kept for cell in cells[at])
        if has_points and not usual and self.layout.separator == ";":
            lines.note("took the point in numbers like 1.234 as decimal; if not, give --decimal ,")
        return [FeatureColumn(i, names[i], marks[i] or usual, sentinels(names[i])) for i in kept]

    def _parse(self, lines: Iterable[str]) -> Iterator[Cells]:
        return (self._padded(cells) for _, cells in self.layout.rows(lines))

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (self.width - len(cells))


def _counts_rows(name: str, cells: Cells) -> bool:
    """Whether the column numbers the rows. Its name is not enough: `no` may be nitric oxide."""
    if name not in ROW_NUMBERS or not all(map(str.isdecimal, cells)):
        return False
    # A logger's count of records has gaps, and starts again with each new program.
    return name == "record" or all(abs(float(b) - float(a)) == 1 for a, b in pairwise(cells))


def _floats(cells: Cells, feature: FeatureColumn) -> list[float]:
    if feature.mark == ",":
        cells = [cell.replace(".", "?").replace(",", ".") for cell in cells]
    numbers, markers = plain_numbers(cells), feature.sentinels
    # One comparison finds NaN, infinity and error markers.
    if not hypot(*numbers) < MAX_MAGNITUDE or (markers and markers & {*numbers}):
        raise ValueError("a value is missing")
    return numbers


def _field_names(header: Cells, settings: config.StreamConfig) -> list[str]:
    """Distinct, and in lower case unless they are a payload's paths or spelled in `fields`."""
    spellings = {name.lower(): name for name in settings.fields}
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        is_path = "." in cell.strip(".") and " " not in cell
        name = spellings.get(cell.lower(), cell if is_path else cell.lower())[:MAX_NAME_LENGTH]
        while name and name in names:
            name = f"{name} {number}"
        names.append(name)
    return names


def _check_patterns(settings: config.StreamConfig, names: list[str]) -> None:
    for option, patterns in (("--ignore", settings.ignore), ("fields", settings.fields)):
        for pattern in patterns:
            is_found = any(matches(name, [pattern]) for name in names)
            if not {*pattern} & {*"*?"} and not (is_found or is_private(pattern)):
                raise unknown(f"{option} column", pattern.lower(), names)


def _listed(names: Cells) -> str:
    return some([repr(name[:40]) for name in names], most=12)
