"""Paging: a dense subtree goes to a page, and one summary cell stands in for it."""

from math import hypot

import numpy as np
from msgspec import Struct

from edgeclust.algorithms.skdstream.boxes import ABSORB, DEATH, PAGE_OUT, Boxes, adjacency
from edgeclust.algorithms.skdstream.recent import UNASSIGNED, Recent
from edgeclust.algorithms.skdstream.tree import FIRST_LEAF, ROOT, Tree
from edgeclust.state import Pages, Stateful, pack, unpack
from edgeclust.structures.arrays import Floats, Ints

MOST_CELLS_PER_PAGE = 64
FEWEST_CELLS_PER_PAGE = 3
LEAST_FILL = 0.5
"""The share of a summary's area that its cells must cover."""
TOLERATED_CHANGE = 0.25
"""The share of a summary's weight that may have moved before its page is out of date."""


class PagedSubtree(Struct, array_like=True):
    page: int
    cells: int
    size: int
    written: int
    audited: int


class Pager(Stateful):
    """A summary takes the key of its heaviest cell, and hands it back when it is read in."""

    SAVED = ("adjacent", ("summaries", dict[int, PagedSubtree]))

    def __init__(self, pages: Pages, tree: Tree, recent: Recent, density: float) -> None:
        self.pages, self.tree, self.recent = pages, tree, recent
        self.density = density
        """Fixed, unlike the model's threshold: a crowded tree must not call its pages back."""
        self.adjacent = adjacency(tree.nodes.dims)
        self.summaries: dict[int, PagedSubtree] = {}

    def page_out(self, now: int) -> None:
        """Summarise the highest subtrees that are dense and would hide no gap between clusters."""
        nodes, leaves = self.tree.nodes, self.tree.leaves()
        areas, ones = nodes.areas(), np.ones(len(nodes))
        held = ones.copy()
        held[leaves] = [self._cells_held(key) for key in nodes.keys[leaves].tolist()]
        totals = self.tree.totals(np.column_stack([ones, held, nodes.weights, areas]))
        resident, total, weights, covered = totals.T
        worthwhile = resident >= FEWEST_CELLS_PER_PAGE
        dense = (weights > PAGE_OUT * self.density * areas) & (covered >= LEAST_FILL * areas)
        fit = dense & (total <= MOST_CELLS_PER_PAGE)
        waiting = [ROOT]
        while waiting and self.pages.has_room:
            node = waiting.pop()
            if not worthwhile[node]:
                continue
            if fit[node] and self._is_of_one_piece(node):
                self._summarise(node, now)
            else:
                waiting += self.tree.branches(node)

    def _cells_held(self, key: int) -> int:
        return self.summaries[key].cells if key in self.summaries else 1

    def _is_of_one_piece(self, node: int) -> bool:
        labels = self.tree.nodes.labels[self.tree.near(node, self.adjacent)]
        return len(set(labels.tolist())) == 1 and len(self.tree.spaces(self.adjacent, node)) == 1

    def _summarise(self, node: int, now: int) -> None:
        nodes, leaves = self.tree.nodes, self.tree.leaves(node)
        keys = nodes.keys[leaves].tolist()
        nested = [leaf for leaf, key in zip(leaves, keys, strict=True) if key in self.summaries]
        # Splicing must not put off an audit, or a growing summary would never have one.
        audited = min((self.summaries[k].audited for k in keys if k in self.summaries), default=now)
        plain = nodes[leaves[[key not in self.summaries for key in keys]]]
        cells = Boxes.join([plain, *(self._take_back(leaf, now) for leaf in nested)])
        heaviest = leaves[nodes.weights[leaves].argmax()]
        self.tree.summarise(node, heaviest)
        nodes.weights[heaviest] = cells.weights.sum()
        page, data = self.pages.reserve(), pack(cells.rows)
        self.pages.write(page, data)
        self.summaries[int(nodes.keys[heaviest])] = PagedSubtree(
            page, len(cells), len(data), now, audited
        )

    def review(self, due: float, now: int) -> list[int]:
        """The summaries to read back: those that have thinned out, or that fail an audit."""
        leaves = self.tree.leaves()
        cells = self.tree.nodes[leaves]
        columns = leaves.tolist(), cells.keys.tolist(), cells.densities().tolist()
        stale = []
        for leaf, key, density in zip(*columns, strict=True):
            if key not in self.summaries:
                continue
            if density < self.density:
                stale.append(leaf)
            elif self.summaries[key].audited <= due:
                self.summaries[key].audited = now
                if self._is_outdated(leaf, now):
                    stale.append(leaf)
        return stale

    def _is_outdated(self, leaf: int, now: int) -> bool:
        """A summary that still tells the truth keeps its page, so most audits write nothing."""
        if (cells := self._read(leaf)) is None:
            return False
        before = cells.weights.copy()
        tree, _, claims = self._reweigh(cells, leaf, now)
        dead = np.flatnonzero(cells.densities() < DEATH * self.density)
        moved = before[dead].sum() / before.sum() + (claims < 0).sum() / max(len(claims), 1)
        if moved > TOLERATED_CHANGE:
            return True
        if not len(dead):
            return False
        for row in dead.tolist():
            tree.delete(FIRST_LEAF + row)
        shrinkage = (tree.nodes.rows[ROOT] - self.tree.nodes.rows[leaf])[: 2 * cells.dims]
        return hypot(*shrinkage) > self.adjacent or len(tree.spaces(self.adjacent)) > 1

    def page_in(self, leaf: int, now: int) -> Boxes:
        """Take a summary out of the tree, and return its cells for the caller to insert."""
        cells = self._take_back(leaf, now)
        self.tree.delete(leaf)
        return cells

    def _take_back(self, leaf: int, now: int) -> Boxes:
        if (cells := self._read(leaf)) is None:
            return self.tree.nodes[[leaf]]
        _, arrivals, claims = self._reweigh(cells, leaf, now)
        self.recent.owners[arrivals] = np.where(claims < 0, UNASSIGNED, cells.keys[claims])
        cells.labels[:] = self.tree.nodes.labels[leaf]
        self.drop(int(self.tree.nodes.keys[leaf]))
        return cells

    def _read(self, leaf: int) -> Boxes | None:
        """A summary's cells as written. If its page is damaged, it becomes a plain cell."""
        key = int(self.tree.nodes.keys[leaf])
        if (data := self.pages.read(self.summaries[key].page)) is None:
            self.drop(key)
            return None
        return Boxes(unpack(data))

    def _reweigh(self, cells: Boxes, leaf: int, now: int) -> tuple[Tree, Ints, Ints]:
        """Fade a page's cells, and share out what their summary has gained as recent points fell.

        Returns the cells' tree, those points' rows, and the row of the cell that each fell in,
        which is negative for none.
        """
        key, weight = self.tree.nodes.keys[leaf], self.tree.nodes.weights[leaf]
        age, recent = now - self.summaries[int(key)].written, self.recent
        arrivals = np.flatnonzero(recent.owners == key)
        arrivals = arrivals[arrivals >= len(recent.owners) - age]
        tree = Tree(cells)
        claims = tree.claim(recent.points[arrivals], ABSORB) - FIRST_LEAF
        # One imaginary point, shared as the weight used to be, decides when there are no others.
        votes: Floats = cells.weights / cells.weights.sum()
        votes += np.bincount(claims[claims >= 0], minlength=len(cells))
        cells.weights[:] *= recent.fade**age
        gained = max(weight - cells.weights.sum(), 0.0)
        cells.weights[:] += gained * votes / votes.sum()
        return tree, arrivals, claims

    def drop(self, key: int) -> None:
        self.pages.free(self.summaries.pop(key).page)
