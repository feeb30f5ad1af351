"""The tables of the state file, as migrations."""

from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"edgc")
FORMAT = 2
"""Kept as the file's user_version. Raise it with any migration, of tables or of what they hold."""

SCREEN = "screen"
"""A chore: the state may hold secrets, positions, or names that `reveal` no longer allows."""
REWRITE = "rewrite"
"""A chore: something was erased, and may linger in older state, free pages or the log."""

migrations = Migrations("edgeclust")


@migrations()
def create_tables(db: Database) -> None:
    for table in ("journal", "snapshots", "pages"):
        db.create_table(table, {"id": int, "data": bytes}, pk="id", not_null=["data"])
    db.create_table("outbox", {"id": int, "data": bytes, "delivered": int}, pk="id")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


@migrations()
def add_chores(db: Database) -> None:
    """Work that takes several transactions is listed until it is done, so no crash skips it."""
    db.create_table("chores", {"name": str}, pk="name")
    if any(db[table].count for table in ("journal", "snapshots", "outbox")):
        db.conn.executemany("INSERT INTO chores VALUES (?)", [(SCREEN,), (REWRITE,)])
    db.execute("PRAGMA user_version = 2")


def chores(db: Database) -> set[str]:
    if not db["chores"].exists():  # format 1, opened only for reading
        return {SCREEN, REWRITE}
    return {name for (name,) in db.execute("SELECT name FROM chores")}
