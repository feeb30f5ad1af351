"""All that the daemon publishes under its own prefix."""

import logging
from time import monotonic, time
from typing import Any
from urllib.parse import unquote

import msgspec
from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.formats.messages.field_units import DISCOVERED
from edgeclust.formats.outputs.encoding import ENCODERS, event_topic, level, prefix
from edgeclust.formats.outputs.homeassistant import Discovery
from edgeclust.runtime.live.digest_writer import DigestWriter
from edgeclust.runtime.live.source_states import Key, SourceState, SourceStates
from edgeclust.runtime.live.startup_log import StartupLog
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.session import Session

log = logging.getLogger(__name__)

EVENTS_IN_FLIGHT = 20
STATES_PER_STEP = 50
STATE_SECONDS = 1.0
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
        self.states_at = self.chores_at = 0.0
        self.moved_at = 0.0
        """When the broker last took an event, or was given one after a pause."""
        self.retry_at: float | None = None
        self.digest_writer = DigestWriter(session, settings.timezone)
        self.digest_in_flight: tuple[int, bytes] | None = None
        """Its packet id and payload."""
        self.welcome = StartupLog(session.engine, settings.timezone)
        self.others_discovery = f"{settings.homeassistant.prefix}/sensor/#"

    def send(self, topic: str, payload: Any, *, qos: int = 1, retain: bool = False) -> int:
        data = payload if isinstance(payload, bytes) else self.encode(payload)
        return self.link.publish(f"{self.prefix}/{topic}", data, qos=qos, retain=retain)

    def greet(self) -> None:
        """Send all retained data again, since the broker or Home Assistant may have lost it."""
        self.source_states.resend()
        self.announced.clear()
        if self.discovery:
            self.link.publish(*self.discovery.node(), qos=1, retain=True)

    def ask_for_states(self) -> None:
        """The broker's own list shows what to clear, so the state file need keep no erased name."""
        self.link.recall(f"{self.prefix}/state/+/+")
        self._ask_for_discovery()

    def _ask_for_discovery(self) -> None:
        """A lasting session gets what is retained only once, maybe before we read units from it."""
        session, wanted = self.session, self.others_discovery
        readers = session.intake.route(wanted.replace("#", "any/config"))
        is_unread = any(DISCOVERED not in decoder.memory for _, decoder in readers)
        if is_unread and session.totals.received and wanted not in self.link.filters:
            self.link.recall(wanted)
            self.link.unsubscribe([wanted])

    def recalled(self, topic: str, payload: bytes) -> None:
        match topic.removeprefix(self.prefix).split("/"):
            case ["", "state", stream, source] if topic.startswith(self.prefix) and payload:
                try:
                    state = self.decode(payload, type=SourceState)
                except (msgspec.MsgspecError, UnicodeError, RecursionError):
                    # From when `mqtt.encoding` was another. No incident has this message.
                    state = SourceState(warm_up=0, cluster=-1, message="")
                self.source_states.recalled[stream, unquote(source)] = state

    def is_behind(self) -> bool:
        """Whether more events would soon overflow an outbox that the broker is emptying."""
        if 2 * (len(self.outbox.waiting) + len(self.session.engine.events)) < self.outbox.capacity:
            return False
        stalled = self.in_flight and monotonic() - self.moved_at > ANSWER_SECONDS
        return not (stalled or self.retry_at)

    def disconnected(self) -> None:
        self.in_flight, self.sent, self.digest_in_flight = {}, 0, None

    def acknowledged(self, packet_id: int, reason: ReasonCode) -> None:
        number = self.in_flight.pop(packet_id, None)
        if self.digest_in_flight and self.digest_in_flight[0] == packet_id:
            (_, sent), self.digest_in_flight = self.digest_in_flight, None
            # `forget` may have changed it meanwhile.
            if not reason.is_failure and sent == self.encode(self.digest_writer.undelivered):
                self.digest_writer.delivered()
        if reason.is_failure:
            self.session.count("publishes_refused")
            self.retry_at = monotonic() + REFUSED_RETRY_SECONDS
            log.error("the broker refuses what we publish (%s); check its rules", reason)
        elif number is not None:
            self.outbox.done(number)
            self.moved_at = monotonic()

    def flush(self) -> None:
        if not self.link.is_connected:
            return
        if self.retry_at and not self.in_flight and monotonic() >= self.retry_at:
            self.sent, self.retry_at = 0, None
        if self.sent < self.outbox.last:
            self._send_events()
        self.source_states.note_outages()
        if self.source_states.recalled:
            self.source_states.prune()
        if self.source_states.changed and monotonic() >= self.states_at:
            for key, state in self.source_states.take_changes(STATES_PER_STEP):
                self._send_state(key, state)
            self.states_at = monotonic() + STATE_SECONDS
        if self.link.is_ready and monotonic() >= self.chores_at:
            self.chores_at = monotonic() + STATE_SECONDS
            self.welcome.step()
            self._send_digest()

    def _send_digest(self) -> None:
        if self.sent == self.outbox.last:  # or else some of its news is still to be noted
            self.digest_writer.step(time())
        if (digest := self.digest_writer.undelivered) and not (
            self.digest_in_flight or self.retry_at
        ):
            payload = self.encode(digest)
            packet_id = self.send("digest", payload, retain=True)
            self.digest_in_flight = (packet_id, payload) if self.link.is_connected else None

    def _send_events(self) -> None:
        if not self.in_flight:
            self.moved_at = monotonic()
        for number in [number for number in self.outbox.waiting if number > self.sent]:
            if len(self.in_flight) >= EVENTS_IN_FLIGHT:
                return
            event = self.outbox.event(number)
            packet_id = self.send(event_topic(event), event)
            if not self.link.is_connected:  # sending is one way to find that out
                return
            self.sent = self.in_flight[packet_id] = number
            self.source_states.note_event(event)
            self.digest_writer.note(event)
        self.sent = self.outbox.last

    def _send_state(self, key: Key, state: SourceState | None) -> None:
        stream, source = key
        if self.discovery and state is None:
            # First, since the retained state is how a later run would find this one.
            self.announced.discard(key)
            self.link.publish(self.discovery.source(*key)[0], b"", qos=1, retain=True)
        self.send(f"state/{stream}/{level(source)}", state or b"", qos=0, retain=True)
        if state and state.ready_at:
            self.welcome.note(key, state.ready_at)
        if self.discovery and state and state.warm_up >= 1 and key not in self.announced:
            self.announced.add(key)
            self.link.publish(*self.discovery.source(*key), qos=1, retain=True)
