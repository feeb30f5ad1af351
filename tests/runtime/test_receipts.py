"""Receipts against each broker's way of numbering and resending, through cuts and crashes."""

import random
from collections import Counter

import pytest

from edgeclust.runtime.mqtt.receipts import Receipts, receipt_of


class Mosquitto:
    """As the standard says: a message is resent under its own packet id, with the flag."""

    declares_ids_kept, flags_resends = True, True

    def __init__(self, rng):
        self.rng, self.last_id, self.outstanding = rng, 0, []

    def send(self, payload):
        self.last_id = self.last_id % 65535 + 1
        self.outstanding.append((self.last_id, payload))
        return self.last_id

    def resend(self):
        return self.outstanding

    def acknowledge(self, count):
        del self.outstanding[:count]


class RabbitMq(Mosquitto):
    declares_ids_kept = False

    def resend(self):
        self.outstanding = list(enumerate((payload for _, payload in self.outstanding), 1))
        self.last_id = len(self.outstanding)
        return self.outstanding


class Nats(Mosquitto):
    declares_ids_kept = False

    def acknowledge(self, count):
        super().acknowledge(count)
        self.last_id = self.last_id if self.outstanding else 0


class Aedes(Mosquitto):
    declares_ids_kept, flags_resends = False, False

    def __init__(self, rng):
        super().__init__(rng)
        self.resend()

    def resend(self):
        self.last_id = self.rng.randrange(65535)
        return self.outstanding


def surplus(kind, seed, payloads, faults):
    """For each payload, how many more times it was learned than it was sent."""
    rng = random.Random(seed)
    broker, receipts, batch, balance = kind(rng), Receipts(), [], Counter()

    def receive(packet_id, payload, dup):
        mark = receipt_of(packet_id, "lamp", payload)
        if not receipts.is_redelivery(mark, dup):
            batch.append((mark, payload))

    def publish(*, arrives=True):
        for _ in range(rng.randrange(4)):
            payload = b"%d" % rng.randrange(payloads)
            balance[payload] -= 1
            packet_id = broker.send(payload)
            if arrives:
                receive(packet_id, payload, False)

    def commit():
        receipts.commit(mark for mark, _ in batch)
        balance.update(payload for _, payload in batch)
        batch.clear()

    receipts.connected(ids_are_kept=kind.declares_ids_kept)
    for _ in range(30):
        publish()
        fault = rng.choice([None, *faults])
        if fault in (None, "acknowledgements lost", "crash after commit"):
            commit()
            receipts.unacknowledged.clear()
            owed = len(broker.outstanding)
            broker.acknowledge(rng.randint(0, owed) if fault else owed)
        if not fault:
            continue
        publish(arrives=False)
        if fault.startswith("crash"):
            before, receipts = receipts, Receipts()
            receipts.committed = before.committed
            batch.clear()
        else:
            commit()
            receipts.disconnected()
        receipts.connected(ids_are_kept=kind.declares_ids_kept)
        for packet_id, payload in broker.resend():
            receive(packet_id, payload, kind.flags_resends)
    commit()
    return balance.values()


CLEAN = ("cut", "crash")
ALL = (*CLEAN, "acknowledgements lost", "crash after commit")
ALIKE, FEW, UNIQUE = 1, 3, 10**9


@pytest.mark.parametrize("payloads", [ALIKE, FEW, UNIQUE])
@pytest.mark.parametrize("kind", [Mosquitto, RabbitMq, Nats, Aedes])
def test_a_new_message_is_never_dropped(kind, payloads):
    for seed in range(100):
        assert min(surplus(kind, seed, payloads, ALL)) >= 0


@pytest.mark.parametrize("payloads", [ALIKE, FEW, UNIQUE])
@pytest.mark.parametrize("fault", CLEAN)
@pytest.mark.parametrize("kind", [Mosquitto, RabbitMq, Nats, Aedes])
def test_every_broker_is_exact_unless_acknowledgements_are_lost(kind, fault, payloads):
    for seed in range(50):
        assert not any(surplus(kind, seed, payloads, [fault]))


@pytest.mark.parametrize(
    ("kind", "payloads"),
    [(Mosquitto, ALIKE), (Mosquitto, FEW), (Mosquitto, UNIQUE), (Aedes, UNIQUE)],
)
def test_packet_ids_make_it_exact_even_then(kind, payloads):
    for seed in range(50):
        assert not any(surplus(kind, seed, payloads, ALL))


def test_a_message_resent_on_the_same_connection_is_known_before_its_commit():
    receipts, mark = Receipts(), receipt_of(1, "lamp", b"ON")
    assert [receipts.is_redelivery(mark, dup) for dup in (False, True)] == [False, True]
