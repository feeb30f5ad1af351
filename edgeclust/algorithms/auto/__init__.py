"""The default clusterer: a device's operating modes, with no parameters."""

from math import frexp, ldexp, sqrt
from typing import Any

import numpy as np
from msgspec.structs import replace

from edgeclust.algorithms.auto import field_scales, valleys
from edgeclust.algorithms.auto.cells import Cells
from edgeclust.algorithms.auto.condensing import condense
from edgeclust.algorithms.auto.landscape import Landscape
from edgeclust.algorithms.auto.neighbourhoods import Neighbourhoods
from edgeclust.config import Positive
from edgeclust.structures import clusterer
from edgeclust.structures.arrays import Floats, Point
from edgeclust.structures.calibration import NO_KNEE, Calibration, calibrate
from edgeclust.structures.tracker import NOISE, USUAL_DEVIATIONS, Grouping

FINEST = 0.018
"""The least radius of a cell, in units of each field's occupied range."""
RADIUS = 1.9
TYPICAL = 0.8
"""Otherwise it is `RADIUS` times the spread within a cell, at this quantile of the readings."""
LEAST_GAP = 0.6 * FINEST
"""Any closer cells are merged."""
USUAL_CELLS = 256
CELLS_PER_HILL, FEW_HILLS = 128, 2
MOST_CELLS = 768
"""Independent readings earn a finer table by each hill (see `valleys`) past the first few."""
MOST_NUMBERS = 16_384
"""Cells times fields, past which a finer table would make regrouping slow."""
MOST_CELLS_ON_A_LINE = 48
"""A single field needs no more."""
MOST_SMOOTH_CELLS = 80
"""Only deep valleys count among readings that change smoothly, and fewer cells show those."""
CELLS_PER_WAIT = 80
"""A table waits `regroup_every` readings for each so many cells."""
LEAST_WAIT = 48
"""Any sooner, and a young model would announce each stretch of its first wanderings."""

SLOWEST_CLOCK = 0.002
"""The least that a reading ages the cells by, where an independent one counts 1."""

LEAST_WIDTH = 1.65 * FINEST
"""No narrower gap between two cells shows in the density."""
REACH = 2.8
"""How many widths a mode extends past its cells."""
SMOOTH_REACH = 6
"""The most that is added for smooth readings, which wander between regroupings."""


class AutoParams(clusterer.Params, frozen=True):
    half_life: Positive = 10_000
    """In independent readings. Those that repeat or follow the last count for less."""


class Auto(clusterer.Clusterer[AutoParams]):
    """Modes are peaks in the density of the readings, with real valleys between them.

    Readings gather in capped micro-clusters, the `cells`, whose cheapest pairs merge when the table
    fills (`condensing`). Each regrouping measures the fields afresh (`field_scales`), spans the
    cells with their densest links as HDBSCAN does (`neighbourhoods`, `landscape`), and cuts the
    links that lie deep enough (`valleys`), allowing for the shapes on either side (`outlines`).

    It allows for readings that follow one another closely, as a sensor's do. They
    are less evidence than their number suggests, so they need deeper valleys and fade more slowly.
    """

    Params = AutoParams
    SAVED = ("cells", "roughness", "limit", "faded_at")

    def _calibrate(self, sample: Floats) -> Calibration:
        """Warm-up only brings the numbers near 1. The units that matter keep adapting."""
        if self.params.radius:
            return replace(super()._calibrate(sample), knee=NO_KNEE)
        spreads = calibrate(sample, 1.0, self.params.standardize is not False).unit
        # Exact arithmetic, so that 0 W is reported as 0 and not as -1e-16.
        powers_of_two = [ldexp(0.5, frexp(spread)[1]) for spread in spreads]
        return Calibration([0.0] * self.dims, powers_of_two, NO_KNEE, 1.0)

    def _start(self, dims: int) -> None:
        zoom = FINEST / self.radius if self.params.radius else 1 / field_scales.LEAST_UNIT
        self.cells = Cells(dims, FINEST, zoom)
        self.roughness, self.limit, self.faded_at = 1.0, USUAL_CELLS, 0

    def _learn(self, point: Point) -> None:
        if self.cells.learn(point) >= self.limit:
            self._rescale()
            condense(self.cells, self.cells.size - self.limit * 7 // 8, LEAST_GAP)

    def _locate(self, point: Point) -> tuple[int, float]:
        return self.cells.locate(point)

    def _regroup(self) -> Grouping:
        self._fade()
        self._rescale()
        cells = self.cells
        step = min(field_scales.coarsest_step(cells), cells.radius)
        around = Neighbourhoods(cells)
        if around.least_square < LEAST_GAP**2:
            condense(cells, 0, LEAST_GAP)
            around = Neighbourhoods(cells)
        land, keys = Landscape(cells, around, LEAST_WIDTH, step), cells.keys()
        labels, hills = valleys.divide(land, self.tracker.ids.get_many(keys, NOISE), self.roughness)
        self.limit = self._cells_for(hills)
        reach = REACH + SMOOTH_REACH * (1 - self.roughness)
        cells.reaches[:] = reach * valleys.widths_in_modes(land, labels, FINEST)
        weights, spreads = np.asarray(cells.weights), cells.spreads(USUAL_DEVIATIONS)
        return Grouping(keys, labels, weights, np.asarray(around.points), spreads)

    def _cells_for(self, hills: int) -> int:
        if self.dims == 1:
            return MOST_CELLS_ON_A_LINE
        independence = self.roughness**2
        usual = MOST_SMOOTH_CELLS + (USUAL_CELLS - MOST_SMOOTH_CELLS) * independence
        finer = CELLS_PER_HILL * (hills * independence - FEW_HILLS)
        return int(min(max(usual, finer), self.most_keys))

    @property
    def most_keys(self) -> int:
        return max(USUAL_CELLS, min(MOST_CELLS, MOST_NUMBERS // max(self.dims, 1)))

    def _fade(self) -> None:
        """By the effective number of readings since last time, so an idle device forgets little."""
        cells, readings = self.cells, self.count - self.faded_at
        effective = max(cells.moves * self.roughness**2, readings * SLOWEST_CLOCK)
        cells.moves, self.faded_at = 0, self.count
        cells.fade(min(effective / self.params.half_life, 1.0))

    def regroup(self) -> None:
        """Waits longer than other algorithms do, both when young and when the table is full."""
        super().regroup()
        if self.radius:
            wait = self.params.regroup_every * self.cells.size // CELLS_PER_WAIT
            wait = max(min(wait, self.count // 8), min(LEAST_WAIT, self.params.regroup_every))
            self.next_regroup = max(self.next_regroup, self.count + wait)

    def _rescale(self) -> None:
        cells = self.cells
        detail = sqrt(max(self.limit / USUAL_CELLS, 1.0))
        units, self.roughness = field_scales.measure(cells, detail)
        if self.params.standardize is False:
            units[:] = units.max()
        if not self.params.radius:
            cells.set_units(units)
        spread = sqrt(field_scales.typical_variance(cells, TYPICAL))
        fullness = min(cells.size / (self.limit * 7 // 8), 1.0)
        cells.radius = max(FINEST, RADIUS * fullness * spread)

    def details(self) -> dict[str, Any]:
        if not self.radius:
            return super().details()
        return {"micro_clusters": self.cells.size, "roughness": round(self.roughness, 2)}
