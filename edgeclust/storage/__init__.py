"""The state file: journal, snapshots, outbox and pages in SQLite."""
