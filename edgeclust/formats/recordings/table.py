"""CSV and its relatives. Clean rows take a quick path, and any other row a careful one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from math import hypot
from operator import itemgetter
from typing import NamedTuple

from edgeclust import config
from edgeclust.errors import UserError, unknown
from edgeclust.formats.fields import FieldChooser, sentinels
from edgeclust.formats.layout import MAX_NAME_LENGTH
from edgeclust.formats.payloads import MAX_MAGNITUDE
from edgeclust.formats.private import is_nameless, is_private
from edgeclust.formats.recordings import features
from edgeclust.formats.recordings.clock import Cells
from edgeclust.formats.recordings.columns import Columns, Job
from edgeclust.formats.recordings.layout import Layout, tidy
from edgeclust.formats.recordings.lines import TOO_LONG
from edgeclust.formats.recordings.numbers import MISSING, decimal_mark, unit_of
from edgeclust.formats.recordings.options import Entry
from edgeclust.formats.skips import MALFORMED, OVERSIZED
from edgeclust.records import Reading

ROW_NUMBERS = frozenset({"#", "no", "no.", "nr", "nr.", "row", "index", "unnamed: 0"})
SUMMARIES = frozenset({"total", "totals", "sum", "average", "mean"})
UNITS_REMEMBERED = 2**14


class Feature(NamedTuple):
    at: int
    name: str
    mark: str | None
    failed: frozenset[float]


class Table:
    def __init__(self, job: Job, layout: Layout) -> None:
        self.job, self.layout = job, layout
        names = layout.names()
        self.width, self._met_words = len(names), False
        self._units: dict[tuple[str, str], str] = {}
        self.columns = Columns(job, names, [*map(self._padded, layout.sample)], self._parse)
        self.features = [] if self.columns.is_browsing else self._find_features()
        if not layout.header:
            job.lines.note("found no header, so the columns are column1, column2 and so on")

    def entries(self) -> Iterator[Entry]:
        entries = self._visits() if self.columns.is_browsing else self._readings()
        if self.columns.keys and any(is_nameless(feature.name) for feature in self.features):
            entries = features.screened(entries, self.job.settings)
        return self.columns.in_order(entries)

    def _readings(self) -> Iterator[Entry]:
        lines, columns, width = self.job.lines, self.columns, self.width
        names = tuple(feature.name for feature in self.features)
        failed = frozenset[float]().union(*(feature.failed for feature in self.features))
        pick, pick_key = _picker([feature.at for feature in self.features]), _picker(columns.keys)
        clock, keyed, source = columns.clock, bool(columns.keys), columns.source()
        quick = all(feature.mark != "," for feature in self.features)
        labelled = columns.label is not None
        for line, cells in self.layout.rows(lines):
            lines.line = line
            if quick and len(cells) == width:
                try:
                    values = [*map(float, pick(cells))]
                except ValueError:
                    pass
                else:
                    # One comparison finds NaN, infinity and error markers.
                    if hypot(*values) < MAX_MAGNITUDE and (not failed or failed.isdisjoint(values)):
                        if keyed:
                            source = columns.source(*pick_key(cells))
                        time = clock.read(cells) if clock else float(lines.count)
                        if source and time is not None:
                            lines.count += 1
                            label = columns.label_of(cells) if labelled else None
                            yield lines.count, Reading(source, time, names, values), label
                            continue
            yield from self._carefully(cells)

    def _visits(self) -> Iterator[Entry]:
        lines, columns, width = self.job.lines, self.columns, self.width
        clock, visit, labelled = columns.clock, columns.visit, columns.label is not None
        entity_at, value_at, heading = columns.entity, columns.value, columns.names[columns.entity]
        for line, cells in self.layout.rows(lines):
            lines.line = line
            if len(cells) == width:
                entity, value = cells[entity_at].strip(), cells[value_at].strip()
                if entity and value and entity.isascii() and value.isascii() and entity != heading:
                    time = clock.read(cells) if clock else float(lines.count)
                    if time is not None:
                        lines.count += 1
                        label = columns.label_of(cells) if labelled else None
                        yield lines.count, visit(entity, time, value), label
                        continue
            yield from self._carefully(cells)

    def _carefully(self, raw: list[str]) -> Iterator[Entry]:
        """Gives nothing for what is no data row: an empty one, or the header again."""
        lines, columns = self.job.lines, self.columns
        cells = self._padded([cell.strip() for cell in raw])
        if not any(cells) or (
            cells[1:] == columns.names[1:] and tidy(cells[0]) == columns.names[0]
        ):
            return
        lines.count += 1
        if raw[0].startswith(TOO_LONG.strip()):
            yield lines.count, OVERSIZED, None
        elif any(cells[self.width :]) or (not columns.clock and cells[0].lower() in SUMMARIES):
            yield lines.count, MALFORMED, None
        else:
            yield lines.count, columns.record(cells, self._numbers(cells)), columns.label_of(cells)

    def _numbers(self, cells: Cells) -> dict[str, float]:
        numbers = {}
        for at, name, mark, failed in self.features:
            if not (cell := cells[at]):
                continue
            if (number := features.number_in(cell, mark)) is None:
                if not self._met_words and cell.lower() not in MISSING:
                    self._met_words, lines = True, self.job.lines
                    problem = f"{cell[:40]!r} in {name!r} is no number"
                    lines.note(f"{lines.where()}: {problem}; such cells are taken as empty")
            elif number not in failed:
                if unit := unit_of(cell):
                    self._check_unit(cells, name, unit)
                numbers[name] = number
        return numbers

    def _check_unit(self, cells: Cells, name: str, unit: str) -> None:
        """Dashboards export 900 W above 1.2 kW. Several sources may each have their own unit."""
        if len(self._units) >= UNITS_REMEMBERED:
            self._units.clear()
        source = self.columns.source(*(cells[at] for at in self.columns.keys))
        if unit != (first := self._units.setdefault((source, name), unit)):
            raise UserError(f"{name!r} mixes {first} and {unit}; export the numbers unformatted")

    def _find_features(self) -> list[Feature]:
        (lines, settings, options), columns = self.job, self.columns
        _check_patterns(settings, [name.lower() for name in columns.names if name])
        names = _field_names(columns.names, settings)
        allowed = FieldChooser(settings, guess=False)
        usable = (at for at in columns.free if names[at] and not allowed.objection(names[at]))
        cells = {at: [row[at] for row in columns.sample] for at in usable}
        text = [at for at in cells if not settings.fields and features.is_text(cells[at])]
        numeric = [at for at in cells if at not in text and not _counts_rows(names[at], cells[at])]
        kept = [numeric[i] for i in features.choose([names[at] for at in numeric], settings)]
        if not kept and self.width == 1:
            raise UserError(
                "found no column of numbers, and no commas, semicolons, tabs or bars between "
                "columns; if this is a DNS or web log, give --kind browsing"
            )
        if not kept:
            raise UserError(
                f"found no column of numbers among {_listed(columns.names)}; "
                "for browsing, give --entity and --value"
            )
        if text:
            hint = "" if columns.keys else "; if one names the device, give it as --key"
            lines.note(f"text columns left out: {_listed([names[at] for at in text])}{hint}")
        if dropped := [names[at] for at in numeric if at not in kept]:
            lines.note(
                f"columns left out as identifiers, housekeeping or private: {_listed(dropped)}"
            )
        marks = {at: options.decimal or decimal_mark(cells[at]) for at in kept}
        usual = next(filter(None, marks.values()), None)
        if (
            not usual
            and self.layout.separator == ";"
            and any("." in "".join(cells[at]) for at in kept)
        ):
            lines.note("took the point in numbers like 1.234 as decimal; if not, give --decimal ,")
        return [Feature(at, names[at], marks[at] or usual, sentinels(names[at])) for at in kept]

    def _parse(self, lines: Iterable[str]) -> Iterator[Cells]:
        return (self._padded(cells) for _, cells in self.layout.rows(lines))

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (self.width - len(cells))


def _counts_rows(name: str, cells: Cells) -> bool:
    """The name is not enough: `no` may be nitric oxide, and `index` the air's quality."""
    if name not in ROW_NUMBERS or not all(map(str.isdecimal, cells)):
        return False
    return all(abs(float(this) - float(last)) == 1 for last, this in pairwise(cells))


def _picker(positions: list[int]) -> Callable[[list[str]], Cells]:
    """A slice is quickest, and is a sequence even of one."""
    first = positions[0] if positions else 0
    if positions == list(range(first, first + len(positions))):
        return itemgetter(slice(first, first + len(positions)))
    return itemgetter(*positions)


def _field_names(header: Cells, settings: config.Stream) -> list[str]:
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


def _check_patterns(settings: config.Stream, names: list[str]) -> None:
    for option, patterns in (("--ignore", settings.ignore), ("fields", settings.fields)):
        for pattern in patterns:
            alone = FieldChooser(config.Stream(topics=("#",), fields=(pattern,)))
            if not {*pattern} & {*"*?"} and not (alone.choose(names) or is_private(pattern)):
                raise unknown(f"{option} column", pattern.lower(), names)


def _listed(names: Cells, most: int = 12) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown + f" and {len(names) - most} more" * (len(names) > most)
