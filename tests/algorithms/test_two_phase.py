"""BIRCH and CluStream, against scikit-learn's and river's."""

import numpy as np
import pytest
from river import cluster
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import Birch
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.structures.partitioning import ward

seeds = pytest.mark.parametrize("seed", range(3))
NEVER = 1e300


def blobs(count, dims, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(7 * rng.integers(3, size=(count, 1)), 1, (count, dims))


def trained(name, points, **params):
    model = edgeclust.clusterer(name, **params)
    model.learn_many(points)
    model.regroup()
    return model


@seeds
@pytest.mark.parametrize("dims", [2, 5])
def test_birch_builds_the_features_and_clusters_of_scikit_learn(seed, dims):
    """With room for them all in one leaf, its tree is our table."""
    points = blobs(600, dims, seed)
    theirs = Birch(threshold=0.3 * dims, branching_factor=256, n_clusters=3).fit(points)
    ours = trained("birch", points, radius=0.6 * dims, k=3, half_life=NEVER, min_weight=1)
    assert ours.table.centres() == pytest.approx(theirs.subcluster_centers_)
    assert ours.table.weights().tolist() == [each.n_samples_ for each in theirs.root_.subclusters_]
    assert adjusted_rand_score(theirs.labels_, ours.predict_many(points)) == 1


@seeds
@pytest.mark.parametrize("k", [1, 2, 7])
def test_ward_merges_weighted_rows_as_scipy_merges_their_copies(seed, k):
    rng = np.random.default_rng(seed)
    centres, copies = rng.normal(size=(40, 3)), rng.integers(1, 6, 40)
    theirs = fcluster(linkage(centres.repeat(copies, axis=0), "ward"), k, "maxclust")
    assert adjusted_rand_score(theirs, ward(centres, copies.astype(float), k).repeat(copies)) == 1


@seeds
def test_clustream_keeps_the_micro_clusters_of_river(seed):
    """In one field, where river's mean deviation is the paper's root mean square."""
    points = blobs(800, 1, seed)
    theirs = cluster.CluStream(max_micro_clusters=20, time_window=10**6, time_gap=10**6)
    for point in points.tolist():
        theirs.learn_one(dict(enumerate(point)))
    ours = trained("clustream", points, radius=1e-9, capacity=20, half_life=NEVER)
    expected = sorted((each.center[0], each.weight) for each in theirs.micro_clusters.values())
    found = sorted(zip(ours.table.centres()[:, 0], ours.table.weights(), strict=True))
    assert ours.table.overflows > 20
    np.testing.assert_allclose(found, expected)


@seeds
def test_clustream_finds_the_clusters_of_river(seed):
    points = blobs(600, 2, seed)
    rows = [dict(enumerate(point)) for point in points.tolist()]
    theirs = cluster.CluStream(3, max_micro_clusters=20, seed=1, halflife=0.4, mu=7, sigma=3)
    for row in rows:
        theirs.learn_one(row)
    ours = trained("clustream", points, k=3, capacity=20).predict_many(points)
    assert adjusted_rand_score([theirs.predict_one(row) for row in rows], ours) > 0.95


@pytest.mark.parametrize(("half_life", "centres"), [(NEVER, [0, 11, 50]), (20, [10, 12, 50])])
def test_clustream_deletes_a_stale_micro_cluster_before_it_merges_any(half_life, centres):
    points = [[0]] + [[10], [12]] * 15 + [[50]]
    model = trained("clustream", points, radius=1, capacity=3, half_life=half_life)
    assert sorted(model.table.centres()[:, 0]) == pytest.approx(centres)


@pytest.mark.parametrize("name", ["birch", "clustream"])
def test_k_is_met_and_leaves_no_noise_unless_there_are_too_few_places(name):
    for places, k in [(20, 5), (2, 2)]:
        model = trained(name, np.arange(600)[:, None] % places * 3, radius=1, k=5)
        assert len(model.clusters()) == k
        assert model.predict_one([999]) != -1
        assert model.score_one([999]) > 1


@pytest.mark.parametrize("name", ["birch", "clustream"])
@pytest.mark.parametrize("params", [{"capacity": 1}, {"capacity": 2, "k": 1}, {"half_life": 1e-9}])
@pytest.mark.filterwarnings("error")
def test_extreme_parameters_do_no_harm(name, params):
    model = trained(name, blobs(300, 2, 0), **params)
    assert np.isfinite(model.score_one([5, 5]))
    assert model.nbytes <= model.most_bytes
