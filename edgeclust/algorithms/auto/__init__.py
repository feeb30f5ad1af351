"""The default clusterer: a device's operating modes, with no parameters."""

from math import frexp, ldexp, sqrt
from typing import Any

import numpy as np

from edgeclust.algorithms.auto import field_scales, landscape, valleys
from edgeclust.algorithms.auto.cells import Cells
from edgeclust.config import Positive
from edgeclust.structures import clusterer
from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.calibration import NO_KNEE, Calibration
from edgeclust.structures.tracker import NOISE, USUAL_DEVIATIONS, Grouping

FINEST = 0.018
"""The least radius of a cell, in units of each field's occupied range."""
RADIUS = 1.9
TYPICAL = 0.8
"""Otherwise it is `RADIUS` times the spread within a cell, at this quantile of the readings."""
CROWDED = 0.6 * FINEST
"""Cells this close are merged."""
STRAY = 4
"""A cell this many times further from the rest than is usual is dropped rather than merged."""
USUAL_CELLS = 256
CELLS_PER_HILL, FEW_HILLS = 128, 2
MOST_CELLS = 768
"""Independent readings earn a finer table by each hill past the first few, up to this."""
MOST_NUMBERS = 16_384
"""Cells times fields, past which a finer table would make regrouping slow."""
MOST_CELLS_ON_A_LINE = 48
"""A single field needs no more."""
MOST_SMOOTH_CELLS = 80
"""Only deep valleys count among readings that glide, and fewer cells show those."""
CELLS_PER_WAIT = 80
"""A table waits `regroup_every` readings for each so many cells."""
LEAST_WAIT = 48
"""Any sooner, and a young model would announce each stretch of its first wanderings."""

FORGOTTEN = 0.05
"""A cell is dropped at this weight."""
DESERTED = 0.5
"""Half-lives without a reading, after which a cell fades `DESERTED_HASTE` times as fast."""
DESERTED_HASTE = 40
SLOWEST_CLOCK = 0.002
"""The least news in a reading, where an independent one has 1."""

LEAST_WIDTH = 1.65 * FINEST
"""No narrower gap between two cells shows in the density."""
REACH = 2.8
"""How many widths a mode extends past its cells."""
SMOOTH_REACH = 6
"""The most that is added for readings that glide, and so stray between regroupings."""


class AutoParams(clusterer.Params, frozen=True):
    half_life: Positive = 10_000
    """In independent readings. Those that repeat or follow the last count for less."""


class Auto(clusterer.Clusterer[AutoParams]):
    """Modes are hills in the density of the readings, with real valleys between them.

    Readings gather in capped micro-clusters, the cells, whose cheapest pairs merge when the table
    fills. Each regrouping measures the fields afresh (`units`), spans the cells with their densest
    links as HDBSCAN does (`landscape`), and cuts the links that lie deep enough (`valleys`),
    allowing for the shapes of the hills on either side (`outlines`, `profiles`).

    It allows for readings that follow one another closely, as a sensor's do. They
    are less evidence than their number suggests, so they need deeper valleys and fade more slowly.
    """

    Params = AutoParams
    SAVED = ("cells", "roughness", "limit", "faded_at")

    def _calibrate(self, sample: Floats) -> Calibration | None:
        """Warm-up only brings the numbers near 1. The units that matter keep adapting."""
        if calibration := super()._calibrate(sample):
            calibration.knee = NO_KNEE
            if not self.params.radius:
                # Exact arithmetic, so that 0 W is reported as 0 and not as -1e-16.
                calibration.offset = [0.0] * self.dims
                calibration.unit = [ldexp(0.5, frexp(unit)[1]) for unit in calibration.unit]
        return calibration

    def _start(self, dims: int) -> None:
        zoom = FINEST / self.radius if self.params.radius else 1 / field_scales.LEAST_UNIT
        self.cells = Cells(dims, FINEST, zoom)
        self.roughness, self.limit, self.faded_at = 1.0, USUAL_CELLS, 0

    def _learn(self, point: Point) -> None:
        if self.cells.learn(point) >= self.limit:
            self._rescale()
            self._condense(self.cells.size - self.limit * 7 // 8)

    def _locate(self, point: Point) -> tuple[int, float]:
        return self.cells.locate(point)

    def _regroup(self) -> Grouping:
        self._fade()
        self._rescale()
        cells = self.cells
        step = min(
            float((field_scales.resolutions(cells) * cells.of_fields("zoom")).max()), cells.radius
        )
        land = landscape.survey(cells, LEAST_WIDTH, step)
        if land.least_gap < CROWDED:
            self._condense(0)
            land = landscape.survey(cells, LEAST_WIDTH, step)
        keys = cells.of_cells("keys").astype(np.int64)
        before = [self.tracker.ids.get(key, NOISE) for key in keys.tolist()]
        labels, hills = valleys.divide(cells, land, before, self.roughness)
        self.limit = self._cells_for(hills)
        return self._describe(land, keys, labels)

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

    def _describe(self, land: landscape.Landscape, keys: Ints, labels: Ints) -> Grouping:
        cells, weights = self.cells, land.weights
        usual = valleys.usual(land.widths, labels, weights)
        widths = np.maximum(np.minimum(land.widths, usual), FINEST)
        reach = REACH + SMOOTH_REACH * (1 - self.roughness)
        cells.of_cells("reaches")[:] = np.where(labels == NOISE, 0.0, reach * widths)
        centres, spreads = cells.of_cells("centres").T, np.sqrt(cells.of_cells("scatter") / weights)
        # A mode is never said to range past anything that was seen, such as below 0 W.
        room = np.minimum(centres - cells.of_fields("lowest"), cells.of_fields("highest") - centres)
        spreads = np.minimum(spreads.T, room / USUAL_DEVIATIONS)
        return Grouping(keys, labels, weights, centres, spreads)

    def _fade(self) -> None:
        """Age everything by the news since last time, so that an idle device forgets little."""
        cells = self.cells
        news = max(cells.moves * self.roughness**2, (self.count - self.faded_at) * SLOWEST_CLOCK)
        cells.moves, self.faded_at = 0, self.count
        half_lives = min(news / self.params.half_life, 1.0)
        weights, absences = cells.of_cells("weights"), cells.of_cells("absences")
        fade = 2.0**-half_lives
        fades = np.where(absences > DESERTED, fade**DESERTED_HASTE, fade)
        absences += half_lives
        for sums in (weights, cells.of_cells("visits"), cells.of_cells("scatter")):
            sums *= fades
        cells.of_fields("travel")[:] *= fade
        if weights.min() < FORGOTTEN:
            cells.keep((weights >= min(FORGOTTEN, weights.max())).nonzero()[0])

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
        measured, self.roughness = field_scales.measure(cells, detail)
        if not self.params.radius:
            alike = self.params.standardize is False
            cells.of_fields("zoom")[:] = 1 / (measured.max() if alike else measured)
        variances, weights = cells.variances(), cells.of_cells("weights")
        order = variances.argsort(kind="stable")
        typical = order[weights[order].cumsum().searchsorted(weights.sum() * TYPICAL)]
        fullness = min(cells.size / (self.limit * 7 // 8), 1.0)
        cells.radius = max(FINEST, RADIUS * fullness * sqrt(variances[typical]))

    def _condense(self, excess: int) -> None:
        """Merge the crowded cells, and up to `excess` in all, choosing those that lose least."""
        weights = self.cells.of_cells("weights")
        partners, squares = self.cells.partners()
        crowded = squares < CROWDED**2
        far = max(STRAY**2 * np.sort(squares)[len(squares) // 2], CROWDED**2)
        costs = (
            np.minimum(squares, far) * weights * weights[partners] / (weights + weights[partners])
        )
        order = np.where(crowded, 0.0, costs).argsort(kind="stable")
        taken: set[int] = set()
        for cell in order[: max(2 * excess, crowded.sum())].tolist():
            pair = cell, int(partners[cell])
            if taken.isdisjoint(pair) and (len(taken) < 2 * excess or crowded[cell]):
                taken.update(pair)
                light, heavy = pair if weights[cell] <= weights[pair[1]] else pair[::-1]
                if squares[cell] > far:
                    weights[light] = 0.0
                else:
                    self.cells.merge(light, heavy)
        self.cells.keep(weights.nonzero()[0])

    def details(self) -> dict[str, Any]:
        if not self.radius:
            return super().details()
        return {"micro_clusters": self.cells.size, "roughness": round(self.roughness, 2)}
