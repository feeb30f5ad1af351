"""What stays in memory for every model, even one that has moved to a page."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct, field

from edgeclust.engine.cadence import Cadence
from edgeclust.engine.model import Model
from edgeclust.state import Pages


class Slot(Struct, array_like=True, eq=False):
    key: str
    heard: float
    """When it last reported, moved on by any outage since."""
    last_message: float = 0.0
    clock: float = 0.0
    cadence: Cadence = field(default_factory=Cadence)
    records: int = 0
    established: bool = False
    """Whether its warm-up is over."""
    resumed: bool = False
    quarantined: bool = False

    due: float = 0.0
    """When to look at it next, if it has not reported by then."""
    expected: bool = False
    """Whether `due` is the start of a silence, rather than its expiry."""

    resident: bool = False
    """Whether it counts against the memory limit. The model itself is loaded only when needed."""
    nbytes: int = 0
    page: int = 0
    """Where the model was last saved; 0 for nowhere."""
    held: list[int] = []
    """The pages that the model itself has written."""

    # Not saved.
    model: Any = None
    dirty: bool = False
    """Whether the model has changed since `page` was reserved for it."""

    def save(self) -> list[Any]:
        saved: list[Any] = msgspec.to_builtins(msgspec.structs.astuple(self)[:-2])
        return saved

    @property
    def loaded(self) -> Model:
        model: Model = self.model
        return model


class HeldPages:
    """The page store as one model sees it. Its slot lists the pages, so none outlives it."""

    def __init__(self, store: Pages, held: list[int], counts: Counter[str]) -> None:
        self.store, self.held, self.counts = store, held, counts

    @property
    def has_room(self) -> bool:
        return self.store.has_room

    def reserve(self) -> int:
        self.held.append(page := self.store.reserve())
        return page

    def write(self, page: int, data: bytes) -> None:
        self.counts["pages_written"] += 1
        self.store.write(page, data)

    def read(self, page: int) -> bytes | None:
        self.counts["pages_read"] += 1
        return self.store.read(page)

    def free(self, page: int) -> None:
        self.held.remove(page)
        self.store.free(page)
