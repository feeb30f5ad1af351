"""In the first hour, the log tells what has been found and when each source will be ready."""

import logging
from time import monotonic, time

from edgeclust.engine.engine import Engine
from edgeclust.runtime.live.source_states import Key, SourceState
from edgeclust.text import some
from edgeclust.zones import find_zone, short_time

log = logging.getLogger(__name__)

SUMMARY_MINUTES = (1, 10, 60)
MOST_LOGGED = 100
"""Sources that get a line of their own. `status` has them all."""


class StartupLog:
    def __init__(self, engine: Engine, zone: str | None) -> None:
        self.engine, self.zone = engine, find_zone(zone)
        self.logged: set[Key] = set()
        self._summaries = [monotonic() + 60 * minutes for minutes in SUMMARY_MINUTES]

    def note(self, key: Key, state: SourceState) -> None:
        if state.ready_at and key not in self.logged and len(self.logged) < MOST_LOGGED:
            self.logged.add(key)
            log.info(
                "found %r; it will be ready at about %s",
                key[1],
                short_time(state.ready_at, self.zone, time()),
            )

    def step(self) -> None:
        if not self._summaries or monotonic() < self._summaries[0]:
            return
        del self._summaries[0]
        streams = [stream for stream in self.engine.streams.values() if not stream.shared]
        slots = [slot for stream in streams for slot in stream.slots.values()]
        if warming := [slot.key for slot in slots if not (slot.established or slot.unwatched)]:
            log.info("sources found: %d; warming up: %s", len(slots), some(warming))
        elif streams and not slots:
            log.info("no source found yet; `edgeclust status` shows what is being skipped")
