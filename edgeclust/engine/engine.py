"""The engine: the streams of one configuration, under one memory limit."""

import logging
from collections import Counter
from collections.abc import Iterator

import msgspec

from edgeclust import config
from edgeclust.detection.constants import DAY
from edgeclust.engine import commands
from edgeclust.engine.residency.memory import Memory
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules.rule_changes import follow_rules
from edgeclust.engine.stream import Stream
from edgeclust.errors import UserError
from edgeclust.events import Event
from edgeclust.records import Command, Input, Presence, Reading, Resume, Tick, Via, Visit
from edgeclust.state import Pages, State

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, pages: Pages) -> None:
        self.limits = config.Limits()
        self.counts: Counter[str] = Counter()
        self.memory = Memory(self.limits.memory_bytes, pages, self.counts)
        self.streams: dict[str, Stream] = {}
        self.set_aside: list[Stream] = []
        """Streams that the configuration no longer describes, kept in case it does again."""
        self.events: list[Event] = []
        """Oldest first, for the reader to clear."""

    def feed(self, name: str, item: Input) -> object:
        """Any input, as the journal holds it. A record gives its verdict, a command its answer."""
        stream = self.streams[name]
        if type(item) is Reading or type(item) is Visit:
            return stream.observe(item)
        match item:
            case Tick():
                stream.deadlines.tick(item.time)
            case Resume():
                stream.interrupt(dated=item.dated)
            case Via():
                stream.silence.bridges.attach(stream.slots[item.source], item.bridge)
            case Presence():
                stream.hear_bridge(item)
            case Command():
                slot = stream.slot_of(item.source)
                time = item.time + (slot.skew if slot else 0.0)  # by the source's own clock
                return commands.execute(stream, msgspec.structs.replace(item, time=time))
        return None

    def times(self, now: float) -> dict[str, float]:
        """What time it is in each stream when it is `now` by the clock of arrival."""
        return {name: stream.timeline.at(now) for name, stream in self.streams.items()}

    def configure(self, streams: dict[str, config.StreamConfig], limits: config.Limits) -> None:
        """Adopt new settings. Each stream keeps its models if they still mean the same."""
        known = [*self.streams.values(), *reversed(self.set_aside)]
        chosen = {}
        for name, settings in streams.items():
            namesakes = [stream for stream in known if stream.name == name]
            fitting = (s for s in namesakes if _meaning(s.settings) == _meaning(settings))
            chosen[name] = next(fitting, None) or Stream(name, settings, self.memory, self.events)
        for stream in self.streams.values():
            if chosen.get(stream.name) is not stream:
                self._shelve(stream, chosen.get(stream.name))
        self.set_aside = [s for s in self.set_aside if chosen.get(s.name) is not s]
        for name, stream in chosen.items():
            if (stream.settings, self.limits) != (streams[name], limits):
                for slot in stream.slots.values():
                    self.memory.unload(slot)
            if stream.settings.time != streams[name].time:
                stream.timeline.offset = None
            stream.settings = streams[name]
            stream.silence.follow_zone()
        self.streams = chosen
        self._apply(limits)
        for stream in chosen.values():
            if stream.rulebook.rules != stream.settings.rules:
                follow_rules(stream)

    def unmet_rules(self) -> list[tuple[str, str, str]]:
        """Each rule that has had nothing to act on in any stream: a stream, its name, and why."""
        unmet: dict[str, list[list[tuple[str, str, str]]]] = {}
        for name, stream in self.streams.items():
            for pattern in stream.rulebook.rules:
                problems = stream.rulebook.problems(pattern, stream.slots)
                found = [(name, f"rule {pattern!r}", why) for why in problems]
                unmet.setdefault(pattern, []).append(found)
        return [each for found in unmet.values() for each in min(found, key=len)]

    def discard_set_aside(self) -> None:
        """Drop the stream that was set aside first."""
        for slot in self.set_aside.pop(0).slots.values():
            self.memory.drop(slot)

    def slots(self) -> Iterator[tuple[Stream, Slot]]:
        for stream in (*self.streams.values(), *self.set_aside):
            for slot in stream.slots.values():
                yield stream, slot

    def pages(self) -> list[int]:
        """Every page that the engine refers to."""
        return [page for _, slot in self.slots() for page in (slot.page, *slot.held) if page]

    def _apply(self, limits: config.Limits) -> None:
        self.limits, self.memory.limit = limits, limits.memory_bytes
        sharing = max(sum(stream.shared for stream in self.streams.values()), 1)
        for stream in (*self.streams.values(), *self.set_aside):
            stream.budget = limits.memory_bytes // 2 // sharing
            stream.expiry = limits.expire_days * DAY

    def _shelve(self, stream: Stream, successor: Stream | None) -> None:
        stream.shelve("set aside, since the configuration changed")
        if successor:
            successor.context.serial = stream.context.serial
            successor.incidents.count = stream.incidents.count
        if stream.slots:
            self.set_aside.append(stream)
            log.warning(
                "what stream %r learned no longer fits the configuration; "
                "it is set aside, and returns if the old settings do",
                stream.name,
            )

    def save(self) -> State:
        """All but the models, which are in pages once `memory.write_one` has no more to write."""
        self.memory.checkpoint()
        return {
            "limits": self.limits,
            "counts": self.counts,
            "memory": self.memory,
            "streams": [*self.streams.values()],
            "set_aside": self.set_aside,
        }

    def restore(self, state: State) -> None:
        self.counts.update(state["counts"])
        self.memory.restore(state["memory"])
        self.streams = {stream.name: stream for stream in map(self._restore, state["streams"])}
        self.set_aside = list(map(self._restore, state["set_aside"]))
        self._apply(msgspec.convert(state["limits"], config.Limits))

    def _restore(self, state: State) -> Stream:
        # A key that had no effect must now be removed, and that must not set the stream aside.
        settings = msgspec.convert(state["settings"], config.StreamConfig).in_effect()
        stream = Stream(state["name"], settings, self.memory, self.events)
        stream.restore(state)
        return stream


def validate(settings: config.Config, pages: Pages) -> None:
    """Raise `UserError` unless every stream's model can be built."""
    engine = Engine(pages)
    engine.configure(settings.streams, settings.limits)
    for name, stream in engine.streams.items():
        try:
            stream.build(pages)
        except UserError as error:
            raise UserError(f"streams.{name}: {error}") from None


def _meaning(settings: config.StreamConfig) -> object:
    return settings.kind, settings.algorithm_name, settings.params, settings.fields
