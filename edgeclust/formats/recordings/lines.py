"""A file's lines, with a ceiling on their length and a way to look ahead."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from edgeclust.errors import UserError
from edgeclust.formats.recordings import workbook

MAX_LINE = 2**20
"""In characters. A longer line is read as `TOO_LONG`."""
TOO_LONG = "\0too long\n"
MAX_SAMPLE = 2**21
"""The most characters that are looked at to choose how to read a file."""
LINE_OVERHEAD = 64
MAX_NOTES = 20

BAD_BYTE = re.compile("[\ud800-\udfff]")
"""Finds a byte that the encoding had no character for."""

_GZIP_MAGIC, _ZIP_MAGIC = b"\x1f\x8b", b"PK\3\4"


class Lines(ExitStack):
    """Iterate over it once, after any looking ahead.

    The reader keeps `line` and `count` up to date, since only it knows where a row starts.
    """

    def __init__(self, path: Path, encoding: str, notes: list[str], count: int) -> None:
        """The path `-` is standard input."""
        super().__init__()
        self.name = "standard input" if str(path) == "-" else str(path)
        self.line = 0
        """The line of the latest item."""
        self.count = count
        """Data rows or messages so far, those of earlier files included."""
        self.progress: Callable[[], float | None] = lambda: None
        self._notes = notes
        self._rest = self._read(path, encoding)

    def __iter__(self) -> Iterator[str]:
        return self._rest

    def sample(self, most: int) -> list[str]:
        """The first lines, which stay unread. Blank ones do not count towards `most`."""
        lines: list[str] = []
        size = 0
        for line in self._rest:
            lines.append(line)
            size += len(line) + LINE_OVERHEAD
            most -= not line.isspace()
            if not most or size > MAX_SAMPLE:
                break
        self._rest = chain(lines, self._rest)
        return lines

    def read_ahead(self) -> Iterator[str]:
        """All the lines, which stay unread: they wait in a temporary file."""
        spool = self.enter_context(TemporaryFile("w+", encoding="utf-8", errors="surrogatepass"))  # noqa: SIM115
        spool.writelines(self._rest)

        def from_start() -> Iterator[str]:
            spool.seek(0)
            yield from iter(spool.readline, "")

        self._rest = from_start()
        return from_start()

    def where(self) -> str:
        return f"{self.name} line {self.line}" if self.line else self.name

    def note(self, remark: str, example: str = "") -> None:
        """Each remark is made once, with its first example and the place of that."""
        if len(self._notes) < MAX_NOTES and not any(each.endswith(remark) for each in self._notes):
            self._notes.append(f"{self.where()}: {example}; {remark}" if example else remark)

    def _open(self, path: Path, encoding: str) -> Iterator[str]:
        """The text of a plain or gzipped file, or of a workbook, in pieces of a line at most."""
        is_stdin = str(path) == "-"
        raw: Any = sys.stdin.buffer if is_stdin else self.enter_context(path.open("rb"))
        if raw.peek(4).startswith(_ZIP_MAGIC):
            return workbook.as_text(raw, self.note)
        if not is_stdin and path.is_file() and (size := path.stat().st_size):
            self.progress = lambda: 1.0 if raw.closed else min(raw.tell() / size, 1.0)
        content = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        # Payloads may be binary, so undecodable bytes are kept. Tables check for them.
        text = io.TextIOWrapper(content, encoding, "surrogateescape")
        # Standard input is not ours to close. Detaching from a file fails once that is closed.
        self.callback(text.detach if is_stdin else text.close)
        return iter(partial(text.readline, MAX_LINE + 1), "")

    def _read(self, path: Path, encoding: str) -> Iterator[str]:
        try:
            for line in (pieces := self._open(path, encoding)):
                if len(line) > MAX_LINE and line[-1] != "\n":
                    next((piece for piece in pieces if piece[-1] == "\n"), None)
                    line = TOO_LONG
                yield line
        except EOFError:
            self.note(f"{self.name} is cut off; what comes before the cut was read")
        except LookupError:
            raise UserError(f"unknown --encoding {encoding!r}; try cp1252 or utf-16") from None
        except UnicodeError as error:
            raise UserError(f"the text does not match --encoding: {error}") from None
        except (OSError, zlib.error) as error:
            raise UserError(f"cannot read it: {getattr(error, 'strerror', '') or error}") from None
