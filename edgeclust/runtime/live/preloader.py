"""After a start, loads the resident models while the loop is idle.

Otherwise each would be loaded by its source's first message. Events are the same either way.
"""

from contextlib import suppress
from time import monotonic

from edgeclust.engine.residency.memory import Memory

SLICE_SECONDS = 0.005


class Preloader:
    def __init__(self, memory: Memory) -> None:
        self.memory, self.pending = memory, list(memory.residents)

    def step(self) -> None:
        until = monotonic() + SLICE_SECONDS
        while self.pending and monotonic() < until:
            slot = self.pending.pop()
            if stream := self.memory.residents.get(slot):
                # A model that fails here fails again at its first message, and is quarantined.
                with suppress(Exception):
                    slot.model = self.memory.peek(slot, stream)
