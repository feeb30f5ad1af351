"""Opening the state file: one writer, owner-only, and never at the cost of what it holds."""

import errno
import fcntl
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from edgeclust.errors import UserError
from edgeclust.storage.schema import APPLICATION_ID, FORMAT, prepare

log = logging.getLogger(__name__)

DISK_ERRORS = (errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EIO)
SQLITE_HEADER = b"SQLite format 3\0"
APPLICATION_ID_BYTES = slice(68, 72)
"""Where it lies in an SQLite file."""
PRAGMAS = """
    PRAGMA page_size = 1024;  -- each commit rewrites a few whole pages, however little it adds
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;  -- NORMAL loses acknowledged commits in a power cut
    PRAGMA secure_delete = OFF;  -- it doubles writes; `forget` rewrites the file instead
    PRAGMA cache_size = -256;
    PRAGMA wal_autocheckpoint = 1000;
    PRAGMA journal_size_limit = 1048576;
"""


class InUse(UserError):
    """Another process is writing this state file."""


class StateFile:
    """While the disk refuses writes, `db` is a read-only view and each transaction tries again."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self.read_only = path, read_only
        self.writable = False
        self._lock: int | None = None
        self._inode = 0
        self.db = _empty()

    def open(self) -> None:
        if self.read_only:
            require_readable(self.path)
        if self._lock is None:
            require_ours(self.path)
        try:
            if not self.read_only:
                self._open_for_writing()
                return
        except sqlite3.OperationalError as error:
            log.warning("cannot write %s: %s", self.path, error)
        except OSError as error:
            if error.errno not in DISK_ERRORS:
                raise UserError(f"cannot keep state in {self.path}: {error.strerror}") from None
        if self.path.exists() and self.path.stat().st_size:
            alone = self._lock is not None or not os.access(self.path.parent, os.W_OK)
            self.db = _open_for_reading(self.path, alone=alone)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if not self.writable:
            self._open_for_writing()
        elif not self.path.exists() or self.path.stat().st_ino != self._inode:
            raise sqlite3.DatabaseError("the state file was deleted or replaced while in use")
        try:
            with self.db:
                self.db.execute("BEGIN")
                yield self.db
        except sqlite3.Error:
            self.writable = False  # a remounted disk needs a fresh connection
            raise

    def set_aside(self, why: object) -> sqlite3.Connection:
        """Keep a damaged file under another name and start a new one. Returns the old one."""
        names = (Path(f"{self.path}.damaged-{number}") for number in count(1))
        target = next(name for name in names if not name.exists())
        log.error("%s is damaged (%s); it is kept as %s", self.path, why, target.name)
        for suffix in ("", "-wal", "-shm"):
            if (part := Path(f"{self.path}{suffix}")).exists():
                part.rename(f"{target}{suffix}")
        damaged, self.db, self.writable = self.db, _empty(), False
        self.open()
        return damaged

    def scrub(self) -> None:
        """Rewrite the file, so that nothing deleted lingers in its free pages or its log."""
        self.db.execute("VACUUM")
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @property
    def used_bytes(self) -> int:
        pages, free, size = self.db.execute(
            "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        return int((pages - free) * size)

    def close(self) -> None:
        self.db.close()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _open_for_writing(self) -> None:
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if self._lock is None:
            self._lock = lock(self.path)
        if not self.path.exists():
            os.close(create(self.path))
        elif not self.path.is_file() or not os.access(self.path, os.R_OK):
            raise UserError(f"cannot keep state in {self.path}: it is not a file that we may read")
        elif self.path.stat().st_size:
            # The file may have been replaced since we first looked.
            _open_for_reading(self.path, alone=True).close()
        db = _connect(self.path.resolve().as_uri())
        db.executescript(PRAGMAS)
        prepare(db)
        self.db.close()
        self.db, self.writable, self._inode = db, True, self.path.stat().st_ino


def require_readable(path: Path) -> None:
    try:
        path.open("rb").close()
    except FileNotFoundError:
        raise UserError(f"there is no state file at {path}; name one with --state") from None
    except OSError as error:
        hint = "; try sudo" * isinstance(error, PermissionError)
        raise UserError(f"cannot read {path}: {error.strerror}{hint}") from None


def require_ours(path: Path) -> None:
    """Refuse, untouched, a file that we cannot use and have no right to set aside.

    Call it before connecting: closing any handle on a file drops this process's SQLite locks on it.
    """
    if not os.path.exists(path):  # noqa: PTH110 (which raises)
        return
    if not path.is_file():
        raise UserError(f"cannot keep state in {path}: it is not a file")
    if not path.stat().st_size:
        return
    require_readable(path)
    with path.open("rb") as file:
        header = file.read(APPLICATION_ID_BYTES.stop)
    # Damage may take the header too. Our empty lock file then shows that we kept state here.
    lock_file = Path(f"{path}.lock")
    was_ours = int.from_bytes(header[APPLICATION_ID_BYTES]) == APPLICATION_ID or (
        lock_file.is_file() and not lock_file.stat().st_size
    )
    is_sound = header.startswith(SQLITE_HEADER)
    if is_sound:
        try:
            _open_for_reading(path, alone=True).close()
        except sqlite3.DatabaseError:
            is_sound = False
    if not (is_sound or was_ours):
        raise UserError(f"{path} is not a state file; choose another path")


def draft_folder(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


def is_damage(error: BaseException) -> bool:
    """As opposed to a disk that is full, read-only or busy."""
    return type(error) is sqlite3.DatabaseError


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, isolation_level=None)


def _empty() -> sqlite3.Connection:
    db = _connect(":memory:")
    prepare(db)
    return db


def _open_for_reading(path: Path, *, alone: bool) -> sqlite3.Connection:
    """With no writer and nothing in the log, this works even on a full or read-only disk."""
    log_file = Path(f"{path.resolve()}-wal")
    immutable = alone and not (log_file.exists() and log_file.stat().st_size)
    db = _connect(f"{path.resolve().as_uri()}?mode=ro&immutable={immutable:d}")
    with closing(db.execute("SELECT * FROM pragma_application_id, pragma_user_version")) as rows:
        application, version = rows.fetchone()
    if application != APPLICATION_ID:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        if version or any(not name.startswith("_sqlite_migrations") for (name,) in tables):
            raise UserError(f"{path} is some other program's database; choose another path")
        db.close()
        return _empty()
    if version not in (1, FORMAT):
        raise UserError(f"{path} is from a newer edgeclust; upgrade, or choose another path")
    return db


def create(path: Path) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if os.geteuid() == 0:  # under sudo, the service's own user must still be able to open it
        folder = path.parent.stat()
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


def lock(path: Path) -> int:
    """Become the file's one writer, until the descriptor is closed."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor = create(Path(f"{path}.lock"))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InUse(f"another edgeclust is using {path}; stop it, or choose another") from None
    # A writer that was killed may have left a copy, which `forget` would not reach.
    if (draft := draft_folder(path)).exists():
        from shutil import rmtree  # it loads every compression library

        rmtree(draft, ignore_errors=True)
    return descriptor
