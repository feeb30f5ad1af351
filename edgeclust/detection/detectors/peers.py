# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A field that has parted from those of other sources that it usually moves with."""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import sqrt

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

SPAN = cython.declare(cython.double, constants.MUCH * constants.HOUR)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Peers(Detector):
    """An EWMA over some hours of the gap that `detection.peer_groups` measures."""

    STATISTICS = (Statistic(both_ways=True, relative=True),)

    gap: float

    def __init__(self) -> None:
        super().__init__()
        self.gap = 0.0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        if not field.has_peers() or not field.in_range_for:
            self.values[0] = NAN
            return
        self.gap += (field.peer_gap - self.gap) * min(sample.seconds / SPAN, 1.0)
        self.values[0] = self.gap
        self.resolution = max(field.resolution, sqrt(field.activity.variance))

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        alike = field.quick_mean - evidence.value
        odd = wording.field(
            evidence.name, field.quick_mean, alike + evidence.low, alike + evidence.high
        )
        message = "{name} is {value}; going by the sources that it moves with, it would be {usual}"
        return Finding("drift", message, [odd])
