"""A file's lines, with a ceiling on their length and a way to look ahead."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import cast

from edgeclust.errors import UserError

MAX_LINE = 2**20
"""In characters. A longer line is read as `TOO_LONG`."""
TOO_LONG = "\0too long\n"
MAX_SAMPLE = 2**21
"""The most characters that are looked at to choose how to read a file."""
MAX_NOTES = 20

UNDECODED = re.compile("[\ud800-\udfff]")
"""Finds a byte that the encoding had no character for."""

_LINE_OVERHEAD = 64
_GZIP_MAGIC = b"\x1f\x8b"


class Lines:
    """Iterate over it once, after any looking ahead.

    The reader keeps `line` and `count` up to date, since only it knows where a row starts.
    """

    def __init__(self, name: str, text: io.TextIOBase, notes: list[str], count: int = 0) -> None:
        self.name = name
        self.line = 0
        """The line of the latest item."""
        self.count = count
        """Data rows or messages so far, those of earlier files included."""
        self.progress: Callable[[], float | None] = lambda: None
        self._notes = notes
        self._rest = self._read(text)

    def __iter__(self) -> Iterator[str]:
        return self._rest

    def sample(self, most: int) -> list[str]:
        """The first lines, which stay unread. Blank ones do not count towards `most`."""
        lines: list[str] = []
        size = 0
        for line in self._rest:
            lines.append(line)
            size += len(line) + _LINE_OVERHEAD
            most -= not line.isspace()
            if not most or size > MAX_SAMPLE:
                break
        self._rest = chain(lines, self._rest)
        return lines

    @contextmanager
    def rehearsal(self) -> Iterator[Iterator[str]]:
        """As many lines as are wanted, which stay unread: they wait in a temporary file."""
        spool = SpooledTemporaryFile(  # noqa: SIM115
            MAX_SAMPLE, "w+", encoding="utf-8", errors="surrogatepass", newline="\n"
        )

        def copy() -> Iterator[str]:
            for line in self._rest:
                spool.write(line)
                yield line

        def again() -> Iterator[str]:
            with spool:
                spool.seek(0)
                yield from spool

        yield copy()
        self._rest = chain(again(), self._rest)

    def where(self) -> str:
        return f"{self.name} line {self.line}" if self.line else self.name

    def note(self, remark: str) -> None:
        if remark not in self._notes and len(self._notes) < MAX_NOTES:
            self._notes.append(remark)

    def _read(self, text: io.TextIOBase) -> Iterator[str]:
        pieces = iter(partial(text.readline, MAX_LINE + 1), "")
        try:
            for line in pieces:
                if len(line) > MAX_LINE and line[-1] != "\n":
                    next((piece for piece in pieces if piece[-1] == "\n"), None)
                    line = TOO_LONG
                yield line
        except EOFError:
            self.note(f"{self.name} is cut off; what comes before the cut was read")
        except UnicodeError as error:
            raise UserError(f"the text does not match --encoding: {error}") from None
        except (OSError, zlib.error) as error:
            raise UserError(f"cannot read on: {error}") from None


@contextmanager
def open_lines(path: Path, encoding: str, notes: list[str], count: int) -> Iterator[Lines]:
    """Open a file, gzipped or not. The path `-` is standard input."""
    piped = str(path) == "-"
    if piped and sys.stdin is None:
        raise UserError("cannot read standard input: it is closed")
    with ExitStack() as stack:
        try:
            opened = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        raw = cast(io.BufferedReader, opened)
        zipped = raw.peek(2).startswith(_GZIP_MAGIC)
        content = stack.enter_context(gzip.open(raw)) if zipped else raw
        # Payloads may be binary, so undecodable bytes are kept. Tables check for them.
        text = io.TextIOWrapper(content, encoding, "surrogateescape")
        stack.callback(text.detach)
        lines = Lines("standard input" if piped else str(path), text, notes, count)
        if not piped and path.is_file() and (size := path.stat().st_size):
            lines.progress = lambda: 1.0 if raw.closed else min(raw.tell() / size, 1.0)
        yield lines
