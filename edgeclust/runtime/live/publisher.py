"""Publishes the outbox's events, and each source's retained state."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import Any
from urllib.parse import unquote

import msgspec
from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.events import Event
from edgeclust.formats.outputs.encoding import ENCODERS, event_topic, level, prefix
from edgeclust.formats.outputs.homeassistant import Discovery
from edgeclust.runtime.live.source_states import Key, SourceState, SourceStates
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.session import Session

log = logging.getLogger(__name__)

EVENTS_IN_FLIGHT = 20
STATES_PER_STEP = 50
STATE_SECONDS = 1.0
STATES_SLICE_SECONDS = 0.015
"""A state may need its model, which may have to be read from disk."""
REFUSED_RETRY_SECONDS = 60
ANSWER_SECONDS = 5.0
"""A broker that takes none of our events for so long is not worth holding input for."""


class Publisher:
    def __init__(
        self, settings: config.Config, link: Link, session: Session, source_states: SourceStates
    ) -> None:
        self.link, self.session, self.source_states = link, session, source_states
        self.outbox = session.store.outbox
        self.prefix = prefix(settings.mqtt.node)
        self.encode = ENCODERS[settings.mqtt.encoding]
        self.decode = getattr(msgspec, settings.mqtt.encoding).decode
        announces = settings.homeassistant.discovery
        self.discovery = Discovery(settings, link.escaper.escape) if announces else None
        self.announced: set[Key] = set()
        self.in_flight: dict[int, int] = {}
        """The outbox number of each packet that the broker has yet to acknowledge."""
        self.sent = 0
        """The last outbox number sent on this connection."""
        self.states_at = 0.0
        """When states may next be sent."""
        self.progress_at = 0.0
        """When the broker last took an event, or was given one after a pause."""
        self.retry_at: float | None = None
        self.on_event: list[Callable[[Event], object]] = [source_states.note_event]
        self.on_state: list[Callable[[Key, SourceState], object]] = []

    @property
    def has_sent_all_events(self) -> bool:
        return self.sent == self.outbox.last

    def send(self, topic: str, payload: Any, *, qos: int = 1, retain: bool = False) -> int:
        data = payload if isinstance(payload, bytes) else self.encode(payload)
        return self.link.publish(f"{self.prefix}/{topic}", data, qos=qos, retain=retain)

    def resend_retained(self) -> None:
        """Send all retained data again, since the broker or Home Assistant may have lost it."""
        self.source_states.resend()
        self.announced.clear()
        if self.discovery:
            self.link.publish(*self.discovery.node(), qos=1, retain=True)

    def ask_for_states(self) -> None:
        """The broker's own list shows what to clear, so the state file need keep no erased name."""
        self.link.request_retained(f"{self.prefix}/state/+/+")

    def retained(self, topic: str, payload: bytes) -> None:
        match topic.removeprefix(self.prefix).split("/"):
            case ["", "state", stream, source] if topic.startswith(self.prefix) and payload:
                try:
                    state = self.decode(payload, type=SourceState)
                except (msgspec.MsgspecError, UnicodeError, RecursionError):
                    # From when `mqtt.encoding` was another. No incident has this message.
                    state = SourceState(warm_up=0, cluster=-1, message="")
                self.source_states.retained[stream, unquote(source)] = state

    def is_behind(self) -> bool:
        """Whether more events would soon overflow an outbox that the broker is emptying."""
        if 2 * (len(self.outbox.waiting) + len(self.session.engine.events)) < self.outbox.capacity:
            return False
        stalled = self.in_flight and monotonic() - self.progress_at > ANSWER_SECONDS
        return not (stalled or self.retry_at)

    def disconnected(self) -> None:
        self.in_flight, self.sent = {}, 0

    def acknowledged(self, packet_id: int, reason: ReasonCode) -> None:
        number = self.in_flight.pop(packet_id, None)
        if reason.is_failure:
            self.session.count("publishes_refused")
            self.retry_at = monotonic() + REFUSED_RETRY_SECONDS
            log.error("the broker refuses what we publish (%s); check its rules", reason)
        elif number is not None:
            self.outbox.done(number)
            self.progress_at = monotonic()

    def flush(self) -> None:
        if not self.link.is_connected:
            return
        if self.retry_at and not self.in_flight and monotonic() >= self.retry_at:
            self.sent, self.retry_at = 0, None
        if self.sent < self.outbox.last:
            self._send_events()
        self.source_states.note_outages()
        if self.source_states.retained:
            self.source_states.check_retained()
        if self.source_states.changed and monotonic() >= self.states_at:
            self._send_states()

    def _send_events(self) -> None:
        if not self.in_flight:
            self.progress_at = monotonic()
        while len(self.in_flight) < EVENTS_IN_FLIGHT:
            number = next((each for each in self.outbox.waiting if each > self.sent), None)
            if number is None:
                self.sent = self.outbox.last
                return
            event = self.outbox.event(number)
            packet_id = self.send(event_topic(event), event)
            if not self.link.is_connected:  # sending is one way to find that out
                return
            self.sent = self.in_flight[packet_id] = number
            for notify in self.on_event:
                notify(event)

    def _send_states(self) -> None:
        until = monotonic() + STATES_SLICE_SECONDS
        for key, state in self.source_states.take_changes(STATES_PER_STEP):
            self._send_state(key, state)
            if monotonic() >= until:
                break
        self.states_at = monotonic() + STATE_SECONDS

    def _send_state(self, key: Key, state: SourceState | None) -> None:
        stream, source = key
        if self.discovery and state is None:
            # First, since the retained state is how a later run would find this one.
            self.announced.discard(key)
            self.link.publish(self.discovery.source(*key)[0], b"", qos=1, retain=True)
        self.send(f"state/{stream}/{level(source)}", state or b"", qos=0, retain=True)
        if state:
            for notify in self.on_state:
                notify(key, state)
        if self.discovery and state and state.warm_up >= 1 and key not in self.announced:
            self.announced.add(key)
            self.link.publish(*self.discovery.source(*key), qos=1, retain=True)
