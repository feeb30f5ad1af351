# cython: cdivision=True
"""What stays in memory for every model, even one that has moved to a page."""

from math import inf
from typing import Any

import cython

from edgeclust.engine.backlog import Backlog
from edgeclust.engine.model import Model
from edgeclust.engine.rules.limit_check import LimitCheck
from edgeclust.engine.sensors.programmes import Appliance
from edgeclust.engine.silence.cadence import SAME_ROUND, SHORTEST_SILENCE
from edgeclust.engine.silence.habits import Habits
from edgeclust.engine.silence.timetables import SiteHours

if not cython.compiled:
    from edgeclust.engine.silence.cadence import Cadence

LATEST_RECORD = cython.declare(cython.double, 3600.0)
"""A record older than this is not late: its source's clock has been set back."""
IGNORED = "a rule ignores it"
BRIEF_OUTAGE = 120.0
"""Where records carry their own time, a shorter gap is just the next record."""


class Slot:
    SAVED = (
        "key", "records", "heard", "last_message", "stated", "skew", "clock", "established",
        "resumed", "quarantined", "outage", ("backlog", Backlog | None), "due", "expected",
        "cadence", ("habits", Habits), "bridge", "outage_number", "awaited", "admitted",
        "unwatched", "announced", "resident", "nbytes", "width", "page", "held",
        ("appliance", Appliance | None), ("limit_checks", tuple[LimitCheck, ...]),
    )  # fmt: skip

    def __init__(self, key: str, heard: float = 0.0, time: float = 0.0) -> None:
        self.key, self.records = key, 0
        self.heard = heard  # when it last reported, by its stream's time, plus any outage since
        self.last_message = time
        self.stated = time  # the latest time that its records have stated
        self.skew = 0.0  # how far its last record's time was ahead of its stream's
        self.clock = 0.0  # the model's own: see `Context.now`
        self.established = False  # whether its warm-up is over
        self.resumed = self.quarantined = False
        self.outage: float | None = None  # for how long we have not listened since its last record
        self.backlog: Backlog | None = None

        # Its deadline. That is infinite while a history that says nothing of it is replayed.
        self.due = 0.0
        self.expected = False  # whether `due` is the start of a silence, rather than its expiry
        self.cadence, self.habits, self.bridge = Cadence(), Habits(), ""
        self.outage_number = 0  # of the incident that it shares with others that fell silent
        self.awaited = -inf  # silence counts from no earlier, as after its bridge came back

        self.admitted = False  # one that is only waiting for room has no model
        self.unwatched = ""  # why its records are not being judged
        self.announced: float | None = None  # when an event last said so
        self.resident = False  # whether it counts against the memory limit, loaded yet or not
        self.model: Any = None
        self.nbytes = self.width = 0  # of the model, when it was last weighed
        self.page = 0  # where the model was last saved; 0 for nowhere
        self.dirty = False  # whether the model has changed since `page` was reserved for it
        self.held: list[int] = []  # the pages that the model itself has written

        # These are kept here so that they can act while the model is paged out.
        self.appliance: Appliance | None = None
        self.limit_checks: tuple[LimitCheck, ...] = ()
        self.plans: Any = None  # what its rule, if any, does with each set of fields that it sends
        self.unpowered_names: Any = None  # its last field names, if none of them is a power

    def hear(self, time: float, now: float, by_arrival: cython.bint, hours: SiteHours) -> None:
        """Take a record stamped `time` when the stream's time is `now`: move the model's clock,
        and learn the source's cadence."""
        gap: float = time - self.stated
        quiet: float = now - self.heard
        cadence: Cadence = self.cadence
        self.heard, self.last_message = now, time
        is_prompt: cython.bint = self.backlog is None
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
        pause: float = gap if gap > quiet else quiet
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
        return self.heard + (self.appliance.due - self.clock) if self.appliance else inf

    @property
    def seniority(self) -> tuple[bool, float]:
        """Who keeps its place when memory is short: the one that has been learned for longer."""
        return self.established, self.clock

    @property
    def loaded(self) -> Model:
        model: Model = self.model
        return model
