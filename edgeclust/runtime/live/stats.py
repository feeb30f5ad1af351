"""The daemon's running totals, as it publishes them."""

import resource
from typing import Any

from edgeclust.runtime.session import Session


def stats(session: Session) -> dict[str, Any]:
    """Counts only: no topic, source or site is named."""
    engine, totals = session.engine, session.totals
    return {
        "received": totals.received,
        "skipped": dict(totals.skipped),
        "counters": dict(engine.counts + totals.faults + session.store.counts),
        "sources": sum(len(stream.slots) for stream in engine.streams.values()),
        "incidents": sum(
            len(stream.incidents.open) + len(stream.silence.outages.open)
            for stream in engine.streams.values()
        ),
        "events_waiting": len(session.store.outbox.waiting),
        "saving": session.saving,
        "memory_bytes": engine.memory.used,
        "peak_resident_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    }
