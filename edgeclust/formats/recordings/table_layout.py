"""Where a table starts, what separates its cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, takewhile
from typing import NamedTuple
from unicodedata import normalize

from edgeclust.formats.messages.flattening import MAX_VALUES
from edgeclust.formats.messages.payloads import SWITCH_WORDS
from edgeclust.formats.recordings.dates import written_time
from edgeclust.formats.recordings.numbers import MISSING, meanings
from edgeclust.formats.recordings.rows import split_rows
from edgeclust.formats.recordings.time_columns import time_rank

SEPARATORS = "\t;|,"
"""The comma comes last, since it may also be a decimal mark."""
MAX_PREAMBLE_ROWS = 64

_SEPARATOR_HINT = re.compile(r'"?sep=([^\w"\r\n])"?\s*', re.IGNORECASE)
_EPOCH = re.compile(r"[12]\d{9}(\d{3})*(\.\d+)?")


class TableLayout(NamedTuple):
    separator: str
    header: list[str]
    """As written. Empty if the table has none."""
    start: int
    """The first line that may hold data."""
    sample: list[list[str]]
    """The first rows, tidied."""
    units: list[str]
    """The first row between the header and the data, if there is one."""

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        return chain.from_iterable(split_rows(lines, self.separator, self.start))

    def names(self) -> list[str]:
        if self.header:
            return self.header
        first = self.sample[0] if self.sample else []
        names = [f"column{number}" for number in range(1, len(first) + 1)]
        return ["time", *names[1:]] if first[1:] and _EPOCH.fullmatch(first[0]) else names


def tidy(cell: str) -> str:
    """The same text, whichever program saved it."""
    return normalize("NFC", cell.strip().strip("\0\ufeff"))


def find_layout(lines: Sequence[str], wanted: Collection[str]) -> TableLayout:
    """`wanted` holds, in lower case, the columns that the user has named."""

    def fit(layout: TableLayout) -> tuple[bool, bool, int]:
        header, rows = layout.header, layout.sample
        headed = bool(header and (any(map(_value_count, rows[:8])) or _known_count(header, wanted)))
        split = sum(len(row) > 1 for row in rows) * 2 >= len(rows) and len(layout.names()) > 1
        return headed, split, _value_count(rows[0]) if header and rows else 0

    if hint := _SEPARATOR_HINT.fullmatch(lines[0]):
        return _layout(["", *lines[1:]], hint[1], wanted)
    text = "".join(lines)
    # A semicolon is tried even if absent, as the file may be one column of numbers such as 4,5.
    marks = [mark for mark in SEPARATORS if mark in text or mark == ";"]
    return max((_layout(lines, mark, wanted) for mark in marks), key=fit)


def _layout(lines: Sequence[str], separator: str, wanted: Collection[str]) -> TableLayout:
    # One cell past the limit is enough to have a table refused.
    found = chain.from_iterable(split_rows(lines, separator))
    rows = {line: row for line, cells in found if any(row := [*map(tidy, cells[: MAX_VALUES + 1])])}
    header_line = _find_header(rows, wanted)
    header = rows.get(header_line, [])
    below = {line: cells for line, cells in rows.items() if line > header_line}
    data = dict(dropwhile(lambda row: not _value_count(row[1]), below.items()))
    first = list(data.values())[:5]
    if not header or all(_is_units(below[line], *first) for line in below.keys() - data.keys()):
        below = data
    start = min(below, default=len(lines) + 1)
    units = next((rows[line] for line in rows if header and header_line < line < start), [])
    return TableLayout(separator, header, start, list(below.values()), units)


def _find_header(rows: dict[int, list[str]], wanted: Collection[str]) -> int:
    """The header's line, or 0. Of the rows above the data, it names the most columns."""
    top = list(rows)[:MAX_PREAMBLE_ROWS]
    widths = Counter(len(cells) for cells in rows.values())
    width = max(widths, key=lambda each: (widths[each], each), default=0)

    def is_data(line: int) -> bool:
        cells = rows[line]
        return len(cells) >= width and sum(map(bool, cells)) * 2 > width and _value_count(cells) > 0

    def merit(line: int) -> tuple[int, bool, int, bool]:
        row = rows[line]
        return _known_count(row, wanted), len(row) == width, len({*row} - {""}), line + 1 in rows

    above = list(takewhile(lambda line: not is_data(line), top))
    # Names may be numbers, and export details may pass for data. A known name settles both.
    named = [
        line
        for at, line in enumerate(top)
        if (at <= len(above) or not any(map(_is_value, rows[line])))
        and _known_count(rows[line], wanted)
        and not any(map(written_time, rows[line]))
    ]
    wide = [line for line in above if len(rows[line]) * 2 > width]
    if wide and named and _value_count(rows[named[0]]) and named[0] - 1 == wide[-1]:
        named = named[1:]  # a first row of data that happens to hold the word "time"
    return max(named or wide, key=merit, default=0)


def _known_count(cells: list[str], wanted: Collection[str]) -> int:
    """How many cells name a time, or a column that the user has named."""
    return sum(cell.lower() in wanted or time_rank(cell) is not None for cell in {*cells})


def _is_units(first: list[str], *rest: list[str]) -> bool:
    """Whether the first row holds units: a word above numbers, or an empty cell above dates."""
    return any(
        word.lower() not in MISSING | SWITCH_WORDS.keys() or written_time(others[0])
        for word, *others in zip(first, *rest, strict=False)
        if others and all(map(_is_value, others))
    )


def _value_count(cells: list[str]) -> int:
    return sum(map(_is_value, cells))


def _is_value(cell: str) -> bool:
    return bool(meanings(cell) or written_time(cell))
