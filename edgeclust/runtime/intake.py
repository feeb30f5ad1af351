"""Which streams a message belongs to, and how each decodes it."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Protocol

from msgspec import Struct

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.messages.bridge_topics import Bridge, bridge_of
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.records import Message, Record, Skip
from edgeclust.runtime.mqtt.filters import selector
from edgeclust.state import State

UNROUTED = "no-stream"


class Decodes(Protocol):
    memory: State
    changed: bool

    def decode(self, message: Message) -> Sequence[Record | Skip]: ...


class Routing(Struct, frozen=True, gc=False):
    """Where the messages on one topic go."""

    decoders: tuple[tuple[str, Decodes], ...] = ()
    """Each with its stream's name."""
    bridge: Bridge | None = None


class Intake:
    def __init__(self, streams: dict[str, config.StreamConfig]) -> None:
        self.streams = streams
        self.decoders = {name: _decoder(name, settings) for name, settings in streams.items()}
        self.reserved: tuple[str, ...] = (f"{ROOT}/",)
        """How topics start that are never data."""
        self.route = Cache(self._route).__getitem__
        self._shared_routing = lru_cache(64)(self._routing)
        """Most topics go the same few ways, so each costs the cache little but its name."""

    def route_recorded(self, topic: str, default: str) -> Routing:
        """A recorded message may have no topic, and then belongs to the stream `default`."""
        return self.route(topic) if topic else self._routing((default,))

    @cached_property
    def _selectors(self) -> dict[str, Callable[[str], bool]]:
        return {name: selector(settings.topics) for name, settings in self.streams.items()}

    def _route(self, topic: str) -> Routing:
        """Every stream that subscribes to the topic; but browsing streams keep theirs private."""
        if topic.startswith(self.reserved):
            return Routing()
        names = [name for name, selects in self._selectors.items() if selects(topic)]
        private = [name for name in names if self.streams[name].kind == "browsing"]
        return self._shared_routing(tuple(private or names), bridge_of(topic))

    def _routing(self, names: tuple[str, ...], bridge: Bridge | None = None) -> Routing:
        return Routing(tuple((name, self.decoders[name]) for name in names), bridge)

    def restore(self, memories: dict[str, State]) -> None:
        for name in self.decoders.keys() & memories.keys():
            self.decoders[name].memory = memories[name]

    def take_changes(self) -> dict[str, State]:
        """The memory of each decoder that has learned something since the last call."""
        changed = {name: each.memory for name, each in self.decoders.items() if each.changed}
        for name in changed:
            self.decoders[name].changed = False
        return changed


def _decoder(name: str, settings: config.StreamConfig) -> Decodes:
    try:
        if settings.kind == "browsing":
            from edgeclust.formats.messages.visits import VisitDecoder

            return VisitDecoder(settings)
        from edgeclust.formats.messages.decoder import Decoder

        return Decoder(settings)
    except UserError as error:
        raise UserError(f"streams.{name}: {error}") from None
