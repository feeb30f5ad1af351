"""Logging that suits journald and does not repeat itself."""

import logging
import os
import sys
from time import monotonic

from edgeclust.text import printable

QUIET_SECONDS = 600
MOST_REMEMBERED = 256
SYSLOG_LEVELS = {logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class RepeatFilter(logging.Filter):
    """Lets the same warning through once in a while. The counters say how often it happened."""

    def __init__(self) -> None:
        super().__init__()
        self.logged: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        # The first argument says what it is about; the rest is detail.
        key = record.msg, str(record.args[:1] if isinstance(record.args, tuple) else "")
        self.logged = {
            k: when for k, when in self.logged.items() if monotonic() - when < QUIET_SECONDS
        }
        if key in self.logged or len(self.logged) >= MOST_REMEMBERED:
            return False
        self.logged[key] = monotonic()
        return True


class JournalFormatter(logging.Formatter):
    def __init__(self, *, journal: bool) -> None:
        super().__init__()
        self.journal = journal

    def format(self, record: logging.LogRecord) -> str:
        if self.journal:
            prefix = f"<{SYSLOG_LEVELS.get(record.levelno, 3)}>"
        else:
            prefix = f"{record.levelname.lower()}: " * (record.levelno >= logging.WARNING)
        # Further lines are indented, so that a name with a line end cannot pass for a new entry.
        lines = super().format(record).rstrip("\n").split("\n")
        return prefix + f"\n{prefix}  ".join(map(printable, lines))


def to_stderr() -> None:
    """journald adds the time itself, and reads a leading <N> as the priority."""
    stream = os.fstat(2)
    journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JournalFormatter(journal=journal))
    handler.addFilter(RepeatFilter())
    logger = logging.getLogger("edgeclust")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
