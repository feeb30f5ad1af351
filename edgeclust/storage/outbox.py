"""Events wait here until the broker has them. The latest stay on, for `status`."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable

import msgspec

from edgeclust.events import Event
from edgeclust.storage.checksum import seal, unseal
from edgeclust.storage.incident_log import Edit, IncidentLog

log = logging.getLogger(__name__)

MOST_WAITING = 5000
HISTORY = 200

IMPORTANCE = ("cluster", "entity", "source_gone"), ("notice",), ("",), ("source",), ("anomaly",)
"""How event types start, least important first. The longest match counts."""


def importance(event: Event) -> int:
    ranks = {start: rank for rank, starts in enumerate(IMPORTANCE) for start in starts}
    return ranks[max(filter(event.type.startswith, ranks), key=len)]


class Outbox:
    """Events by number. The table follows what is here, at each commit.

    Whatever it remembers or revises, the incident log does too, so that no erasure can miss it.
    """

    def __init__(self, counts: Counter[str], incidents: IncidentLog) -> None:
        self.counts, self.incidents = counts, incidents
        self.capacity = MOST_WAITING
        self.last = 0
        self.waiting: dict[int, bytes] = {}
        self.unwritten: set[int] = set()
        """The numbers whose rows are out of date."""
        self._recent: dict[int, bytes] = {}
        self._queues: list[dict[int, None]] = [{} for _ in IMPORTANCE]
        self._memory_only: set[int] = set()
        self._last_written = 0

    def load(self, db: sqlite3.Connection) -> None:
        for number, blob, delivered in db.execute("SELECT * FROM outbox ORDER BY id"):
            self.last = self._last_written = number
            if data := unseal(blob):
                self._keep_recent(data)
                if not delivered:
                    self._enqueue(_decode(data), data)
            else:
                self.unwritten.add(number)

    def add(self, events: Iterable[Event], *, stored: bool = True) -> None:
        """When it is full, the oldest of the least important events is given up."""
        for event in events:
            if stored:
                self.remember(event)
            else:
                self.last += 1
                self._memory_only.add(self.last)
            self._enqueue(event, msgspec.msgpack.encode(event))
            while len(self.waiting) > self.capacity:
                self.done(next(iter(next(filter(None, self._queues)))))
                self.counts["events_dropped"] += 1
                log.warning("the outbox is full, so its least important events are being dropped")

    def remember(self, event: Event) -> None:
        """Keep an event as history, without delivering it."""
        self.last += 1
        self._keep_recent(msgspec.msgpack.encode(event))
        self._touch(self.last)
        self.incidents.add(event)

    def event(self, number: int) -> Event:
        return _decode(self.waiting[number])

    def history(self) -> list[Event]:
        """The latest events, oldest first."""
        return [*map(_decode, self._recent.values())]

    def done(self, number: int) -> None:
        if self.waiting.pop(number, None):
            for queue in self._queues:
                queue.pop(number, None)
            self._memory_only.discard(number)
            self._touch(number)

    def revise(self, edit: Edit) -> int:
        """Edit every event that is held, or delete it with None. Returns how many changed."""
        changed = self.incidents.revise(edit)
        for number, data in (self._recent | self.waiting).items():
            event = _decode(data)
            if (revised := edit(event)) == event:
                continue
            changed += 1
            if revised is None:
                self._recent.pop(number, None)
                self.done(number)
            for holder in (self._recent, self.waiting):
                if number in holder:
                    holder[number] = msgspec.msgpack.encode(revised)
            self._touch(number)
        return changed

    def flush(self, db: sqlite3.Connection) -> None:
        """Call within a transaction, and `flushed` once it has committed."""
        for number in sorted(self.unwritten):
            if data := self._row(number):
                row = [number, seal(data), number not in self.waiting]
                db.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", row)
            else:
                db.execute("DELETE FROM outbox WHERE id = ?", [number])

    def flushed(self) -> None:
        self.unwritten, self._last_written = set(), self.last

    def _enqueue(self, event: Event, data: bytes) -> None:
        self.waiting[self.last], self._queues[importance(event)][self.last] = data, None

    def _keep_recent(self, data: bytes) -> None:
        self._recent[self.last] = data
        if len(self._recent) > HISTORY:
            del self._recent[oldest := next(iter(self._recent))]
            if oldest not in self.waiting:
                self._touch(oldest)

    def _row(self, number: int) -> bytes | None:
        if number in self._memory_only:
            return None
        return self.waiting.get(number) or self._recent.get(number)

    def _touch(self, number: int) -> None:
        """What came and went between commits needs no row, however long the disk refuses."""
        if number <= self._last_written or self._row(number):
            self.unwritten.add(number)
        else:
            self.unwritten.discard(number)


def _decode(data: bytes) -> Event:
    return msgspec.msgpack.decode(data, type=Event)
