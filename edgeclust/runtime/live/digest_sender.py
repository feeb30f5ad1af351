"""Publishes the daily digest, and again until the broker has taken it."""

from time import time

from paho.mqtt.reasoncodes import ReasonCode

from edgeclust.runtime.live.digest_writer import DigestWriter
from edgeclust.runtime.live.publisher import Publisher


class DigestSender:
    def __init__(self, writer: DigestWriter, publisher: Publisher) -> None:
        self.writer, self.publisher = writer, publisher
        self._in_flight: tuple[int, bytes] | None = None
        """Its packet id and payload."""
        publisher.on_event.append(writer.note)

    def step(self) -> None:
        publisher = self.publisher
        if publisher.has_sent_all_events:  # or else some of its news is still to be noted
            self.writer.step(time())
        if (digest := self.writer.undelivered) and not (self._in_flight or publisher.retry_at):
            payload = publisher.encode(digest)
            packet_id = publisher.send("digest", payload, retain=True)
            self._in_flight = (packet_id, payload) if publisher.link.is_connected else None

    def acknowledged(self, packet_id: int, reason: ReasonCode) -> None:
        if self._in_flight and self._in_flight[0] == packet_id:
            (_, sent), self._in_flight = self._in_flight, None
            # `forget` may have changed it meanwhile.
            if not reason.is_failure and sent == self.publisher.encode(self.writer.undelivered):
                self.writer.delivered()

    def disconnected(self) -> None:
        self._in_flight = None
