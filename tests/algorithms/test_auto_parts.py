"""The typed loops of `auto`, against the same things said in numpy."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import edgeclust
from edgeclust.algorithms.auto.cells import Cells
from edgeclust.algorithms.auto.condensing import condense
from edgeclust.algorithms.auto.neighbourhoods import Neighbourhoods
from tools.bench.workload import sensor


def cells_at(points):
    cells = Cells(points.shape[1], 0.0, 1.0)
    for point in points.tolist():
        cells.learn(point)
    return cells


@pytest.mark.parametrize("size", [1, 2, 5, 21, 22, 150])
def test_neighbours_are_the_nearest_and_their_links_reach_every_cell(size):
    grid = np.mgrid[:5, :5, :6].reshape(3, -1).T + 100.0 * (np.arange(150) % 3)[:, None]
    points = np.random.default_rng(size).permutation(grid)[:size]  # three clumps, full of ties
    around = Neighbourhoods(cells_at(points))
    squares = np.square(points[:, None] - points).sum(axis=2)
    assert np.array_equal(around.near, squares.argsort(kind="stable")[:, :21])
    assert np.array_equal(around.squares, np.sort(squares)[:, :21])
    links, lengths = around.links()
    assert np.array_equal(lengths, squares[*links.T])
    assert connected_components(coo_array((np.ones(len(links)), links.T), squares.shape))[0] == 1


def test_condensing_keeps_the_weight_mean_and_scatter_of_the_readings():
    points = np.random.default_rng(0).random((80, 2))
    cells = cells_at(points)
    condense(cells, 10, 0.0)
    weights, centres = np.asarray(cells.weights), cells.points()
    assert 70 <= cells.size <= 75
    assert weights.sum() == 80
    assert weights @ centres == pytest.approx(points.sum(axis=0))
    squares = weights @ (np.square(centres).sum(axis=1) + cells.variances())
    assert squares == pytest.approx(np.square(points).sum())


@pytest.mark.parametrize(("fields", "most"), [(1, 10_000), (3, 18_000), (8, 27_000)])
def test_the_model_of_a_device_is_small(fields, most):
    model = edgeclust.clusterer("auto")
    model.learn_many(sensor(5000, fields))
    model.tracker.changes.clear()
    assert len(model.clusters()) > 2
    assert model.nbytes < most
