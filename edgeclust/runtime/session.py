"""The engine, bound to its state file.

One rule keeps it exact. A batch's inputs and the events that they caused are committed together,
and only then acknowledged and published. Recovery is the last snapshot plus the journal.
"""

import logging
import sqlite3
from pathlib import Path
from time import monotonic
from typing import Any, Self

import msgspec

from edgeclust import config
from edgeclust.records import Input
from edgeclust.runtime import aliases
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.journal import Batch, JournalGrowth
from edgeclust.runtime.recovery import limit_histories, recover, snapshot_state
from edgeclust.storage.file import is_damage
from edgeclust.storage.incident_log import MOST_EVENTS
from edgeclust.storage.outbox import MOST_WAITING
from edgeclust.storage.pages import DELETIONS_PER_COMMIT
from edgeclust.storage.schema import REWRITE, SCREEN
from edgeclust.storage.store import Snapshot, Store

log = logging.getLogger(__name__)

SLICE_SECONDS = 0.005
MOST_UNWRITTEN_BYTES = 2**19
RETRY_SECONDS = 10
DISK_PER_EVENT = 8192
"""The outbox and the incident log each hold one event for so many bytes of `limits.disk`."""


class Session:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.store = Store(path, read_only=read_only)
        self.batch, self.intake = Batch(), Intake({})
        self.saving = True
        """False from a failed commit until a whole snapshot has made up for it."""
        self._snapshot: Snapshot | None = None
        self._failed_at = monotonic()
        self._failure = Exception()
        try:
            self.engine, self.totals, self._growth = recover(self.store)
            if SCREEN in self.store.cleanups:
                from edgeclust.runtime.format1 import private_fields

                private_fields.screen(self.engine, self.store.outbox, self.totals.decoders)
            if self.store.cleanups and not read_only:
                self.rewrite()
        except BaseException:
            self.store.file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.file.close()

    def configure(self, settings: config.Config) -> None:
        """The journal does not hold settings, so a change of them starts with a snapshot."""
        engine = self.engine
        before = {name: stream.settings for name, stream in engine.streams.items()}, engine.limits
        # So do faults met in recovery, or each start would meet them again.
        if before != (settings.streams, settings.limits) or self.store.counts:
            self.commit()
            browsing = aliases.browsing_settings(engine)
            engine.configure(settings.streams, settings.limits)
            limit_histories(engine)
            if any(before[0].get(name) != settings.streams.get(name) for name in browsing):
                aliases.follow(engine, self.store.outbox, browsing)
                self.totals.digest_state.erase(lambda item: item.stream in browsing)
                self.rewrite()
            else:
                self.snapshot(follows_journal=False)
        events = settings.limits.disk_bytes // DISK_PER_EVENT
        self.store.outbox.capacity = min(MOST_WAITING, events)
        self.store.incidents.capacity = min(MOST_EVENTS, events)
        self.listen(settings.streams)

    def listen(self, streams: dict[str, config.StreamConfig]) -> None:
        """Give messages to these streams, and to no others."""
        self.intake = Intake(streams)
        self.intake.restore(self.totals.decoders)

    def feed(self, stream: str, item: Input) -> Any:
        """The one way into the engine: whatever it takes goes into the journal too."""
        result = self.engine.feed(stream, item)
        self.batch.inputs.append((stream, item))
        return result

    def count(self, fault: str, times: int = 1) -> None:
        self.store.counts[fault] += times

    @property
    def has_news(self) -> bool:
        """Whether anything awaits a commit. Counters and idle ticks can wait for other news."""
        return bool(self.batch.received or self.store.outbox.unwritten)

    @property
    def is_urgent(self) -> bool:
        """Whether an event is waiting, or more pages than memory should hold."""
        is_overfull = self.saving and self.store.pages.unwritten_bytes > MOST_UNWRITTEN_BYTES
        return bool(self.engine.events) or is_overfull

    def commit(self, snapshot: Snapshot | None = None) -> None:
        """If the disk refuses, carry on from memory: alerts matter more than their record."""
        batch, self.batch = self.batch, Batch()
        batch.faults, batch.decoders = dict(self.store.counts), self.intake.take_changes()
        self.store.counts.clear()
        self.totals.add(batch)
        self.store.outbox.add(self.engine.events)
        self.engine.events.clear()
        for name, stream in self.engine.streams.items():
            while stream.incidents.erased:
                self.store.incidents.erase(name, *stream.incidents.erased.popitem())
        if not self.saving:
            return
        entry = msgspec.msgpack.encode(batch) if batch != Batch() else None
        if entry:
            self._growth.add(batch, entry)
        try:
            self.store.commit(entry, snapshot)
        except (sqlite3.Error, OSError) as error:
            self._fail(error)

    def commit_if_urgent(self) -> None:
        if self.is_urgent:
            self.commit()

    def maintain(self) -> bool:
        """Do a short slice of background work. True if there is more to do at once."""
        if not self.saving:
            if monotonic() - self._failed_at >= RETRY_SECONDS:
                self.snapshot()
            return False
        if self._snapshot:
            self._continue_snapshot()
        elif self.store.has_garbage(spare_pages=DELETIONS_PER_COMMIT):
            self.commit()
        elif not self._growth.calls_for_snapshot(self.engine):
            return False
        elif self.store.cleanups:
            self.rewrite()
        else:
            self._begin_snapshot(follows_journal=True)
        return True

    def snapshot(self, *, follows_journal: bool = True) -> None:
        """Take a whole snapshot now."""
        recovering = not self.saving
        if recovering and not self._disk_is_back():
            return
        if self._snapshot:
            self._finish_snapshot()
        self._begin_snapshot(follows_journal=follows_journal and not recovering)
        self._finish_snapshot()
        while self.saving and self.store.has_garbage():
            self.commit()
        if recovering and self.saving:
            log.info("saving to %s again", self.store.file.path)

    def purge(self) -> None:
        """Snapshot until neither the journal nor an older snapshot holds anything of the past."""
        self.snapshot(follows_journal=False)
        self.snapshot()

    def rewrite(self) -> bool:
        """Leave no trace of what was erased. If that fails, it is tried again until it works."""
        self.store.cleanups.add(REWRITE)
        self.totals.examples.clear()
        self.purge()
        try:
            if self.saving:
                self.store.scrub()
        except (sqlite3.Error, OSError) as error:
            log.error(
                "erased data is still in the state file, which cannot be rewritten: %s", error
            )
        return not self.store.cleanups

    def _begin_snapshot(self, *, follows_journal: bool) -> None:
        self.commit()
        state = snapshot_state(self.engine, self.totals)
        self._snapshot = self.store.begin_snapshot(
            state, self.engine.pages(), follows_journal=follows_journal
        )
        self._growth = JournalGrowth()

    def _continue_snapshot(self) -> None:
        """Write some of its pages; or, with none left, commit it."""
        until = monotonic() + SLICE_SECONDS
        if not self._write_page():
            self._finish_snapshot()
        while monotonic() < until and not self.is_urgent and self._write_page():
            pass

    def _write_page(self) -> bool:
        """One of those that the snapshot under way still lacks. False if there is none."""
        return self.store.write_overflow_page() or self.engine.memory.write_one()

    def _finish_snapshot(self) -> None:
        while self._write_page():
            self.commit_if_urgent()
        snapshot, self._snapshot = self._snapshot, None
        self.commit(snapshot)
        if not self.saving:
            self.store.abandon_snapshot()

    def _fail(self, error: Exception) -> None:
        self.saving = self.store.pages.has_room = False
        self._snapshot, self._failed_at, self._failure = None, monotonic(), error
        self.store.abandon_snapshot()
        self.count("commits_failed")
        log.error("not saving (%s); still detecting and alerting, and will keep trying", error)

    def _disk_is_back(self) -> bool:
        try:
            if is_damage(self._failure):
                self.store.start_over(self._failure, self.engine.pages())
            self.store.commit(msgspec.msgpack.encode(Batch()))
        except (sqlite3.Error, OSError) as error:
            self._failed_at, self._failure = monotonic(), error
            return False
        self.saving = self.store.pages.has_room = True
        return True
