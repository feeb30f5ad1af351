# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Readings that stay far from every cluster of the stream's own algorithm."""

from dataclasses import dataclass

import cython

from edgeclust import events
from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding
from edgeclust.structures.arrays import filled

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

FEW = cython.declare(cython.int, constants.FEW)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Clusters(Detector):
    """The least of the last few distances, since a machine passes between its modes."""

    distances: cython.double[8]
    count: cython.longlong

    def __init__(self) -> None:
        super().__init__()
        self.distances, self.count = filled(FEW), 0
        self.resolution = constants.MUCH / 2

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        self.distances[self.count % FEW] = least = sample.distance
        self.count += 1
        for slot in range(FEW):
            least = min(least, self.distances[slot])
        is_excused: cython.bint = field.activity.is_manual() or field.peer_slack > 1
        self.values[0] = NAN if is_excused else least

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        """Blames the field that lies furthest outside the nearest mode."""
        fields = dict(zip(evidence.names, sample.fields, strict=False))

        def excess(mark: events.Field) -> float:
            own: Signal = fields[mark.name]
            low, high = mark.usual or (mark.value, mark.value)
            gap = max(low - own.value, own.value - high)
            return gap / (own.activity.variance**0.5 or 1.0) if gap > 0 else 0.0

        worst = (max(mode, key=excess) for mode in evidence.modes if mode)
        mark = min(worst, key=excess, default=None)
        if mark is None or mark.usual is None or not excess(mark):
            return Finding("novel", "its readings together are far from every known mode")
        odd = wording.field(mark.name, fields[mark.name].value, *mark.usual)
        return Finding("novel", "{name} is {value}; in the nearest mode it is {usual}", [odd])
