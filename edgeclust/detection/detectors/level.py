# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A reading outside its field's range."""

import cython

from edgeclust.detection import wording
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal


@cython.final
@cython.cclass
class Level(Detector):
    STATISTICS = (Statistic(both_ways=True, gross=True),)

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        self.values[0], self.resolution = field.value, field.resolution

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        odd = wording.field(evidence.name, field.reading, evidence.low, evidence.high)
        return Finding("novel", "{name} is {value}; it is usually {usual}", [odd])
