"""The events that opened and closed past incidents, kept for longer than the outbox keeps any.

They are committed with the inputs that caused them, so a crash neither loses nor repeats one.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from edgeclust.events import Event
from edgeclust.storage.checksum import seal, unseal
from edgeclust.storage.file import StateFile
from edgeclust.storage.schema import OUTAGES, create_incidents, format_of

MOST_EVENTS = 10_000
MOST_OF_A_SOURCE = 200
"""So that one flapping source cannot push out the others."""

Edit = Callable[[Event], Event | None]


class IncidentLog:
    """It is read from the file when asked for. Only changes wait in memory, for the next commit."""

    def __init__(self, file: StateFile) -> None:
        self.file, self.capacity = file, MOST_EVENTS
        self._last = 0
        self._unwritten: dict[int, Event | None] = {}

    def load(self, db: sqlite3.Connection) -> None:
        if format_of(db) == 1:  # opened only for reading, and so not migrated
            create_incidents(db, "temp")
        (self._last,) = db.execute("SELECT coalesce(max(id), 0) FROM incidents").fetchone()

    def add(self, event: Event) -> None:
        if event.incident is not None and len(self._unwritten) < self.capacity:
            self._last += 1
            self._unwritten[self._last] = event

    def events(self) -> list[Event]:
        """Oldest first."""
        return [*self._select().values()]

    def revise(self, edit: Edit) -> int:
        """Edit every event, or delete it with None. Returns how many changed."""
        return self._revise(self._select(), edit)

    def erase(self, stream: str, source: str, last_incident: int) -> None:
        """A source has gone. Any later incident is that of a newcomer with the same name."""

        def edit(event: Event) -> Event | None:
            if event.stream != stream or (event.incident or 0) > last_incident:
                return event
            return None if event.source == source else without_members(event, {source})

        # A file that cannot be read fails the next commit too, which reports it.
        with suppress(sqlite3.Error):
            where = "WHERE stream = ? AND source IN (?, ?)"
            self._revise(self._select(where, stream, source, OUTAGES), edit)

    def _select(self, where: str = "", *values: str) -> dict[int, Event]:
        rows = self.file.db.execute(f"SELECT id, data FROM incidents {where}", values)
        stored = {
            number: msgspec.msgpack.decode(data, type=Event)
            for number, blob in rows
            if (data := unseal(blob))
        }
        events = stored | self._unwritten
        return {number: event for number in sorted(events) if (event := events[number])}

    def _revise(self, events: dict[int, Event], edit: Edit) -> int:
        changes = {number: new for number, old in events.items() if (new := edit(old)) != old}
        self._unwritten |= changes
        return len(changes)

    def flush(self, db: sqlite3.Connection) -> None:
        """Call within a transaction, and `flushed` once it has committed."""
        touched = set()
        for number, event in self._unwritten.items():
            if event is None:
                db.execute("DELETE FROM incidents WHERE id = ?", [number])
                continue
            key = event.stream, event.source if event.members is None else OUTAGES
            row = [number, *key, seal(msgspec.msgpack.encode(event))]
            db.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?)", row)
            touched.add(key)
        for key in touched:
            _keep_latest(db, MOST_OF_A_SOURCE, "WHERE stream = ? AND source = ?", *key)
        if touched:
            _keep_latest(db, self.capacity)

    def flushed(self) -> None:
        self._unwritten = {}


def without_members(event: Event, names: set[str]) -> Event:
    """An outage's alert is about its other members too, so it stays."""
    if not event.members or names.isdisjoint(event.members):
        return event
    members = [member for member in event.members if member not in names]
    return replace(event, members=members, message=event.message.partition(": ")[0])


def _keep_latest(db: sqlite3.Connection, count: int, where: str = "", *values: str) -> None:
    (held,) = db.execute(f"SELECT count(*) FROM incidents {where}", values).fetchone()
    if held > count:  # counting reads only the index, where skipping the latest would read them all
        oldest = f"SELECT id FROM incidents {where} ORDER BY id LIMIT ?"
        db.execute(f"DELETE FROM incidents WHERE id IN ({oldest})", [*values, held - count])
