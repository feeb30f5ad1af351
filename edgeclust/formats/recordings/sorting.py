"""Putting a table's rows in time order, in bounded memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from math import inf
from operator import gt, lt
from statistics import median
from typing import cast

from msgspec import msgpack

from edgeclust.errors import UserError
from edgeclust.formats.recordings.lines import Lines
from edgeclust.formats.recordings.options import Entry
from edgeclust.formats.skips import BAD_TIME
from edgeclust.records import Reading, Record, Skip

MAX_JOINED = 2**14
"""The most values of one instant that wait to be joined."""
ROWS_PER_BLOCK = 256
NEWEST_FIRST_ODDS = 4
"""Steps back in time for each step forward, above which a table is taken to run backwards."""

EDGE = 32
"""The times that are looked at, at each end of a table. The outer quarter may be strays."""
STRAY_SECONDS = 30 * 86400
STRAY_GAPS = 100
"""A stray is parted from the rest by both of these, the second in usual gaps."""

Row = tuple[int, int, Record | str, str | None]
"""A line number and its entry, with a skip as its reason."""

_encode = msgpack.Encoder().encode
_decode_row = msgpack.Decoder(Row).decode
_decode_block = msgpack.Decoder(list[Row]).decode


class Survey:
    """What one pass over a table's times shows."""

    def __init__(self) -> None:
        self.rows = self.steps_back = self.steps_on = 0
        self.earliest: list[float] = []
        self.latest: list[float] = []
        self._last: list[float] = []

    def add(self, block: list[Row]) -> None:
        self.rows += len(block)
        times = self._last + [item.time for _, _, item, _ in block if not isinstance(item, str)]
        self.steps_back += sum(map(gt, times, times[1:]))
        self.steps_on += sum(map(lt, times, times[1:]))
        self._last = times[-1:]
        distinct = list(dict.fromkeys(sorted(times)))
        self.earliest = sorted({*self.earliest, *distinct[:EDGE]})[:EDGE]
        self.latest = sorted({*self.latest, *distinct[-EDGE:]})[-EDGE:]

    def credible(self) -> tuple[float, float]:
        """The first and last times that are not strays, such as a mistyped year."""
        return -_last_credible([-time for time in self.earliest[::-1]]), _last_credible(self.latest)


def _last_credible(times: list[float]) -> float:
    gaps = [later - time for time, later in pairwise(times)]
    for at in range(len(gaps) - len(times) // 4, len(gaps)):
        if gaps[at] > max(STRAY_SECONDS, STRAY_GAPS * median(gaps)):
            return times[at]
    return inf


def by_time(entries: Iterable[Entry], lines: Lines) -> Iterator[Entry]:
    """Any row may be out of order, so all wait in a temporary SQLite file for the last."""
    rows = (
        (lines.line, number, item.reason if isinstance(item, Skip) else item, label)
        for number, item, label in entries
    )
    survey, done = Survey(), 0
    lines.progress = lambda: done / max(survey.rows, 1)
    try:
        with closing(sqlite3.connect("")) as db:
            db.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;"
                "CREATE TABLE blocks (rows BLOB); CREATE TABLE rows (time REAL, row BLOB)"
            )
            while block := cast(list[Row], list(islice(rows, ROWS_PER_BLOCK))):
                survey.add(block)
                db.execute("INSERT INTO blocks VALUES (?)", (_encode(block),))
            first, last = survey.credible()
            for lines.line, number, item, label in _sorted(db, survey):
                done += 1
                if isinstance(item, str):
                    yield number, Skip(item), label
                else:
                    yield number, item if first <= item.time <= last else BAD_TIME, label
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot sort the rows: {error}; set TMPDIR to a roomy disk") from None


def _sorted(db: sqlite3.Connection, survey: Survey) -> Iterator[Row]:
    """Skips have no time, so they come first if anything has to move."""
    blocks = db.execute("SELECT rows FROM blocks ORDER BY rowid")
    rows = chain.from_iterable(_decode_block(block) for (block,) in blocks)
    if not survey.steps_back:
        return rows
    db.executemany(
        "INSERT INTO rows VALUES (?, ?)",
        ((None if isinstance(row[2], str) else row[2].time, _encode(row)) for row in rows),
    )
    newest_first = survey.steps_back > NEWEST_FIRST_ODDS * survey.steps_on
    ties = "iif(time IS NULL, rowid, -rowid)" if newest_first else "rowid"
    return (
        _decode_row(row) for (row,) in db.execute(f"SELECT row FROM rows ORDER BY time, {ties}")
    )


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
