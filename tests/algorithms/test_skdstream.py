"""SKDStream as a whole: what it finds in a scripted stream, and what paging may not change."""

from functools import cache
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from edgeclust.algorithms import create
from edgeclust.algorithms.skdstream.boxes import Boxes
from edgeclust.state import pack, unpack
from tests.evolving import LENGTH, RADII, SCRIPT, SETTLED, evolving_stream, follow

MOST_DELAY = {"new": 2500, "merge": 3000, "gone": 7000, "split": 7000}
"""Boxes form at once, but take several half-lives to fade."""


class Shelf:
    """Pages in a dictionary. Using one that is not held is an error."""

    def __init__(self, numbers=None):
        self.held, self.numbers = {}, numbers or count()
        self.has_room = True
        self.written = self.reads = 0

    def reserve(self):
        return next(self.numbers)

    def write(self, page, data):
        assert self.has_room and page not in self.held
        self.held[page] = data
        self.written += 1

    def read(self, page):
        self.reads += 1
        return self.held[page]

    def free(self, page):
        del self.held[page]


def trained(points, pages=None, **params):
    model = create("skdstream", params, pages or Shelf())
    model.learn_many(points)
    return model


def blobs(count, dims=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, dims)) + 12 * rng.integers(3, size=(count, 1))


@cache
def scripted_run(dims, paging):
    points, truth = evolving_stream(dims)
    model = trained([], radius=RADII[dims], paging=paging)
    run = follow(model, points)
    assert model.details()["pages"] == len(model.pages.held)
    assert model.details()["paged_bytes"] == sum(map(len, model.pages.held.values()))
    run.pages, run.truth = model.pages, truth
    run.ari = adjusted_rand_score(truth, run.labels)
    return run


@pytest.mark.parametrize("dims", RADII)
def test_paging_keeps_few_cells_in_memory_and_costs_little(dims):
    paged, unpaged = scripted_run(dims, True), scripted_run(dims, False)
    assert paged.ari >= 0.92
    assert abs(paged.ari - unpaged.ari) <= 0.02
    assert np.mean(paged.resident_shares) <= 0.35
    assert paged.pages.reads > 0
    assert 0 < paged.pages.written < LENGTH / 200
    assert unpaged.pages.written == 0


@pytest.mark.parametrize("dims", RADII)
def test_reports_the_scripted_changes_on_time_and_nothing_else(dims):
    changes = scripted_run(dims, True).changes
    assert [change.kind for _, change in changes] == list(SCRIPT)
    for time, change in changes:
        assert 0 < time - SCRIPT[change.kind] <= MOST_DELAY[change.kind]
    split, merge = changes[2][1], changes[3][1]
    assert {split.cluster.id, *split.others} == {merge.cluster.id, *merge.others}


@pytest.mark.parametrize("dims", RADII)
def test_lasting_clusters_keep_their_ids_through_paging(dims):
    run = scripted_run(dims, True)
    labels, truth = np.array(run.labels[SETTLED:]), run.truth[SETTLED:]
    for cluster in 0, 1, 2:
        assert len(set(labels[truth == cluster]) - {-1}) == 1


@pytest.mark.parametrize("dims", RADII)
def test_separates_close_shapes_with_no_parameters(dims):
    points, truth = evolving_stream(dims)
    assert adjusted_rand_score(truth, follow(trained([]), points).labels) >= 0.92


def test_constant_fields_do_not_break_shapes():
    points, truth = evolving_stream()
    points = np.pad(points[:7000], [(0, 0), (0, 28)])
    labels = trained(points[:6000]).predict_many(points[6000:])
    assert adjusted_rand_score(truth[6000:7000], labels) >= 0.92


def test_a_finer_radius_keeps_ids_frees_pages_and_reports_nothing():
    rng, probes = np.random.default_rng(0), np.repeat([[0], [12], [24]], 5, axis=1)
    model = trained(rng.normal(probes[np.arange(4000) % 3], 1.5))
    tighter = rng.normal(probes[np.arange(13_000) % 3], 0.7)
    radius, ids = model.radius, model.predict_many(probes).tolist()
    model.tracker.changes.clear()
    model.learn_many(tighter[:11_999])
    pages = set(model.pages.held)
    model.learn_many(tighter[11_999:])
    assert model.radius < radius
    assert model.predict_many(probes).tolist() == ids
    assert pages and not pages & set(model.pages.held)
    assert not model.tracker.changes


def test_a_finer_radius_does_not_part_the_levels_of_a_coarse_sensor():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(21.5, 0.08, 3000).round(1), rng.normal(size=3000)])
    labels = trained(points).predict_many([[21.4, 0], [21.5, 0], [21.6, 0]])
    assert len(set(labels)) == 1
    assert -1 not in labels


@given(st.integers(0, 2**32), st.sampled_from([2, 3, 10]))
@settings(max_examples=15)
def test_a_page_out_and_in_preserves_cells_weight_and_partition(seed, dims):
    model = trained(blobs(2000, dims, seed), radius=0.3 * dims, paging=False)
    model.regroup()
    tree, pager = model.tree, model.pager

    def partition():
        spaces = tree.spaces(model.adjacent)
        return sorted(sorted(tree.nodes[space].rows.tolist()) for space in spaces)

    before, weight = partition(), tree.nodes[tree.leaves()].weights.sum()
    pager.page_out(model.count)
    assert pager.summaries
    assert tree.nodes[tree.leaves()].weights.sum() == pytest.approx(weight)
    summaries = [leaf for leaf in tree.leaves() if tree.nodes.keys[leaf] in pager.summaries]
    tree.insert(Boxes.join([pager.page_in(leaf, model.count) for leaf in summaries]))
    for space, original in zip(partition(), before, strict=True):
        np.testing.assert_allclose(space, original)
    assert not model.pages.held


def test_cells_read_back_are_credited_with_what_arrived_meanwhile():
    rng = np.random.default_rng(0)
    model = trained(rng.uniform(0, (8, 2), (1200, 2)), radius=1)
    model.learn_many(rng.uniform(0, (2, 2), (500, 2)))
    model.regroup()
    tree = model.tree
    leaf = max(tree.leaves(), key=lambda leaf: tree.nodes.weights[leaf])
    weight, written = tree.nodes.weights[leaf], model.pages.written
    cells = model.pager.page_in(leaf, model.count)
    assert written and cells.weights.sum() == pytest.approx(weight)
    busy, quiet = cells[cells.high[:, 0] < 2.25], cells[cells.low[:, 0] > 2.25]
    assert busy.weights.mean() > 2.5 * quiet.weights.mean()


def test_a_cluster_splits_inside_a_summary_that_stays_dense():
    rng = np.random.default_rng(0)
    model = trained(rng.uniform(0, (14, 2), (5000, 2)), radius=1)
    assert model.details()["resident_cells"] == model.details()["pages"] == 1
    model.learn_many(rng.uniform(0, (4, 2), (9000, 2)) + rng.choice(2, (9000, 1)) * (10, 0))
    assert model.tracker.changes[-1].kind == "split"
    assert sorted(model.predict_many([[2, 1], [7, 1], [12, 1]]))[:2] == [-1, 0]


@pytest.mark.parametrize("dims", [2, 8])
def test_pages_with_no_parameters_and_then_stops_writing(dims):
    model = trained(blobs(10_000, dims))
    written = model.pages.written
    assert model.details()["paged_cells"] > 0
    model.learn_many(blobs(20_000, dims, seed=1))
    assert model.pages.written - written <= 10


def test_a_damaged_page_costs_only_its_detail():
    model, probes = trained(blobs(3000), radius=0.6), [[0, 0], [12, 12], [24, 24]]
    ids, damaged = model.predict_many(probes), set(model.pages.held)
    model.pages.held.update(dict.fromkeys(damaged))
    model.learn_many(blobs(3000, seed=1))
    assert damaged and not damaged & set(model.pages.held)
    assert model.details()["pages"] == len(model.pages.held)
    assert model.predict_many(probes).tolist() == ids.tolist()
    assert len(set(ids) - {-1}) == 3


def test_stays_in_memory_while_the_disk_is_full():
    pages = Shelf()
    pages.has_room = False
    model = trained(blobs(3000), pages, radius=0.6)
    assert model.clusters() == trained(blobs(3000), radius=0.6, paging=False).clusters()
    pages.has_room = True
    model.learn_many(blobs(1500, seed=1))
    assert pages.written


def test_page_numbers_do_not_matter():
    points = evolving_stream()[0][:12_000]
    rising, falling = (trained(points, Shelf(count(0, by)), radius=0.025) for by in (1, -1))
    assert pack(rising.tree.save()) == pack(falling.tree.save())
    assert rising.clusters() == falling.clusters()


def test_continues_exactly_from_any_snapshot_and_its_pages():
    points = evolving_stream()[0][:24_000]
    model = trained([], radius=0.025)
    for part in np.array_split(points, 31):
        saved, model = pack(model.save()), trained([], model.pages, radius=0.025)
        model.restore(unpack(saved))
        model.learn_many(part)
    assert pack(model.save()) == pack(trained(points, radius=0.025).save())


def test_a_cell_too_faint_to_be_a_cluster_does_not_excuse_a_point():
    model = trained([[0, 0]] * 100 + [[9, 9]] * 6 + [[0, 0]] * 1000, radius=1)
    assert model.details()["resident_cells"] == 2
    assert model.predict_one([9, 9]) == -1
    assert model.score_one([9, 9]) > 1


def test_release_frees_every_page():
    trained([]).release()
    model = trained(blobs(3000), radius=0.6)
    assert model.pages.held
    model.release()
    assert not model.pages.held


def test_the_threshold_rises_in_a_crowd_and_falls_back():
    rng = np.random.default_rng(0)
    model = trained(rng.uniform(0, 10, (5000, 2)), radius=1, capacity=16, paging=False)
    assert model.threshold > model.params.density
    assert 0 < model.details()["resident_cells"] <= 16
    model.learn_many(rng.uniform(0, 1, (35_000, 2)))
    assert model.threshold == model.params.density


@pytest.mark.parametrize(
    "params",
    [
        {"half_life": 1e-9},
        {"half_life": 1e300},
        {"window": 1},
        {"window": 101, "radius": None},
        {"capacity": 1, "radius": None},
        {"density": 1e300, "radius": None},
        {"capacity": 1},
        {"min_points": 1, "density": 1e-300},
        {"density": 1e300},
        {"radius": 1e-300},
        {"radius": 1e300},
        {"regroup_every": 1},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_extreme_parameters_do_no_harm(params):
    model = trained(blobs(1500), **{"radius": 0.6} | params)
    model.learn_many([[1e308, -1e308]] * 600)
    assert np.isfinite(model.score_one([5, 5]))
    assert model.nbytes <= model.most_bytes


@given(st.integers(0, 2**32))
@settings(max_examples=25)
@pytest.mark.filterwarnings("error")
def test_churn_and_damage_leave_one_page_per_summary_within_the_limits(seed):
    rng = np.random.default_rng(seed)
    dims, capacity, half_life = (int(rng.choice(c)) for c in ([1, 2, 6], [4, 30], [50, 400]))
    model = trained([], radius=1, capacity=capacity, half_life=half_life, regroup_every=100)
    held = model.pages.held
    for _ in range(15):
        low = rng.uniform(0, 12, dims)
        model.learn_many(rng.uniform(low, low + rng.uniform(0, 30 / dims**2, dims), (300, dims)))
        keys = model.tree.nodes[model.tree.leaves()].keys.tolist()
        assert len(set(keys)) == len(keys) <= model.most_keys
        assert set(model.pager.summaries) <= set(keys)
        assert sorted(summary.page for summary in model.pager.summaries.values()) == sorted(held)
        assert model.nbytes <= model.most_bytes
        held.update({page: None for page in held if rng.random() < 0.1})
        model.pages.has_room = rng.random() < 0.8
