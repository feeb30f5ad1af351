"""The tables of the state file."""

from sqlite3 import Connection

import msgspec

from edgeclust.storage.checksum import unseal

APPLICATION_ID = int.from_bytes(b"edgc")
FORMAT = 4
"""Kept as the file's user_version. Raise it with any migration, of tables or of what they hold."""

# Cleanups take several transactions, so each is listed in the file until it is done.
SCREEN = "screen"
"""The state may hold secrets, positions, or names that `reveal` no longer allows."""
REWRITE = "rewrite"
"""Something was erased, and may linger in older state, free pages or the log."""

OUTAGES = ""
"""The source under which the incident log files every outage."""

CLEANUPS_TABLE = "CREATE TABLE cleanups (name TEXT PRIMARY KEY)"


def prepare(db: Connection) -> None:
    """Give a new file its tables, or migrate one of an older format."""
    if (version := format_of(db)) == 0:
        with db:
            db.execute("BEGIN")
            _create_tables(db)
    elif version < FORMAT:
        from edgeclust.storage.migrations import migrate  # sqlite-utils takes 3 MiB

        migrate(db)


def format_of(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _create_tables(db: Connection) -> None:
    for table in ("journal", "snapshots", "pages"):
        db.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, data BLOB NOT NULL)")
    db.execute("CREATE TABLE outbox (id INTEGER PRIMARY KEY, data BLOB, delivered INTEGER)")
    db.execute(CLEANUPS_TABLE)
    create_incidents(db, "main")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT}")


def create_incidents(db: Connection, schema: str) -> None:
    """It starts with the incidents that the outbox still remembers."""
    columns = "id INTEGER PRIMARY KEY, stream TEXT, source TEXT, data BLOB"
    db.execute(f"CREATE TABLE {schema}.incidents ({columns})")
    db.execute(f"CREATE INDEX {schema}.incidents_by_source ON incidents (stream, source)")
    for number, blob in db.execute("SELECT id, data FROM outbox").fetchall():
        if (data := unseal(blob)) and "incident" in (event := msgspec.msgpack.decode(data)):
            row = [number, event["stream"], event["source"], blob]
            db.execute("INSERT INTO incidents VALUES (?, ?, ?, ?)", row)


def cleanups(db: Connection) -> set[str]:
    if format_of(db) == 1:  # opened only for reading, and so not migrated
        return {SCREEN, REWRITE}
    return {name for (name,) in db.execute("SELECT name FROM cleanups")}
