"""Tables in which each row names its own fields: JSON Lines, and exports grouped by series."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from edgeclust.formats.messages import payloads, skips
from edgeclust.formats.messages.flattening import (
    MAX_ARRAY_LENGTH,
    MAX_DEPTH,
    MAX_NAME_LENGTH,
    MAX_VALUES,
)
from edgeclust.formats.recordings import feature_columns, sorting
from edgeclust.formats.recordings.columns import Columns
from edgeclust.formats.recordings.lines import BAD_BYTE, TOO_LONG
from edgeclust.formats.recordings.numbers import decimal_mark
from edgeclust.formats.recordings.read_options import Entry, InputFile
from edgeclust.records import Skip

ROWS_PER_BLOCK = 256

NamedRow = dict[str, str]
NumberedRows = Iterator[tuple[int, NamedRow | Skip]]
Parser = Callable[[Iterable[str]], NumberedRows]


def read(file: InputFile, parse: Parser, sample: list[str]) -> Iterator[Entry]:
    def cells(lines: Iterable[str]) -> Iterator[list[str]]:
        rows = (row for _, row in parse(lines) if isinstance(row, dict))
        return ([row.get(name, "") for name in names] for row in rows)

    found = (name for _, row in parse(sample) if isinstance(row, dict) for name in row)
    names = list(dict.fromkeys(found))[:MAX_VALUES]
    columns, is_export = Columns(file, names, list(cells(sample)), cells), parse is not json_rows
    shown = decimal_mark(row[at] for row in columns.sample for at in columns.free)
    rows = _rows(columns, parse, file.options.decimal or (shown if is_export else "."))
    blocks = iter(lambda: list(zip(*islice(rows, ROWS_PER_BLOCK), strict=True)), [])
    entries, is_narrow = sorting.by_time(blocks, file.lines), is_export or columns.quantity
    return feature_columns.chosen(sorting.joined(entries) if is_narrow else entries, file.settings)


def json_rows(lines: Iterable[str]) -> NumberedRows:
    for number, line in enumerate(lines, 1):
        # The commas and brackets of an array with one object on each line do no harm.
        if text := line.strip().removeprefix("[").rstrip(",]"):
            body = payloads.parse(text.encode(errors="surrogatepass"))
            if line == TOO_LONG or body == skips.OVERSIZED:
                yield number, skips.OVERSIZED
            elif BAD_BYTE.search(text) or not isinstance(body, dict):
                yield number, skips.MALFORMED
            else:
                row = dict(_leaves(body, "", MAX_DEPTH))
                yield number, row if len(row) <= MAX_VALUES else skips.OVERSIZED


def _leaves(body: Any, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    for key, value in body.items() if isinstance(body, dict) else enumerate(body):
        name = f"{prefix}{key}"[:MAX_NAME_LENGTH]
        if not isinstance(value, dict | list):
            yield name, "" if value is None else str(value)
        elif depth > 1 and (isinstance(value, dict) or len(value) <= MAX_ARRAY_LENGTH):
            yield from _leaves(value, f"{name}.", depth - 1)


def _rows(columns: Columns, parse: Parser, mark: str | None) -> Iterator[sorting.Row]:
    lines, names = columns.lines, columns.names
    taken = {*names} - {names[at] for at in columns.free}
    for lines.line, row in parse(columns.lines):
        if isinstance(row, Skip):
            yield sorting.as_row(lines, row)
            continue
        cells = [row.get(name, "") for name in names]
        numbers = {
            name: number
            for name, cell in row.items()
            if name not in taken and (number := feature_columns.number_in(cell, mark)) is not None
        }
        yield columns.row(cells, numbers)
