"""The way of a live message: decode it, judge it, and add it to the batch."""

import logging
from collections.abc import Callable

from paho.mqtt.client import MQTTMessage

from edgeclust.errors import describe_bug
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.records import Message, Resume, Skip, Tick
from edgeclust.runtime.bridge_news import presence, via
from edgeclust.runtime.intake import UNROUTED, Routes
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.source_states import SourceStates
from edgeclust.runtime.mqtt.receipts import receipt
from edgeclust.runtime.session import Session

log = logging.getLogger(__name__)

BAD_INPUT = {"bad-time", "malformed", "needs-protobuf", "oversized", "undecoded", "unknown-alias"}
"""Skips that the user may want to fix, as opposed to the chatter of any busy broker."""
LONGEST_EXAMPLE = 120


class Consumer:
    def __init__(self, session: Session, source_states: SourceStates, clock: LiveClock) -> None:
        self.session, self.source_states, self.clock = session, source_states, clock
        self.handlers: dict[str, Callable[[str, bytes], None]] = {}
        """For messages addressed to us rather than to a stream, by the start of their topic."""

    def receive(self, packet: MQTTMessage) -> None:
        topic, payload = packet.topic, bytes(packet.payload)
        if packet.qos and self._is_redelivery(packet, receipt(packet.mid, topic, payload)):
            return
        message = Message(self.clock.now(), topic, payload, packet.retain)
        try:
            if routes := self.session.intake.route(topic):
                self._learn(message, routes)
            else:
                self._receive_other(message)
        except Exception as bug:
            # Left unacknowledged, it would come back and crash us at every start.
            log.error("skipping a message on %r after a bug: %s", topic, describe_bug(bug))
            self._skip("bug", topic)

    def _learn(self, message: Message, routes: Routes) -> None:
        batch, streams = self.session.batch, self.session.engine.streams
        batch.received += 1
        bridge = self.session.intake.bridge(message.topic)
        for name, decoder in routes:
            for record in decoder.decode(message):
                if isinstance(record, Skip):
                    self._skip(record.reason, message.topic)
                    continue
                if streams[name].has_own_clock:
                    record.arrived = message.time
                batch.inputs.append((name, record))
                if verdict := streams[name].observe(record):
                    self.source_states.note(name, verdict)
                    if bridge and (link := via(streams[name], record.source, bridge)):
                        self.session.feed(name, link)
            if bridge and bridge.is_status and (news := presence(streams[name], message, bridge)):
                self.session.feed(name, news)

    def resume(self) -> None:
        """We have not been listening, or the clock has jumped."""
        for name, time in self.times().items():
            self.session.feed(name, Resume(self.clock.is_dated))
            self.session.feed(name, Tick(time))

    def times(self) -> dict[str, float]:
        return self.session.engine.times(self.clock.now())

    def tick(self) -> None:
        for name, time in self.times().items():
            if time >= self.session.engine.streams[name].due:
                self.session.feed(name, Tick(time))

    def _is_redelivery(self, packet: MQTTMessage, mark: int) -> bool:
        session, receipts = self.session, self.session.totals.receipts
        if receipts.is_redelivery(mark, packet.dup):
            session.count("redeliveries")
            return True
        if missed := receipts.missed_before(packet.mid):
            session.count("messages_dropped_by_broker", missed)
            log.error("%s dropped %d messages; raise its max_queued_messages", "the broker", missed)
        session.batch.receipts.append(mark)
        return False

    def _receive_other(self, message: Message) -> None:
        topic = message.topic
        for start, handle in self.handlers.items():
            # A retained request would run again at every start.
            if topic.startswith(start) and not message.retain:
                handle(topic.removeprefix(start), message.payload)
                return
        if not topic.startswith((f"{ROOT}/", "$")):  # NATS sends its own workings to `#`
            self.session.batch.received += 1
            self._skip(UNROUTED, topic)

    def _skip(self, reason: str, topic: str) -> None:
        batch = self.session.batch
        if reason in BAD_INPUT and reason not in batch.skipped:
            log.warning("skipping %s messages, such as one on %r", reason, topic[:LONGEST_EXAMPLE])
        batch.skipped[reason] = batch.skipped.get(reason, 0) + 1
        batch.examples[reason] = topic[:LONGEST_EXAMPLE]
