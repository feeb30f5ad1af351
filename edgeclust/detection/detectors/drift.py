# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A day's average that has moved: wear, or a thermostat that works harder."""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import log, sqrt

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

DAY = cython.declare(cython.double, constants.DAY)
MANY = cython.declare(cython.int, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Drift(Detector):
    """An EWMA over a day, judged against recent weeks and against the first."""

    STATISTICS = (Statistic(both_ways=True), Statistic(both_ways=True, anchored=True))

    mean: float
    age: float

    def __init__(self) -> None:
        super().__init__()
        self.mean = self.age = 0.0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        # Other trouble is left out, or it would linger here for a day.
        is_clean: cython.bint = field.in_range_for > MANY and (self.firing or not field.troubled)
        if sample.seconds > 0 and is_clean:
            self.age += sample.seconds
            self.mean += (field.median - self.mean) * min(sample.seconds / min(self.age, DAY), 1.0)
        # A day's average tells nothing of an appliance that runs at whim, or only a few times.
        is_intermittent: cython.bint = field.activity.rests and (
            not field.activity.regular or field.activity.rests_mean > log(DAY / MUCH)
        )
        is_judged: cython.bint = self.age >= DAY and not (is_intermittent or field.has_peers())
        self.values[0] = self.values[1] = self.mean if is_judged else NAN
        self.resolution = max(field.resolution, sqrt(field.activity.variance) / MUCH)

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        odd = wording.field(evidence.name, evidence.value, evidence.low, evidence.high)
        message = "{name} averaged {value} over the last day; it used to be {usual}"
        return Finding("drift", message, [odd])
