"""From a browsing stream's messages to its visits."""

import json
from collections.abc import Sequence

from edgeclust import config
from edgeclust.records import Message, Skip, Visit
from edgeclust.state import State


class VisitDecoder:
    def __init__(self, settings: config.Stream) -> None:
        self.settings = settings
        self.memory: State = {}
        self.changed = False

    def decode(self, message: Message) -> Sequence[Visit | Skip]:
        try:
            body = json.loads(message.payload)
            entity = body[self.settings.entity or "entity"]
            value = body[self.settings.value or "value"]
        except (ValueError, KeyError, TypeError):
            return [Skip("malformed")]
        return [self.visit(str(entity), message.time, str(value))]

    def visit(self, entity: str, time: float, value: str) -> Visit | Skip:
        return Skip("excluded") if entity in self.settings.exclude else Visit(entity, time, value)
