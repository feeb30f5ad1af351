"""Which bridge each source comes through, and which bridges have said that they are offline."""

from math import inf
from sys import intern
from typing import TYPE_CHECKING

from edgeclust.engine.residency.slot import Slot
from edgeclust.state import Stateful

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream

SEVERAL = "+"
"""In place of a bridge, for a source that has come through more than one. No topic has it."""
RESTART_SECONDS = 120.0
"""A bridge that is back within this time has only restarted."""


class Bridges(Stateful):
    SAVED = ("offline",)

    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.offline: dict[str, float] = {}
        """Since when."""
        self._slots: dict[str, dict[Slot, None]] = {}

    def attach(self, slot: Slot, bridge: str) -> None:
        bridge = SEVERAL if slot.bridge not in ("", bridge) else bridge
        self.detach(slot)
        slot.bridge = intern(bridge)
        self.register(slot)

    def register(self, slot: Slot) -> None:
        if slot.bridge:
            self._slots.setdefault(slot.bridge, {})[slot] = None

    def detach(self, slot: Slot) -> None:
        if slot.bridge:
            del self._slots[slot.bridge][slot]
            if not self._slots[slot.bridge]:
                del self._slots[slot.bridge]
                self.offline.pop(slot.bridge, None)
            slot.bridge = ""

    def carried(self, bridge: str) -> list[Slot]:
        return sorted(self._slots.get(bridge, ()), key=lambda slot: slot.key)

    def lose(self, bridge: str) -> list[Slot]:
        """Returns the sources that are now to be missed sooner."""
        now, carried = self.stream.time, self.carried(bridge)
        awake = [slot for slot in carried if slot.expected and not self._is_asleep(slot, now)]
        since = self.offline.get(bridge)
        is_repeat = since is not None and all(slot.heard <= since for slot in carried)
        # A device with a will of its own is no bridge, and may well sleep between reports.
        if len(awake) < 2 or is_repeat:
            return []
        self.offline[bridge] = now
        return awake

    def deadline(self, slot: Slot) -> float:
        since = self.offline.get(slot.bridge, -inf)
        return since + RESTART_SECONDS if slot.heard <= since else inf

    def _is_asleep(self, slot: Slot, now: float) -> bool:
        is_resting = slot.habits.is_resting(now, self.stream.silence.hours)
        return is_resting and not slot.habits.is_on_demand(slot.cadence)
