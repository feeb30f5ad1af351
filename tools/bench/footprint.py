"""What the daemon costs to keep: memory, idle CPU, start-up, stalls and alert latency."""

import json
import random
import signal
import socket
import time

import numpy as np

from tests.rig import PREFIX, Daemon, cli, until
from tools.bench.live import cpu_when_idle
from tools.bench.site import publish_steadily, simulated, site, warm_site
from tools.bench.workload import cpu_seconds, peak_mib, proc_value
from tools.markdown import print_table

BROWSING = '[streams.dns]\nkind = "browsing"\ntopics = ["dns"]\nentity = "who"\nvalue = "site"\n'
IDLE_SECONDS = 60


def visits(count, clients):
    rng = random.Random(0)
    for _ in range(count):
        client = rng.randrange(clients)
        site_name = f"{rng.choice(['all', client % 8])}-{int(rng.paretovariate(0.6))}.example"
        yield "dns", {"who": f"pc{client}", "site": site_name}


def batches(pairs):
    return (pairs[start : start + 20_000] for start in range(0, len(pairs), 20_000))


def drain(daemon, peer, pairs):
    received = daemon.status()["messages"]["received"]
    for batch in batches(pairs):
        peer.publish_all(batch)
        daemon.has_received(received := received + len(batch))


def seconds_to_listen(daemon):
    start = time.monotonic()
    daemon.start_listening()
    return time.monotonic() - start


def start_up():
    def once():
        start = time.monotonic()
        cli("--help")
        return time.monotonic() - start

    yield "`--help`", f"{min(once() for _ in range(5)):.2f} s"
    with site() as (folder, broker, _):
        daemon = Daemon(folder / "daemon", broker.url)
        yield "Start to subscribed, no state", f"{seconds_to_listen(daemon):.2f} s"
        daemon.stop()


def memory():
    with warm_site(8, 20) as (daemon, peer):
        drain(daemon.start_listening(), peer, simulated(20_000, 8, 20))
        yield "Peak resident memory, 20 sensors", f"{peak_mib(daemon.process.pid):.1f} MiB"
    with warm_site(8, 50) as (daemon, peer):
        real = simulated(20_000, 8, 50)
        mixed = [
            each
            for number, pair in enumerate(real)
            for each in (pair, *((f"bench/once/{number}-{n}", pair[1]) for n in range(10)))
        ]
        drain(daemon.start_listening(), peer, mixed)
        sources = len(daemon.status()["sources"])
        name = "Peak resident memory, 50 sensors among 200,000 one-off topics"
        yield name, f"{peak_mib(daemon.process.pid):.1f} MiB, {sources} sources"


def a_full_house():
    with warm_site(8, 200, more=BROWSING) as (daemon, peer):
        pid = daemon.start_listening().process.pid
        drain(daemon, peer, [*visits(60_000, 100), *simulated(58_000, 8, 200)])
        yield "The same with 8 fields", f"{peak_mib(pid):.1f} MiB"
        daemon.stop(signal.SIGKILL)
        yield "Restart after `kill -9`, with a full journal", f"{seconds_to_listen(daemon):.2f} s"
        daemon.stop()
        yield "Restart after a clean stop", f"{seconds_to_listen(daemon):.2f} s"
        pid = daemon.process.pid
        time.sleep(25)
        cpu, written = cpu_seconds(pid), proc_value(pid, "io", "write_bytes")
        time.sleep(IDLE_SECONDS)
        cpu, written = cpu_seconds(pid) - cpu, proc_value(pid, "io", "write_bytes") - written
        yield "Idle", f"{cpu / IDLE_SECONDS:.3%} of a core, {written} bytes written"


def a_lighter_house():
    with warm_site(3, 200, more=BROWSING) as (daemon, peer):
        drain(daemon.start_listening(), peer, [*visits(60_000, 100), *simulated(58_000, 3, 200)])
        name = "Peak resident memory, 200 sensors of 3 fields and 100 clients"
        yield name, f"{peak_mib(daemon.process.pid):.1f} MiB"


def latency():
    """Each of 200 sources breaks once, amid 1,000 messages a second and across a snapshot."""
    pairs, sent, heard = simulated(70_000, 8, 200), {}, {}
    for number in range(200):
        place = 10_000 + number * 201 + number // 2 * 200
        for each in (place, place + 200):  # a lone reading is only a notice; the second is timed
            topic, payload = pairs[each]
            pairs[each] = topic, payload | {"field0": 1e4}
    with warm_site(8, 200) as (daemon, peer):
        peer.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        daemon.start_listening()
        for topic, payload in publish_steadily(peer, pairs, 1000):
            if payload["field0"] == 1e4:
                sent[topic] = time.monotonic()
        time.sleep(1)
        for message in peer.messages:
            if b'"value":10000' in message.payload:
                heard.setdefault(
                    message.topic.split("/")[-1].replace("%2F", "/"), message.timestamp
                )
    delays = [1000 * (heard[topic] - sent[topic]) for topic in heard]
    median, high = np.percentile(delays, [50, 99])
    name = "Faulty reading to alert at a subscriber, at 1,000 messages a second"
    yield name, f"median {median:.1f} ms, 99th percentile {high:.1f} ms, of {len(delays)} alerts"


def longest_turn(daemon, peer):
    """By the daemon's own count, which it gives as it stops."""
    daemon.stop()
    until(lambda: b'"listening":false' in peer.last(f"{PREFIX}/stats"))
    return f"{json.loads(peer.last(f'{PREFIX}/stats'))['longest_turn_ms']} ms"


def stalls():
    """Over a backlog and its snapshots: alone, and then with `status` reading the file."""
    for sources in (200, 2000):
        pairs = [*visits(30_000, 100), *simulated(max(100_000, 210 * sources), 8, sources)]
        name = f"Longest turn of the loop, {sources} sensors"
        with warm_site(8, sources, more=BROWSING) as (daemon, peer):
            before = daemon.status()["messages"]["received"]
            process = daemon.start_listening().process
            for batch in batches(pairs):
                peer.publish_all(batch)
                cpu_when_idle(process)
            yield name, longest_turn(daemon, peer)
            assert daemon.status()["messages"]["received"] == before + len(pairs)
            drain(daemon.start_listening(), peer, pairs)
            yield "The same while `status` runs without pause", longest_turn(daemon, peer)


def main():
    parts = (start_up, memory, a_lighter_house, a_full_house, latency, stalls)
    print_table(("Daemon", "measured"), (row for part in parts for row in part()))
