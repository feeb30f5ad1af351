"""A broker, a publisher and a daemon whose sources have finished warming up."""

import tempfile
import time
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from edgeclust.runtime.demo.broker import Broker
from tests.rig import Daemon, Peer
from tools.bench import workload

HISTORY_PER_SOURCE = 600
MOST_FIELDS_BY_DEFAULT = 1600
"""Over all sources. More need a higher memory limit, or some would be turned away."""


def simulated(count, fields, sources):
    """The messages that follow the history."""
    skip, names = HISTORY_PER_SOURCE * sources, workload.names(fields)
    rows = islice(workload.sensors(skip + count, fields, sources), skip, None)
    return [(source, dict(zip(names, values, strict=True))) for source, values in rows]


@contextmanager
def site():
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        closing(
            Peer(broker.port, [("edgeclust/+/anomaly/#", 1), ("edgeclust/+/stats", 0)])
        ) as peer,
    ):
        yield Path(folder), broker, peer


@contextmanager
def warm_site(fields, sources, algorithm="auto", more=""):
    """The daemon is not yet started."""
    config = f'[streams.s]\ntopics = ["bench/#"]\nalgorithm = "{algorithm}"\n{more}'
    if fields * sources > MOST_FIELDS_BY_DEFAULT:
        config += '[limits]\nmemory = "256MiB"\ndisk = "1GiB"\n'
    source = ("--key", "device") if sources > 1 else ("--source", "bench/0")
    with site() as (folder, broker, peer):
        daemon = Daemon(folder / "daemon", broker.url, config)
        history = folder / "history.csv"
        workload.write_table(history, HISTORY_PER_SOURCE * sources, fields, sources)
        daemon.cli("replay", history, "--state", daemon.state, *source)
        try:
            yield daemon, peer
        finally:
            if daemon.process:
                daemon.stop()


def publish_steadily(peer, pairs, rate):
    """Yields each pair just before it is sent."""
    start = time.monotonic()
    for number, pair in enumerate(pairs):
        time.sleep(max(start + number / rate - time.monotonic(), 0))
        yield pair
        peer.publish(*pair)
