"""The page store. A page that a snapshot may refer to is deleted only by a later snapshot."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Collection

from edgeclust.storage.checksum import seal, unseal
from edgeclust.storage.file import StateFile, is_damage

log = logging.getLogger(__name__)

DELETIONS_PER_COMMIT = 32
"""More would stall the loop."""


class PageStore:
    """Writes and frees wait in memory for the next commit, so short-lived pages cost no wear."""

    def __init__(self, file: StateFile, counts: Counter[str]) -> None:
        self.file, self.counts = file, counts
        self.has_room = True
        self.last = 0
        self.protected = 0
        """Pages up to this number are, or are about to be, in a snapshot."""
        self.unwritten: dict[int, bytes] = {}
        self.unwritten_bytes = 0
        self.undeleted: list[int] = []

    def rewind(self, db: sqlite3.Connection, last: int) -> None:
        """Return to a snapshot. Later pages are orphans: the journal will write them again."""
        later = db.execute("SELECT id FROM pages WHERE id > ?", [last])
        self.undeleted = [page for (page,) in later]
        self.protected, self.last = last, max(self.undeleted, default=last)

    def reserve(self) -> int:
        self.last += 1
        return self.last

    def write(self, page: int, data: bytes) -> None:
        self.unwritten[page] = data
        self.unwritten_bytes += len(data)

    def read(self, page: int) -> bytes | None:
        data = self.unwritten.get(page) or fetch(self.file.db, page)
        if data is None:
            self.counts["pages_damaged"] += 1
            log.warning("page %d of the state file is damaged; what it held is lost", page)
        return data

    def free(self, page: int) -> None:
        if page <= self.protected:
            return
        if page in self.unwritten:
            self.unwritten_bytes -= len(self.unwritten.pop(page))
        else:
            self.undeleted.append(page)

    def flush(self, db: sqlite3.Connection) -> None:
        """Call within a transaction, and `flushed` once it has committed."""
        rows = ((page, seal(data)) for page, data in self.unwritten.items())
        db.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?)", rows)
        db.executemany(
            "DELETE FROM pages WHERE id = ?", zip(self.undeleted[-DELETIONS_PER_COMMIT:])
        )

    def flushed(self) -> None:
        self.unwritten, self.unwritten_bytes = {}, 0
        del self.undeleted[-DELETIONS_PER_COMMIT:]

    def sweep(self, keep: Collection[int]) -> None:
        """Mark for deletion all that a snapshot now committed leaves unused."""
        stored = self.file.db.execute("SELECT id FROM pages WHERE id <= ?", [self.protected])
        later = [page for page in self.undeleted if page > self.protected]
        self.undeleted = [page for (page,) in stored if page not in keep] + later


def fetch(db: sqlite3.Connection, page: int) -> bytes | None:
    try:
        row = db.execute("SELECT data FROM pages WHERE id = ?", [page]).fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return None
    return unseal(row[0]) if row else None
