"""From lines to cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from edgeclust.formats.recordings.lines import MAX_LINE

MAX_ROW_LINES = 20
"""How many lines a row may span. Past this, its open quote is taken for a stray one."""

csv.field_size_limit(MAX_LINE)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells, which may have white space round them.

    Unlike with `csv.reader` alone, a quote that is never closed costs no other row.
    """
    dialect = csv.reader((), delimiter=separator, skipinitialspace=True, strict=True).dialect
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if '"' not in line:
            yield number, line.split(separator)
            continue
        ahead = deque([line])
        while ahead:
            if ahead[0].count('"') % 2:
                ahead.extend(text for _, text in islice(numbered, MAX_ROW_LINES - len(ahead)))
            reader = csv.reader(ahead, dialect)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error:
                cells, used = [cell.strip().strip('"') for cell in ahead[0].split(separator)], 1
            yield number, cells
            number += used
            for _ in range(used):
                ahead.popleft()
