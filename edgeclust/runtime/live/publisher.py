"""All that the daemon publishes under its own prefix."""

import logging
from time import monotonic
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.formats.homeassistant import Discovery
from edgeclust.formats.output import ENCODERS, event_topic, level, prefix
from edgeclust.runtime.live.board import Board, Key, SourceState
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.session import Session

log = logging.getLogger(__name__)

EVENTS_IN_FLIGHT = 20
STATES_PER_STEP = 50
STATE_SECONDS = 1.0
REFUSED_RETRY_SECONDS = 60


class Publisher:
    def __init__(self, settings: config.Config, link: Link, session: Session, board: Board) -> None:
        self.link, self.session, self.board = link, session, board
        self.outbox = session.store.outbox
        self.prefix = prefix(settings.mqtt.node)
        self.encode = ENCODERS[settings.mqtt.encoding]
        self.discovery = Discovery(settings) if settings.homeassistant.discovery else None
        self.announced: set[Key] = set()
        self.in_flight: dict[int, int] = {}
        """The outbox number of each packet that the broker has yet to acknowledge."""
        self.sent = 0
        """The last outbox number sent on this connection."""
        self.states_at = 0.0
        self.retry_at: float | None = None

    def send(self, topic: str, payload: Any, *, qos: int = 1, retain: bool = False) -> int:
        data = payload if isinstance(payload, bytes) else self.encode(payload)
        return self.link.publish(f"{self.prefix}/{topic}", data, qos=qos, retain=retain)

    def greet(self) -> None:
        """Send all retained data again, since the broker or Home Assistant may have lost it."""
        self.board.resend()
        self.announced.clear()
        if self.discovery:
            self.link.publish(*self.discovery.node(), qos=1, retain=True)

    def disconnected(self) -> None:
        self.in_flight, self.sent = {}, 0

    def acknowledged(self, packet_id: int, reason: ReasonCode) -> None:
        number = self.in_flight.pop(packet_id, None)
        if reason.is_failure:
            self.session.count("publishes_refused")
            self.retry_at = monotonic() + REFUSED_RETRY_SECONDS
            log.error("the broker refuses what we publish (%s); check its access rules", reason)
        elif number is not None:
            self.outbox.done(number)

    def flush(self) -> None:
        if not self.link.is_connected:
            return
        if self.retry_at and not self.in_flight and monotonic() >= self.retry_at:
            self.sent, self.retry_at = 0, None
        if self.sent < self.outbox.last:
            self._send_events()
        if self.board.changed and monotonic() >= self.states_at:
            for key, state in self.board.take_changes(STATES_PER_STEP):
                self._send_state(key, state)
            self.states_at = monotonic() + STATE_SECONDS

    def _send_events(self) -> None:
        for number in [number for number in self.outbox.waiting if number > self.sent]:
            if len(self.in_flight) >= EVENTS_IN_FLIGHT:
                return
            event = self.outbox.event(number)
            packet_id = self.send(event_topic(event), event)
            if not self.link.is_connected:  # sending is one way to find that out
                return
            self.sent = self.in_flight[packet_id] = number
            self.board.note_event(event)
        self.sent = self.outbox.last

    def _send_state(self, key: Key, state: SourceState | None) -> None:
        stream, source = key
        self.send(f"state/{stream}/{level(source)}", state or b"", qos=0, retain=True)
        if self.discovery is None:
            return
        topic, payload = self.discovery.source(stream, source)
        if state is None:
            self.announced.discard(key)
            self.link.publish(topic, b"", qos=1, retain=True)
        elif state.warm_up >= 1 and key not in self.announced:
            self.announced.add(key)
            self.link.publish(topic, payload, qos=1, retain=True)
