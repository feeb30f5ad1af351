# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""A waveform unlike any that the field has made before."""

from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust import events
from edgeclust.detection import constants, signal
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
    from cython.cimports.edgeclust.structures.buffers import Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal
    from edgeclust.structures.buffers import Matrix, Vector
    from edgeclust.structures.scan import scan


WINDOW = cython.declare(cython.int, signal.WINDOW)
SQUARES = cython.declare(cython.int, WINDOW)
UTILITY = cython.declare(cython.int, WINDOW + 1)
BORN = cython.declare(cython.int, WINDOW + 2)
POINT = cython.declare(cython.int, WINDOW + 3)
MUCH = cython.declare(cython.double, constants.MUCH)
HOUR = cython.declare(cython.double, constants.HOUR)
FADE = cython.declare(cython.double, 1 - 1 / (constants.SHAPES * constants.SHAPES))
NAN = cython.declare(cython.double, float("nan"))
INFINITY = cython.declare(cython.double, float("inf"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Shape(Detector):
    """The distance from a window, less its mean, to the nearest micro-cluster of older windows.

    A source's only field is watched at each scale of its history. To fit in memory, a source of
    several has only its first moving field watched, at the middle scale, and more coarsely.
    """

    STATISTICS = (Statistic(),) * signal.SCALES

    table: Matrix
    """A column for each micro-cluster: its centre, then the rows named above, of which the last
    holds the window being judged. Utility is the squared distance that each has lately saved."""
    first_scale: cython.int
    scales: cython.int
    capacity: cython.int

    def __init__(self) -> None:
        super().__init__()
        self.table = None
        self.first_scale = self.scales = self.capacity = 0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        if self.table is None and not field.count % (4 * WINDOW) and _is_chosen(field, sample):
            self._make_room(len(sample.fields))
        for lane in range(self.scales):
            scale: cython.int = self.first_scale + lane
            is_slow: cython.bint = sample.step * (WINDOW << 2 * scale) > MUCH * HOUR
            if not self._is_whole(field, scale):
                self.values[scale] = NAN
            elif self._is_due(field, scale):
                is_excused: cython.bint = field.is_stale or (is_slow and field.has_peers())
                distance: float = self._distance(field, lane)
                self.values[scale] = NAN if is_excused else distance
        self.resolution = field.resolution

    def _make_room(self, width: int) -> None:
        if width == 1:
            self.first_scale, self.scales, self.capacity = 0, signal.SCALES, constants.SHAPES
        else:
            self.first_scale, self.scales, self.capacity = 1, 1, constants.SHAPES // 2
        table = np.zeros((POINT + 1, self.scales * self.capacity))
        table[:WINDOW] = INFINITY
        self.table = table

    @cython.cfunc
    def _is_whole(self, field: Signal, scale: cython.int) -> cython.bint:
        """A reading out of range is told of already, and must not linger here after it has gone."""
        clean: cython.longlong = min(field.unbroken, field.in_range_for)
        return clean >= (WINDOW + 1) << (2 * scale) and not field.activity.rests

    @cython.cfunc
    def _is_due(self, field: Signal, scale: cython.int) -> cython.bint:
        return not field.count & ((1 << 2 * scale) - 1)

    @cython.cfunc
    def _load_window(self, field: Signal, scale: cython.int) -> cython.void:
        origin: float = field.past(scale, 0)
        mean: float = 0.0
        for back in range(WINDOW):
            mean += (field.past(scale, back) - origin) / WINDOW
        for back in range(WINDOW):
            self.table[POINT, back] = field.past(scale, back) - origin - mean

    @cython.cfunc
    def _distance(self, field: Signal, lane: cython.int) -> float:
        """Micro-clusters that overlap the window, or nearly, would match any window."""
        scale: cython.int = self.first_scale + lane
        self._load_window(field, scale)
        start: cython.Py_ssize_t = lane * self.capacity
        point: Vector = self.table[POINT, :WINDOW]
        scan(self.table, point, None, self.table[SQUARES], start, start + self.capacity)
        least: float = INFINITY
        old: float = (field.count >> (2 * scale)) - 2 * WINDOW
        for cell in range(start, start + self.capacity):
            if self.table[SQUARES, cell] < least and self.table[BORN, cell] < old:
                least = self.table[SQUARES, cell]
        return sqrt(least / WINDOW) if least < INFINITY else NAN

    @cython.cfunc
    def learn(self, field: Signal, sample: Sample) -> cython.void:
        for lane in range(self.scales):
            scale: cython.int = self.first_scale + lane
            if self._is_whole(field, scale) and self._is_due(field, scale):
                self._keep(field, lane)

    @cython.cfunc
    def _keep(self, field: Signal, lane: cython.int) -> cython.void:
        """The window replaces the least useful micro-cluster, if two uses would save more."""
        start: cython.Py_ssize_t = lane * self.capacity
        nearest: cython.Py_ssize_t = start
        least_useful: cython.Py_ssize_t = start
        least: float = INFINITY
        second: float = INFINITY
        for cell in range(start, start + self.capacity):
            square: float = self.table[SQUARES, cell]
            second = min(second, max(least, square))
            if square < least:
                nearest, least = cell, square
            self.table[UTILITY, cell] *= FADE
            if self.table[UTILITY, cell] < self.table[UTILITY, least_useful]:
                least_useful = cell
        if 2 * least > self.table[UTILITY, least_useful]:
            scale: cython.int = self.first_scale + lane
            self._load_window(field, scale)
            for row in range(WINDOW):
                self.table[row, least_useful] = self.table[POINT, row]
            self.table[UTILITY, least_useful] = 2 * least if least < INFINITY else 0.0
            self.table[BORN, least_useful] = field.count >> (2 * scale)
        elif second < INFINITY:
            self.table[UTILITY, nearest] += second - least

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        span = events.duration(sample.step * WINDOW * signal.STRIDE**evidence.statistic)
        message = "{name} has made an unfamiliar pattern over the last " + span
        return Finding("shape", message, [events.Field(evidence.name, field.value)])


@cython.cfunc
def _is_chosen(field: Signal, sample: Sample) -> cython.bint:
    each: Signal
    for each in sample.fields:
        if each.moves and not each.activity.rests:
            return each is field
    return False
