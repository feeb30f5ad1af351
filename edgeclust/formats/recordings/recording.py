"""Several files read as one, each by the reader that its first lines call for."""

import re
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.recordings import captures, exports, named_rows
from edgeclust.formats.recordings.lines import BAD_BYTE, MAX_LINE, TOO_LONG, Lines
from edgeclust.formats.recordings.read_options import (
    Entry,
    InputFile,
    ReadOptions,
    encoding_problem,
)
from edgeclust.formats.recordings.table_layout import TableLayout, find_layout
from edgeclust.formats.recordings.table_reader import TableReader

SAMPLE_LINES = 256

_COLUMN_NAME = re.compile(r"[^\"\[\]{}=]{0,48}")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')

Entries = Generator[Entry, None, None]
"""Closing it closes the file that is being read."""


class Recording:
    """Gives `(number, item, label)` for each data row or message. Numbers run on across files."""

    def __init__(
        self, paths: Sequence[Path], settings: config.StreamConfig, options: ReadOptions
    ) -> None:
        self.paths, self.settings, self.options = paths, settings, options
        self.notes: list[str] = []
        """What is worth telling the user once."""
        self._lines: Lines | None = None
        self._files_read = 0

    def __iter__(self) -> Entries:
        count = 0
        for index, path in enumerate(self.paths):
            with Lines(path, self.options.encoding, self.notes, count) as lines:
                self._lines, self._files_read = lines, index
                try:
                    yield from _read(InputFile(lines, self.settings, self.options))
                except UserError as error:
                    raise UserError(f"{lines.where()}: {error}") from None
            if lines.count == count:
                if len(self.paths) == 1:
                    raise UserError(f"{lines.name} holds no rows of data")
                lines.note(f"{lines.name} holds no rows of data")
            count = lines.count

    def where(self) -> str:
        """The place of the latest item, such as `log.csv line 17`."""
        return self._lines.where() if self._lines else ""

    @property
    def fraction_read(self) -> float | None:
        """None for a pipe."""
        fraction = self._lines.progress() if self._lines else 0.0
        return None if fraction is None else (self._files_read + fraction) / len(self.paths)


def _read(file: InputFile) -> Iterator[Entry]:
    # A capture may be arriving through a pipe, so more lines are awaited only if need be.
    if parse := captures.recognise(file.lines.sample(1), strict=True):
        return captures.read(file, parse)
    sample = file.lines.sample(SAMPLE_LINES)
    if not any(map(str.strip, sample)):
        return iter(())
    if parse := captures.recognise(sample):
        return captures.read(file, parse)
    if {*sample} == {TOO_LONG}:
        raise UserError(f"its lines are longer than the limit of {MAX_LINE:,} characters")
    if _JSON_START.match("".join(line for line in sample if not line.startswith(("//", "```")))):
        return _read_json(file, sample)
    layout = find_layout(sample, file.named_columns())
    if file.settings.kind == "browsing" and not _is_table(layout, sample):
        return captures.read(file, captures.log_line)
    _check_encoding(file, sample)
    if not layout.sample:
        return iter(())
    if file.settings.kind == "sensor" and (export := exports.recognise(file, layout)):
        return named_rows.read(*export, sample)
    return TableReader(file, layout).entries()


def _read_json(file: InputFile, sample: list[str]) -> Iterator[Entry]:
    if not (rows := [row for _, row in named_rows.json_rows(sample) if isinstance(row, dict)]):
        _check_encoding(file, sample)
        raise UserError("JSON must hold one object on each line, as `jq -c '.[]'` writes it")
    names = {name.lower() for name in rows[0]}
    is_table = all(names & {*map(str.lower, each)} for each in file.visit_columns())
    if file.settings.kind == "browsing" and not is_table:
        return captures.read(file, captures.log_line)
    return named_rows.read(file, named_rows.json_rows, sample)


def _is_table(layout: TableLayout, sample: list[str]) -> bool:
    """As opposed to a server's log, whose lines may also hold commas."""
    header, is_zeek = layout.header, sample[0].startswith("#separator")
    names = len(header) > 1 and all(map(_COLUMN_NAME.fullmatch, header))
    return "\0" in sample[0] or (names and not is_zeek)


def _check_encoding(file: InputFile, sample: list[str]) -> None:
    for number, line in enumerate(sample, 1):
        if BAD_BYTE.search(line) or (number == 1 and line.count("\0") > 1):
            file.lines.line = number
            raise UserError(encoding_problem(file.options))
