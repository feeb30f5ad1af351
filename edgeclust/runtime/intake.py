"""Which streams a message belongs to, and how each decodes it."""

from collections.abc import Sequence
from typing import Protocol

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.messages.bridge_topics import bridge_of
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.records import Message, Record, Skip
from edgeclust.runtime.mqtt.filters import pattern
from edgeclust.state import State

UNROUTED = "no-stream"


class Decodes(Protocol):
    memory: State
    changed: bool

    def decode(self, message: Message) -> Sequence[Record | Skip]: ...


Routes = tuple[tuple[str, Decodes], ...]


class Intake:
    def __init__(self, streams: dict[str, config.StreamConfig]) -> None:
        self.streams = streams
        self.decoders = {name: _decoder(name, settings) for name, settings in streams.items()}
        self._patterns = {name: pattern(settings.topics) for name, settings in streams.items()}
        self.reserved: tuple[str, ...] = (f"{ROOT}/",)
        """How topics start that are never data."""
        self.route = Cache(self._route).__getitem__
        self.bridge = Cache(bridge_of).__getitem__

    def _route(self, topic: str) -> Routes:
        """Every stream that subscribes to the topic; but browsing streams keep theirs private."""
        if topic.startswith(self.reserved):
            return ()
        names = [name for name, selected in self._patterns.items() if selected.fullmatch(topic)]
        private = [name for name in names if self.streams[name].kind == "browsing"]
        return tuple((name, self.decoders[name]) for name in private or names)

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
