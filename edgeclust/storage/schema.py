"""The tables of the state file, as migrations."""

from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"edgc")
FORMAT = 1
"""Kept as the file's user_version. Raise it with any migration, of tables or of what they hold."""

migrations = Migrations("edgeclust")


@migrations()
def create_tables(db: Database) -> None:
    for table in ("journal", "snapshots", "pages"):
        db.create_table(table, {"id": int, "data": bytes}, pk="id", not_null=["data"])
    db.create_table("outbox", {"id": int, "data": bytes, "delivered": int}, pk="id")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")
