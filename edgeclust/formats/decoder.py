"""From one stream's messages to its records."""

import json
from collections.abc import Sequence

from edgeclust import config
from edgeclust.records import Message, Reading, Record, Skip
from edgeclust.state import State


class Decoder:
    def __init__(self, settings: config.Stream) -> None:
        """Raises `UserError` for bad settings."""
        self.settings = settings
        self.memory: State = {}
        """Plain data that later messages depend on. The owner saves and restores it."""
        self.changed = False
        """Set when `memory` changes, for the owner to clear."""

    def decode(self, message: Message) -> Sequence[Record | Skip]:
        """Never raises, and never returns nothing: a useless message gives one `Skip`."""
        if message.retain:
            return [Skip("retained")]
        try:
            body = json.loads(message.payload)
        except ValueError:
            return [Skip("malformed")]
        body = body if isinstance(body, dict) else {"value": body}
        time = body.pop(self.settings.time, message.time)
        numbers = {k: float(v) for k, v in body.items() if isinstance(v, int | float)}
        return [Reading(message.topic, time, tuple(numbers), list(numbers.values()))]
