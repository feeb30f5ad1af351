"""Kill the daemon and restart the broker under load, then check that nothing was lost or doubled.

python -m tools.soak [--kills 1000] [--restarts 20] [--seed 0]
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path

from edgeclust import config
from edgeclust.runtime.demo.broker import Broker
from edgeclust.runtime.replay import engines
from tests.devices import fridge, interleave, readings
from tests.evolving import evolving_stream
from tests.rig import Daemon, Peer, until

MESSAGES_PER_ROUND = 400
SECONDS_PER_ROUND = 0.4
FRIDGES = 9
CHANNELS = ("anomaly", "cluster", "notice", "run", "source")
# With frequent snapshots, more kills fall within one, and each recovery is short.
DAEMON = """
import edgeclust.cli, edgeclust.runtime.journal as journal
journal.SNAPSHOT_INPUTS = 3000
edgeclust.cli.main()
"""
# With a paged tree, kills fall among page-outs and page-ins.
CONFIG = """
[streams.home]
topics = ["home/#"]
time = "ts"
[streams.tree]
topics = ["tree"]
time = "ts"
algorithm = "skdstream"
"""


def traffic(messages, seed):
    minutes = messages // (2 * FRIDGES) + 1
    faults = {minute for minute in range(700, minutes) if minute % 700 < 20}
    fridges = [fridge(minutes, fault=faults, seed=n, topic=f"home/{n}") for n in range(FRIDGES)]
    home = interleave(*fridges)
    points = cycle(evolving_stream(seed=seed)[0].tolist())
    tree = [("tree", {"ts": p["ts"]} | dict(zip("xy", next(points), strict=True))) for _, p in home]
    return [pair for both in zip(home, tree, strict=True) for pair in both]


def uninterrupted(settings, pairs):
    engine = engines.temporary(settings, "home").engine
    for (topic, _), record in zip(pairs, readings(pairs), strict=True):
        engine.feed(topic.partition("/")[0], record)
    return engine


def soak(folder, kills, restarts, seed):
    rng = random.Random(seed)
    rounds = rng.sample(["kill"] * kills + ["restart"] * restarts, kills + restarts)
    pairs = traffic(MESSAGES_PER_ROUND * len(rounds), seed)
    with Broker(folder) as broker, closing(Peer(broker.port, client_id="soak")) as peer:
        daemon = Daemon(folder / "daemon", broker.url, CONFIG)
        daemon.command = [sys.executable, "-c", DAEMON]
        daemon.start_listening()
        try:
            for number, fault in enumerate(rounds):
                batch = pairs[number * MESSAGES_PER_ROUND :][:MESSAGES_PER_ROUND]
                strike = rng.randrange(len(batch))
                for index, pair in enumerate(batch):
                    peer.publish(*pair)
                    time.sleep(SECONDS_PER_ROUND / len(batch))
                    if index == strike and fault == "kill":
                        daemon.stop(signal.SIGKILL)
                        # Every fourth time it is killed again while it is still recovering.
                        daemon.start() if number % 4 == 0 else daemon.start_listening()
                    elif index == strike:
                        peer.publish_all([])  # or the publisher itself would send some twice
                        peer.ready = False
                        broker.stop()
                        broker.start()
                        until(lambda: peer.ready)  # or it would send some out of order
            peer.publish_all(pairs[len(rounds) * MESSAGES_PER_ROUND :])
            engine = uninterrupted(config.load(daemon.config), pairs)
            with suppress(AssertionError):
                daemon.has_received(len(pairs))
                until(lambda: len(peer.events(channels=CHANNELS)) >= len(engine.events))
            status = daemon.status()
        finally:
            daemon.stop()
    expected = {slot.key: slot.records for _, slot in engine.slots()}
    surplus = [source["records"] - expected[source["source"]] for source in status["sources"]]
    heard = {event["id"]: event["message"] for event in peer.events(channels=CHANNELS)}
    raised = {event.id: event.message for event in engine.events}
    return {
        "messages": len(pairs),
        "lost": -sum(min(each, 0) for each in surplus),
        "doubled": sum(max(each, 0) for each in surplus),
        "redeliveries recognised": status["counters"].get("redeliveries", 0),
        "subtrees in pages": sum(each["details"].get("pages", 0) for each in status["sources"]),
        "events": len(raised),
        "events missing": len(raised.items() - heard.items()),
        "events unexpected": len(heard.items() - raised.items()),
    }


def is_clean(result):
    return not any(result[k] for k in ("lost", "doubled", "events missing", "events unexpected"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("kills", 1000), ("restarts", 20), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        result = soak(Path(folder), **vars(parser.parse_args()))
    for name, value in result.items():
        print(f"{value:>9,}  {name}")
    sys.exit(not is_clean(result))


if __name__ == "__main__":
    main()
