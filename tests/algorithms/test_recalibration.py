"""With no radius given, a model goes on calibrating, and its clusters keep their ids."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.algorithms import CLUSTERERS, boceds, lookup
from edgeclust.structures import recalibration
from edgeclust.structures.connectivity import neighbours
from edgeclust.structures.density import Density
from edgeclust.structures.recalibration import RecalibratingClusterer
from edgeclust.structures.watershed import watershed
from tests.algorithms.test_conformance import CORNERS, blobs, ids_of, trained
from tests.released import released_model

NAMES = [name for name in CLUSTERERS if issubclass(lookup(name), RecalibratingClusterer)]
each_algorithm = pytest.mark.parametrize("name", NAMES)


def reach(model):
    """The radius along each field, in the data's units."""
    return model.radius * np.array(model.calibration.unit)


@each_algorithm
def test_separates_what_its_first_points_could_not(name):
    centres = 7.0 * np.indices((4, 4)).reshape(2, -1).T
    points, truth = blobs(3000, centres)
    assert adjusted_rand_score(truth, trained(name, points).predict_many(points)) > 0.85


@each_algorithm
def test_a_change_of_calibration_keeps_ids_and_names_and_reports_nothing(name):
    model = trained(name, blobs(3000)[0])
    before, ids, keys = reach(model), ids_of(model), set(dict(model.tracker.ids.items()))
    model.tracker.tracks[ids[0]].name = "rest"
    model.tracker.changes.clear()
    model.learn_many(blobs(2000, [*CORNERS, [70, 70]], seed=1)[0])
    assert (reach(model) > 1.2 * before).all()
    assert ids_of(model) == ids
    assert model.tracker.tracks[ids[0]].name == "rest"
    assert [change.kind for change in model.tracker.changes] == ["new"]
    assert keys.isdisjoint(dict(model.tracker.ids.items()))


@each_algorithm
def test_a_given_radius_stays_fixed(name):
    model = trained(name, blobs(200)[0], radius=0.3, standardize=True)
    before = reach(model)
    model.learn_many(blobs(2000)[0] * 5)
    assert (reach(model) == before).all()


def test_a_finer_radius_waits_for_three_reviews_and_a_steady_stream_changes_nothing():
    model = trained("dbstream", blobs(1000)[0])
    before = reach(model)
    model.learn_many(blobs(11_000, seed=1)[0])
    assert (reach(model) == before).all()
    model.learn_many(blobs(11_000, seed=2)[0] / 50)
    assert (reach(model) == before).all()
    model.learn_many(blobs(1500, seed=3)[0] / 50)
    assert reach(model) == pytest.approx(before / 50, rel=0.2)


def test_a_change_waits_for_an_idle_cluster():
    model = trained("dbstream", blobs(2500)[0])
    before, ids = reach(model), ids_of(model)
    model.learn_many(blobs(1600, [*CORNERS[1:], [90, 90]], seed=1)[0])
    assert (reach(model) == before).all()
    assert ids_of(model) == ids


@pytest.mark.parametrize(
    "name", ["boceds-tshc", "dbstream", "denstream", "dstream", "mcmststream", "skdstream"]
)
def test_a_model_saved_with_no_reviews_takes_them_up(name):
    model = edgeclust.clusterer(name)
    model.restore(released_model(name)["modes"]["clusterer"])
    before = reach(model)
    centres = [each.centre for each in model.clusters()]
    model.learn_many(blobs(1100, [*centres, [9000, 900], [-9000, 0]], seed=1)[0])
    assert (reach(model) > before).all()


@pytest.mark.parametrize("dims", [1, 2, 5, 38])
def test_the_hypercube_follows_the_scale_in_any_number_of_fields(dims):
    points = blobs(5500, np.random.default_rng(0).normal(0, 8, (3, dims)))[0]
    assert boceds.hypercube(points[:999] * 3) == pytest.approx(
        np.multiply(boceds.hypercube(points[:999]), 3)
    )
    model = trained("boceds-tshc", points[:4000], window=500)
    radius, largest = model.radius, model.largest
    model.learn_many(points[4000:] * 3)
    assert model.radius == radius
    assert 2 < model.largest / largest < 4


@pytest.mark.parametrize(
    ("heights", "before", "peaks"),
    [
        ([90, 10, 60], [-1] * 3, [0, 0, 2]),
        ([90, 40, 60], [-1] * 3, [0, 0, 0]),
        ([90, 33, 60], [0, 0, 0], [0, 0, 0]),
        ([90, 33, 60], [0, 0, 2], [0, 0, 2]),
        ([9, 0.5, 3], [-1] * 3, [0, 0, 0]),
    ],
    ids=["deep", "shallow", "was joined", "was apart", "too few points"],
)
def test_a_valley_parts_two_peaks(heights, before, peaks):
    chain = np.array([[0, 1], [1, 2]], np.int64)
    heights, before = np.array(heights, float), np.array(before, np.int64)
    labels = watershed(chain, np.ones(2, bool), heights, np.arange(3.0)[:, None], heights, before)
    assert labels.tolist() == peaks


def test_density_is_a_sum_of_kernels():
    points = np.random.default_rng(0).normal(size=(200, 3))
    squares = np.square(points[:9, None] - points).sum(axis=2)
    density = Density(points[:9], points, 2)
    assert density.heights == pytest.approx((1 - squares / 4).clip(0).sum(axis=1))
    owners = squares.argmin(axis=0)[squares.min(axis=0) < 4]
    assert density.counts.tolist() == np.bincount(owners, minlength=9).tolist()


def test_places_touch_only_where_their_points_do():
    places, points = np.array([[0.0], [2], [4]]), np.array([[0.0], [0.9], [1.2], [2], [3.9]])
    pairs = np.array([[0, 1], [1, 2], [1, 2]], np.int64)
    touching = Density(places, points, 1.5).in_contact(pairs, np.array([1.0, 1.0, 2.0]))
    assert touching.tolist() == [True, False, True]


def test_neighbours_are_all_the_pairs_of_members_in_reach():
    centres, members = np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) % 4 > 0
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    pairs, shares = neighbours(centres, 1.5, members)
    expected = np.argwhere(np.triu((distances <= 1.5) & members & members[:, None], 1))
    assert sorted(np.sort(pairs).tolist()) == expected.tolist()
    assert shares == pytest.approx(distances[tuple(pairs.T)] / 1.5)


@pytest.mark.parametrize(("shift", "hills"), [([21, 0], 1), ([0, 2], 2)], ids=["end on", "beside"])
def test_a_gap_parts_two_ridges_only_if_they_lie_side_by_side(shift, hills):
    ridge = np.arange(20.0)[:, None] * [1, 0]
    places, heights = np.vstack([ridge, ridge + shift]), np.full(40, 30.0)
    pairs, shares = neighbours(places, 2.1, np.ones(40, bool))
    labels = watershed(pairs, shares < 0.5, heights, places, heights, np.full(40, -1, np.int64))
    assert len(set(labels.tolist())) == hills


def test_reviews_are_skipped_while_the_data_looks_the_same(monkeypatch):
    model, reviews = trained("dbstream", blobs(4000)[0]), []
    review = recalibration.recalibrate
    monkeypatch.setattr(
        recalibration, "recalibrate", lambda *args: reviews.append(model.count) or review(*args)
    )
    model.learn_many(blobs(20_000, seed=1)[0])
    model.learn_many(blobs(4000, seed=2)[0] * 2)
    assert reviews == [24_000, 28_000]
