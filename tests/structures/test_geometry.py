"""The table, the KD-tree, grouping and scaling, against brute force."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from edgeclust.structures.calibration import calibrate
from edgeclust.structures.connectivity import adopt, components, link
from edgeclust.structures.partitioning import kmeans, seed_centres
from edgeclust.structures.points import KDTree, Points
from edgeclust.structures.scale import Scale
from edgeclust.structures.table import Table


@pytest.fixture(params=[1, 2, 5, 8])
def dims(request):
    return request.param


@pytest.fixture
def rng(dims):
    return np.random.default_rng(dims)


def test_aiming_again_sees_every_change(dims, rng):
    table = Table(dims, 20, half_life=50)
    point = [0.0] * dims
    for table.now in range(500):
        if rng.random() < 0.3:
            point = rng.normal(size=dims).tolist()
        row = table.aim(point)
        distances = np.linalg.norm(np.asarray(table.columns).T[: table.size] - point, axis=1)
        assert [table.distance(row) for row in range(table.size)] == pytest.approx(distances)
        assert row == -1 or distances[row] == pytest.approx(distances.min())
        change = rng.integers(8) if table.size else 0
        if change < 4:
            table.add()
        elif change < 6:
            table.absorb(rng.integers(table.size))
        elif change == 6:
            table.attract(point, 2.0, 0.0)
        else:
            table.remove(table.key(row))
    assert table.overflows and table.size <= 20
    assert [table.row_of(key) for key in table.keys().tolist()] == list(range(table.size))


def test_a_row_is_the_faded_mean_and_variance_of_its_points(dims, rng):
    points, table = rng.normal(size=(60, dims)), Table(dims, 4, half_life=20)
    for table.now, point in enumerate(points.tolist()):
        table.add() if table.aim(point) < 0 else table.absorb(0)
    weights = 2 ** (-np.arange(60)[::-1] / 20)
    mean = np.average(points, 0, weights)
    assert table.weight(0) == pytest.approx(weights.sum())
    assert table.centres()[0] == pytest.approx(mean)
    assert table.variances[0] == pytest.approx(np.average((points - mean) ** 2, 0, weights).sum())


@pytest.mark.parametrize("trend", [0, 0.05], ids=["still", "rising"])
def test_range_search_equals_brute_force(dims, rng, trend):
    points, members = Points(dims, 300), set()
    tree = KDTree(points)
    for step in range(1200):
        slot, point = step % 300, (rng.integers(4, size=dims) / 2 + trend * step).tolist()
        if slot in members:
            tree.remove(slot)
            members.remove(slot)
        points.put(slot, point)
        if rng.random() < 0.7:
            tree.insert(slot)
            members.add(slot)
        near = np.flatnonzero(((points.array() - point) ** 2).sum(axis=1) <= 1.01**2)
        assert tree.within(point, 1.01) == sorted(members.intersection(near.tolist()))


def test_groups_are_connected_components(dims, rng):
    centres, members = rng.random((80, dims)), rng.random(80) < 0.8
    distances = cdist(centres, centres)
    reach = np.quantile(distances, 0.035)
    expected = connected_components((distances <= reach * 1.0001)[members][:, members])[1]
    linked = link(centres, reach * 1.0001, members)
    for labels in (linked, components(np.argwhere(distances <= reach * 1.0001), members)):
        assert adjusted_rand_score(expected, labels[members]) == 1
        assert ((labels >= 0) == members).all()
    to_members = np.where(members, distances, np.inf)
    parents = np.where(to_members.min(axis=1) <= reach * 1.0001, linked[to_members.argmin(1)], -1)
    assert (adopt(centres, reach * 1.0001, linked, ~members) == parents).all()


def test_kmeans_agrees_with_scikit_learn(dims, rng):
    points = rng.normal(rng.integers(4, size=(200, 1)) * 5, 1, (200, dims))
    weights = rng.uniform(0.1, 1, 200)
    start = seed_centres(points, weights, rng.random(4).tolist())
    cost, centres = kmeans(points, weights, start)
    theirs = KMeans(4, init=start, n_init=1, tol=0).fit(points, sample_weight=weights)
    assert centres == pytest.approx(theirs.cluster_centers_)
    assert cost == pytest.approx(theirs.inertia_)


def test_scaling_keeps_order_and_can_be_undone():
    values = np.array([[-1e300], [-5e4], [0], [7], [70], [72], [1e9], [1e300]])
    scale = Scale([7.0], [2.0], 32.0)
    placed = np.array(scale.place_many(values))
    assert placed.tolist() == [scale.place(value) for value in values]
    assert (np.diff(placed[:, 0]) > 0).all()
    assert scale.revert(placed, 0.0)[0] == pytest.approx(values)


def test_a_switch_has_two_states_but_a_coarse_thermometer_has_one():
    flicker = np.arange(100) % 2
    fit = calibrate(np.column_stack([flicker, 21.5 + flicker / 10]), None, standardize=True)
    switch, thermometer = np.divide([1, 0.1], fit.unit) / fit.radius
    assert switch > 4
    assert thermometer < 1
