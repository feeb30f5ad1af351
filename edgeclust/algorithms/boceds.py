# cython: language_level=3
"""BOCEDS-TSHC: micro-clusters that live on energy, sized by a tempo-spatial hypercube.

"A Clustering Algorithm for Evolving Data Streams Using Temporal Spatial Hyper Cube".

A micro-cluster starts as potential and becomes a core at `min_weight` points. Its energy drains
steadily, and points near its centre restore it. A drained core turns weak, and one point within
half a lifetime revives it. Points in the outer half of a micro-cluster, its shell, move the centre
and widen the radius; the others narrow it. A cluster is a connected set of cores, where one's shell
reaches the other's inner half. The hypercube is a grid over the last `window` points, just coarse
enough for their cells to be well filled, and its diagonal sets the limits of the radii. Given a
`radius`, the limits are fixed at that and twice that, which is plain BOCEDS.

Departures:
- The paper's Decay is both a rate and a lifetime. We charge energy once per 50th of `lifetime`,
  store the time at which it will run out, and cap it at 1.
- A radius moves by a share of its range, not by a bare number, so units do not matter.
- The grid, found by bisection, is coarse enough when 85% of points are in full cells. The
  paper asks it of every cell, which a stray pair of points can veto until the radii span the data.
- The largest radius is a multiple of the diagonal, which the paper fixes at 2. No one multiple
  suits every number of fields, so calibration sets it. The least radius is half, not a quarter.
- When the limits change, every radius changes in proportion. Left as they were, the old ones
  would bridge clusters that the new ones separate. A smaller one's count shrinks with its area.
- With one field, cores connect where their shells touch: on a line, there is no way round a gap.
- With no `radius`, they connect a little further, but not across a valley in the density.
- Edges are worked out at each regrouping, so they go as well as come.
"""

from bisect import bisect_left
from math import hypot
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edgeclust.config import Positive
from edgeclust.structures.arrays import Floats, Point
from edgeclust.structures.micro import MicroClusterer, MicroParams
from edgeclust.structures.points import Points
from edgeclust.structures.table import NO_CLUSTERS, Table, survivors
from edgeclust.structures.tracker import NOISE, Grouping

DECAY = 50
"""Ticks in a lifetime, and steps from the least radius to the largest."""
DEAD, CORE, POTENTIAL, WEAK = range(4)
"""A point that lies in several micro-clusters goes to the one whose state is last here."""
WORTH = {DEAD: 0, POTENTIAL: 1, WEAK: 2, CORE: 3}

GRID_SHARES = [step / 200 for step in range(2, 101)]
"""The sides that a cell may have, as shares of each field's range."""
FULL_CELL = 6
WELL_FILLED = 0.85
MIXER = 0x9E3779B97F4A7C15
"""Its powers weigh a cell's coordinates into one number, however many there are."""


class BocedsParams(MicroParams, frozen=True):
    min_weight: Positive = 10
    lifetime: Positive = 2500
    window: Annotated[int, Meta(ge=100, le=10**7)] = 1000


class Micro(Struct, array_like=True, gc=False):
    """What the table does not know about one of its rows."""

    radius: float
    drained: float
    """When its energy runs out."""
    count: float = 1.0
    shell: int = 1


class Boceds(MicroClusterer[BocedsParams]):
    Params = BocedsParams
    SAVED = ("table", ("micros", list[Micro]), "recent", "least", "largest", "ratio")
    COARSENESS, STRETCH = 1.08, 0.92

    def _start(self, dims: int) -> None:
        self.table = Table(dims, self.params.capacity, self.params.lifetime / 2)
        self.micros: list[Micro] = []
        self.recent = Points(dims, self.params.window)
        self.least, self.largest = self.radius, 2 * self.radius
        self.ratio = 0.0
        """The largest radius over the hypercube's diagonal; 0 until there is a hypercube."""

    def _update(self, point: Point) -> None:
        table = self.table
        table.now = self.count
        table.aim(point)
        target, state, distance = -1, DEAD, 0.0
        for row in table.within(self.largest):
            gap, micro = table.distance(row), self.micros[row]
            if gap <= micro.radius:
                its_state = self._state(micro)
                if its_state > state or (its_state == state and gap < distance):
                    target, state, distance = row, its_state, gap
        if state == DEAD:
            self._add()
        else:
            self._feed(target, state, distance)
        if self.calibrated:
            self._note(point)

    def _state(self, micro: Micro) -> int:
        if micro.count < self.params.min_weight:
            return POTENTIAL if self.count < micro.drained else DEAD
        if self.count < micro.drained:
            return CORE
        return WEAK if self.count < micro.drained + self.params.lifetime / 2 else DEAD

    def _add(self) -> None:
        if self.table.size == self.params.capacity:
            self.table.overflows += 1
            era = self.count + 2 * self.params.lifetime
            merits = [WORTH[self._state(micro)] * era + micro.drained for micro in self.micros]
            self._keep(survivors(np.array(merits)).tolist())
        self.table.add()
        self.micros.append(Micro(self.least, float(self.count + self.params.lifetime)))

    def _feed(self, row: int, state: int, distance: float) -> None:
        micro, params = self.micros[row], self.params
        radius: float = micro.radius
        micro.count += 1
        self.table.count(row)
        if micro.count >= params.min_weight:
            lifetime: float = params.lifetime
            now: float = self.count
            least: float = self.least
            largest: float = self.largest
            drained: float = micro.drained
            steps: float = DECAY
            outness = distance / radius
            drained += (1 - outness) * lifetime / steps
            micro.drained = min(drained, now + lifetime) if state == CORE else now + lifetime
            radius += (2 * outness - 1) * (largest - least) / steps
            micro.radius = radius = max(least, min(radius, largest))
        if distance > radius / 2:
            micro.shell += 1
            self.table.move(row, 1 / micro.shell)

    def _note(self, point: Point) -> None:
        window = self.params.window
        slot = (self.count - self.started - 1) % window
        self.recent.put(min(slot, self.recent.size), point)
        if slot + 1 == window:
            self._adapt()

    def _adapt(self) -> None:
        diagonal = hypot(*hypercube(self.recent.array()))
        if not diagonal:
            return
        self.ratio = self.ratio or self.largest / diagonal
        # Duplicate readings fill the finest of grids, so there has to be a floor.
        wanted = max(self.ratio * diagonal, self.radius)
        self.largest = (self.largest + wanted) / 2
        was, self.least = self.least, self.largest / 2
        shrinkage = min(self.least / was, 1.0) ** min(self.dims, 2)
        for micro in self.micros:
            micro.radius = max(self.least, min(micro.radius / was * self.least, self.largest))
            micro.count *= shrinkage

    def _locate(self, point: Point) -> tuple[int, float]:
        table = self.table
        if self.calibrated:
            return table.locate(point, self.margin * self.largest)
        key, radii = table.locate(point, self.least)
        if key != NOISE:
            return key, radii
        clustered = [
            row for row in table.within(self.largest) if table.key(row) in self.tracker.ids
        ]
        if not clustered:
            return NOISE, max(radii * self.least / self.largest, min(radii, NO_CLUSTERS))
        radii, row = min((table.distance(row) / self.micros[row].radius, row) for row in clustered)
        return (table.key(row) if radii <= 1 else NOISE), radii

    def _regroup(self) -> Grouping:
        states = np.array([self._state(micro) for micro in self.micros], np.int64)
        if not states.all():
            self._keep(states.nonzero()[0].tolist())
        span = 2 if self.dims == 1 else 1.5
        reaches = span * np.array([micro.radius for micro in self.micros])
        cores = states[states != DEAD] == CORE
        return self.table.grouped(self._link(reaches, cores))

    def _keep(self, rows: list[int]) -> None:
        self.table.keep(np.array(rows, np.int64))
        self.micros[:] = [self.micros[row] for row in rows]

    @property
    def most_bytes(self) -> int:
        return super().most_bytes + 8 * self.dims * self.params.window * self.calibrated


def hypercube(points: Floats) -> list[float]:
    """The sides of the finest cell for which the points' cells are well filled."""
    ordered, trimmed = np.sort(points, axis=0), len(points) // 100
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    shares = (points.clip(low, high) - low) / np.where(high > low, high - low, 1.0)
    mixers = np.full(len(low), MIXER, np.uint64).cumprod()

    def well_filled(share: float) -> bool:
        cells = (shares / share).astype(np.int64).view(np.uint64) @ mixers
        _, counts = np.unique(cells, return_counts=True)
        return bool(counts[counts >= FULL_CELL].sum() >= WELL_FILLED * len(points))

    finest = bisect_left(GRID_SHARES, True, hi=len(GRID_SHARES) - 1, key=well_filled)
    sides: list[float] = (GRID_SHARES[finest] * (high - low)).tolist()
    return sides
