"""The state as of the last commit: the last snapshot, with the journal fed to it again."""

import sqlite3

import msgspec

from edgeclust.engine.engine import Engine
from edgeclust.errors import UserError
from edgeclust.runtime.journal import Batch, JournalGrowth, Totals
from edgeclust.state import pack, unpack
from edgeclust.storage.file import is_damage
from edgeclust.storage.store import Store

HISTORY_SHARE_OF_DISK = 1 / 8
TOTALS = "ledger"
"""Their key in a snapshot, since format 1."""


def snapshot_state(engine: Engine, totals: Totals) -> bytes:
    return pack({"engine": engine, TOTALS: totals.as_batch()})


def recover(store: Store) -> tuple[Engine, Totals, JournalGrowth]:
    """A writer sets a damaged file aside, and starts afresh."""
    try:
        return _load(store)
    except sqlite3.DatabaseError as error:
        if store.file.read_only or not is_damage(error):
            raise UserError(f"cannot read {store.file.path}: {error}") from None
        store.start_over(error, [])
        return _load(store)


def limit_histories(engine: Engine) -> None:
    """Give each source an equal share of the disk for its past readings."""

    def allowance() -> int:
        return int(HISTORY_SHARE_OF_DISK * engine.limits.disk_bytes) // engine.memory.slots

    for stream in (*engine.streams.values(), *engine.set_aside):
        stream.context.history_bytes = allowance


def _load(store: Store) -> tuple[Engine, Totals, JournalGrowth]:
    engine, totals, growth = Engine(store.pages), Totals(), JournalGrowth()
    if saved := store.load():
        state = unpack(saved)
        engine.restore(state["engine"])
        totals.add(msgspec.convert(state[TOTALS], Batch))
    limit_histories(engine)
    decode = msgspec.msgpack.Decoder(Batch).decode
    for entry in store.journal():
        batch = decode(entry)
        totals.add(batch)
        growth.add(batch, entry)
        for stream, item in batch.inputs:
            try:
                engine.feed(stream, item)
            except (KeyError, UserError):
                # Only after damage: the journal goes on from a state that we no longer have.
                store.counts["journal_inputs_unusable"] += 1
        engine.events.clear()  # they went to the outbox with their batch
    return engine, totals, growth
