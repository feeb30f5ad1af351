"""The replay loop: the engine over a recording, as fast as it can be read."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import nan
from typing import Protocol

from edgeclust.engine.engine import Engine
from edgeclust.engine.model import Verdict
from edgeclust.events import Event
from edgeclust.formats.times import EARLIEST
from edgeclust.records import Message, Reading, Record, Resume, Skip, Visit
from edgeclust.runtime.dispatch import dispatch
from edgeclust.runtime.intake import UNROUTED, Intake

Row = tuple[int, Message | Record | Skip | Resume, str | None]
TABLE_ROW = (Reading, Visit)
ROWS_PER_PAUSE = 4096
PLACES_PER_REASON = 3
EARLIER_HISTORY, LATER_HISTORY = -3600, 30 * 86400
"""A message this far from the one before is of another recording, or its time is wrong."""


class Observer(Protocol):
    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        """Called for each record. There is no verdict while its source has no model."""


class Replay:
    """Table rows, and messages with no topic, go to the stream `default`."""

    def __init__(self, engine: Engine, intake: Intake, default: str) -> None:
        self.engine, self.intake, self.default = engine, intake, default
        self.rows = self.records = 0
        self.skipped: Counter[str] = Counter()
        self.places: dict[str, list[str]] = {}
        """Where each reason for skipping first arose."""
        self.observers: list[Observer] = []
        self.on_event: list[Callable[[Event], object]] = []
        self.on_pause: list[Callable[[], object]] = []
        """Called every few thousand rows."""
        self._is_table: bool | None = None
        self._arrived = nan

    def run(self, rows: Iterable[Row], where: Callable[[], str] = str) -> None:
        """`where` names the place of the current row."""
        events, streams, observers = self.engine.events, self.engine.streams, self.observers
        observe = streams[self.default].observe
        step = 0
        for step, (row, item, label) in enumerate(rows, 1):
            if isinstance(item, TABLE_ROW):
                if not self._is_table:
                    self._begin_history(is_table=True)
                verdict = observe(item)
                self.records += 1
                for observer in observers:
                    observer.record(row, self.default, item, verdict, label)
            else:
                for name, each, verdict in self._take(item):
                    if isinstance(each, Skip):
                        self._skip(each.reason, where)
                        continue
                    self.records += 1
                    for observer in observers:
                        observer.record(row, name, each, verdict, label)
            if events:
                for event in events:
                    for tell in self.on_event:
                        tell(event)
                events.clear()
            if not step % ROWS_PER_PAUSE:
                for pause in self.on_pause:
                    pause()
        self.rows += step

    def _begin_history(self, *, is_table: bool) -> None:
        self._is_table = is_table
        for stream in self.engine.streams.values():
            stream.begin_history(is_table=is_table)

    def _take(
        self, item: Message | Skip | Resume
    ) -> Iterable[tuple[str, Record | Skip, Verdict | None]]:
        if isinstance(item, Skip):
            return [(self.default, item, None)]
        if self._is_table is not False:
            self._begin_history(is_table=False)
        if isinstance(item, Resume):
            self._arrived = nan
            for name in self.engine.streams:
                self.engine.feed(name, item)
            self.rows -= 1  # a mark, not a message
            return []
        pause, self._arrived = item.time - self._arrived, item.time
        if pause < EARLIER_HISTORY or pause > LATER_HISTORY:
            self._begin_history(is_table=False)
        routing = self.intake.route_recorded(item.topic, self.default)
        if not routing.decoders:
            return [(self.default, Skip(UNROUTED), None)]
        arrived = item.time if item.time >= EARLIEST else None  # or it was not recorded
        return dispatch(item, arrived, routing, self.engine.streams, self.engine.feed)

    def _skip(self, reason: str, where: Callable[[], str]) -> None:
        self.skipped[reason] += 1
        if len(places := self.places.setdefault(reason, [])) < PLACES_PER_REASON:
            places.append(where())
