"""Which QoS 1 messages are already in the journal, so that a redelivery is not learned twice.

A new message can have the same topic and payload as an old one, and must never be dropped. So a
message counts as a redelivery only on proof, of which there are two kinds:

- We never acknowledged the original, so it had to come again.
- It has the original's packet id, on a broker that keeps packet ids and does not soon reuse them.

The second is needed only when acknowledgements may have been lost, in a crash or on a dead link.
"""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import pairwise
from time import monotonic
from zlib import crc32

REMEMBERED = 4096
PACKET_IDS = 65535
SHORTEST_RUN = 3
RESEND_SECONDS = 120
"""What has not come again after so long on one connection never will. NATS takes 30 seconds."""


def receipt_of(packet_id: int, topic: str, payload: bytes) -> int:
    return packet_id << 32 | crc32(payload, crc32(topic.encode()))


def _packet_id(receipt: int) -> int:
    return receipt >> 32


def _checksum(receipt: int) -> int:
    return receipt & 0xFFFF_FFFF


class Receipts:
    """They hold for one broker session. Only `committed` outlives the process."""

    def __init__(self) -> None:
        self.committed: deque[int] = deque(maxlen=REMEMBERED)
        self.unacknowledged: dict[int, int] = {}
        """On this connection, each with how often it came."""
        self._expected: dict[int, Counter[int]] = {}
        """Those that earlier connections left unacknowledged, by checksum."""
        self._committed_set: set[int] | None = None
        """Made only when a redelivery calls for it."""
        self.connected(ids_are_kept=False)

    def connected(self, *, ids_are_kept: bool) -> None:
        """`ids_are_kept` is the broker's own word for it. Otherwise we go by what we see."""
        ids = [_packet_id(receipt) for receipt in self.committed]
        restarts = any(this == 1 and last != PACKET_IDS for last, this in pairwise(ids))
        self._ids_are_kept, self._ids_are_proof = ids_are_kept, not restarts
        self._connected_at, self._is_first = monotonic(), True
        self._last_id = self._run = 0
        for packet_id in ids[-SHORTEST_RUN - 1 :]:
            self.missed_before(packet_id)

    def disconnected(self) -> None:
        earlier = [receipt for alike in self._expected.values() for receipt in alike.elements()]
        self._expect([*Counter(self.unacknowledged).elements(), *earlier])
        self.unacknowledged = {}

    def commit(self, receipts: Iterable[int]) -> None:
        self.committed.extend(receipts)
        self._committed_set = None

    def is_redelivery(self, receipt: int, dup: bool) -> bool:
        """Call once for each QoS 1 message, in order. `dup` is the flag in its packet."""
        if dup and receipt in self.unacknowledged:
            return True  # the broker timed out waiting for our acknowledgement
        self.unacknowledged[receipt] = self.unacknowledged.get(receipt, 0) + 1
        if self._expected and monotonic() - self._connected_at > RESEND_SECONDS:
            self._expected = {}
        is_first, self._is_first = self._is_first, False
        if self._ids_are_kept:
            return dup and (self._take_expected(receipt, dup) or self._was_committed(receipt))
        if _packet_id(receipt) == 1:
            self._ids_are_proof = False  # RabbitMQ and NATS begin again at 1
        if self._take_expected(receipt, dup):
            return True
        return self._was_committed(receipt) if dup else is_first and self._resumes_at(receipt)

    def _expect(self, receipts: list[int]) -> None:
        self._expected = {}
        for receipt in receipts:
            self._expected.setdefault(_checksum(receipt), Counter())[receipt] += 1

    def _take_expected(self, receipt: int, dup: bool) -> bool:
        """RabbitMQ resends under a new packet id, and aedes without the flag."""
        alike = self._expected.get(_checksum(receipt))
        if not alike or not (dup or receipt in alike):
            return False
        original = next(iter(alike)) if dup else receipt
        alike[original] -= 1
        if not alike[original]:
            del alike[original]
        return True

    def _was_committed(self, receipt: int) -> bool:
        if self._committed_set is None:
            self._committed_set = set(self.committed)
        return self._ids_are_proof and receipt in self._committed_set

    def _resumes_at(self, receipt: int) -> bool:
        """Whether a broker that sets no flag is resending this, and so all that followed it.

        aedes numbers new messages from a random start, so a common payload might match by chance.
        """
        committed = list(self.committed)
        alike = [each for each in committed if _checksum(each) == _checksum(receipt)]
        if not self._ids_are_proof or alike != [receipt]:
            return False
        self._expect(committed[committed.index(receipt) + 1 :])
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
