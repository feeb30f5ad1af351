"""Where a table starts, what separates its cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple
from unicodedata import normalize

from edgeclust.formats.recordings.clock import time_rank
from edgeclust.formats.recordings.dates import spelled
from edgeclust.formats.recordings.numbers import meanings
from edgeclust.formats.recordings.rows import split_rows

SEPARATORS = "\t;|,"
"""The comma comes last, since it may also be a decimal mark."""
MAX_PREAMBLE_ROWS = 64

_SEPARATOR_HINT = re.compile(r'"?sep=([^\w"\r\n])"?\s*', re.IGNORECASE)
_EPOCH = re.compile(r"[12]\d{9}(\d{3})*(\.\d+)?")


class Layout(NamedTuple):
    separator: str
    header: list[str]
    """As written. Empty if the table has none."""
    start: int
    """The first line that may hold data."""
    sample: list[list[str]]
    """The first rows, tidied."""

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        return dropwhile(lambda row: row[0] < self.start, split_rows(lines, self.separator))

    def names(self) -> list[str]:
        if self.header:
            return self.header
        first = self.sample[0] if self.sample else []
        names = [f"column{number}" for number in range(1, len(first) + 1)]
        return ["time", *names[1:]] if first[1:] and _EPOCH.fullmatch(first[0]) else names


def tidy(cell: str) -> str:
    """The same text, whichever program saved it."""
    return normalize("NFC", cell.strip().strip("\0\ufeff"))


def find_layout(lines: Sequence[str], wanted: Collection[str]) -> Layout:
    """`wanted` holds, in lower case, the columns that the user has named."""
    if hint := _SEPARATOR_HINT.fullmatch(lines[0]):
        return _layout(["", *lines[1:]], hint[1], wanted)
    present = [mark for mark in SEPARATORS if any(mark in line for line in lines)]
    return max((_layout(lines, mark, wanted) for mark in present or ","), key=_fit)


def _fit(layout: Layout) -> tuple[bool, bool, int]:
    """The right separator splits most rows, and the header, into as many cells."""
    width = len(layout.names())
    split = sum(len(row) > 1 for row in layout.sample) * 2 >= len(layout.sample) and width > 1
    plain = sum(map(_is_value, layout.sample[0])) if layout.sample else 0
    return split, bool(layout.header), plain if layout.header else -width


def _layout(lines: Sequence[str], separator: str, wanted: Collection[str]) -> Layout:
    tidied = ((line, [*map(tidy, cells)]) for line, cells in split_rows(lines, separator))
    rows = {line: cells for line, cells in tidied if any(cells)}
    header_line = _find_header(rows, wanted)
    header = rows.get(header_line, [])
    below = {line: cells for line, cells in rows.items() if line > header_line}
    if not header:
        below = dict(dropwhile(lambda row: not any(map(_is_value, row[1])), below.items()))
    elif _has_units(list(below.values())[:2]):
        del below[min(below)]
    return Layout(separator, header, min(below, default=len(lines) + 1), list(below.values()))


def _find_header(rows: dict[int, list[str]], wanted: Collection[str]) -> int:
    """Its line, or 0. It names the most columns, among titles, export details and units."""
    top = list(rows.items())[:MAX_PREAMBLE_ROWS]
    widths = Counter(len(cells) for cells in rows.values())
    width = max(widths, key=lambda each: (widths[each], each), default=0)

    def is_data(cells: list[str]) -> bool:
        return len(cells) >= width and sum(map(bool, cells)) * 2 > width and _has_values(cells)

    def names_a_part(cells: list[str]) -> bool:
        known = any(cell.lower() in wanted or time_rank(cell) is not None for cell in cells)
        return known and not any(map(spelled, cells))

    def merit(row: tuple[int, list[str]]) -> tuple[bool, int, bool]:
        line, cells = row
        return len(cells) == width, len({*cells} - {""}), line + 1 in rows

    candidates = [row for row in top if names_a_part(row[1])] or [
        row for row in takewhile(lambda row: not is_data(row[1]), top) if len(row[1]) * 2 > width
    ]
    return max(candidates, key=merit)[0] if candidates else 0


def _has_units(rows: list[list[str]]) -> bool:
    """Whether the first of two rows holds words where the second holds values."""
    return len(rows) == 2 and not _has_values(rows[0]) and _has_values(rows[1])


def _has_values(cells: list[str]) -> bool:
    return any(map(_is_value, cells))


def _is_value(cell: str) -> bool:
    return bool(meanings(cell) or spelled(cell))
