"""A seeded site that uses every algorithm, and a broker and daemon in miniature to carry it."""

import json
import random

from edgeclust import algorithms, config
from edgeclust.formats.recordings import line
from edgeclust.records import Message
from edgeclust.runtime.archive import viewing
from edgeclust.runtime.daemon_status import status_of
from edgeclust.runtime.live.consumer import Consumer
from edgeclust.runtime.live.source_states import SourceStates
from edgeclust.runtime.mqtt.listener import Delivery
from edgeclust.runtime.session import Session
from tests.devices import START, fridge, interleave

SETTINGS = config.convert(
    {
        "streams": {
            name: {"topics": [f"{name}/#"], "algorithm": name, "time": "ts"}
            for name in algorithms.CLUSTERERS
        }
        | {"dns": {"topics": ["dns"], "kind": "browsing", "entity": "who", "value": "site"}}
    },
    config.Config,
)


def read_status(path):
    """Recovers in memory just as a restart would, and writes nothing."""
    with viewing(path) as session:
        return status_of(session)


def site(minutes, fault=range(0)):
    """A fridge for each algorithm, and six clients in two groups."""
    rng = random.Random(0)
    fridges = [
        fridge(minutes, fault=fault, seed=seed, topic=f"{name}/fridge")
        for seed, name in enumerate(algorithms.CLUSTERERS)
    ]
    visits = [
        ("dns", {"ts": START + 60 * minute, "who": f"pc{n}", "site": f"{n % 2}-{rng.randrange(9)}"})
        for minute in range(minutes)
        for n in range(6)
    ]
    return interleave(*fridges, visits)


def write_recording(path, pairs):
    messages = (Message(float(p["ts"]), topic, json.dumps(p).encode()) for topic, p in pairs)
    path.write_bytes(b"".join(map(line, messages)))
    return path


class Stopped:
    """A clock that is later than every payload's."""

    is_dated = True

    def now(self):
        return START + 10.0**8


class Node:
    """The daemon less its socket. Dropping it without `session.snapshot()` is a crash."""

    def __init__(self, path, settings=SETTINGS):
        self.session = Session(path)
        self.session.configure(settings)
        self.consumer = Consumer(self.session, SourceStates(self.session.engine), Stopped())
        self.consumer.resume()
        self.session.totals.receipts.connected(ids_are_kept=True)

    def deliver(self, pairs, first=0, *, again=False):
        for number, (topic, payload) in enumerate(pairs, first):
            data, packet_id = json.dumps(payload).encode(), number % 65535 + 1
            self.consumer.receive(Delivery(topic, data, False, 1, packet_id, again))

    def waiting(self):
        outbox = self.session.store.outbox
        return [outbox.event(number) for number in outbox.waiting]

    def crash(self):
        self.session.store.file.close()
