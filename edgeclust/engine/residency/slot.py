"""What stays in memory for every model, even one that has moved to a page."""

from math import inf
from typing import Any

import msgspec
from msgspec import Struct, field

from edgeclust.engine.backlog import Backlog
from edgeclust.engine.model import Model
from edgeclust.engine.rules.limit_check import LimitCheck
from edgeclust.engine.sensors.programmes import Appliance
from edgeclust.engine.silence.cadence import SAME_ROUND, SHORTEST_SILENCE, Cadence
from edgeclust.engine.silence.habits import Habits
from edgeclust.engine.silence.timetables import SiteHours
from edgeclust.state import Pages

LATEST_RECORD = 3600.0
"""A record older than this is not late: its source's clock has been set back."""
IGNORED = "a rule ignores it"
BRIEF_OUTAGE = 120.0
"""Where records carry their own time, a shorter gap is just the next record."""


class Slot(Struct, array_like=True, eq=False, gc=False):
    """Its fields are quicker to set without `gc`. So nothing that it holds may refer back to it."""

    key: str
    heard: float
    """When it last reported, by its stream's time, moved on by any outage since."""
    last_message: float = 0.0
    clock: float = 0.0
    """The model's own: see `Context.now`."""
    cadence: Cadence = field(default_factory=Cadence)
    records: int = 0
    established: bool = False
    """Whether its warm-up is over."""
    resumed: bool = False
    quarantined: bool = False

    due: float = 0.0
    """When to look at it next, if it has not reported by then. Infinite while a history that
    says nothing of it is replayed."""
    expected: bool = False
    """Whether `due` is the start of a silence, rather than its expiry."""

    resident: bool = False
    """Whether it counts against the memory limit. The model itself is loaded only when needed."""
    nbytes: int = 0
    page: int = 0
    """Where the model was last saved; 0 for nowhere."""
    held: list[int] = []
    """The pages that the model itself has written."""

    stated: float = 0.0
    """The latest time that its records have stated."""
    skew: float = 0.0
    """How far its last record's time was ahead of its stream's."""
    outage: float | None = None
    """For how long we have not listened since its last record."""
    backlog: Backlog | None = None

    admitted: bool = True
    """False for one that is only waiting for room, and has no model."""
    unwatched: str = ""
    """Why its records are not being judged."""
    announced: float | None = None
    """When an event last said so."""

    habits: Habits = field(default_factory=Habits)
    bridge: str = ""
    outage_number: int = 0
    """That of the incident that it shares with others that fell silent, or 0."""
    awaited: float = -inf
    """When it last got another chance to report, as when its bridge came back."""

    machine: Appliance | None = None
    """Kept here, so that a programme can end while the model is paged out."""

    guards: tuple[LimitCheck, ...] = ()
    """The state of its hard limits, here for the same reason."""

    # Not saved.
    plans: Any = None
    """If it has a rule, what that does with each set of fields that it sends."""
    unmetered: Any = None
    """The names in its last reading that had no power among them."""
    model: Any = None
    dirty: bool = False
    """Whether the model has changed since `page` was reserved for it."""

    def save(self) -> tuple[Any, ...]:
        return msgspec.structs.astuple(self)[:-4]

    def hear(self, time: float, now: float, by_arrival: bool, hours: SiteHours) -> None:
        """Take a record stamped `time` when the stream's time is `now`: move the model's clock,
        and learn the source's cadence."""
        gap, quiet = time - self.stated, now - self.heard
        self.heard, self.last_message = now, time
        cadence, is_prompt = self.cadence, self.backlog is None
        if self.outage is not None:
            brief = 0.0 if by_arrival else BRIEF_OUTAGE
            missed, self.outage = min(self.outage, gap), None
            if gap < -brief or missed > max(brief, 2 * cadence.usual):
                self._skip(time, gap - missed)
                self.habits.skip(now, gap, hours)
                return
        if gap < -LATEST_RECORD or (gap > quiet + SHORTEST_SILENCE and self._leaps(gap - quiet)):
            self._skip(time, quiet)  # its clock has jumped
            return
        if by_arrival and gap > SHORTEST_SILENCE and cadence.is_regular and gap > cadence.patience:
            self.backlog = Backlog.after(gap, now)  # a bridge may have kept what it sent meanwhile
        if gap > 0.0:
            self.clock += gap
            self.stated = time
        # One that sends its readings in batches is quiet for longer than they say.
        pause = gap if gap > quiet else quiet
        if pause >= SAME_ROUND and is_prompt:
            self.habits.note(now, pause, cadence, hours)
            cadence.note(pause)
        elif not is_prompt:
            self.habits.skip(now, pause, hours)

    def is_backlogged(self, now: float) -> bool:
        pace = self.clock / max(self.records, 1)
        if self.backlog and not self.backlog.holds(now, min(pace, self.cadence.usual or pace)):
            self.backlog = None
        return self.backlog is not None

    def _leaps(self, ahead: float) -> bool:
        """Whether it has gained more on its stream than any pause of its own could explain."""
        return bool(self.cadence.age or self.established) and ahead > self.cadence.patience

    def _skip(self, time: float, elapsed: float) -> None:
        self.clock += elapsed
        self.stated, self.resumed = time, True

    @property
    def is_ignored(self) -> bool:
        return self.unwatched == IGNORED

    @property
    def quiet_since(self) -> float:
        return self.heard if self.heard > self.awaited else self.awaited

    @property
    def run_due(self) -> float:
        """When its programme will have finished, by its stream's time."""
        return self.heard + (self.machine.due - self.clock) if self.machine else inf

    @property
    def seniority(self) -> tuple[bool, float]:
        """Who keeps its place when memory is short: the one that has been learned for longer."""
        return self.established, self.clock

    @property
    def loaded(self) -> Model:
        model: Model = self.model
        return model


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
