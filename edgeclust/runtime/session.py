"""Commit and recover: the engine, bound to its state file.

One rule keeps it exact. A batch's inputs and the events that they caused are committed together,
and only then acknowledged and published. Recovery is the last snapshot plus the journal.
"""

import logging
import sqlite3
from collections import Counter
from pathlib import Path
from time import monotonic
from typing import Any, Self

import msgspec
from msgspec import Struct

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.errors import UserError
from edgeclust.records import Input
from edgeclust.runtime import aliases
from edgeclust.runtime.digest_state import DigestState
from edgeclust.runtime.format1 import private_fields
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.mqtt.receipts import Receipts
from edgeclust.state import State, pack, unpack
from edgeclust.storage.file import is_damage
from edgeclust.storage.incident_log import MOST_EVENTS
from edgeclust.storage.outbox import MOST_WAITING
from edgeclust.storage.pages import DELETIONS_PER_COMMIT
from edgeclust.storage.schema import REWRITE, SCREEN
from edgeclust.storage.store import Snapshot, Store

log = logging.getLogger(__name__)

SNAPSHOT_SECONDS = 6 * 3600
SNAPSHOT_INPUTS = 60_000
SNAPSHOT_INPUTS_PER_MODEL = 200
SLICE_SECONDS = 0.005
MOST_UNWRITTEN_BYTES = 2**19
RETRY_SECONDS = 10
JOURNAL_SHARE_OF_DISK = 1 / 8
HISTORY_SHARE_OF_DISK = 1 / 8
DISK_PER_EVENT = 8192


class Batch(Struct, omit_defaults=True):
    """One journal entry: all that has happened since the one before."""

    inputs: list[tuple[str, Input]] = []
    received: int = 0
    skipped: dict[str, int] = {}
    examples: dict[str, str] = {}
    faults: dict[str, int] = {}
    new_broker_session: bool = False
    receipts: list[int] = []
    decoders: dict[str, State] = {}
    filters: list[str] | None = None
    digest_state: DigestState | None = None


class Totals:
    """What must outlive a restart besides the engine: the sum of all batches."""

    def __init__(self) -> None:
        self.received = 0
        self.skipped: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.faults: Counter[str] = Counter()
        self.receipts = Receipts()
        self.decoders: dict[str, State] = {}
        self.filters: list[str] = []
        self.digest_state = DigestState()

    def add(self, batch: Batch) -> None:
        self.received += batch.received
        self.skipped.update(batch.skipped)
        self.examples.update(batch.examples)
        self.faults.update(batch.faults)
        if batch.new_broker_session:
            self.receipts = Receipts()
        self.receipts.committed.extend(batch.receipts)
        self.decoders.update(batch.decoders)
        self.digest_state = batch.digest_state or self.digest_state
        self.filters = self.filters if batch.filters is None else batch.filters

    def total(self) -> Batch:
        totals: State = vars(self) | {"receipts": list(self.receipts.committed)}
        return Batch(**totals)


class Session:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.store = Store(path, read_only=read_only)
        self.batch, self.intake = Batch(), Intake({})
        self.saving = True
        """False from a failed commit until a whole snapshot has made up for it."""
        self._snapshot: Snapshot | None = None
        self._snapshot_at = self._failed_at = monotonic()
        self._journal_inputs = self._journal_bytes = 0
        self._failure = Exception()
        try:
            try:
                self._recover()
            except sqlite3.DatabaseError as error:
                if read_only or not is_damage(error):
                    raise UserError(f"cannot read {path}: {error}") from None
                self.store.start_over(error, [])
                self._recover()
            if SCREEN in self.store.cleanups:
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

    def _recover(self) -> None:
        self.engine, self.totals = Engine(self.store.pages), Totals()
        if saved := self.store.load():
            state = unpack(saved)
            self.engine.restore(state["engine"])
            self.totals.add(msgspec.convert(state["ledger"], Batch))
        self._keep_history()
        decode = msgspec.msgpack.Decoder(Batch).decode
        for entry in self.store.journal():
            batch = decode(entry)
            self.totals.add(batch)
            self._note_journalled(batch, entry)
            for stream, item in batch.inputs:
                try:
                    self.engine.feed(stream, item)
                except (KeyError, UserError):
                    # Only after damage: the journal goes on from a state that we no longer have.
                    self.store.counts["journal_inputs_unusable"] += 1
            self.engine.events.clear()  # they went to the outbox with their batch

    def _keep_history(self) -> None:
        engine = self.engine

        def allowance() -> int:
            return int(HISTORY_SHARE_OF_DISK * engine.limits.disk_bytes) // engine.memory.slots

        for stream in (*engine.streams.values(), *engine.set_aside):
            stream.context.history_bytes = allowance

    def configure(self, settings: config.Config) -> None:
        """The journal does not hold settings, so a change of them starts with a snapshot."""
        engine = self.engine
        before = {name: stream.settings for name, stream in engine.streams.items()}, engine.limits
        if before != (settings.streams, settings.limits) or self.store.counts:
            self.commit()
            browsing = aliases.browsing_settings(engine)
            engine.configure(settings.streams, settings.limits)
            self._keep_history()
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
        crowded = self.saving and self.store.pages.unwritten_bytes > MOST_UNWRITTEN_BYTES
        return bool(self.engine.events) or crowded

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
        self._note_journalled(batch, entry or b"")
        try:
            self.store.commit(entry, snapshot)
        except (sqlite3.Error, OSError) as error:
            self._fail(error)

    def maintain(self) -> bool:
        """Do a short slice of background work. True if there is more to do at once."""
        if not self.saving:
            if monotonic() - self._failed_at >= RETRY_SECONDS:
                self.snapshot()
            return False
        if self._snapshot is None and self._snapshot_is_due():
            if self.store.cleanups:
                self.rewrite()
                return False
            self._begin_snapshot(follows_journal=True)
        if self._snapshot is None:
            if behind := len(self.store.pages.undeleted) > DELETIONS_PER_COMMIT:
                self.commit()
            return behind
        until = monotonic() + SLICE_SECONDS
        while self.engine.memory.settle_one():
            if monotonic() > until or self.is_urgent:
                return True
        self._finish_snapshot()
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
        while self.saving and self.store.pages.undeleted:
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

    def _snapshot_is_due(self) -> bool:
        most = max(SNAPSHOT_INPUTS, SNAPSHOT_INPUTS_PER_MODEL * len(self.engine.memory.residents))
        return self._journal_inputs > 0 and (
            self._journal_inputs >= most
            or self._journal_bytes >= JOURNAL_SHARE_OF_DISK * self.engine.limits.disk_bytes
            or monotonic() - self._snapshot_at >= SNAPSHOT_SECONDS
        )

    def _begin_snapshot(self, *, follows_journal: bool) -> None:
        self.commit()
        state = {"engine": self.engine, "ledger": self.totals.total()}
        self._snapshot = self.store.begin_snapshot(
            pack(state), self.engine.pages(), follows_journal=follows_journal
        )
        self._snapshot_at = monotonic()
        self._journal_inputs = self._journal_bytes = 0

    def _finish_snapshot(self) -> None:
        while self.engine.memory.settle_one():
            if self.is_urgent:
                self.commit()
        snapshot, self._snapshot = self._snapshot, None
        self.commit(snapshot)
        if not self.saving:
            self.store.abandon_snapshot()

    def _note_journalled(self, batch: Batch, entry: bytes) -> None:
        self._journal_inputs += len(batch.inputs) + 1 if entry else 0
        self._journal_bytes += len(entry)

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
