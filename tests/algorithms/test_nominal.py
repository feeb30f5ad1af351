import subprocess
import sys
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

from edgeclust.algorithms.nominal import sites
from edgeclust.algorithms.nominal.linkage import MEAN, Linkage
from edgeclust.state import pack
from tests.crowds import (
    H4,
    H4_WINDOWS,
    PAPER_SEED,
    STATIONARY,
    Bench,
    address,
    paper_values,
    partition,
    traffic,
    turns,
)
from tests.rig import ROOT

STREAMS = [f"s{stream}" for stream in range(20)]
RULES = ["affinity", "paper"]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", STATIONARY)
def test_the_papers_stationary_sets_are_found_and_then_left_alone(rule, name):
    bench, rng = Bench(params={"rule": rule}), np.random.default_rng(0)
    bench.play(turns(paper_values(STATIONARY[name], rng, 2300)))
    bench.events.clear()
    bench.play(turns(paper_values(STATIONARY[name], rng, 1000)))
    assert bench.groups(STREAMS) == partition(STATIONARY[name])
    assert bench.events == []


@pytest.mark.parametrize(
    ("rule", "seed", "windows"),
    [("paper", PAPER_SEED, 30), ("affinity", 0, H4_WINDOWS)],
)
def test_h4_goes_through_3_5_2_and_7_clusters(rule, seed, windows):
    bench, rng = Bench(params={"rule": rule}), np.random.default_rng(seed)
    for truth in H4:
        for _ in range(windows):
            bench.play(turns(paper_values(truth, rng)))
        assert bench.groups(STREAMS) == partition(truth)
    assert {"cluster_split", "cluster_merge"} <= {event.type for event in bench.events}


def test_under_the_papers_rule_a_newcomer_joins_the_nearest_leaf():
    bench, rng = Bench(params={"rule": "paper", "initial_windows": 2}), np.random.default_rng(0)
    bench.play(turns(paper_values("0011", rng, 300)))
    bench.play(turns(paper_values("00110", rng, 300)))
    assert bench.groups(STREAMS[:5]) == partition("00110")


@pytest.mark.parametrize(("groups", "shared"), [(5, 0.6), (5, 0.8), (1, 0.9)])
def test_groups_are_found_under_popular_sites_and_unequal_rates(groups, shared):
    truth, bench = [client % groups for client in range(30)], Bench()
    bench.play(traffic(truth, np.random.default_rng(0), 100_000, shared))
    assert bench.groups(map(address, range(30))) == truth


def test_sampling_the_widely_held_sites_keeps_the_groups(monkeypatch):
    monkeypatch.setattr(sites, "MOST_PRODUCTS", 60_000)
    truth, bench = [client % 2 for client in range(40)], Bench()
    bench.play(traffic(truth, np.random.default_rng(0), 100_000))
    assert bench.groups(map(address, range(40))) == truth


@settings(max_examples=60)
@given(
    st.sampled_from(RULES),
    st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("vwxyz"), st.integers(1, 40))),
)
def test_any_visits_give_groups_that_partition_the_placed_clients(rule, runs):
    bench = Bench(budget=80_000, params={"rule": rule, "window": 3, "initial_windows": 1})
    verdicts = bench.play((client, site) for client, site, times in runs for _ in range(times))
    assert all(verdict.score >= 0 for verdict in verdicts)
    status = bench.crowd.describe()
    members = sorted(name for cluster in status.clusters for name in cluster.members)
    assert members == sorted(source.source for source in status.sources if source.cluster >= 0)


@pytest.mark.parametrize("seed", range(5))
def test_cosines_and_average_linkage_agree_with_scipy(seed):
    bench = Bench(params={"rule": "paper"})
    bench.play(traffic([0, 1, 2] * 9, np.random.default_rng(seed), 5000))
    table = sites.Counts(list(bench.crowd.population.profiles.values()), least=1)
    distances, cosines = pdist(table.dense(sites.SITES), "cosine"), table.cosines(table.counts)
    assert squareform(1 - cosines, checks=False) == pytest.approx(distances)
    heights = [1 - mean for *_, mean in Linkage(MEAN, cosines, np.ones(27)).merges()]
    assert heights == pytest.approx(linkage(distances, "average")[:, 2])


def fingerprint():
    bench = Bench()
    verdicts = bench.play(traffic([0, 0, 1, 1], np.random.default_rng(0), 4000))
    verdicts += bench.play((address(0), str(site)) for site in range(1100))
    return sha256(pack([[verdict.score for verdict in verdicts], bench.crowd.save()])).hexdigest()


def test_the_hot_loops_give_the_same_bits_when_interpreted():
    script = """
import importlib.util as util, sys
for module in ("profiles", "products", "linkage"):
    name = f"edgeclust.algorithms.nominal.{module}"
    spec = util.spec_from_file_location(name, name.replace(".", "/") + ".py")
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
from tests.algorithms.test_nominal import fingerprint
print(fingerprint())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.strip() == fingerprint()
