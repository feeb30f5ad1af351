"""The tables of the state file, as migrations."""

import msgspec
from sqlite_utils import Database, Migrations

from edgeclust.storage.checksum import unseal

APPLICATION_ID = int.from_bytes(b"edgc")
FORMAT = 4
"""Kept as the file's user_version. Raise it with any migration, of tables or of what they hold."""

SCREEN = "screen"
"""A cleanup: the state may hold secrets, positions, or names that `reveal` no longer allows."""
REWRITE = "rewrite"
"""A cleanup: something was erased, and may linger in older state, free pages or the log."""

OUTAGES = ""
"""The source under which the incident log files every outage."""

migrations = Migrations("edgeclust")


@migrations()
def create_tables(db: Database) -> None:
    for table in ("journal", "snapshots", "pages"):
        db.create_table(table, {"id": int, "data": bytes}, pk="id", not_null=["data"])
    db.create_table("outbox", {"id": int, "data": bytes, "delivered": int}, pk="id")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


@migrations()
def add_chores_and_incidents(db: Database) -> None:
    """Work that takes several transactions is listed until it is done, so no crash skips it."""
    db.create_table("cleanups", {"name": str}, pk="name")
    if any(db[table].count for table in ("journal", "snapshots", "outbox")):
        db.conn.executemany("INSERT INTO cleanups VALUES (?)", [(SCREEN,), (REWRITE,)])
    create_incidents(db, "main")
    db.execute(f"PRAGMA user_version = {FORMAT}")


def create_incidents(db: Database, schema: str) -> None:
    """It starts with the incidents that the outbox still remembers."""
    columns = "id INTEGER PRIMARY KEY, stream TEXT, source TEXT, data BLOB"
    db.execute(f"CREATE TABLE {schema}.incidents ({columns})")
    db.execute(f"CREATE INDEX {schema}.incidents_by_source ON incidents (stream, source)")
    for number, blob in db.execute("SELECT id, data FROM outbox").fetchall():
        if (data := unseal(blob)) and "incident" in (event := msgspec.msgpack.decode(data)):
            source = OUTAGES if "members" in event else event["source"]
            row = [number, event["stream"], source, blob]
            db.conn.execute("INSERT INTO incidents VALUES (?, ?, ?, ?)", row)


def cleanups(db: Database) -> set[str]:
    if not db["cleanups"].exists():  # format 1, opened only for reading
        return {SCREEN, REWRITE}
    return {name for (name,) in db.execute("SELECT name FROM cleanups")}
