"""What every registered clusterer must do, with no parameters given unless a test says so."""

from collections import Counter

import numpy as np
import pytest

import edgeclust
from edgeclust.algorithms import CLUSTERERS, lookup
from edgeclust.errors import UserError
from edgeclust.state import pack, unpack

pytestmark = pytest.mark.parametrize("name", CLUSTERERS)

CORNERS = np.array([[0.0, 0.0], [20.0, 0.0], [0.0, 20.0]])
HAS_NO_NOISE = {"reservoir-kmeans", "window-kmeans"}


def blobs(count, centres=CORNERS, seed=0):
    """Unit Gaussians in random order, and which of them each point came from."""
    rng = np.random.default_rng(seed)
    centres = np.asarray(centres, float)
    truth = rng.integers(len(centres), size=count)
    return centres[truth] + rng.normal(size=(count, centres.shape[1])), truth


def restless(count, seed=0):
    """Blobs with noise, one of which jumps half-way through."""
    points, truth = blobs(count, seed=seed)
    points[(truth == 1) & (np.arange(count) > count // 2)] += (0, 20)
    points[::17] = np.random.default_rng(seed).uniform(-20, 40, points[::17].shape)
    return points


def trained(name, points, **params):
    model = edgeclust.clusterer(name, **params)
    model.learn_many(points)
    return model


def ids_of(model, centres=CORNERS, share=0.9):
    """The cluster of each blob, which must hold this share of its points, and no other blob."""
    points, truth = blobs(200 * len(centres), centres, seed=99)
    labels = model.predict_many(points)
    ids = []
    for blob in range(len(centres)):
        [(label, count)] = Counter(labels[truth == blob].tolist()).most_common(1)
        assert label != -1
        assert count >= share * (truth == blob).sum()
        ids.append(label)
    assert len(set(ids)) == len(ids)
    return ids


def judge_and_learn(model, points):
    verdicts = []
    for point in points.tolist():
        verdicts.append((model.predict_one(point), model.score_one(point)))
        model.learn_one(point)
    return verdicts


def outlook(model, probes=None):
    """All that can be seen of a model from outside."""
    probes = restless(60, seed=7) if probes is None else probes
    scores = [model.score_one(probe) for probe in probes]
    return model.clusters(), model.tracker.changes, model.predict_many(probes).tolist(), scores


@pytest.mark.parametrize("params", [{}, {"radius": 2.0}], ids=["calibrated", "given"])
def test_recovers_planted_clusters(name, params):
    model = trained(name, blobs(3000)[0], **params)
    clusters = {cluster.id: cluster for cluster in model.clusters()}
    assert len(clusters) == 3
    for number, corner in zip(ids_of(model), CORNERS, strict=True):
        cluster = clusters[number]
        assert cluster.centre == pytest.approx(corner, abs=1)
        assert np.all((cluster.low < corner) & (corner < cluster.high))
    assert model.score_one([60, 60]) > 1 >= model.score_one([0, 0])


def test_a_moving_cluster_keeps_its_id(name):
    model = trained(name, blobs(2000)[0])
    before = ids_of(model)
    points, truth = blobs(10_000, seed=1)
    points[:, 0] += np.linspace(0, 12, len(points)) * (truth == 1)
    model.learn_many(points)
    assert ids_of(model, [[0, 0], [32, 0], [0, 20]]) == before


def test_clusters_appear_and_vanish_and_the_others_keep_their_ids(name):
    model = trained(name, blobs(2000)[0])
    before = ids_of(model)
    four = [*CORNERS, [20, 20]]
    model.learn_many(blobs(3000, four, seed=1)[0])
    *same, newcomer = ids_of(model, four)
    assert same == before
    for seed in range(2, 40):  # each forgets at its own pace
        model.learn_many(blobs(4000, four[1:], seed)[0])
        if before[0] not in [cluster.id for cluster in model.clusters()]:
            break
    assert {cluster.id for cluster in model.clusters()} == {*before[1:], newcomer}
    assert ids_of(model, four[1:]) == [*before[1:], newcomer]


def test_isolated_noise_is_no_cluster(name):
    if name in HAS_NO_NOISE:
        assert -1 not in trained(name, restless(1000)).predict_many(restless(100, seed=1))
        return
    points = blobs(4000)[0]
    strays = np.random.default_rng(1).uniform(-60, 80, points[::100].shape)
    points[::100] = strays
    model = trained(name, points)
    assert sorted(cluster.id for cluster in model.clusters()) == sorted(ids_of(model))
    far = np.linalg.norm(strays[:, None] - CORNERS, axis=2).min(axis=1) > 15
    assert set(model.predict_many(strays[far])) == {-1}


def test_reading_changes_nothing_and_batches_equal_single_points(name):
    points = restless(1500)
    read = edgeclust.clusterer(name)
    for number, point in enumerate(points):
        read.predict_one(points[-number])
        read.score_one(point)
        if number % 50 == 0:
            assert outlook(read) == outlook(read)
            assert read.save() and read.nbytes and pack(read.details())
        read.learn_one(point)
    batched = edgeclust.clusterer(name)
    for batch in np.split(points, [0, 1, 60, 130, 1400]):
        batched.learn_many(batch)
    assert outlook(read) == outlook(batched) == outlook(trained(name, points))
    assert read.predict_many(points).tolist() == [read.predict_one(point) for point in points]


def test_continues_exactly_after_a_restore(name):
    points = restless(2600)
    made = edgeclust.clusterer(name), edgeclust.clusterer(name)
    steady, restored = (lookup(name)(each.params, each.pages) for each in made)
    for part in np.split(points, [0, 1, 57, 99, 100, 101, 333, 1000, 1001, 1777, 2345]):
        saved = pack(restored.save())
        restored = lookup(name)(restored.params, restored.pages)
        restored.restore(unpack(saved))
        assert judge_and_learn(restored, part) == judge_and_learn(steady, part)
    assert outlook(restored) == outlook(steady)
    assert (restored.nbytes, restored.details()) == (steady.nbytes, steady.details())


@pytest.mark.parametrize("params", [{}, {"radius": 1.0}], ids=["calibrated", "given"])
def test_an_empty_model_and_one_point(name, params):
    model = edgeclust.clusterer(name, **params)
    model.learn_many([])
    model.regroup()
    assert (model.predict_one([1, 2]), model.score_one([1, 2]), model.clusters()) == (-1, 0, [])
    assert model.predict_many([]).tolist() == []
    model.learn_one([1, 2])
    model.regroup()
    assert model.predict_one([1, 2]) == -1 or name in HAS_NO_NOISE
    assert np.isfinite(model.score_one([3, 4]))


@pytest.mark.parametrize("value", [0.0, 21.5, -1e300])
def test_identical_points_are_one_cluster(name, value):
    model = trained(name, np.full((1200, 3), value))
    [cluster] = model.clusters()
    assert cluster.centre == pytest.approx([value] * 3)
    assert model.predict_one([value] * 3) == cluster.id


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_one_blob_is_one_cluster(name, dims):
    """Alone, it is seen at a finer radius, so more of its thin tail is noise."""
    centre = np.zeros((1, dims))
    assert ids_of(trained(name, blobs(3000, centre)[0]), centre, share=0.8)


def test_a_constant_field_is_harmless(name):
    points, truth = blobs(2000)
    points = np.column_stack([points, np.full(len(points), 230.0)])
    labels = trained(name, points).predict_many(points)
    assert len({np.median(labels[truth == blob]) for blob in range(3)} - {-1}) == 3


def test_64_dimensions(name):
    centres = np.random.default_rng(0).normal(0, 8, (3, 64))
    model = trained(name, blobs(1500, centres)[0])
    assert model.score_one(centres[0] + 1000) > 1
    # In so many dimensions, a grid's cells are either nearly empty or hold everything.
    assert name == "dstream" or ids_of(model, centres)


@pytest.mark.parametrize(
    ("factor", "shift"), [(1, 1e9), (1e-200, 0), (1e298, 0), ((1000, 0.001), (-5e4, 3))], ids=str
)
def test_units_and_origin_do_not_matter(name, factor, shift):
    points = restless(1500)
    labels = trained(name, points).predict_many(points)
    moved = points * factor + shift
    assert np.mean(trained(name, moved).predict_many(moved) == labels) > 0.99


@pytest.mark.parametrize("when", [3, 700], ids=["in warm-up", "later"])
def test_an_absurd_value_is_harmless(name, when):
    points = blobs(3000)[0]
    points[when] = (1e300, -1.7e308)
    model = trained(name, points)
    assert ids_of(model)
    assert 1 < model.score_one([-1e300, 1.7e308]) < np.inf
    assert all(np.isfinite([c.centre, c.low, c.high]).all() for c in model.clusters())


def test_values_of_every_size_give_finite_answers(name):
    rng = np.random.default_rng(0)
    points = rng.choice([0, 1, 5e-324, 1e-200, 1e300, -1e300], (700, 2))
    model = trained(name, points)
    assert np.isfinite([model.score_one(point) for point in points[:50] * 3]).all()
    assert all(np.isfinite([c.centre, c.low, c.high]).all() for c in model.clusters())


def test_quantised_readings_are_one_cluster(name):
    readings = np.random.default_rng(0).normal(21.5, 0.08, (3000, 1)).round(1)
    labels = trained(name, readings).predict_many([[21.4], [21.5], [21.6]])
    assert len(set(labels)) == 1
    assert -1 not in labels


def test_a_mode_that_warm_up_never_saw_is_one_cluster(name):
    rng = np.random.default_rng(0)
    heating = (np.arange(4000) // 150) % 2
    watts = heating * rng.normal(2000, 10, len(heating))
    points = np.column_stack([watts, rng.normal(230, 1, len(heating))])
    labels = trained(name, points).predict_many(points)
    off, on = (Counter(labels[heating == state]).most_common(1)[0] for state in (0, 1))
    assert len({off[0], on[0], -1}) == 3
    assert off[1] + on[1] > 0.85 * len(points)


def test_endless_novelty_stays_within_the_declared_bytes(name):
    """The work for a point is a pass over what is held, so this bounds that too."""
    rng = np.random.default_rng(0)
    model = edgeclust.clusterer(name, radius=1.0)
    held, saved = [], []
    for _ in range(12):
        places = rng.uniform(-1e6, 1e6, (150, 3)).repeat(rng.integers(1, 14, 150).tolist(), axis=0)
        model.learn_many(places + rng.normal(0, 0.1, places.shape))
        held.append(model.nbytes)
        saved.append(len(pack(model.save())))
    assert max(*held, *saved) <= model.most_bytes
    assert max(held[8:]) <= 1.3 * max(held[:8])
    assert max(saved[8:]) <= 1.3 * max(saved[:8])


BAD_POINTS = [[1], [1, 2, 3], [], [1, np.nan], [np.inf, 1], [1, "2"], [1, None], [1, 10**400], 5]


@pytest.mark.parametrize("learned", [10, 500], ids=["in warm-up", "later"])
def test_bad_points_are_refused_and_do_no_harm(name, learned):
    model = trained(name, restless(learned))
    before = pack(model.save())
    for point in [*BAD_POINTS, {0: 1.0, 1: 2.0}]:
        for method in (model.learn_one, model.predict_one, model.score_one):
            with pytest.raises(UserError, match="point"):
                method(point)
        for method in (model.learn_many, model.predict_many):
            with pytest.raises(UserError, match=r"point|rows"):
                method([[0, 0]] * 200 + [point])
    assert pack(model.save()) == before


def test_any_sequence_of_numbers_is_a_point_and_is_not_kept(name):
    points = restless(600).round()
    kinds = [tuple, np.float32, np.int64, lambda row: [int(value) for value in row]]
    model, reused = edgeclust.clusterer(name), [0.0, 0.0]
    for number, point in enumerate(points + 0.0):
        reused[:] = point
        model.learn_one(kinds[number % 4](point) if number % 5 else reused)
    assert outlook(model) == outlook(trained(name, points))
