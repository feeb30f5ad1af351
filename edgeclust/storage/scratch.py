"""Pages for a model that has no state file."""

from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING
from weakref import finalize

if TYPE_CHECKING:
    from sqlite3 import Connection


class ScratchPages:
    """Kept in a temporary SQLite file, made on first use and deleted with this object."""

    has_room = True

    def __init__(self) -> None:
        self._numbers = count(1)
        self.written = self.reads = 0

    @cached_property
    def _db(self) -> "Connection":
        import sqlite3

        db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        finalize(self, db.close)
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -256;"
            "CREATE TABLE pages (id INTEGER PRIMARY KEY, data BLOB)"
        )
        return db

    def reserve(self) -> int:
        return next(self._numbers)

    def write(self, page: int, data: bytes) -> None:
        self._db.execute("INSERT INTO pages VALUES (?, ?)", (page, data))
        self.written += 1

    def read(self, page: int) -> bytes | None:
        self.reads += 1
        row = self._db.execute("SELECT data FROM pages WHERE id = ?", (page,)).fetchone()
        return row[0] if row else None

    def free(self, page: int) -> None:
        self._db.execute("DELETE FROM pages WHERE id = ?", (page,))

    def save(self) -> dict[int, bytes]:
        return dict(self._db.execute("SELECT id, data FROM pages")) if self.written else {}

    def restore(self, pages: dict[int, bytes]) -> None:
        """Hold these pages and no others."""
        if self.written:
            self._db.execute("DELETE FROM pages")
        for page, data in pages.items():
            self.write(page, data)
        self._numbers = count(max(pages, default=0) + 1)
