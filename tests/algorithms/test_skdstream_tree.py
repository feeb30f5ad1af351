"""The SKDTree against brute force, after any mixture of building, inserting and deleting."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse.csgraph import connected_components

from edgeclust.algorithms.skdstream.boxes import Boxes
from edgeclust.algorithms.skdstream.tree import FIRST_LEAF, ROOT, Tree
from edgeclust.state import pack, unpack


def gaps(cells, low, high):
    return np.linalg.norm(np.maximum(np.maximum(cells.low - high, low - cells.high), 0), axis=-1)


@st.composite
def trees(draw):
    """A tree, and the rows that it should hold. On a coarse grid, boxes tie, nest and repeat."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dims, grid = draw(st.sampled_from([1, 2, 3, 10])), draw(st.sampled_from([1, 4, 1000]))
    expected, keys = {}, iter(range(10**6))

    def cells(count):
        low = rng.integers(grid, size=(count, dims)) * 8 / grid
        made = Boxes.of(low, low + rng.integers(3, size=low.shape), rng.random(count))
        made.keys[:] = [next(keys) for _ in range(count)]
        made.labels[:] = rng.integers(-1, 3, count)
        expected.update(zip(made.keys, made.rows.tolist(), strict=True))
        return made

    tree = Tree(cells(draw(st.integers(0, 40))))
    for change in draw(st.lists(st.integers(-15, 6), max_size=12)):
        if change >= 0:
            tree.insert(cells(change))
        for leaf in rng.permutation(tree.leaves())[: max(-change, 0)]:
            del expected[tree.nodes.keys[leaf]]
            tree.delete(leaf)
    return tree, list(expected.values())


@given(trees())
def test_holds_exactly_the_cells_given_and_not_deleted(made):
    tree, expected = made
    assert sorted(tree.nodes[tree.leaves()].rows.tolist()) == sorted(expected)


@given(trees())
def test_parents_bound_their_children_tightly_and_total_their_weight(made):
    tree, expected = made
    totals = tree.totals(tree.nodes.weights[:, None].copy())
    nodes = [ROOT] if expected else []
    for node in nodes:
        under = tree.nodes[tree.leaves(node)]
        assert (tree.nodes.low[node] == under.low.min(axis=0)).all()
        assert (tree.nodes.high[node] == under.high.max(axis=0)).all()
        assert totals[node, 0] == approx(under.weights.sum())
        nodes += tree.branches(node)


@given(trees())
def test_finds_the_nearest_cell_and_the_nearest_in_a_cluster(made):
    tree, _ = made
    leaves = tree.leaves()
    cells = tree.nodes[leaves]
    points = np.random.default_rng(0).uniform(-2, 12, (20, cells.dims))
    for point, taker in zip(points, tree.claim(points, 1.5), strict=True):
        distances = gaps(cells, point, point)
        least = distances.min(initial=np.inf)
        assert distances[leaves == taker].tolist() == approx([least] if least < 1.5 else [])
        distances[cells.labels < 0] = np.inf
        key, radii = tree.locate((2 * point).tolist(), 2.0)
        assert radii == approx(distances.min(initial=np.inf))
        assert radii == approx(distances[cells.keys == key].min(initial=np.inf))


@given(trees(), st.sampled_from([0.0, 0.7001, 3.0001]))
def test_neighbours_and_reachable_spaces_equal_brute_force(made, reach):
    tree, _ = made
    leaves = tree.leaves()
    cells = tree.nodes[leaves]
    adjacent = gaps(cells, cells.low[:, None], cells.high[:, None]) <= reach
    for leaf, row in zip(leaves, adjacent, strict=True):
        assert sorted(tree.near(leaf, reach)) == sorted(leaves[row])
    count, labels = connected_components(adjacent)
    expected = [sorted(leaves[labels == label]) for label in range(count)]
    assert sorted(map(sorted, tree.spaces(reach))) == sorted(expected)


@given(st.integers(0, 2**32), st.integers(1, 6))
@settings(max_examples=30)
def test_neighbourhoods_are_disjoint_and_small_and_none_is_missed(seed, fewest):
    points = np.random.default_rng(seed).uniform(0, 6, (80, 2))
    groups = Tree(Boxes.of(points, points)).neighbourhoods(FIRST_LEAF, 1.0, fewest)
    groups = [np.subtract(group, FIRST_LEAF) for group in groups]
    taken = np.concatenate(groups)
    assert len(set(taken)) == len(taken)
    assert all(len(rows) >= fewest and np.ptp(points[rows], axis=0).max() <= 2 for rows in groups)
    left = np.delete(points, taken, axis=0)
    assert ((np.linalg.norm(left[:, None] - left, axis=2) <= 1).sum(axis=1) < fewest).all()


@given(trees())
@settings(max_examples=30)
def test_a_restored_tree_grows_as_the_original_does(made):
    tree, _ = made
    corners = np.random.default_rng(0).uniform(0, 8, (3, tree.nodes.dims))
    twin = Tree(Boxes.of(corners, corners))
    twin.restore(unpack(pack(tree.save())))
    for each in tree, twin:
        each.insert(Boxes.of(corners, corners + 1))
    assert pack(twin.save()) == pack(tree.save())
