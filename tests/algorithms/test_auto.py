import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.algorithms.auto import MOST_CELLS

MINUTES = np.arange(12_000)
DAILY = np.sin(2 * np.pi * MINUTES / 1440)
RUNNING = MINUTES % 53 < 20


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def follow(readings):
    """The model, each reading's label from before it was learned, and the changes announced."""
    model = edgeclust.clusterer("auto")
    labels = []
    for batch in np.array_split(np.reshape(readings, (len(readings), -1)), len(readings) // 50):
        labels.append(model.predict_many(batch))
        model.learn_many(batch)
    return model, np.concatenate(labels), [change.kind for change in model.tracker.changes]


def fridge(rng):
    watts = np.where(RUNNING, rng.normal(90, 3, len(MINUTES)), rng.normal(1.2, 0.1, len(MINUTES)))
    return watts.round(1)


def assert_two_modes(labels, settled=1000):
    assert adjusted_rand_score(RUNNING[settled:], labels[settled:]) > 0.99


def test_a_fridge_has_two_modes_described_in_watts(rng):
    model, labels, changes = follow(fridge(rng))
    assert_two_modes(labels)
    assert changes == ["new", "new"]
    off, on = sorted(model.clusters(), key=lambda cluster: cluster.centre)
    assert off.low + off.high == pytest.approx([1.0, 1.4], abs=0.05)
    assert on.low + on.high == pytest.approx([84, 96], abs=0.5)


def test_fields_of_pure_noise_do_not_hide_the_modes(rng):
    assert_two_modes(follow(np.column_stack([fridge(rng), rng.normal(size=(len(MINUTES), 7))]))[1])


@pytest.mark.parametrize("rows", [[5], [3000], slice(2000, None, 900)], ids=str)
def test_absurd_values_do_not_spoil_the_scale(rng, rows):
    watts = fridge(rng)
    watts[rows] = 65535
    assert_two_modes(follow(watts)[1])


def test_an_absurd_value_in_a_constant_field_does_not_hide_later_modes(rng):
    watts = np.concatenate([np.zeros(200), [1e9], np.zeros(799), fridge(rng)[1000:]])
    assert_two_modes(follow(np.where((watts > 0) & (watts < 2), 0, watts))[1], settled=3000)


def test_a_switch_has_two_modes():
    assert_two_modes(follow(RUNNING * 1.0)[1])


STEADY = {
    "noise": lambda noise: 2 + 0.1 * noise(),
    "coarse noise": lambda noise: (20 + 0.6 * noise()).round(),
    "skewed noise": lambda noise: np.exp(0.5 * noise()),
    "a clean cycle": lambda noise: (20 + 2 * DAILY).round(1),
    "a coarse cycle": lambda noise: (20 + 2 * DAILY + 0.1 * noise()).round(),
    "a random walk": lambda noise: noise().cumsum(),
    "a room": lambda noise: np.column_stack(
        [(20 + 2 * DAILY + 0.15 * noise()).round(1), (50 - 6 * DAILY + 0.8 * noise()).round()]
    ),
}


@pytest.mark.parametrize("signal", STEADY)
def test_a_signal_without_modes_is_one(rng, signal):
    model, labels, _ = follow(STEADY[signal](lambda: rng.normal(size=len(MINUTES))))
    [mode] = model.clusters()
    assert set(labels[3000:]) <= {mode.id, -1}
    assert np.mean(labels[3000:] == mode.id) > (0.8 if signal == "a random walk" else 0.97)


@pytest.mark.parametrize("dims", [2, 3, 4, 8])
@pytest.mark.parametrize("decimals", [0, 6])
def test_noise_stays_one_mode_as_its_cells_grow_heavy(rng, dims, decimals):
    model, _, changes = follow(rng.normal(0, 1.5, (3000, dims)).round(decimals))
    model.learn_many(rng.normal(0, 1.5, (50_000, dims)).round(decimals))
    assert len(model.clusters()) == 1
    assert model.tracker.changes[len(changes) :] == []


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_a_washer_that_runs_twice_a_week_keeps_its_ids_for_months(rng, unit):
    minute = np.arange(20 * 5040) % 5040 - 2000
    stage = np.digitize(minute, [0, 20, 80, 95]) % 4
    watts = rng.normal(np.take([0, 2000, 150, 500], stage), np.take([0, 30, 25, 30], stage))
    model, labels, changes = follow(watts.round() * unit)
    settled = slice(3 * 5040, None)
    assert len(model.clusters()) == 4
    assert not {"gone", "merge"} & set(changes)
    for number in range(4):
        found = labels[settled][stage[settled] == number]
        assert np.mean(found == np.median(found)) > 0.95
    assert min(cluster.low[0] for cluster in model.clusters()) == 0


def test_a_mode_that_stops_is_announced_as_gone(rng):
    model = edgeclust.clusterer("auto", half_life=300)
    model.learn_many(rng.normal(rng.choice([0, 20], (2000, 1))))
    model.learn_many(rng.normal(size=(20_000, 1)))
    assert [change.kind for change in model.tracker.changes] == ["new", "new", "gone"]


def ring(rng, radius, count, turn=2 * np.pi):
    angles = rng.uniform(0, turn, count)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(
        0, 0.05, (count, 2)
    )


def spirals(rng):
    turn = np.linspace(1, 13, 500)
    arm = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    return [arm, -arm]


SHAPES = {
    "rings": lambda rng: [ring(rng, 1, 1000), ring(rng, 0.4, 400)],
    "moons": lambda rng: [ring(rng, 1, 500, np.pi), (1, 0.5) - ring(rng, 1, 500, np.pi)],
    "spirals": spirals,
    "unequal": lambda rng: [rng.normal(at, spread, (500, 2)) for at, spread in ((0, 0.2), (8, 2))],
    "touching": lambda rng: [rng.normal((x, y), 1, (400, 2)) for x in (0, 5) for y in (0, 5)],
    "many": lambda rng: [rng.normal((x, y), 0.13, (60, 2)) for x in range(5) for y in range(4)],
    "ten fields": lambda rng: [rng.normal(3 * at, 1, (300, 10)) for at in range(3)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_finds_any_shape_and_density(rng, shape):
    parts = SHAPES[shape](rng)
    points, truth = np.vstack(parts), np.repeat(range(len(parts)), [len(part) for part in parts])
    order = np.concatenate([rng.permutation(len(points)) for _ in range(4)])
    last = slice(-len(points), None)
    assert adjusted_rand_score(truth[order][last], follow(points[order])[1][last]) > 0.9


def test_cells_are_capped_and_lose_no_readings_when_they_merge(rng):
    points = rng.uniform(size=(3000, 3))
    model = edgeclust.clusterer("auto", half_life=1e12)
    for point in points:
        model.learn_one(point)
        assert model.details()["micro_clusters"] < MOST_CELLS
    assert sum(model.cells.weights) == pytest.approx(len(points))


def test_a_typical_sensor_is_small_and_knows_its_size(rng):
    readings = STEADY["a room"](lambda: rng.normal(size=len(MINUTES)))
    follow(readings[:2000])  # so that numpy's own caches are not counted
    tracemalloc.start()
    model = follow(readings)[0]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert model.nbytes < 25_000
    assert model.nbytes == pytest.approx(held, rel=0.4)
