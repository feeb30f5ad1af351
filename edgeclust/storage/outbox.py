"""Events wait here until the broker has them. The latest stay on, for `status`."""

import logging
from collections import Counter
from collections.abc import Iterable

import msgspec
from sqlite_utils import Database

from edgeclust.events import Event
from edgeclust.storage.checksum import seal, unseal

log = logging.getLogger(__name__)

MOST_WAITING = 5000
HISTORY = 200


class Outbox:
    def __init__(self, counts: Counter[str]) -> None:
        self.counts = counts
        self.waiting: dict[int, bytes] = {}
        self.capacity = MOST_WAITING
        self.last = 0
        self.unwritten: dict[int, bytes] = {}
        self.unmarked: list[int] = []

    def load(self, db: Database) -> None:
        for number, blob, delivered in db.execute("SELECT * FROM outbox ORDER BY id"):
            self.last = number
            if not delivered and (data := unseal(blob)):
                self.waiting[number] = data

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.last += 1
            self.waiting[self.last] = self.unwritten[self.last] = msgspec.msgpack.encode(event)
            self.unwritten.pop(self.last - MOST_WAITING, None)
            while len(self.waiting) > self.capacity:
                self.done(next(iter(self.waiting)))
                self.counts["events_dropped"] += 1
                log.warning("the outbox is full, so its oldest events are being dropped")

    def remember(self, event: Event) -> None:
        """Keep an event as history, without delivering it."""
        self.last += 1
        self.unwritten[self.last] = msgspec.msgpack.encode(event)
        self.unwritten.pop(self.last - HISTORY, None)

    def event(self, number: int) -> Event:
        return msgspec.msgpack.decode(self.waiting[number], type=Event)

    def done(self, number: int) -> None:
        if self.waiting.pop(number, None) and number not in self.unwritten:
            self.unmarked.append(number)

    def flush(self, db: Database) -> None:
        """Call within a transaction, and `flushed` once it has committed."""
        rows = ((n, seal(data), n not in self.waiting) for n, data in self.unwritten.items())
        db.conn.executemany("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", rows)
        db.conn.executemany("UPDATE outbox SET delivered = 1 WHERE id = ?", zip(self.unmarked))
        if self.unwritten or self.unmarked:
            db.execute("DELETE FROM outbox WHERE delivered AND id <= ?", [self.last - HISTORY])

    def flushed(self) -> None:
        self.unwritten, self.unmarked = {}, []

    def erase_history(self, db: Database, stream: str, source: str) -> None:
        """Delete the events that name the source, bar the news that it is gone."""
        for number, event in history(db, MOST_WAITING + HISTORY).items():
            named = {event.source, *(event.joined or ()), *(event.left or ())}
            closing = event.type in ("source_gone", "anomaly_end") and number in self.waiting
            if event.stream == stream and source in named and not closing:
                db.execute("DELETE FROM outbox WHERE id = ?", [number])
                self.waiting.pop(number, None)


def history(db: Database, most: int) -> dict[int, Event]:
    """The latest events by number, oldest first."""
    rows = db.execute("SELECT id, data FROM outbox ORDER BY id DESC LIMIT ?", [most]).fetchall()
    intact = ((number, data) for number, blob in reversed(rows) if (data := unseal(blob)))
    return {number: msgspec.msgpack.decode(data, type=Event) for number, data in intact}
