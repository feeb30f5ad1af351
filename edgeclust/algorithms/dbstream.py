"""DBSTREAM: micro-clusters that compete for points, joined where they touch or share them.

Hahsler and Bolaños, "Clustering Data Streams Based on Shared Density between Micro-Clusters".

A point with no centre within `radius` starts a micro-cluster. Otherwise every centre in range
gains weight and is drawn towards it, unless two would collide. Weights fade. Those of at least
`min_weight` are strong, and a cluster is a connected set of strong ones: joined by nearness, or
with `shared_density` by the share of their points that fell in both. That separates clusters
which are close but have a thin gap between them.

Like the authors' own package, and unlike the paper, we join by nearness unless asked. With no
`radius`, links may be a quarter longer, but do not cross a valley in the density.
"""

from itertools import combinations

import numpy as np

from edgeclust.config import Positive
from edgeclust.state import Stateful
from edgeclust.structures.arrays import Ints, Point
from edgeclust.structures.connectivity import components
from edgeclust.structures.micro import MicroClusterer, MicroParams
from edgeclust.structures.table import FORGOTTEN, Table
from edgeclust.structures.tracker import Grouping

COLLISION = 0.9
"""In radii."""
OVERLAP = 0.1
"""The paper's alpha: the share of a radius, or of their weight, that neighbours must share."""
PAIRS_PER_ROW = 8
PAIR_BYTES = 330


class DBStreamParams(MicroParams, frozen=True):
    half_life: Positive = 1000
    shared_density: bool = False


class SharedDensity(Stateful):
    """The fading weight of the points that fell in both of two micro-clusters.

    When it is full, new pairs wait for a clean-up to make room.
    """

    SAVED = (("pairs", dict[tuple[int, int], tuple[float, float]]),)

    def __init__(self, table: Table) -> None:
        self.table = table
        self.pairs: dict[tuple[int, int], tuple[float, float]] = {}

    def weight(self, pair: tuple[int, int]) -> float:
        weight, touched = self.pairs.get(pair, (0.0, 0.0))
        fade: float = 2 ** ((touched - self.table.now) * self.table.decay_rate)
        return weight * fade

    def count(self, rows: list[int]) -> None:
        for pair in combinations(map(self.table.key, rows), 2):
            if pair in self.pairs or len(self.pairs) < PAIRS_PER_ROW * self.table.capacity:
                self.pairs[pair] = self.weight(pair) + 1, self.table.now

    def clean_up(self, least: float) -> None:
        keys = set(self.table.keys().tolist())
        self.pairs = {
            pair: entry
            for pair, entry in self.pairs.items()
            if keys.issuperset(pair) and self.weight(pair) >= least
        }

    def edges(self) -> Ints:
        """The pairs of rows that share enough of their mean weight."""
        rows = self.table.keys().searchsorted(np.array(list(self.pairs), np.int64).reshape(-1, 2))
        shared = np.array([self.weight(pair) for pair in self.pairs])
        edges: Ints = rows[shared >= OVERLAP * self.table.weights()[rows].mean(axis=1)]
        return edges


class DBStream(MicroClusterer[DBStreamParams]):
    Params = DBStreamParams
    SAVED = ("table", "shared")
    COARSENESS, STRETCH = 0.75, 1.25

    def _start(self, dims: int) -> None:
        self.table = Table(dims, self.params.capacity, self.params.half_life)
        self.shared = SharedDensity(self.table)

    def _update(self, point: Point) -> None:
        table = self.table
        table.now = self.count
        if self.params.shared_density:
            table.aim(point)
            self.shared.count(table.within(self.radius))
        if not table.attract(point, self.radius, COLLISION * self.radius):
            table.add()

    def _regroup(self) -> Grouping:
        table, params = self.table, self.params
        table.keep(table.weights() > min(FORGOTTEN, params.min_weight / 2))
        strong = table.weights() >= params.min_weight
        if not params.shared_density:
            return table.grouped(self._link((2 - OVERLAP) * self.radius, strong))
        self.shared.clean_up(OVERLAP * FORGOTTEN)
        return table.grouped(components(self.shared.edges(), strong))

    @property
    def most_bytes(self) -> int:
        return super().most_bytes + PAIR_BYTES * PAIRS_PER_ROW * self.params.capacity
