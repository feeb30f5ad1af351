"""The memory limit: which models are resident, and how they travel to pages and back.

Snapshots use the same pages. `checkpoint` only reserves one for each changed model. They are then
written a few at a time, or just before the model next changes, as in copy-on-write.
"""

import logging
from collections import Counter
from typing import Protocol

from edgeclust.engine.model import Model
from edgeclust.engine.residency.slot import Slot
from edgeclust.state import Pages, Stateful, pack, unpack
from edgeclust.weighing import weigh

log = logging.getLogger(__name__)

SLOT_BYTES = 1024
LOW_WATER = 0.9
"""Sources are admitted below this share of the limit, which leaves the rest room to grow."""
REFUSALS_PER_SEARCH = 64
BYTES_WEIGHED_PER_RECORD = 256
MOST_WAITING = 4096
"""Sources known by name alone. They are outside the limit, so that they displace no model."""

# To spare the card, page-outs are limited by a token bucket.
ALLOWANCE_BYTES = 2**30
ALLOWANCE_BYTES_PER_SECOND = 128 * 2**20 / 86400


class Owner(Protocol):
    """The stream that a slot belongs to."""

    shared: bool

    @property
    def time(self) -> float: ...

    def build(self, pages: Pages, source: str) -> Model: ...


class Memory(Stateful):
    SAVED = ("refusals_left", "refused_age", "spent", "spent_at")

    def __init__(self, limit: int, pages: Pages, counts: Counter[str]) -> None:
        self.limit, self.pages, self.counts = limit, pages, counts
        self.used = self.slots = 0
        self.residents: dict[Slot, Owner] = {}
        self.unwritten: dict[Slot, None] = {}
        self.waiting = 0
        self.refusals_left, self.refused_age = 0, -1.0
        """After a failed search for room, so many sources no older are refused without another."""
        self.spent, self.spent_at = 0.0, 0.0
        """The bytes of the allowance for page-outs that were used up, and at what time."""

    @property
    def is_crowded(self) -> bool:
        """Whether slots alone take half of the memory."""
        return self.slots * SLOT_BYTES >= self.limit // 2

    def register(self, slot: Slot, owner: Owner) -> None:
        if not slot.admitted:
            self.waiting += 1
            return
        self.slots += 1
        self.used += SLOT_BYTES
        if slot.resident:
            self.residents[slot] = owner
            self.used += slot.nbytes

    def drop(self, slot: Slot) -> None:
        self.clear(slot)
        if not slot.admitted:
            self.waiting -= 1
            return
        self.slots -= 1
        self.used -= SLOT_BYTES

    def clear(self, slot: Slot) -> None:
        """Discard the slot's model and all its pages."""
        self._write_page(slot)
        self._leave(slot)
        for page in filter(None, (slot.page, *slot.held)):
            self.pages.free(page)
        slot.page, slot.held, slot.nbytes, slot.dirty = 0, [], 0, False

    def has_room_for(self, slot: Slot, owner: Owner) -> bool:
        """Make room for a model that is not resident, by paging out idle or younger ones."""
        target = int(LOW_WATER * self.limit) - slot.nbytes
        if self.used <= target or owner.shared:
            return True
        age = slot.clock if slot.established else -1.0
        if self.refusals_left and age <= self.refused_age:
            self.refusals_left -= 1
            return False
        # Freeing a little extra saves a search for each of the next few.
        self._evict_idle(target - self.limit // 50, owner.time)
        if slot.established:
            target = self.limit - slot.nbytes
            juniors = [each for each in self._by_seniority() if each.seniority < slot.seniority]
            if self.used - sum(each.nbytes for each in juniors) <= target:
                self._evict(juniors, target)
        self.refusals_left, self.refused_age = REFUSALS_PER_SEARCH * (self.used > target), age
        return self.used <= target

    @property
    def has_just_searched(self) -> bool:
        return self.refusals_left == REFUSALS_PER_SEARCH

    def open(self, slot: Slot, owner: Owner) -> Model:
        """The slot's model, resident and about to be changed."""
        self._write_page(slot)
        if not slot.resident:
            slot.resident, self.residents[slot] = True, owner
            self.used += slot.nbytes
            self.counts["pages_read"] += bool(slot.page)
        slot.model, slot.dirty = self.peek(slot, owner), True
        return slot.loaded

    def peek(self, slot: Slot, owner: Owner) -> Model:
        """The slot's model, to be read only. One whose page is damaged starts afresh."""
        if slot.model is not None:
            return slot.loaded
        data = self.pages.read(slot.page) if slot.page else None
        state = data and unpack(data)
        if not state:
            while slot.held:
                self.pages.free(slot.held.pop())
        model = owner.build(HeldPages(self.pages, slot.held), slot.key)
        if state:
            model.restore(state)
        return model

    def weigh(self, slot: Slot, owner: Owner) -> None:
        """Account for a model's growth. If all are busy, the youngest make way."""
        # A model grows fast only by gaining fields or clients. Otherwise it is weighed every 2^k
        # records, where k grows with its age and size, since weighing takes time.
        model, wait = slot.loaded, min(slot.records // 2, slot.nbytes // BYTES_WEIGHED_PER_RECORD)
        if model.width != slot.width or not slot.records % (1 << wait.bit_length()):
            nbytes = weigh(model)
            self.used += nbytes - slot.nbytes
            slot.nbytes, slot.width = nbytes, model.width
        if self.used > self.limit:
            self._evict_idle(int(LOW_WATER * self.limit), owner.time)
            self._evict(self._by_seniority(), self.limit)

    def page_out(self, slot: Slot) -> None:
        self.unload(slot)
        self._leave(slot)

    def unload(self, slot: Slot) -> None:
        """Save the model and let go of it, so that its next use builds it anew."""
        self._reserve_page(slot)
        self._write_page(slot)
        slot.model = None

    def checkpoint(self) -> None:
        """Give every resident model a page that will hold it as it is now."""
        for slot in self.residents:
            self._reserve_page(slot)

    def write_one(self) -> bool:
        """Write one reserved page. False if none is left."""
        for slot in self.unwritten:
            self._write_page(slot)
            return True
        return False

    def _reserve_page(self, slot: Slot) -> None:
        if slot.dirty:
            if slot.page:
                self.pages.free(slot.page)
            slot.page, slot.dirty, self.unwritten[slot] = self.pages.reserve(), False, None

    def _write_page(self, slot: Slot) -> None:
        if slot in self.unwritten:
            del self.unwritten[slot]
            try:
                state = pack(slot.loaded.save())
            except Exception:
                # One model's bug must not stop every snapshot. It will start afresh.
                log.exception("the model of %r cannot be saved", slot.key)
                state = pack(None)
            self.pages.write(slot.page, state)

    def _leave(self, slot: Slot) -> None:
        if self.residents.pop(slot, None):
            self.used -= slot.nbytes
        slot.resident, slot.model = False, None

    def _movable(self) -> list[Slot]:
        """In an order that a restart does not change."""
        slots = (slot for slot, owner in self.residents.items() if not owner.shared)
        return sorted(slots, key=lambda slot: (slot.established, slot.heard, slot.key))

    def _by_seniority(self) -> list[Slot]:
        return sorted(self._movable(), key=lambda slot: slot.seniority)

    def _evict_idle(self, target: int, time: float) -> None:
        regained = max(time - self.spent_at, 0) * ALLOWANCE_BYTES_PER_SECOND
        self.spent, self.spent_at = max(self.spent - regained, 0), time
        if self.spent < ALLOWANCE_BYTES:
            self._evict([slot for slot in self._movable() if self._is_idle(slot)], target)

    def _is_idle(self, slot: Slot) -> bool:
        return slot.cadence.is_idle_after(self.residents[slot].time - slot.heard)

    def _evict(self, slots: list[Slot], target: int) -> None:
        for slot in slots:
            if self.used <= target or not self.pages.has_room:
                return
            self.spent += slot.nbytes
            self.counts["pages_written"] += 1
            self.page_out(slot)


class HeldPages:
    """The page store as one model sees it. Its slot lists the pages, so none outlives it."""

    def __init__(self, store: Pages, held: list[int]) -> None:
        self.store, self.held = store, held

    @property
    def has_room(self) -> bool:
        return self.store.has_room

    def reserve(self) -> int:
        self.held.append(page := self.store.reserve())
        return page

    def write(self, page: int, data: bytes) -> None:
        self.store.write(page, data)

    def read(self, page: int) -> bytes | None:
        return self.store.read(page)

    def free(self, page: int) -> None:
        self.held.remove(page)
        self.store.free(page)
