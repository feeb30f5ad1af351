# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A field that has grown noisier than usual, or smoother."""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import fabs, sqrt

from edgeclust import events
from edgeclust.detection import constants
from edgeclust.detection.finding import Evidence, Finding, Statistic
from edgeclust.structures.arrays import filled

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

FEW = cython.declare(cython.int, constants.FEW)
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Roughness(Detector):
    """The mean root of the second difference, over a window. The root tames single spikes."""

    STATISTICS = (Statistic(both_ways=True),)

    sums: cython.double[8]
    count: cython.longlong
    mean: float

    def __init__(self) -> None:
        super().__init__()
        self.sums, self.count, self.mean = filled(FEW), 0, 0.0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        part: cython.longlong = self.count // FEW % FEW
        if field.activity.rests:
            self.values[0], self.count = NAN, 0
        elif field.unbroken > 2 and field.in_range_for > 2 and not field.is_stale:
            bend: float = field.value - 2 * field.past(0, 1) + field.past(0, 2)
            self.sums[part] = (self.sums[part] if self.count % FEW else 0.0) + sqrt(fabs(bend))
            self.count += 1
            if self.count >= FEW * FEW and not self.count % FEW:
                total: float = 0.0
                for part in range(FEW):
                    total += self.sums[part]
                self.values[0] = total / (FEW * FEW)
                self.mean += (self.values[0] - self.mean) / min(self.count / FEW, MANY)
                self.resolution = max(sqrt(field.resolution) / 2, self.mean / MUCH)

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        how = "more" if evidence.value > (evidence.low + evidence.high) / 2 else "less"
        now, low, high = (
            events.rounded(root * root, 2) for root in (evidence.value, evidence.low, evidence.high)
        )
        message = f"{{name}} jitters {how} than usual: by {now:g}{{unit}}, "
        message += f"against {low:g} to {high:g}{{unit}}"
        return Finding("roughness", message, [events.Field(evidence.name, field.value)])
