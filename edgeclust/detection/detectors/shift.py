# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""An average that has moved, by too little to show in single readings."""

import cython

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

FEW = cython.declare(cython.int, constants.FEW)
MANY = cython.declare(cython.int, constants.MANY)
NAN = cython.declare(cython.double, float("nan"))
CHANGE = 2
"""The third statistic."""


@cython.final
@cython.cclass
class Shift(Detector):
    """A quick mean, a slow one, and their difference, which shows a move within a wide range."""

    STATISTICS = (Statistic(both_ways=True),) * 3

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        is_off: cython.bint = field.activity.rests or field.is_stale
        # A reading out of range is told of already, and must not linger here after it has gone.
        clean: cython.longlong = 0 if is_off else field.in_range_for
        self.values[0] = field.quick_mean if clean >= FEW else NAN
        self.values[1] = field.slow_mean if clean >= MANY + FEW else NAN
        # While it stays out of range, the difference still shows a further move.
        is_known: cython.bint = clean >= MANY + FEW or (
            not field.in_range_for and field.count >= MANY
        )
        is_known &= not is_off
        self.values[2] = field.quick_mean - field.slow_mean if is_known else NAN
        self.resolution = field.resolution

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        name, low, high = evidence.name, evidence.low, evidence.high
        if evidence.statistic == CHANGE:
            odd = wording.field(
                name, field.quick_mean, field.slow_mean + low, field.slow_mean + high
            )
            moved = "{name} has risen" if evidence.value > 0 else "{name} has fallen"
            return Finding("shift", moved + " to {value}; it would usually be {usual}", [odd])
        odd = wording.field(name, evidence.value, low, high)
        # It has crept if it was already well on its way over the whole of the history.
        middle, earlier = (low + high) / 2, sum(list(field.history)[-FEW * 2 :]) / (FEW * 2)
        if constants.MUCH * (earlier - middle) / (evidence.value - middle) > 1:
            message = "the recent average of {name} has crept to {value}; it is usually {usual}"
            return Finding("drift", message, [odd])
        message = "the recent average of {name} is {value}; it is usually {usual}"
        return Finding("shift", message, [odd])
