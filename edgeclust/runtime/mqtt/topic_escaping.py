"""Topics for a broker that forbids what MQTT allows.

NATS hangs up on a topic with a space, and before version 2.10 on one with a dot. Sources often have
such names, and one event of theirs would hold up all the others for ever.
"""

ESCAPES = str.maketrans({" ": "%20", ".": "%2E"})
HANG_UPS_BEFORE_ESCAPING = 2


class TopicEscaper:
    """Percent-encodes both, but only for a broker that has shown that it needs it."""

    def __init__(self) -> None:
        self._is_accepted = False
        self._hang_ups = 0
        self._probe: int | None = None
        """The packet id of a message with such a topic that awaits its answer."""

    def escape(self, topic: str) -> str:
        return topic.translate(ESCAPES) if self._hang_ups >= HANG_UPS_BEFORE_ESCAPING else topic

    def needs_probe(self, topic: str) -> bool:
        """If so, send it at QoS 1, and say so to `sent`."""
        return not self._is_accepted and self._probe is None and topic.translate(ESCAPES) != topic

    def sent(self, packet_id: int) -> None:
        self._probe = packet_id

    def answered(self, packet_id: int) -> None:
        self._is_accepted |= packet_id == self._probe

    def disconnected(self) -> None:
        self._hang_ups += self._probe is not None and not self._is_accepted
        self._probe = None
