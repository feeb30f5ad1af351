# cython: initializedcheck=False
"""What a sensor keeps for people to look at: a week of hours, and its last incidents in detail.

It is part of the model, so it is saved, recovered and erased with it. No verdict depends on it.
"""

from collections.abc import Callable
from math import inf

import cython
from msgspec import Struct

from edgeclust.detection.bands import Band
from edgeclust.detection.constants import DAY, HOUR
from edgeclust.engine.context import Context
from edgeclust.engine.model import Verdict
from edgeclust.engine.sensors.rollup import Rollup
from edgeclust.state import Pages, State, reinstate

CALM, UNUSUAL, TROUBLED = range(3)

QUARTER = HOUR / 4
QUARTERS_KEPT = 3
"""Older quarters of an hour are joined into hours."""
ROWS_PER_PAGE = 56
HISTORY_PAGES = 4
"""Three full ones make a week."""
BYTES_PER_WRITE, FEWEST_ROWS_PER_WRITE = 384, 3
"""More would spare the card, and cost memory."""

MOST_EXCERPTS = 8
ROWS_BEFORE = 16
GROWTH = 1 / 3
"""In an excerpt, an interval is this share of the time since trouble last came or went. So it
shows each change closely, and a year of trouble adds only a few dozen intervals."""
ROWS_OF_CHANGES, MOST_ROWS = 56, 112
"""Changes are followed closely until an excerpt has the first, and it never passes the second."""


class Excerpt(Struct, gc=False):
    """The readings around an incident that is open."""

    rollup: Rollup
    rows: int
    is_troubled: bool
    changed: float
    """When the trouble last came or went."""
    due: float = -inf


@cython.final
@cython.cclass
class ReadingHistory:
    SAVED = ("hours", "due", "alarm", "excerpt", "finished")
    FIXED_BYTES = 1024
    """Whether or not it is kept, so that a replay runs out of memory as the daemon would."""

    hours = cython.declare(object, visibility="readonly")
    due = cython.declare(cython.double, visibility="public")
    alarm = cython.declare(cython.int, visibility="public")
    """The worst in the present interval."""
    excerpt = cython.declare(object, visibility="public")
    finished = cython.declare(tuple, visibility="public")

    def __init__(self, store: Pages) -> None:
        self.hours = Rollup(store)
        self.due, self.alarm, self.excerpt, self.finished = -inf, CALM, None, ()

    def note(
        self,
        point: list[float],
        verdict: Verdict,
        context: Context,
        bands: Callable[[], list[Band]],
    ) -> None:
        time: float = context.time
        hours = self.hours
        # An excerpt goes on to the end of the hour, so that it replaces whole hours of history.
        if context.has_incident(verdict.source) or (
            self.excerpt and time // HOUR == (self.due - QUARTER) // HOUR
        ):
            self._follow_incident(point, verdict.anomalous, context, bands)
        elif self.excerpt:
            self._finish(self.excerpt.rollup)
        # The first odd reading starts an interval, so that no fault is drawn as beginning earlier.
        alarm: cython.int = TROUBLED if verdict.anomalous else UNUSUAL if verdict.unusual else CALM
        is_in_time = self.due - DAY < time < self.due
        if not is_in_time or alarm > self.alarm == CALM or len(point) != hours.fields:
            self.due, self.alarm = (time // QUARTER + 1) * QUARTER, alarm
            hours.begin(time, bands())
            hours.fold(QUARTERS_KEPT + 1, HOUR)
            if _spill(hours, QUARTERS_KEPT + 1, ROWS_PER_PAGE):
                self._trim(context)
        elif alarm > self.alarm:
            self.alarm = alarm
            hours.expect(bands())
        hours.add(time, point)

    def _follow_incident(
        self,
        point: list[float],
        is_troubled: bool,
        context: Context,
        bands: Callable[[], list[Band]],
    ) -> None:
        time = context.time
        if not (excerpt := self.excerpt):
            before = self.hours.rows(first_page=-2)[-ROWS_BEFORE:]
            rollup = Rollup(self.hours.store)
            rollup.hold(before)
            excerpt = self.excerpt = Excerpt(rollup, len(before), is_troubled, time)
            self._trim(context)
        if is_troubled != excerpt.is_troubled and excerpt.rows < ROWS_OF_CHANGES:
            excerpt.is_troubled, excerpt.changed, excerpt.due = is_troubled, time, -inf
        is_due = not excerpt.changed - DAY < time < excerpt.due and excerpt.rows < MOST_ROWS
        if is_due or len(point) != excerpt.rollup.fields:
            excerpt.due = time + max(GROWTH * (time - excerpt.changed), 1.0)
            excerpt.rows += 1
            excerpt.rollup.begin(time, bands())
            _spill(excerpt.rollup, 1, inf)
        excerpt.rollup.add(time, point)

    def _finish(self, rollup: Rollup) -> None:
        rollup.page_out(rollup.rows_in_memory, inf)
        self.excerpt, self.finished = None, (*self.finished, rollup)

    def _trim(self, context: Context) -> None:
        """The history and the excerpts share the source's allowance. An excerpt is one page."""
        assert context.history_bytes
        pages = context.history_bytes() // (ROWS_PER_PAGE * self.hours.row_bytes)
        self.hours.trim(min(pages - pages // 2, HISTORY_PAGES))
        most = min(pages // 2, MOST_EXCERPTS) - bool(self.excerpt)
        while len(self.finished) > max(most, 0):
            self.finished[0].trim(0)
            self.finished = self.finished[1:]

    def excerpts(self) -> list[Rollup]:
        """Oldest first."""
        return [*self.finished, self.excerpt.rollup] if self.excerpt else [*self.finished]

    def keep(self, columns: list[int]) -> None:
        """Erase every field but these."""
        for rollup in (self.hours, *self.excerpts()):
            rollup.keep(columns)

    def clear(self) -> None:
        """Give up all that is in pages."""
        for rollup in (self.hours, *self.excerpts()):
            rollup.trim(0)
        self.finished = ()

    def restore(self, state: State) -> None:
        def rollup(saved: State) -> Rollup:
            reinstate(made := Rollup(self.hours.store), saved)
            return made

        reinstate(
            self, state | {"excerpt": None, "finished": tuple(map(rollup, state["finished"]))}
        )
        if excerpt := state["excerpt"]:
            self.excerpt = Excerpt(**excerpt | {"rollup": rollup(excerpt["rollup"])})


def _spill(rollup: Rollup, spared: int, rows_per_page: float) -> bool:
    """Page out all but the last few intervals, if they are enough to be worth a write."""
    count = rollup.rows_in_memory - spared
    if is_due := count >= max(BYTES_PER_WRITE // rollup.row_bytes, FEWEST_ROWS_PER_WRITE):
        rollup.page_out(count, rows_per_page)
    return is_due
