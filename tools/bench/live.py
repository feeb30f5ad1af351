"""CPU per QoS 1 message through a real mosquitto, with the journal on, beside the peers."""

import signal
import subprocess
import time

import numpy as np

from edgeclust import algorithms
from tools.bench.site import publish_steadily, simulated, site, warm_site
from tools.bench.workload import ONE_THREAD, PEERS, cpu_seconds, names, peak_mib
from tools.markdown import print_table

MESSAGES = 20_000
RIVER_MESSAGES = 4000
"""river's models start cold, which flatters it."""
MOST_TREE_SOURCES = 200
"""Beyond this its trees take gigabytes."""
STEADY_SECONDS = 10
MQTT_311, MQTT_5 = 4, 5


def cpu_when_idle(process):
    spent = 0.0
    while (now := cpu_seconds(process.pid)) - spent > 0.002:
        spent = now
        time.sleep(0.5)
    return now


def microseconds(process, peer, pairs, rate):
    """With no rate, the messages wait at the broker and arrive as one backlog."""
    before = cpu_seconds(process.pid)
    if rate:
        list(publish_steadily(peer, pairs, rate))
    else:
        process.send_signal(signal.SIGSTOP)
        peer.publish_all(pairs)
        process.send_signal(signal.SIGCONT)
    return (cpu_when_idle(process) - before) / len(pairs) * 1e6


def ours(pairs, sources, rate=0, algorithm="auto"):
    """The cost of a message, the peak memory, and the seconds spent loading models before."""
    with warm_site(len(pairs[0][1]), sources, algorithm) as (daemon, peer):
        process = daemon.start_listening().process
        listening = cpu_seconds(process.pid)
        loading = cpu_when_idle(process) - listening
        before = daemon.status()["messages"]["received"]
        result = microseconds(process, peer, pairs, rate), peak_mib(process.pid), loading
        status = daemon.status()
        assert status["messages"]["received"] == before + len(pairs)
        assert not status["counters"].get("records_turned_away")
        return result


def theirs(model, pairs, rate, protocol=MQTT_5):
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


def compare(name, pairs, sources=1, rate=0):
    cost, memory, loading = ours(pairs, sources, rate)
    cells = [name, f"{cost:.0f} µs, {memory:.0f} MiB", f"{loading:.2f} s"]
    for protocol in (MQTT_5, MQTT_311):
        floor, _ = theirs("floor", pairs, rate, protocol)
        cells.append(f"{floor:.0f} µs ({cost / floor:.2f})")
    for model in ("dbstream", "trees"):
        if model == "trees" and sources > MOST_TREE_SOURCES:
            return [*cells, "not run"]
        other, mib = theirs(model, pairs[:RIVER_MESSAGES], rate)
        cells.append(f"{other:.0f} µs ({cost / other:.2f}), {mib:.0f} MiB")
    return cells


def comparisons(data):
    for fields, sources in ((8, 1), (1, 1), (32, 1), (8, 200), (8, 2000)):
        pairs = simulated(MESSAGES, fields, sources)
        yield compare(f"backlog: fields {fields}, sources {sources}", pairs, sources)
    path = data / "anomalies/skab-anomaly-free.csv.gz"
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 9)).tolist()
    pump = [("bench/pump", dict(zip(names(8), row, strict=True))) for row in rows]
    yield compare("backlog: a real pump (SKAB), 8 fields", pump)
    for rate in (1000, 50):
        yield compare(f"{rate} a second: the pump", pump[: STEADY_SECONDS * rate], rate=rate)


def main(data):
    peers = "floor, MQTT 5", "floor, 3.1.1", "DBSTREAM", "HalfSpaceTrees"
    print_table(("Live (our cost over theirs)", "edgeclust", "loading", *peers), comparisons(data))
    pairs = simulated(MESSAGES, 8, 1)
    costs = ((name, f"{ours(pairs, 1, algorithm=name)[0]:.0f}") for name in algorithms.CLUSTERERS)
    print_table(("Live backlog, 8 fields", "µs a message"), costs)
