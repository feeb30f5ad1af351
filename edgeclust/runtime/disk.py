"""`limits.disk`: what goes first when the state file nears it."""

import logging
import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from edgeclust.engine.residency.admission import shed
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.stream import Stream
from edgeclust.runtime.session import Session

if TYPE_CHECKING:
    from edgeclust.engine.sensors.sensor import SensorModel

log = logging.getLogger(__name__)

HIGH_WATER = 0.75
"""As a share of the limit. The rest is for SQLite's log and the snapshot being written."""
LOW_WATER = 0.5


def is_full(session: Session) -> bool:
    return (
        session.saving
        and session.store.file.used_bytes >= HIGH_WATER * session.engine.limits.disk_bytes
    )


def enforce_limit(session: Session) -> None:
    """The journal and the older snapshot go first, then past readings, then streams set aside,
    then the stalest sources."""
    engine, store = session.engine, session.store
    # A disk that fails here fails the next commit too, which reports it.
    with suppress(sqlite3.Error):
        if not is_full(session):
            return
        session.purge()
        # A model is saved anew without its readings, so there is room to do only some at a time.
        holders = [pair for pair in engine.slots() if pair[1].held and not pair[0].shared]
        for tenth in range(min(len(holders), 10)):
            if _needs_room(session):
                for stream, slot in holders[tenth::10]:
                    _drop_readings(session, stream, slot)
                session.purge()
        while _needs_room(session) and _drop_stalest(session):
            session.purge()
        store.shrink()


def _needs_room(session: Session) -> bool:
    limit = session.engine.limits.disk_bytes
    return session.saving and session.store.file.used_bytes > LOW_WATER * limit


def _drop_readings(session: Session, stream: Stream, slot: Slot) -> None:
    memory = stream.memory
    put_back = memory.unload if slot.resident else memory.page_out
    cast("SensorModel", memory.open(slot, stream)).history.clear()
    put_back(slot)
    session.commit_if_urgent()


def _drop_stalest(session: Session) -> bool:
    """Drop a tenth of what is kept. False if there is nothing left to drop."""
    engine = session.engine
    log.warning("the state file is near limits.disk, so the stalest state is being dropped")
    if engine.set_aside:
        stream = engine.set_aside[0]
        for slot in stream.slots.values():
            for source in stream.sources(slot):
                session.store.incidents.erase(stream.name, source, stream.incidents.count)
        engine.discard_set_aside()
        return True
    ranked = sorted(
        (pair for pair in engine.slots() if pair[1].admitted),
        key=lambda pair: (pair[0].shared, pair[1].established, pair[1].resident, pair[1].heard),
    )
    for stream, slot in ranked[: 1 + len(ranked) // 10]:
        shed(stream, slot, "its model was dropped to keep the state file within limits.disk")
        session.count("sources_dropped_for_disk")
    return bool(ranked)
