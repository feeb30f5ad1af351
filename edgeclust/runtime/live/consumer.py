"""The way of a live message: decode it, judge it, and add it to the batch."""

import logging
from collections.abc import Callable

from edgeclust.errors import describe_bug
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.records import Message, Resume, Skip, Tick
from edgeclust.runtime.dispatch import dispatch
from edgeclust.runtime.intake import UNROUTED
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.source_states import SourceStates
from edgeclust.runtime.mqtt.listener import Delivery
from edgeclust.runtime.mqtt.receipts import receipt_of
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

    def receive(self, packet: Delivery) -> None:
        if not (packet.qos and self._is_redelivery(packet)):
            self.take(Message(self.clock.now(), packet.topic, packet.payload, packet.retain))

    def take(self, message: Message) -> None:
        session = self.session
        try:
            routing = session.intake.route(message.topic)
            if not routing.decoders:
                self._take_other(message)
                return
            session.batch.received += 1
            streams, feed = session.engine.streams, session.feed
            for name, item, verdict in dispatch(message, message.time, routing, streams, feed):
                if verdict:
                    self.source_states.note(name, verdict)
                elif isinstance(item, Skip):
                    self._skip(item.reason, message.topic)
        except Exception as bug:
            # Left unacknowledged, it would come back and crash us at every start.
            log.error("skipping a message on %r after a bug: %s", message.topic, describe_bug(bug))
            self._skip("bug", message.topic)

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

    def _is_redelivery(self, packet: Delivery) -> bool:
        session, receipts = self.session, self.session.totals.receipts
        receipt = receipt_of(packet.packet_id, packet.topic, packet.payload)
        if receipts.is_redelivery(receipt, packet.dup):
            session.count("redeliveries")
            return True
        if missed := receipts.missed_before(packet.packet_id):
            session.count("messages_dropped_by_broker", missed)
            # The log holds back repeats by their first argument, so that must not be the count.
            log.error("%s dropped %d messages; raise its max_queued_messages", "the broker", missed)
        session.batch.receipts.append(receipt)
        return False

    def _take_other(self, message: Message) -> None:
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
