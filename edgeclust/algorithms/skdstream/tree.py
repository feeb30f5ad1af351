# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# cython: infer_types=True
"""The SKDTree: a KD-tree of boxes, in which every node bounds all that lies under it."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust.algorithms.skdstream.boxes import Boxes
from edgeclust.state import State
from edgeclust.structures.arrays import Floats, Ints

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector

Links: Any = cython.typedef(cython.int[::1])
Node: Any = cython.typedef(cython.Py_ssize_t)

ROOT = 0
FIRST_LEAF = 1
"""A tree just built holds its cells in their given order, from this row on."""
NONE = cython.declare(cython.int, -1)
SUB_LEAF = cython.declare(cython.int, -1)
LEAF = cython.declare(cython.int, -2)
MOST_LEAVES = cython.declare(cython.int, 4)
FAR = cython.declare(cython.double, float("inf"))
TREE_BYTES, NODE_BYTES = 4000, 48


def _room_for(cells: int) -> int:
    return 5 * cells // 2 + 8


def most_tree_bytes(cells: int, dims: int) -> int:
    return TREE_BYTES + _room_for(cells) * (NODE_BYTES + 16 * dims)


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Tree:
    """Leaves are cells, a sub-leaf holds a few leaves, and an inner node divides at a plane.

    A node is a row of `nodes`, whose last row holds the point being looked up. Rows are not
    reused: when they run out the tree is built afresh, which also restores its balance. So only
    `insert` renumbers nodes.
    """

    UNSAVED = ("boxes", "parent", "child", "sibling", "axis", "plane")
    """As they are, that is: `save` leaves out the rows that are not in use."""

    nodes: Boxes
    boxes: Matrix
    dims: Node
    used: Node
    probe: Node
    parent: Links
    child: Links
    sibling: Links
    axis: Links
    """The field that an inner node divides; otherwise SUB_LEAF or LEAF."""
    plane: Vector
    found: Node
    least_gap: float
    least_label: float

    def __init__(self, cells: Boxes) -> None:
        self._build(cells)

    # Changing the tree

    def insert(self, cells: Boxes) -> None:
        """File each cell by its centre, widening every node on the way that fails to contain it."""
        first: Node = self.used
        if first + 3 * len(cells) > self.probe:
            self._build(Boxes.join([self.nodes[self.leaves()], cells]))
            return
        self.used += len(cells)
        self.nodes.rows[first : self.used] = cells.rows
        for leaf in range(first, self.used):
            node: Node = 0
            while self.axis[node] != SUB_LEAF:
                node = self._side(node, leaf)
            self.axis[leaf] = LEAF
            self._attach(leaf, node)
            self._divide(node)
            self._fit_upwards(node)

    @cython.ccall
    def delete(self, node: Node) -> None:
        """Remove a leaf, and any node that it leaves empty."""
        above: Node = self.parent[node]
        if self.child[above] == node:
            self.child[above] = self.sibling[node]
        else:
            before: Node = self.child[above]
            while self.sibling[before] != node:
                before = self.sibling[before]
            self.sibling[before] = self.sibling[node]
        if self.child[above] != NONE:
            self._fit_upwards(above)
        elif self.parent[above] != NONE:
            self.delete(above)
        else:
            self.axis[above] = SUB_LEAF

    def summarise(self, node: Node, leaf: Node) -> None:
        """Replace all that lies under `node` by one of its leaves, grown to the whole box."""
        self.child[node], self.axis[node] = NONE, SUB_LEAF
        self._attach(leaf, node)
        self.nodes.rows[leaf, : 2 * self.dims] = self.nodes.rows[node, : 2 * self.dims]

    @cython.cfunc
    def _build(self, cells: Boxes) -> None:
        self._allocate(_room_for(len(cells)), cells.dims)
        self.used = FIRST_LEAF + len(cells)
        self.nodes.rows[FIRST_LEAF : self.used] = cells.rows
        leaf: Node
        for leaf in range(FIRST_LEAF, self.used):
            self.axis[leaf] = LEAF
            self._attach(leaf, 0)
        self._divide(0)

    @cython.cfunc
    def _allocate(self, room: Node, dims: Node) -> None:
        self.dims, self.probe = dims, room - 1
        self.nodes = Boxes(np.zeros((room, 2 * dims + 3)))
        self.boxes = self.nodes.rows
        self.parent, self.child, self.sibling = np.full((3, room), NONE, np.int32)
        self.axis = np.full(room, SUB_LEAF, np.int32)
        self.plane = np.zeros(room)

    @cython.cfunc
    def _attach(self, node: Node, above: Node) -> None:
        self.parent[node], self.sibling[node] = above, self.child[above]
        self.child[above] = node

    @cython.cfunc
    def _divide(self, node: Node) -> None:
        """Fit a sub-leaf. If it is too full, halve it where its centres spread the most."""
        if self._fit(node) <= MOST_LEAVES or self.used + 2 > self.probe:
            return
        widest: float = 0.0
        for field in range(self.dims):
            least: float = FAR
            most: float = -FAR
            leaf = self.child[node]
            while leaf != NONE:
                centre: float = self._centre(leaf, field)
                least, most = min(least, centre), max(most, centre)
                leaf = self.sibling[leaf]
            middle: float = least / 2 + most / 2
            if most - least > widest and least <= middle < most:
                widest, self.axis[node], self.plane[node] = most - least, field, middle
        if not widest:
            return
        lower: Node = self.used
        self.used += 2
        leaf, self.child[node] = self.child[node], NONE
        self._attach(lower + 1, node)
        self._attach(lower, node)
        while leaf != NONE:
            following: Node = self.sibling[leaf]
            self._attach(leaf, self._side(node, leaf))
            leaf = following
        self._divide(lower)
        self._divide(lower + 1)

    @cython.cfunc
    def _fit(self, node: Node) -> Node:
        """Shrink or widen a node to bound its children exactly, and count them."""
        count: Node = 0
        child: Node = self.child[node]
        while child != NONE:
            for low in range(self.dims):
                high: Node = self.dims + low
                if not count or self.boxes[child, low] < self.boxes[node, low]:
                    self.boxes[node, low] = self.boxes[child, low]
                if not count or self.boxes[child, high] > self.boxes[node, high]:
                    self.boxes[node, high] = self.boxes[child, high]
            count += 1
            child = self.sibling[child]
        return count

    @cython.cfunc
    def _fit_upwards(self, node: Node) -> None:
        while node != NONE:
            self._fit(node)
            node = self.parent[node]

    # Geometry

    @cython.cfunc
    @cython.exceptval(check=False)
    def _centre(self, node: Node, field: Node) -> float:
        centre: float = self.boxes[node, field] / 2 + self.boxes[node, self.dims + field] / 2
        return centre

    @cython.cfunc
    @cython.exceptval(check=False)
    def _side(self, node: Node, box: Node) -> Node:
        """The child of an inner node on the box's side, or the only one that deletions left."""
        lower: Node = self.child[node]
        if self.sibling[lower] == NONE or self._centre(box, self.axis[node]) <= self.plane[node]:
            return lower
        return self.sibling[lower]

    @cython.cfunc
    @cython.exceptval(check=False)
    def _gap(self, a: Node, b: Node, enough: float) -> float:
        """The squared distance between two boxes, or some part of it that exceeds `enough`."""
        total: float = 0.0
        for low in range(self.dims):
            ahead: float = self.boxes[a, low] - self.boxes[b, self.dims + low]
            behind: float = self.boxes[b, low] - self.boxes[a, self.dims + low]
            step: float = max(ahead, behind)
            step = (step + abs(step)) / 2  # zero if they overlap, with no branch to mispredict
            total += float(step) * float(step)  # interpreted, a numpy scalar would warn
            if total > enough:
                break
        return total

    # Queries

    def locate(self, point: list[float], radius: float) -> tuple[int, float]:
        """The nearest labelled cell's key and distance. Only the point is not yet in radii."""
        for field in range(self.dims):
            value: float = point[field]
            self.boxes[self.probe, field] = value / radius
            self.boxes[self.probe, self.dims + field] = value / radius
        self.found, self.least_gap, self.least_label = NONE, FAR, 0.0
        self._seek(0)
        if self.found == NONE:
            return NONE, FAR
        return cython.cast(cython.longlong, self.boxes[self.found, 2 * self.dims]), sqrt(
            self.least_gap
        )

    def claim(self, points: Floats, reach: float) -> Ints:
        """The leaf nearest each point, or -1 if none is within reach."""
        values: Matrix = points
        leaves: Indices = np.empty(len(points), np.int64)
        for row in range(values.shape[0]):
            for field in range(self.dims):
                self.boxes[self.probe, field] = values[row, field]
                self.boxes[self.probe, self.dims + field] = values[row, field]
            self.found, self.least_gap, self.least_label = NONE, reach * reach, -FAR
            self._seek(0)
            leaves[row] = self.found
        return np.asarray(leaves)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _seek(self, node: Node) -> cython.bint:
        """Search the probe's own side first. True once a cell is found that contains it."""
        label: Node = 2 * self.dims + 1
        first: Node = NONE
        if self.axis[node] != SUB_LEAF:
            first = self._side(node, self.probe)
            if self._seek(first):
                return True
        child: Node = self.child[node]
        while child != NONE:
            gap: float = FAR if child == first else self._gap(child, self.probe, self.least_gap)
            if gap < self.least_gap:
                if self.axis[child] == LEAF and self.boxes[child, label] >= self.least_label:
                    self.found, self.least_gap = child, gap
                if self.least_gap == 0 or (self.axis[child] != LEAF and self._seek(child)):
                    return True
            child = self.sibling[child]
        return False

    @cython.ccall
    def near(self, node: Node, reach: float, top: Node = 0) -> list[int]:
        """The leaves under `top` that are within reach of a node's box."""
        leaves: list[int] = []
        self._collect(top, node, reach * reach, leaves)
        return leaves

    @cython.cfunc
    def _collect(self, node: Node, box: Node, limit: float, leaves: list[int]) -> None:
        child: Node = self.child[node]
        while child != NONE:
            if limit == FAR or self._gap(child, box, limit) <= limit:
                if self.axis[child] == LEAF:
                    leaves.append(child)
                else:
                    self._collect(child, box, limit, leaves)
            child = self.sibling[child]

    def leaves(self, top: Node = 0) -> Ints:
        return np.array(self.near(top, FAR, top), np.int64)

    def branches(self, node: Node) -> list[int]:
        """An inner node's children. Other nodes have no branches."""
        child: Node = self.child[node]
        if self.axis[node] < 0:
            return []
        return [child] if self.sibling[child] == NONE else [child, self.sibling[child]]

    def spaces(self, reach: float, top: Node = 0) -> list[list[int]]:
        """The reachable spaces under `top`: leaves that chain together by steps within reach."""
        spaces = []
        seen: set[int] = set()
        for start in self.near(top, FAR, top):
            if start not in seen:
                seen.add(start)
                spaces.append(space := [start])
                for leaf in space:
                    fresh = [other for other in self.near(leaf, reach, top) if other not in seen]
                    seen.update(fresh)
                    space += fresh
        return spaces

    def totals(self, values: Floats) -> Floats:
        """For each node, the sum of its leaves' rows of `values`."""
        leaf: Node
        given: Matrix = values
        totals: Matrix = np.zeros_like(values)
        for leaf in self.near(0, FAR):
            node: Node = leaf
            while node != NONE:
                for column in range(given.shape[1]):
                    totals[node, column] += given[leaf, column]
                node = self.parent[node]
        return np.asarray(totals)

    def neighbourhoods(self, first: Node, reach: float, fewest: Node) -> list[list[int]]:
        """In a tree just built, disjoint groups within reach of a leaf, from row `first` on."""
        groups = []
        taken: set[int] = set()
        for leaf in range(first, self.used):
            if self.axis[leaf] == LEAF and leaf not in taken:
                group = [other for other in self.near(leaf, reach) if other not in taken]
                if len(group) >= fewest:
                    groups.append(group)
                    taken.update(group)
        return groups

    def save(self) -> State:
        links = np.array([self.parent, self.child, self.sibling, self.axis])
        return {"rows": self.nodes.rows[: self.used], "links": links, "plane": self.plane}

    def restore(self, state: State) -> None:
        self._allocate(len(state["plane"]), self.dims)
        self.used, self.plane = len(state["rows"]), state["plane"]
        self.nodes.rows[: self.used] = state["rows"]
        self.parent, self.child, self.sibling, self.axis = state["links"]
