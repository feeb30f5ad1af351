"""`replay --publish`: a replay's events sent to a broker, so that subscribers can be tested."""

from datetime import datetime
from math import inf
from time import monotonic

from edgeclust import config
from edgeclust.events import Event
from edgeclust.formats.outputs.encoding import ENCODERS, event_topic, prefix
from edgeclust.runtime.mqtt.short_connection import ShortConnection


class ReplayPublisher(ShortConnection):
    """Publishes as the daemon would. The first event goes at once, and sets the pace's origin."""

    def __init__(self, settings: config.Mqtt, speed: float) -> None:
        super().__init__(settings, [])
        self.prefix, self.encode = prefix(settings.node), ENCODERS[settings.encoding]
        self.speed = speed
        self._latest, self._due = -inf, 0.0

    def event(self, event: Event) -> None:
        time = datetime.fromisoformat(event.time).timestamp()
        if self._latest == -inf:
            self._latest, self._due = time, monotonic()
        elif time > self._latest:
            self._due += (time - self._latest) / self.speed
            self._latest = time
        self.wait(self._due - monotonic())
        self.send(f"{self.prefix}/{event_topic(event)}", self.encode(event))

    def keep_alive(self) -> None:
        self.link.poll(0)
