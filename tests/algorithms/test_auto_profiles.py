"""Valleys that the best crossing misjudges, and that the profile across them gets right."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.algorithms.auto import USUAL_CELLS
from edgeclust.algorithms.auto.projection import dip


def dip_across(places):
    """Each place is a cell of one reading. The sides meet where the first field is 0."""
    sides = np.array([places[:, 0] < 0, places[:, 0] >= 0], float)
    return dip(places.T.copy(), np.zeros(len(places)), sides)


def test_a_neck_dips_though_it_is_as_dense_as_the_rest():
    grid = np.mgrid[-19.5:20, -9.5:10].reshape(2, -1).T
    necked = grid[(abs(grid[:, 0]) > 4) | (abs(grid[:, 1]) < 1)]
    assert dip_across(grid) < 0.05
    assert dip_across(necked) > 0.7


def test_two_sides_with_one_centre_have_no_dip():
    places = np.array([[-1.0, 1.0, 0.0]])
    assert dip(places, np.zeros(3), np.array([[1.0, 1.0, 0.0], [0.0, 0.0, 1.0]])) == 0


@pytest.mark.parametrize("seed", range(3))
def test_long_bars_stay_apart_when_a_thin_line_crosses_them(seed):
    rng = np.random.default_rng(seed)
    bars = np.vstack([rng.uniform((x, 0), (x + 0.7, 6), (2500, 2)) for x in range(5)])
    line = rng.uniform((0, 2.92), (4.7, 3.08), (500, 2))
    model = edgeclust.clusterer("auto")
    model.learn_many(rng.permutation(np.vstack([bars, line])))
    assert adjusted_rand_score(bars[:, 0].astype(int), model.predict_many(bars)) > 0.95


def test_the_ripples_of_one_flat_mode_earn_no_finer_table():
    model = edgeclust.clusterer("auto")
    model.learn_many(np.tile(np.random.default_rng(0).random((3000, 2)), (4, 1)))
    assert len(model.clusters()) == 1
    assert model.details()["micro_clusters"] <= USUAL_CELLS
