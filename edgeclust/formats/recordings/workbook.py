"""The longest sheet of an .xlsx file, as lines of tab-separated text."""

import warnings
from collections.abc import Callable, Iterator
from typing import IO

from edgeclust.errors import UserError, needs_extra

MAX_EXPANSION = 200
"""Times the file's size, both unzipped and as text."""
MAX_BYTES = 2**28


def as_text(file: IO[bytes], note: Callable[[str], None]) -> Iterator[str]:
    from zipfile import ZipFile

    with needs_extra("xlsx"):
        from openpyxl import load_workbook
    # It warns of styles and extensions that it drops, which hold no readings.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        room = min(MAX_EXPANSION * file.seek(0, 2), MAX_BYTES)
        if sum(part.file_size for part in ZipFile(file).infolist()) > room:
            raise ValueError(f"it unzips to more than {room:,} bytes")
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        sheet = max(sheets, key=lambda each: each.max_row or 0)
        if len(sheets) > 1:
            note(f"of the workbook's sheets, only the longest, {sheet.title!r}, was read")
        sheet.reset_dimensions()  # some programs state too few rows
        for row in sheet.iter_rows(values_only=True):
            cells = ["" if value is None else str(value) for value in row]
            # A few bytes can repeat a long text, or skip a million rows.
            if (room := room - sum(map(len, cells)) - len(cells) - 1) < 0:
                raise ValueError("its cells hold too much")
            yield "\t".join(" ".join(cell.split()).strip('"') for cell in cells) + "\n"
    except Exception as error:  # a damaged file can fail anywhere in zipfile, XML or openpyxl
        raise UserError(f"cannot read it as an .xlsx file ({error}); save it as CSV") from None
