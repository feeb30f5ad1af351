"""Which QoS 1 messages are already in the journal, so that a redelivery is not learned twice."""

from collections import deque
from zlib import crc32

REMEMBERED = 4096
PACKET_IDS = 65535
CONVINCING_RUN = 3


def receipt(packet_id: int, topic: str, payload: bytes) -> int:
    return packet_id << 32 | crc32(payload, crc32(topic.encode()))


class Receipts:
    """The latest committed ones. They hold for one broker session."""

    def __init__(self) -> None:
        self.committed: deque[int] = deque(maxlen=REMEMBERED)
        self._last_id = self._run = 0

    def note(self, packet_id: int) -> int:
        """How many messages went missing before this one, if the broker numbers them in order."""
        if not self._last_id:
            for mark in list(self.committed)[-CONVINCING_RUN - 1 :]:
                self._follow(mark >> 32)
        return self._follow(packet_id)

    def _follow(self, packet_id: int) -> int:
        missed = (packet_id - self._last_id - 1) % PACKET_IDS
        self._last_id = packet_id
        if not missed:
            self._run += 1
            return 0
        run, self._run = self._run, 0
        # A step back is a broker that has returned to its last save.
        return missed if run >= CONVINCING_RUN and missed < PACKET_IDS // 2 else 0
