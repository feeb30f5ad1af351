"""What the daemon loses or doubles on each broker, and the rate that it sustains.

python -m tools.delivery [--faults 10] [--backlog 10000] [BROKER ...]

It starts each broker itself, so their programs must be on PATH, and aedes on NODE_PATH.
"""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgeclust.records import Reading
from edgeclust.runtime.journal import Batch
from edgeclust.runtime.session import Session
from tests.brokers import BROKERS
from tests.relay import Relay
from tests.rig import Daemon, Peer, until
from tools.markdown import print_table

RATE = 100
MESSAGES_PER_FAULT = 60


class Outcome(NamedTuple):
    sent: int
    lost: int
    doubled: int
    longest_delay: float
    per_second: float
    log: str


class Trial:
    """A new daemon and its traffic: numbered messages, or ones that are all `alike`."""

    def __init__(self, broker, daemon, sender, *, alike):
        self.broker, self.daemon, self.sender, self.alike = broker, daemon, sender, alike
        self.values, self.sent_at = [], []

    def send(self, count, rate=None, *, retain=False):
        for _ in range(count):
            self.values.append(0 if self.alike else len(self.values))
            self.sent_at.append(time.time())
            self.sender.publish(self.daemon.node, {"level": self.values[-1]}, retain=retain)
            time.sleep(1 / rate if rate else 0)

    def outcome(self):
        self.sender.publish_all([])
        with suppress(AssertionError):
            self.daemon.has_received(len(self.values))
        time.sleep(self.broker.resend_seconds)
        log, readings = self.daemon.log, self._journalled()
        sent, learned = Counter(self.values), Counter(each.values[0] for each in readings)
        times = [each.time for each in readings] or [0]
        return Outcome(
            sent.total(),
            (sent - learned).total(),
            (learned - sent).total(),
            max(arrived - left for arrived, left in zip(times, self.sent_at, strict=False)),
            len(times) / max(times[-1] - times[0], 1e-3),
            log,
        )

    def _journalled(self):
        self.daemon.status()  # which commits
        with Session(self.daemon.state, read_only=True) as session:
            batches = [msgspec.msgpack.decode(e, type=Batch) for e in session.store.journal()]
        return [item for batch in batches for _, item in batch.inputs if isinstance(item, Reading)]


@contextmanager
def trial(broker, url=None, *, alike=False):
    with tempfile.TemporaryDirectory() as folder, closing(Peer(broker.port, "none")) as sender:
        node = f"trial{time.monotonic_ns()}"
        config = f'[streams.trial]\ntopics = ["{node}"]'
        daemon = Daemon(Path(folder), url or broker.url, config, node=node).start_listening()
        try:
            yield Trial(broker, daemon, sender, alike=alike)
        finally:
            daemon.stop(signal.SIGKILL)


def steady(broker, count, rate, url=None):
    with trial(broker, url) as run:
        run.send(count, rate)
        return run.outcome()


def backlog(broker, count, url=None):
    """Published with the retain flag, as many devices do."""
    with trial(broker, url) as run:
        run.daemon.stop()
        run.send(count, retain=True)
        run.sender.publish_all([])
        run.daemon.start_listening()
        return run.outcome()


def cut_link(broker, faults, *, alike):
    relay = Relay(broker)

    def cut(daemon):
        connections = daemon.log.count("listening to")
        relay.cut()
        until(lambda: daemon.log.count("listening to") > connections)

    return _interrupted(broker, faults, cut, relay.url, alike)


def kill(broker, faults, *, alike):
    def kill_and_start(daemon):
        daemon.stop(signal.SIGKILL)
        daemon.start_listening()

    return _interrupted(broker, faults, kill_and_start, None, alike)


def _interrupted(broker, faults, interrupt, url, alike):
    """Each fault falls in a rush of messages, when commits and acknowledgements are under way."""
    rng = random.Random(0)
    with trial(broker, url, alike=alike) as run:
        for _ in range(faults):
            run.send(MESSAGES_PER_FAULT // 2, RATE)
            run.send(MESSAGES_PER_FAULT // 2)
            time.sleep(rng.uniform(0, 0.02))
            interrupt(run.daemon)
        return run.outcome()


def row(name, faults, backlog_size):
    with tempfile.TemporaryDirectory() as folder, BROKERS[name](Path(folder)) as broker:
        flow, queued = steady(broker, 100, 5), backlog(broker, backlog_size)
        cuts = [cut_link(broker, faults, alike=alike) for alike in (False, True)]
        kills = [kill(broker, faults, alike=alike) for alike in (False, True)]
        return (
            f"{name} {broker.version()}",
            *(
                f"{sum(each.lost for each in group)} / {sum(each.doubled for each in group)}"
                for group in ([flow], cuts, kills, [queued])
            ),
            f"{flow.longest_delay:.1f} s",
            f"{round(queued.per_second, -2):,.0f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brokers", nargs="*", metavar="BROKER", help=", ".join(BROKERS))
    parser.add_argument("--faults", type=int, default=10)
    parser.add_argument("--backlog", type=int, default=10_000)
    options = parser.parse_args()
    losses = ("Steady flow", "Cut link", "`kill -9`", "Backlog")
    print_table(
        ("Broker (lost / doubled)", *losses, "Longest delay", "Messages a second"),
        (row(name, options.faults, options.backlog) for name in options.brokers or BROKERS),
    )


if __name__ == "__main__":
    main()
