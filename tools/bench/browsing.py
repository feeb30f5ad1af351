"""Real browsing beside SciPy scripts and under attack, and the longest step with 500 clients."""

import csv
import gc
import gzip
import os
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from edgeclust.state import pack
from edgeclust.weighing import weigh
from tests.crowds import Bench, address, traffic
from tests.rig import COMMAND, ENVIRONMENT

CLIENTS = 500
VISITS_EACH = 1500
SOMEONE_ELSE, RANDOM_NAMES = range(2000, 2300), range(3300, 3360)
"""Which of a client's visits are replaced."""


def visits_in(path):
    with gzip.open(path, "rt", newline="") as text:
        rows = csv.reader(text)
        next(rows)
        yield from ((client, site) for _, client, site in rows)


def regrouping_rows(path):
    """The rows after which we regroup, and the number of rows."""
    bench, rows = Bench(), set()
    for row, visit in enumerate(visits_in(path)):
        bench.play([visit])
        if not bench.crowd.population.visits:
            rows.add(row)
    return rows, row + 1


def dense_distances(weights):
    return pdist(weights.toarray(), "cosine")


def sparse_distances(weights):
    dots = (weights @ weights.T).toarray()
    lengths = np.sqrt(dots.diagonal())
    return squareform(1 - dots / np.outer(lengths, lengths), checks=False).clip(0)


def recluster(path, regroupings, distances):
    """Keep every visit, and count and cluster them afresh. It scores and reports nothing."""
    clients, sites, rows, columns = {}, {}, [], []
    for row, (client, site) in enumerate(visits_in(path)):
        rows.append(clients.setdefault(client, len(clients)))
        columns.append(sites.setdefault(site, len(sites)))
        if row in regroupings and len(clients) > 1:
            weights = csr_array((np.ones(len(rows)), (rows, columns))).log1p()
            holders = np.bincount(weights.indices)
            weights.data *= np.log((len(clients) + 1) / holders)[weights.indices]
            fcluster(linkage(distances(weights), "average"), 0.8, "distance")


def replay(path):
    command = [*COMMAND, "replay", path, "--entity", "entity", "--value", "value"]
    subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True)


def seconds(job, *arguments):
    """Of processor time, a child's included."""
    start = time.process_time() + sum(os.times()[2:4])
    job(*arguments)
    return time.process_time() + sum(os.times()[2:4]) - start


def crowded(name, visits, rule="affinity"):
    bench = Bench(params={"rule": rule, "initial_windows": 2})
    gc.freeze()  # or the collector's walks through our list of visits would count as steps
    longest = max(seconds(bench.play, [visit]) for visit in visits)
    saving = seconds(lambda: pack(bench.crowd.save()))
    print(
        f"{CLIENTS} clients, {name}: longest step {1000 * longest:.0f} ms, "
        f"saving {1000 * saving:.0f} ms, {weigh(bench.crowd) / 2**20:.1f} MiB"
    )


def caught(visits):
    """Once for each client: someone else's visits, and later a burst of random names."""
    habits = defaultdict(list)
    for client, site in visits:
        habits[client].append(site)
    clients, bench, seen = list(habits), Bench(), Counter()
    found = {"someone else": set(), "random names": set()}
    for row, (client, site) in enumerate(visits):
        turn, attack = seen[client], None
        seen[client] += 1
        if turn in SOMEONE_ELSE:
            attack, site = "someone else", habits[clients[clients.index(client) - 1]][turn]
        elif turn in RANDOM_NAMES:
            attack, site = "random names", f"{row}.example"
        if bench.play([(client, site)])[0].anomalous and attack:
            found[attack].add(client)
    for attack, victims in found.items():
        print(f"{attack}: caught for {len(victims)} of {len(clients)} clients")


def main(data: Path) -> None:
    path = data / "nominal" / "browsing-users.csv.gz"
    regroupings, visits = regrouping_rows(path)
    ours = seconds(replay, path)
    print(f"replay: {visits / ours:,.0f} visits/s, regrouping {len(regroupings)} times")
    for distances in (dense_distances, sparse_distances):
        theirs = seconds(recluster, path, regroupings, distances)
        print(
            f"SciPy, {distances.__name__}: {visits / theirs:,.0f} visits/s ({theirs / ours:.1f}x)"
        )
    caught(list(visits_in(path)))

    rng, total = np.random.default_rng(0), CLIENTS * VISITS_EACH
    usual = traffic([client % 25 for client in range(CLIENTS)], rng, total)
    crowded("usual traffic", usual)
    crowded("the paper's rule", usual, "paper")
    sites = rng.integers(2000, size=total).tolist()
    crowded("every profile full", [(address(i % CLIENTS), str(s)) for i, s in enumerate(sites)])
