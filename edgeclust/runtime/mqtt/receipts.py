"""Which QoS 1 messages are already in the journal, so that a redelivery is not learned twice.

A new message can have the same topic and payload as an old one, and must never be dropped. So a
message counts as a redelivery only on proof, of which there are two kinds:

- We never acknowledged the original, so it had to come again.
- It has the original's packet id, on a broker that keeps packet ids and does not soon reuse them.

The second is needed only when acknowledgements may have been lost, in a crash or on a dead link.
"""

from collections import deque
from itertools import pairwise
from time import monotonic
from zlib import crc32

REMEMBERED = 4096
PACKET_IDS = 65535
SHORTEST_RUN = 3
RESEND_SECONDS = 120
"""What has not come again after so long on one connection never will. NATS takes 30 seconds."""


def receipt(packet_id: int, topic: str, payload: bytes) -> int:
    return packet_id << 32 | crc32(payload, crc32(topic.encode()))


def _packet_id(mark: int) -> int:
    return mark >> 32


def _checksum(mark: int) -> int:
    return mark & 0xFFFF_FFFF


class Receipts:
    """They hold for one broker session. Only `committed` outlives the process."""

    def __init__(self) -> None:
        self.committed: deque[int] = deque(maxlen=REMEMBERED)
        self.unacknowledged: list[int] = []
        """On this connection."""
        self._expected: list[int] = []
        """Those that earlier connections left unacknowledged."""
        self.connected(ids_are_kept=False)

    def connected(self, *, ids_are_kept: bool) -> None:
        """`ids_are_kept` is the broker's own word for it. Otherwise we go by what we see."""
        ids = [_packet_id(mark) for mark in self.committed]
        restarts = any(this == 1 and last != PACKET_IDS for last, this in pairwise(ids))
        self._ids_are_kept, self._ids_are_proof = ids_are_kept, not restarts
        self._connected_at, self._is_first = monotonic(), True
        self._last_id = self._run = 0
        for packet_id in ids[-SHORTEST_RUN - 1 :]:
            self.missed_before(packet_id)

    def disconnected(self) -> None:
        self._expected, self.unacknowledged = self.unacknowledged + self._expected, []

    def is_redelivery(self, mark: int, dup: bool) -> bool:
        """Call once for each QoS 1 message, in order. `dup` is the flag in its packet."""
        if dup and mark in self.unacknowledged:
            return True  # the broker grew tired of waiting
        self.unacknowledged.append(mark)
        if self._expected and monotonic() - self._connected_at > RESEND_SECONDS:
            self._expected = []
        is_first, self._is_first = self._is_first, False
        if self._ids_are_kept:
            return dup and (self._take_expected(mark, dup) or self._was_committed(mark))
        if _packet_id(mark) == 1:
            self._ids_are_proof = False  # RabbitMQ and NATS begin again at 1
        if self._take_expected(mark, dup):
            return True
        return self._was_committed(mark) if dup else is_first and self._resumes_at(mark)

    def _take_expected(self, mark: int, dup: bool) -> bool:
        """RabbitMQ resends under a new packet id, and aedes without the flag."""
        for index, expected in enumerate(self._expected):
            if expected == mark or (dup and _checksum(expected) == _checksum(mark)):
                del self._expected[index]
                return True
        return False

    def _was_committed(self, mark: int) -> bool:
        return self._ids_are_proof and mark in self.committed

    def _resumes_at(self, mark: int) -> bool:
        """Whether a broker that sets no flag is resending this, and so all that followed it.

        aedes numbers new messages from a random start, so a common payload might match by chance.
        """
        committed = list(self.committed)
        alike = [each for each in committed if _checksum(each) == _checksum(mark)]
        if not self._ids_are_proof or alike != [mark]:
            return False
        self._expected = committed[committed.index(mark) + 1 :]
        return True

    def missed_before(self, packet_id: int) -> int:
        """How many messages the broker dropped, if it numbers them in order, as mosquitto does."""
        missed = (packet_id - self._last_id - 1) % PACKET_IDS
        self._last_id = packet_id
        if not missed:
            self._run += 1
            return 0
        run, self._run = self._run, 0
        # A step back is a broker that has returned to its last save, or begun again at 1.
        is_gap = self._ids_are_kept and packet_id != 1 and missed < PACKET_IDS // 2
        return missed if is_gap and run >= SHORTEST_RUN else 0
