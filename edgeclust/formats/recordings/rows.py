# cython: annotation_typing=False
"""From lines to cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from edgeclust.formats.recordings.lines import LINE_OVERHEAD, MAX_LINE

MAX_ROW_LINES = 20
"""How many lines a row may span. Past this, its open quote is taken for a stray one."""
BLOCK_SIZE = 2**15

Block = list[tuple[int, list[str]]]

csv.field_size_limit(MAX_LINE)


def split_rows(lines: Iterable[str], separator: str, start: int = 1) -> Iterator[Block]:
    """Each row's first line number and its cells, which may have white space round them.

    Unlike with `csv.reader` alone, a quote that is never closed costs no other row.
    """
    dialect = csv.reader((), delimiter=separator, skipinitialspace=True, strict=True).dialect
    numbered = islice(enumerate(lines, 1), start - 1, None)
    ahead: deque[tuple[int, str]] = deque()
    block, size = Block(), 0
    while row := ahead.popleft() if ahead else next(numbered, None):
        number, line = row
        if '"' not in line:
            cells = line.split(separator)
        else:
            if line.count('"') % 2:
                ahead.extend(islice(numbered, MAX_ROW_LINES - 1 - len(ahead)))
            reader = csv.reader([line, *(text for _, text in ahead)] if ahead else [line], dialect)
            try:
                cells = next(reader)
                for _ in range(1, reader.line_num):
                    size += len(ahead.popleft()[1])
            except csv.Error:
                cells = [cell.strip().strip('"') for cell in line.split(separator)]
        block.append((number, cells))
        if (size := size + len(line) + LINE_OVERHEAD) > BLOCK_SIZE:
            yield block
            block, size = [], 0
    yield block
