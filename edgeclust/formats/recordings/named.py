"""Tables in which each row names its own fields: JSON Lines, and exports grouped by series."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from edgeclust.formats import payloads, skips
from edgeclust.formats.layout import MAX_ARRAY_LENGTH, MAX_DEPTH, MAX_NAME_LENGTH, MAX_VALUES
from edgeclust.formats.recordings import features
from edgeclust.formats.recordings.columns import Columns, Job
from edgeclust.formats.recordings.lines import TOO_LONG, UNDECODED
from edgeclust.formats.recordings.numbers import decimal_mark
from edgeclust.formats.recordings.options import Entry
from edgeclust.formats.recordings.sorting import by_time, joined
from edgeclust.records import Skip

Row = dict[str, str]
Parser = Callable[[Iterable[str]], Iterator[tuple[int, Row | Skip]]]
"""From lines to rows, each with its line number."""


def read_json_lines(job: Job, sample: list[str]) -> Iterator[Entry]:
    columns = _columns(job, sample, json_rows)
    entries = _entries(columns, json_rows, job.options.decimal or ".")
    return features.chosen(columns.in_order(entries), job.settings)


def read_export(job: Job, sample: list[str], parse: Parser) -> Iterator[Entry]:
    columns = _columns(job, sample, parse)
    mark = decimal_mark(row[at] for row in columns.sample for at in columns.free)
    entries = _entries(columns, parse, job.options.decimal or mark)
    return features.chosen(joined(by_time(entries, job.lines)), job.settings)


def json_rows(lines: Iterable[str]) -> Iterator[tuple[int, Row | Skip]]:
    for number, line in enumerate(lines, 1):
        # The commas and brackets of an array with one object on each line do no harm.
        if text := line.strip().removeprefix("[").rstrip(",]"):
            body = payloads.parse(text.encode(errors="surrogatepass"))
            if line == TOO_LONG or body == skips.OVERSIZED:
                yield number, skips.OVERSIZED
            elif UNDECODED.search(text) or not isinstance(body, dict):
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


def _columns(job: Job, sample: list[str], parse: Parser) -> Columns:
    def rows(lines: Iterable[str]) -> Iterator[Row]:
        return (row for _, row in parse(lines) if isinstance(row, dict))

    def cells(lines: Iterable[str]) -> Iterator[list[str]]:
        return ([row.get(name, "") for name in names] for row in rows(lines))

    names = list(dict.fromkeys(name for row in rows(sample) for name in row))[:MAX_VALUES]
    return Columns(job, names, list(cells(sample)), cells)


def _entries(columns: Columns, parse: Parser, mark: str | None) -> Iterator[Entry]:
    lines, names = columns.lines, columns.names
    taken = {*names} - {names[at] for at in columns.free}
    for line, row in parse(lines):
        lines.line = line
        lines.count += 1
        if isinstance(row, Skip):
            yield lines.count, row, None
            continue
        cells = [row.get(name, "") for name in names]
        numbers = {
            name: number
            for name, cell in row.items()
            if name not in taken and (number := features.number_in(cell, mark)) is not None
        }
        yield lines.count, columns.record(cells, numbers), columns.label_of(cells)
