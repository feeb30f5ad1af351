"""The replay loop: the engine over a recording, as fast as it can be read."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import nan
from typing import Protocol

from edgeclust.engine.engine import Engine
from edgeclust.engine.model import Verdict
from edgeclust.events import Event
from edgeclust.formats.messages.bridge_topics import Bridge
from edgeclust.formats.times import EARLIEST
from edgeclust.records import Message, Reading, Record, Resume, Skip, Visit
from edgeclust.runtime.bridge_news import presence, via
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
                bridge = self.intake.bridge(item.topic) if isinstance(item, Message) else None
                for name, record in self._unpack(item, where):
                    verdict = streams[name].observe(record)
                    if verdict and bridge and (link := via(streams[name], record.source, bridge)):
                        self.engine.feed(name, link)
                    self.records += 1
                    for observer in observers:
                        observer.record(row, name, record, verdict, label)
                if bridge and bridge.is_status and isinstance(item, Message):
                    self._hear_bridge(item, bridge)
            if events:
                for event in events:
                    for tell in self.on_event:
                        tell(event)
                events.clear()
            if not step % ROWS_PER_PAUSE:
                for pause in self.on_pause:
                    pause()
        self.rows += step

    def _hear_bridge(self, message: Message, bridge: Bridge) -> None:
        for name, _ in self.intake.route(message.topic):
            if news := presence(self.engine.streams[name], message, bridge):
                self.engine.feed(name, news)

    def _begin_history(self, *, is_table: bool) -> None:
        self._is_table = is_table
        for stream in self.engine.streams.values():
            stream.begin_history(is_table=is_table)

    def _unpack(
        self, item: Message | Skip | Resume, where: Callable[[], str]
    ) -> list[tuple[str, Record]]:
        if self._is_table is not False and not isinstance(item, Skip):
            self._begin_history(is_table=False)
        if isinstance(item, Resume):
            self._arrived = nan
            for name in self.engine.streams:
                self.engine.feed(name, item)
            self.rows -= 1  # a mark, not a message
            return []
        arrived = None
        if isinstance(item, Message):
            pause, self._arrived = item.time - self._arrived, item.time
            if pause < EARLIER_HISTORY or pause > LATER_HISTORY:
                self._begin_history(is_table=False)
            arrived = item.time if item.time >= EARLIEST else None  # or it was not recorded
        records = []
        for name, each in self.decode(item):
            if not isinstance(each, Skip):
                if self.engine.streams[name].has_own_clock:
                    each.arrived = arrived
                records.append((name, each))
                continue
            self.skipped[each.reason] += 1
            if len(places := self.places.setdefault(each.reason, [])) < PLACES_PER_REASON:
                places.append(where())
        return records

    def decode(self, item: Message | Skip) -> list[tuple[str, Record | Skip]]:
        if isinstance(item, Skip):
            return [(self.default, item)]
        routes = self.intake.route(item.topic)
        if not item.topic:
            routes = ((self.default, self.intake.decoders[self.default]),)
        decoded = [(name, each) for name, decoder in routes for each in decoder.decode(item)]
        return decoded or [(self.default, Skip(UNROUTED))]
