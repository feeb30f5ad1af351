"""The life of SKDStream's cells: how they form, gain weight, are paged, link up and die."""

from itertools import accumulate, chain

import numpy as np

from edgeclust.algorithms.skdstream import survey
from edgeclust.algorithms.skdstream.boxes import ABSORB, DEATH, FARTHEST, MEMBER, Boxes
from edgeclust.algorithms.skdstream.pager import MOST_CELLS_PER_PAGE, Pager
from edgeclust.algorithms.skdstream.recent import UNASSIGNED, Recent
from edgeclust.algorithms.skdstream.tree import FIRST_LEAF, Tree, most_tree_bytes
from edgeclust.config import Count, Positive
from edgeclust.structures import clusterer
from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.calibration import Calibration
from edgeclust.structures.recalibration import RecalibratingClusterer
from edgeclust.structures.table import NO_CLUSTERS
from edgeclust.structures.tracker import NOISE, Grouping

AUDIT_HALF_LIVES = 2
IDLE = 0.25
"""A cluster is idle while it regains less than this share of the weight that it loses."""
CROWDED, ROOMY = 0.9, 0.7
"""Shares of capacity above which the density threshold rises, and below which it falls back."""
RISE, FALL = 1.1, 1.05
MANY_FIELDS_COARSENESS = 1.05
"""There a box holds few of the points that follow, and a finer one keeps failing its audits."""


class SKDStreamParams(clusterer.Params, frozen=True):
    half_life: Positive = 1000
    window: Count = 1000
    """Recent points kept, to form cells from and to bring pages up to date."""
    min_points: Count = 5
    density: Positive = 2.0
    """The least weight per square radius of a new cell."""
    capacity: Count = 256
    """Cells in memory. Those in pages do not count."""
    paging: bool = True


class SKDStream(RecalibratingClusterer[SKDStreamParams]):
    """Clusters are chains of dense boxes, held in a KD-tree whose dense subtrees are paged out.

    A point adds its weight to the cell that it falls in, or waits in a buffer until enough others
    gather round it to make a new cell. Weights fade, and a cell dies when it grows sparse. From
    "SKDStream: a dynamic clustering algorithm on time-decaying data stream", except that:

    - Density is weight over a box's two longest sides, so one threshold serves every dimension.
    - A cell bounds one core point's neighbours. A box round a whole cluster would hide its shape.
    - Boxes are adjacent across a small gap, since boxes drawn round samples never touch.
    - Boxes are filed by their centres and may overlap. Cutting them at planes multiplies them.
    - Planes halve the widest spread. Unlike medians, they tend to fall between clusters.
    - A dense subtree is paged out only if its cells are connected and no other cluster is near.
    - Summaries are audited as they age, because a cluster can split inside a dense one.
    - With no `radius` given, the gap within which cells join is measured at each calibration,
      and they do not join across a valley in the density.
    """

    Params = SKDStreamParams
    SAVED = ("tree", "recent", "pager", "threshold", "next_key", "next_paging")
    MARGIN = 2.5

    def _start(self, dims: int) -> None:
        self.tree = Tree(Boxes.of(np.zeros((0, dims)), np.zeros((0, dims))))
        self.recent = Recent(dims, self.params.half_life)
        self.pager = Pager(self.pages, self.tree, self.recent, self.params.density)
        self.threshold = self.params.density
        self.next_key = 0
        self.coarseness = MANY_FIELDS_COARSENESS if dims > 3 else 1.0
        self.next_paging = self.count + self.params.half_life / 2

    @property
    def adjacent(self) -> float:
        return self.pager.adjacent

    def _update(self, point: Point) -> None:
        self.recent.arrivals.fromlist(point)

    def _locate(self, point: Point) -> tuple[int, float]:
        if not self.tracker.ids:
            return NOISE, NO_CLUSTERS
        key, radii = self.tree.locate(point, self.radius)
        score = min(radii, FARTHEST) / (self.margin * MEMBER)
        return (key if score <= 1 else NOISE), score

    def _regroup(self) -> Grouping:
        arrivals = self.recent.admit(self.radius)
        idle = self._absorb(self.recent.fade**arrivals)
        due = self.count - AUDIT_HALF_LIVES * self.params.half_life
        self._page_in(self.pager.review(due, self.count))
        self._delete_sparse_cells()
        if self.params.paging and self.count >= self.next_paging:
            self.pager.page_out(self.count)
            self.next_paging = self.count + self.params.half_life
        self._form_cells(arrivals)
        self.recent.trim(self.params.window)
        self._adapt_threshold()
        return self._group(idle)

    def _restart(self, calibration: Calibration, sample: Floats) -> None:
        next_key = self.next_key
        self.release()
        super()._restart(calibration, sample)
        self.next_key = next_key
        if self.dims > 1:
            points = np.array(self.scale.place_many(sample)) / self.radius
            self.pager.adjacent = survey.adjacency_for(points)

    def _absorb(self, fade: float) -> set[int]:
        """Fade the cells, and offer them the unassigned points. Returns the idle clusters."""
        recent, nodes = self.recent, self.tree.nodes
        rows = np.flatnonzero(recent.owners == UNASSIGNED)
        takers = self.tree.claim(recent.points.take(rows, axis=0), ABSORB)
        rows, takers = rows[takers >= 0], takers[takers >= 0]
        recent.owners[rows] = nodes.keys[takers]
        gains = np.bincount(takers, recent.weights[rows], len(nodes))
        shortfalls = IDLE * (1 - fade) * nodes.weights - gains
        nodes.weights[:] = nodes.weights * fade + gains
        leaves = self.tree.leaves()
        leaves = leaves[nodes.labels[leaves] != NOISE]
        by_cluster = np.bincount(nodes.labels[leaves].astype(int), shortfalls[leaves])
        return set(np.flatnonzero(by_cluster > 0).tolist())

    def _page_in(self, leaves: list[int]) -> bool:
        """Read back as many of these summaries as there is room for. True if any."""
        if not leaves:
            return False
        room = self.most_keys - len(self.tree.leaves())
        pages = []
        for leaf in leaves:
            key = int(self.tree.nodes.keys[leaf])
            if self.pager.summaries[key].cells - 1 <= room:
                pages.append(cells := self.pager.page_in(leaf, self.count))
                room -= len(cells) - 1
                self.tracker.expand(key, [*map(int, cells.keys.tolist())])
        if pages:
            self.tree.insert(Boxes.join(pages))
        return bool(pages)

    def _delete_sparse_cells(self) -> None:
        leaves = self.tree.leaves()
        for leaf in leaves[self.tree.nodes[leaves].densities() < DEATH * self.threshold].tolist():
            key = int(self.tree.nodes.keys[leaf])
            self.tree.delete(leaf)
            self.recent.owners[self.recent.owners == key] = UNASSIGNED
            if key in self.pager.summaries:
                self.pager.drop(key)

    def _form_cells(self, arrivals: int) -> None:
        """Box the buffered points around each new one, and keep the densest boxes."""
        recent = self.recent
        rows = np.flatnonzero(recent.owners == UNASSIGNED)
        if len(rows) < self.params.min_points:
            return
        points = recent.points.take(rows, axis=0)
        first_new = FIRST_LEAF + rows.searchsorted(len(recent.owners) - arrivals)
        buffer = Tree(Boxes.of(points, points))
        groups = buffer.neighbourhoods(first_new, 1.0, self.params.min_points)
        if not groups:
            return
        members = rows[np.array([*chain(*groups)]) - FIRST_LEAF]
        starts = [0, *accumulate(map(len, groups))]
        points = recent.points.take(members, axis=0)
        cells = Boxes.of(
            np.minimum.reduceat(points, starts[:-1]),
            np.maximum.reduceat(points, starts[:-1]),
            np.add.reduceat(recent.weights[members], starts[:-1]),
        )
        densities = cells.densities()
        room = max(self.params.capacity - len(self.tree.leaves()), 0)
        born = (-densities).argsort(kind="stable")[:room]
        born = born[densities[born] >= self.threshold]
        cells.keys[:] = UNASSIGNED
        cells.keys[born] = self.next_key + np.arange(len(born), dtype=np.int64)
        self.next_key += len(born)
        recent.owners[members] = cells.keys.repeat(np.diff(starts))
        self.tree.insert(cells[born])

    def _adapt_threshold(self) -> None:
        fullness = len(self.tree.leaves()) / self.params.capacity
        if fullness > CROWDED:
            self.threshold *= RISE
        elif fullness < ROOMY:
            self.threshold = max(self.threshold / FALL, self.params.density)

    def _group(self, idle: set[int]) -> Grouping:
        spaces = self.tree.spaces(self.adjacent)
        while self._page_in(self._doubtful_links(spaces)):
            spaces = self.tree.spaces(self.adjacent)
        if self.calibrated:
            spaces = self._part_at_valleys()
        spaces = self._rejoin(spaces, idle)
        leaves: Ints = np.array([*chain(*spaces)], np.int64)
        labels = np.arange(len(spaces)).repeat([*map(len, spaces)])
        cells = self.tree.nodes[leaves]
        faint = np.bincount(labels, cells.weights) < self.params.min_points
        labels[faint[labels]] = NOISE
        self.tree.nodes.labels[leaves] = labels
        half_sides = (cells.high - cells.low) * (self.radius / 2)
        centres = cells.low * self.radius + half_sides
        return Grouping(
            cells.keys.astype(np.int64), labels, cells.weights, centres, half_sides / 3**0.5
        )

    def _part_at_valleys(self) -> list[list[int]]:
        tree, leaves = self.tree, self.tree.leaves().tolist()
        cells, rows = tree.nodes[tree.leaves()], {leaf: row for row, leaf in enumerate(leaves)}

        def pairs_within(times: float) -> list[tuple[int, int]]:
            reach = times * self.adjacent
            return [(rows[a], rows[b]) for a in leaves for b in tree.near(a, reach) if a < b]

        near, close = pairs_within(self.margin), set(pairs_within(1.0))
        pairs = np.array(near, np.int64).reshape(-1, 2)
        adjacent = np.array([pair in close for pair in near], bool)
        middles = (cells.low + cells.high) * (self.radius / 2)
        paged = np.array([key in self.pager.summaries for key in cells.keys.tolist()], bool)
        peaks = self._peaks(middles, pairs, adjacent, cells.labels.astype(np.int64), paged)
        spaces: dict[int, list[int]] = {}
        for leaf, peak in zip(leaves, peaks.tolist(), strict=True):
            spaces.setdefault(peak, []).append(leaf)
        return list(spaces.values())

    def _rejoin(self, spaces: list[list[int]], idle: set[int]) -> list[list[int]]:
        """Keep an idle cluster whole. Losing its light cells breaks it up, but is no split."""
        labels = self.tree.nodes.labels.tolist()
        joined: dict[int, list[int]] = {}
        for number, space in enumerate(spaces):
            former = labels[space[0]]
            is_piece = former in idle and all(labels[leaf] == former for leaf in space)
            joined.setdefault(former if is_piece else ~number, []).extend(space)
        return list(joined.values())

    def _doubtful_links(self, spaces: list[list[int]]) -> list[int]:
        """The summaries through which two clusters would merge. Their cells may not touch."""
        keys, labels = self.tree.nodes.keys.tolist(), self.tree.nodes.labels.tolist()
        return [
            leaf
            for space in spaces
            if len(space) > 1 and len({labels[leaf] for leaf in space} - {NOISE}) > 1
            for leaf in space
            if keys[leaf] in self.pager.summaries
            and any(labels[other] != labels[leaf] for other in self.tree.near(leaf, self.adjacent))
        ]

    def details(self) -> dict[str, int]:
        summaries = self.pager.summaries.values() if self.radius else ()
        return {
            "resident_cells": len(self.tree.leaves()) if self.radius else 0,
            "paged_cells": sum(summary.cells for summary in summaries),
            "pages": len(summaries),
            "paged_bytes": sum(summary.size for summary in summaries),
        }

    @property
    def most_keys(self) -> int:
        return self.params.capacity + MOST_CELLS_PER_PAGE

    @property
    def most_bytes(self) -> int:
        recent = (self.params.window + self.params.regroup_every) * (16 + 8 * self.dims)
        return super().most_bytes + most_tree_bytes(self.most_keys, self.dims) + recent

    def release(self) -> None:
        for key in list(self.pager.summaries) if self.radius else ():
            self.pager.drop(key)
