# cython: annotation_typing=False
"""Putting a table's rows in time order, in bounded memory."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, cycle, groupby, islice, pairwise
from math import inf
from operator import gt, lt
from typing import Any

from msgspec.msgpack import Decoder, decode, encode

from edgeclust.errors import UserError
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.skips import BAD_TIME
from edgeclust.formats.recordings.lines import Lines
from edgeclust.formats.recordings.read_options import Entry
from edgeclust.records import Reading, Record, Skip, Visit

MAX_JOINED = 2**12
"""The most values of one instant that wait to be joined."""
NEWEST_FIRST_ODDS = 4
"""Steps back in time for each step forward, above which a table is taken to run backwards."""

EDGE = 32
"""How many of the earliest and of the latest times are checked. A quarter may be outliers."""
OUTLIER_SECONDS = 30 * 86400
OUTLIER_GAPS = 100
"""An outlier is at least this many seconds, and this many median gaps, from the other times."""

Row = tuple[Any, int, int, str | None, str, bytes, Any]
"""Time, line, number, label, source, packed names and values, which are quick to store.

A visit has no names, and its value comes last. A skip has only its reason, which comes last.
"""
Rows = Sequence[Sequence[Any]]
"""Several rows, column by column. Any column but the first may be one value that all share."""


def as_row(lines: Lines, item: Record | Skip, label: str | None = None) -> Row:
    """Count the item, which is on the current line."""
    lines.count += 1
    if isinstance(item, Skip):
        return None, lines.line, lines.count, label, "", b"", item.reason
    if isinstance(item, Visit):
        return item.time, lines.line, lines.count, label, item.source, b"", item.value
    return item.time, lines.line, lines.count, label, item.source, encode(item.names), item.values


def _last_credible(times: list[float]) -> float:
    """The last time before any outliers, such as a mistyped year. Infinite if there are none."""
    gaps = [later - time for time, later in pairwise(times)]
    for at in range(len(gaps) - len(times) // 4, len(gaps)):
        if gaps[at] > max(OUTLIER_SECONDS, OUTLIER_GAPS * sorted(gaps)[len(gaps) // 2]):
            return times[at]
    return inf


def by_time(
    blocks: Iterable[Rows],
    lines: Lines,
    units_of: Callable[[str], dict[str, str] | None] | None = None,
) -> Iterator[Entry]:
    """Any row may be out of order, so all wait in a temporary SQLite file for the last."""
    total = done = steps_back = steps_on = 0
    times, earliest, latest = list[float](), list[float](), list[float]()
    unpacked = Cache(Decoder(tuple[str, ...]).decode)
    lines.progress = lambda: done / max(total, 1)
    try:
        with closing(sqlite3.connect("")) as db:
            db.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;"
                "CREATE TABLE blocks (rows BLOB); CREATE TABLE rows (time REAL, row BLOB)"
            )
            for block in filter(None, blocks):
                db.execute("INSERT INTO blocks VALUES (?)", (encode(block),))
                total += len(block[0])
                times = times[-1:] + [time for time in block[0] if time is not None]
                steps_back += sum(map(gt, times, times[1:]))
                steps_on += sum(map(lt, times, times[1:]))
                ordered = sorted(earliest + latest[::-1] + times)
                earliest = [time for time, _ in islice(groupby(ordered), EDGE)]
                latest = [time for time, _ in islice(groupby(reversed(ordered)), EDGE)]
            first = -_last_credible([-time for time in earliest[::-1]])
            last = _last_credible(latest[::-1])
            stored = (decode(b) for (b,) in db.execute("SELECT rows FROM blocks ORDER BY rowid"))
            parts = (zip(head, *map(cycle, rest), strict=False) for head, *rest in stored)
            rows: Iterable[Row] = chain.from_iterable(parts)
            if steps_back:
                # Skips have no time, so they come first.
                db.executemany("INSERT INTO rows VALUES (?, ?)", ((r[0], encode(r)) for r in rows))
                newest_first = steps_back > NEWEST_FIRST_ODDS * steps_on
                ties = "iif(time IS NULL, rowid, -rowid)" if newest_first else "rowid"
                found = db.execute(f"SELECT row FROM rows ORDER BY time, {ties}")
                rows = (decode(row) for (row,) in found)
            for time, lines.line, number, label, source, names, values in rows:
                done += 1
                if time is None or not first <= time <= last:
                    yield number, BAD_TIME if source else Skip(values), label
                elif names:
                    reading = Reading(source, time, unpacked[names], values)
                    reading.units = units_of(source) if units_of else None
                    yield number, reading, label
                else:
                    yield number, Visit(source, time, values), label
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot sort the rows: {error}; set TMPDIR to a roomy disk") from None


def joined(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Join sorted rows of one field each into one reading per source and instant."""
    waiting: dict[str, tuple[int, Reading, str | None]] = {}
    instant, held = 0.0, 0
    for number, item, label in entries:
        if not isinstance(item, Reading):
            yield number, item, label
            continue
        names = waiting[item.source][1].names if item.source in waiting else ()
        if item.time != instant or held >= MAX_JOINED or not {*item.names}.isdisjoint(names):
            yield from waiting.values()
            waiting, instant, held = {}, item.time, 0
        held += len(item.names)
        if (first := waiting.setdefault(item.source, (number, item, label))[1]) is not item:
            first.names, first.values = first.names + item.names, first.values + item.values
    yield from waiting.values()
