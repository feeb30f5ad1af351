"""The state file as a whole: the last two snapshots, the journal since the older, pages, events."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec import Struct

from edgeclust.storage.checksum import seal, unseal
from edgeclust.storage.file import StateFile
from edgeclust.storage.incident_log import IncidentLog
from edgeclust.storage.outbox import Outbox
from edgeclust.storage.pages import PageStore, fetch
from edgeclust.storage.schema import cleanups

log = logging.getLogger(__name__)

STATE_CHUNK_BYTES = 2**16
JOURNAL_BYTES_DELETED_PER_COMMIT = 2**20
JOURNAL_ENTRIES_DELETED_PER_COMMIT = 1024


class Snapshot(Struct):
    state: bytes
    position: int
    """The last journal entry that `state` includes."""
    pages: list[int]
    last_page: int
    follows_journal: bool = True
    """Whether the snapshot before it, plus the journal, gives the same state."""
    overflow: list[int] = []
    """Those of its pages that hold the rest of `state`, which is too long to write in one go."""


class Store:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.counts: Counter[str] = Counter()
        """Faults met, for the owner to collect."""
        self.file = StateFile(path, read_only=read_only)
        self.pages = PageStore(self.file, self.counts)
        self.incidents = IncidentLog(self.file)
        self.outbox = Outbox(self.counts, self.incidents)
        self.cleanups: set[str] = set()
        """Each commit records them, and only `scrub` clears them."""
        self.position = 0
        self.latest: Snapshot | None = None
        self._latest_id = 0
        self._obsolete_position = 0
        """Journal entries up to this one await deletion. 0 once there are none."""
        self._overflow: dict[int, bytes] = {}
        """By page, that of the snapshot under way; empty bytes once it is written."""

    def load(self) -> bytes | None:
        """Open the file and return the newest sound snapshot's state, if there is any."""
        self.file.open()
        db = self.file.db
        if self.file.read_only:
            db.execute("BEGIN")  # one view of the file, whatever a daemon commits meanwhile
        rows = db.execute("SELECT id, data FROM snapshots ORDER BY id DESC").fetchall()
        sound = {number: found for number, blob in rows if (found := _read_snapshot(db, blob))}
        if rows and not sound:
            raise sqlite3.DatabaseError("no snapshot is readable")
        self.outbox.load(db)
        self.incidents.load(db)
        self.cleanups = cleanups(db)
        self.position = db.execute("SELECT coalesce(max(id), 0) FROM journal").fetchone()[0]
        if not rows:
            return None
        self._latest_id = _choose(db, sound)
        if self._latest_id != rows[0][0]:
            self.counts["snapshots_damaged"] += 1
            log.error("the last snapshot is damaged; recovering from the one before it")
        self.latest = sound[self._latest_id]
        self.position = max(self.position, self.latest.position)
        older = min(snapshot.position for snapshot in sound.values())
        if db.execute("SELECT 1 FROM journal WHERE id <= ? LIMIT 1", [older]).fetchall():
            self._obsolete_position = older
        self.pages.rewind(db, self.latest.last_page)
        state, self.latest.state = self.latest.state, b""
        return state

    def journal(self) -> Iterator[bytes]:
        """The entries since the loaded snapshot."""
        since = self.latest.position if self.latest else 0
        for (blob,) in self.file.db.execute("SELECT data FROM journal WHERE id > ?", [since]):
            if data := unseal(blob):
                yield data
            else:
                self.counts["journal_entries_damaged"] += 1
                log.error("a journal entry is damaged; the records in it are lost")

    def has_journalled(self, data: bytes) -> bool:
        found = self.file.db.execute("SELECT 1 FROM journal WHERE instr(data, ?) LIMIT 1", [data])
        return bool(found.fetchall())

    def begin_snapshot(self, state: bytes, pages: list[int], *, follows_journal: bool) -> Snapshot:
        """From now on its pages are safe. Commit it once they have all been written."""
        size = STATE_CHUNK_BYTES
        chunks = (state[start : start + size] for start in range(size, len(state), size))
        self._overflow = {self.pages.reserve(): chunk for chunk in chunks}
        last = self.pages.protected = self.pages.last
        overflow = list(self._overflow)
        return Snapshot(
            state[:size], self.position, pages + overflow, last, follows_journal, overflow
        )

    def write_overflow_page(self) -> bool:
        """False if none was left to write."""
        for page, chunk in self._overflow.items():
            if chunk:
                self.pages.write(page, chunk)
                self._overflow[page] = b""
                return True
        return False

    def abandon_snapshot(self) -> None:
        self.pages.protected = self.latest.last_page if self.latest else 0
        while self._overflow:
            self.pages.free(self._overflow.popitem()[0])

    def commit(self, entry: bytes | None = None, snapshot: Snapshot | None = None) -> None:
        """Write all that is waiting, or raise and write none of it."""
        with self.file.transaction() as db:
            if entry:
                db.execute("INSERT INTO journal VALUES (?, ?)", [self.position + 1, seal(entry)])
            db.executemany("INSERT OR IGNORE INTO cleanups VALUES (?)", zip(self.cleanups))
            self.outbox.flush(db)
            self.incidents.flush(db)
            self.pages.flush(db)
            number = self._rotate(db, snapshot) if snapshot else 0
            obsolete = (self.latest or snapshot).position if snapshot else self._obsolete_position
            is_trimmed = not obsolete or _trim_journal(db, obsolete)
        self._obsolete_position = 0 if is_trimmed else obsolete
        self.position += bool(entry)
        self.outbox.flushed()
        self.incidents.flushed()
        self.pages.flushed()
        if snapshot:
            self._overflow = {}
            self.pages.sweep({*(self.latest or snapshot).pages, *snapshot.pages})
            self.latest, self._latest_id = msgspec.structs.replace(snapshot, state=b""), number

    def has_garbage(self, *, spare_pages: int = 0) -> bool:
        """Whether further commits would delete journal entries, or more than so many pages."""
        return bool(self._obsolete_position) or len(self.pages.undeleted) > spare_pages

    def scrub(self) -> None:
        """Leave nothing that was deleted in the file's free pages or its log."""
        self.file.scrub()
        if Path(f"{self.file.path.resolve()}-wal").stat().st_size:
            raise sqlite3.OperationalError("another program is reading it")
        with self.file.transaction() as db:
            db.execute("DELETE FROM cleanups")
        self.cleanups.clear()

    def shrink(self) -> None:
        """Give the file's free pages back to the disk."""
        self.file.db.executescript("PRAGMA incremental_vacuum")

    def start_over(self, why: object, pages: list[int]) -> None:
        """Set a damaged file aside, and carry what can be read of these pages to a new one."""
        damaged = self.file.set_aside(why)
        self.counts["files_set_aside"] += 1
        self.latest, self._latest_id, self._obsolete_position = None, 0, 0
        self.outbox.unwritten.update(self.outbox.waiting)
        with self.file.transaction() as db:
            rows = ((page, seal(data)) for page in pages if (data := fetch(damaged, page)))
            db.executemany("INSERT INTO pages VALUES (?, ?)", rows)
        damaged.close()

    def _rotate(self, db: sqlite3.Connection, snapshot: Snapshot) -> int:
        """Add a snapshot, and keep only the one before it."""
        blob = seal(msgspec.msgpack.encode(snapshot))
        number = db.execute("INSERT INTO snapshots (data) VALUES (?)", [blob]).lastrowid or 0
        db.execute("DELETE FROM snapshots WHERE id NOT IN (?, ?)", [number, self._latest_id])
        return number


def _read_snapshot(db: sqlite3.Connection, blob: bytes) -> Snapshot | None:
    """With the whole of its state. None if any of that is damaged."""
    if not (data := unseal(blob)):
        return None
    snapshot = msgspec.msgpack.decode(data, type=Snapshot)
    chunks = [fetch(db, page) or b"" for page in snapshot.overflow]
    snapshot.state = b"".join([snapshot.state, *chunks])
    return snapshot if all(chunks) else None


def _trim_journal(db: sqlite3.Connection, position: int) -> bool:
    """Delete the oldest entries up to `position`, too few to stall the loop. True if all went."""
    entries = db.execute(
        "SELECT id, length(data) FROM journal WHERE id <= ? ORDER BY id LIMIT ?",
        [position, JOURNAL_ENTRIES_DELETED_PER_COMMIT],
    ).fetchall()
    totals = accumulate(size for _, size in entries)
    within = sum(total < JOURNAL_BYTES_DELETED_PER_COMMIT for total in totals)
    last: int = entries[min(within, len(entries) - 1)][0] if entries else position
    db.execute("DELETE FROM journal WHERE id <= ?", [last])
    return last == position


def _choose(db: sqlite3.Connection, sound: dict[int, Snapshot]) -> int:
    """The newest, unless it has a damaged page that the older one and the journal can replace."""
    (newest_id, newest), *rest = sound.items()
    for older_id, older in rest:
        fresh = (page for page in newest.pages if page > older.last_page)
        if newest.follows_journal and not all(fetch(db, page) for page in fresh):
            return older_id
    return newest_id
