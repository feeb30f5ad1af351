"""Brings a state file of an older format up to date.

A new file is made in the current format, and runs none of these. So each must look at the format.
"""

from sqlite3 import Connection

from sqlite_utils import Database, Migrations

from edgeclust.storage.schema import CLEANUPS_TABLE, REWRITE, SCREEN, create_incidents, format_of

migrations = Migrations("edgeclust")


def migrate(db: Connection) -> None:
    migrations.apply(Database(db, execute_plugins=False))


@migrations()
def add_cleanups_and_incidents(db: Database) -> None:
    if format_of(db.conn) == 1:
        db.execute(CLEANUPS_TABLE)
        db.table("cleanups").insert_all([{"name": SCREEN}, {"name": REWRITE}])
        create_incidents(db.conn, "main")
        db.execute("PRAGMA user_version = 4")
