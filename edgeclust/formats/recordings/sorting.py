"""Putting a table's rows in time order, in bounded memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from msgspec import msgpack

from edgeclust.errors import UserError
from edgeclust.formats.recordings.lines import Lines
from edgeclust.formats.recordings.options import Entry
from edgeclust.records import Reading, Record, Visit

MAX_JOINED = 2**14
"""The most values of one instant that wait to be joined."""


def by_time(
    entries: Iterable[Entry], lines: Lines, *, newest_first: bool = False
) -> Iterator[Entry]:
    """Sort records in a temporary SQLite file. Skips have no time, so they come first."""
    encode = msgpack.Encoder().encode
    decode = msgpack.Decoder(tuple[int, int, Record, str | None]).decode
    lines.progress = lambda: 0.0
    total = 0
    try:
        with closing(sqlite3.connect("")) as db:
            db.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;"
                "CREATE TABLE rows (time REAL, entry BLOB)"
            )
            for entry in entries:
                item = entry[1]
                if isinstance(item, Reading | Visit):
                    row = item.time, encode((lines.line, *entry))
                    db.execute("INSERT INTO rows VALUES (?, ?)", row)
                    total += 1
                else:
                    yield entry
            done = 0
            lines.progress = lambda: done / max(total, 1)
            ties = "rowid DESC" if newest_first else "rowid"
            for (packed,) in db.execute(f"SELECT entry FROM rows ORDER BY time, {ties}"):
                lines.line, number, record, label = decode(packed)
                done += 1
                yield number, record, label
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot sort the rows: {error}; set TMPDIR to a roomy disk") from None


def joined(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Join sorted rows of one field each into one reading per source and instant."""
    waiting: dict[str, tuple[int, dict[str, float], str | None]] = {}
    instant, held = 0.0, 0

    def release() -> Iterator[Entry]:
        for source, (number, fields, label) in waiting.items():
            yield number, Reading(source, instant, tuple(fields), list(fields.values())), label
        waiting.clear()

    for number, item, label in entries:
        if not isinstance(item, Reading):
            yield number, item, label
            continue
        if item.time != instant or held >= MAX_JOINED:
            yield from release()
            instant, held = item.time, 0
        fields = waiting.setdefault(item.source, (number, {}, label))[1]
        fields.update(zip(item.names, item.values, strict=True))
        held += len(item.names)
    yield from release()
