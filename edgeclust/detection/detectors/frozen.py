# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A field that has stopped moving."""

from dataclasses import dataclass

import cython

from edgeclust import events
from edgeclust.detection import constants
from edgeclust.detection.finding import Evidence, Finding, Statistic

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

MANY = cython.declare(cython.double, constants.MANY)
POWER = cython.declare(cython.double, constants.DURATION_POWER)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Frozen(Detector):
    """The time since the field last changed. An appliance at rest is not frozen, but off."""

    STATISTICS = (Statistic(stop=True),)

    still: float
    step: float

    def __init__(self) -> None:
        super().__init__()
        self.still = self.step = 0.0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        self.still = self.still + sample.seconds if field.value == field.past(0, 1) else 0.0
        if field.moves < MANY or not field.resolution or field.activity.switches:
            self.values[0] = NAN
            return
        sure: float = self.still - sample.held_for
        self.values[0] = sure**POWER if sure > 0 else 0.0
        if not 0.5 < sample.step / (self.step or NAN) < 2:
            self.step = sample.step
            self.resolution = (MANY / 2 * self.step) ** POWER

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        usual = evidence.high ** (1 / POWER) + sample.step
        message = (
            "{name} has been exactly {value} for "
            f"{events.duration(self.still)}; it usually moves within {events.duration(usual)}"
        )
        return Finding("frozen", message, [events.Field(evidence.name, field.value)])
