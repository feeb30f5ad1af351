"""CPU per QoS 1 message through a real mosquitto, with the journal on, beside the peers."""

import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from edgeclust import algorithms
from edgeclust.runtime.broker import Broker
from tests.rig import Daemon, Peer
from tools.bench import workload
from tools.bench.workload import ONE_THREAD, PEERS, cpu_seconds, peak_mib, table

HISTORY_PER_SOURCE = 600
MESSAGES = 20_000
PEER_MESSAGES = 4000
"""For river, whose models start cold, which flatters it."""
MQTT_311, MQTT_5 = 4, 5


def messages(count, fields, sources):
    """Those that follow the history."""
    skip, names = HISTORY_PER_SOURCE * sources, workload.names(fields)
    rows = islice(workload.site(skip + count, fields, sources), skip, None)
    return [(source, dict(zip(names, values, strict=True))) for source, values in rows]


@contextmanager
def site():
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        closing(Peer(broker.port, "edgeclust/+/anomaly/#")) as peer,
    ):
        yield Path(folder), broker, peer


@contextmanager
def warm_daemon(folder, broker, fields, sources, algorithm="auto", more=""):
    """A daemon whose sources have finished warming up."""
    memory = '[limits]\nmemory = "256MiB"\ndisk = "1GiB"\n' * (sources * fields > 1600)
    config = f'{memory}[streams.s]\ntopics = ["bench/#"]\nalgorithm = "{algorithm}"\n{more}'
    daemon = Daemon(folder / "daemon", broker.url, config)
    rows = HISTORY_PER_SOURCE * sources
    history = workload.write_table(folder / "history.csv", rows, fields, sources)
    source = ("--key", "device") if sources > 1 else ("--source", "bench/0")
    daemon.cli("replay", history, "--state", daemon.state, *source)
    try:
        yield daemon
    finally:
        daemon.process and daemon.stop()


def publish_steadily(peer, pairs, rate):
    start = time.monotonic()
    for number, pair in enumerate(pairs):
        time.sleep(max(start + number / rate - time.monotonic(), 0))
        peer.publish(*pair)
        yield pair


def microseconds(process, peer, pairs, rate):
    """With no rate, the messages wait at the broker and arrive as one backlog."""
    before = cpu_seconds(process.pid)
    if rate:
        list(publish_steadily(peer, pairs, rate))
    else:
        process.send_signal(signal.SIGSTOP)
        peer.publish_all(pairs)
        process.send_signal(signal.SIGCONT)
    spent = 0.0
    while (now := cpu_seconds(process.pid)) - spent > 0.002:
        spent = now
        time.sleep(0.5)
    return (now - before) / len(pairs) * 1e6


def ours(fields, sources, algorithm, rate):
    pairs = messages(5 * rate or MESSAGES, fields, sources)
    with site() as (folder, broker, peer), warm_daemon(folder, broker, fields, sources, algorithm) as daemon:
        before = daemon.status()["messages"]["received"]
        process = daemon.start_listening().process
        result = microseconds(process, peer, pairs, rate), peak_mib(process.pid)
        status = daemon.status()
        assert status["messages"]["received"] == before + len(pairs)
        assert not status["counters"].get("records_turned_away")
        return result


def theirs(model, fields, sources, rate, protocol=MQTT_5):
    count = MESSAGES if model == "floor" else PEER_MESSAGES
    pairs = messages(min(5 * rate or count, count), fields, sources)
    with site() as (_, broker, peer):
        command = [*PEERS, "live", model, str(broker.port), str(protocol)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=ONE_THREAD) as process:
            try:
                process.stdout.readline()
                result = microseconds(process, peer, pairs, rate), peak_mib(process.pid)
                process.send_signal(signal.SIGUSR1)
                assert int(process.stdout.readline()) == len(pairs)
                return result
            finally:
                process.kill()


def compare(fields, sources, rate=0):
    cost, memory = ours(fields, sources, "auto", rate)
    floors = [theirs("floor", fields, sources, rate, each)[0] for each in (MQTT_5, MQTT_311)]
    # river's trees take 0.9 MB a source, and far longer to build than to use.
    rivers = [theirs(model, fields, sources, rate) for model in ("dbstream", "trees")[: 1 + (sources <= 200)]]
    return (
        f"{fields} fields, {sources} sources, {f'{rate} a second' if rate else 'backlog'}",
        f"{cost:.0f} µs, {memory:.0f} MiB",
        *(f"{floor:.0f} µs ({cost / floor:.2f})" for floor in floors),
        *(f"{other:.0f} µs ({cost / other:.2f}), {mib:.0f} MiB" for other, mib in rivers),
        *["not run"] * (2 - len(rivers)),
    )


def main():
    cases = [(8, 1), (1, 1), (32, 1), (8, 200), (8, 2000), (8, 1, 1000), (8, 1, 50)]
    header = ("edgeclust", "floor, MQTT 5", "floor, 3.1.1", "DBSTREAM", "HalfSpaceTrees")
    table(("Live (our cost as a share of theirs)", *header), (compare(*case) for case in cases))
    table(
        ("Live, 8 fields, backlog", "µs a message"),
        ((name, f"{ours(8, 1, name, 0)[0]:.0f}") for name in algorithms.CLUSTERERS),
    )
