# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A machine that runs too long, rests too long, never works hard, or starts too often."""

from dataclasses import dataclass

import cython

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding, Statistic
from edgeclust.events import duration

if cython.compiled:
    from cython.cimports.edgeclust.detection.activity import Activity
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.activity import Activity
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

FEW = cython.declare(cython.double, constants.FEW)
MUCH = cython.declare(cython.double, constants.MUCH)
POWER = cython.declare(cython.double, constants.DURATION_POWER)
HALF_A_DAY = cython.declare(cython.double, (constants.DAY / 2) ** POWER)
NAN = cython.declare(cython.double, float("nan"))
RUN, REST, WEAK, CYCLING = range(4)


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Runs(Detector):
    """Rests and cycles are judged only where they are regular: a kettle may go unused."""

    STATISTICS = (Statistic(stop=True),) * 3 + (Statistic(),)

    run: float
    rest: float
    weak: float
    """Running time since it last reached half of its top level."""
    cycle: float
    """The time since it last started, or NaN."""
    last_cycle: float
    period: float
    """The geometric mean of the last few cycles."""

    def __init__(self) -> None:
        super().__init__()
        self.run = self.rest = self.weak = self.last_cycle = self.period = 0.0
        self.cycle = NAN

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        activity: Activity = field.activity
        if not activity.is_machine() or 2 * activity.runs < FEW:
            self.values[0] = self.values[1] = self.values[2] = self.values[3] = NAN
            return
        if sample.broken and not self.firing:  # it may have switched while we did not hear
            self.run, self.rest, self.cycle = 0.0, 0.0, NAN
        self.cycle += sample.seconds
        if activity.running:
            if self.rest:
                self._start()
            self.run, self.rest = self.run + sample.seconds, 0.0
            is_strong: cython.bint = 2 * field.median >= activity.top + activity.floor
            self.weak = 0.0 if is_strong else self.weak + sample.seconds
        else:
            self.run, self.rest = 0.0, self.rest + sample.seconds
        self.values[0], self.values[2] = _judged(self.run, sample), _judged(self.weak, sample)
        self.values[1] = _judged(self.rest, sample) if activity.regular else NAN
        self.resolution = HALF_A_DAY if activity.is_in_first_week() else 0.0
        self.values[3] = NAN
        if activity.regular and self.cycle >= 0 and self.period > 0:
            # A long cycle shows at once that the cycling has stopped.
            self.values[3] = max(self.period, self.cycle, self.last_cycle) ** -POWER

    @cython.cfunc
    def _start(self) -> cython.void:
        if self.cycle > 0:
            self.period = self.period or self.cycle
            self.period *= (self.cycle / self.period) ** (1 / FEW)
        self.last_cycle, self.cycle = self.cycle if self.cycle > 0 else 0.0, 0.0

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        activity = field.activity
        floor, band, top = activity.floor, activity.band, activity.top
        odd = wording.field(evidence.name, field.value, floor, top)
        usual = evidence.high ** (1 / POWER)
        if evidence.statistic == CYCLING:
            message = "{name} has been starting every " + duration(self.period)
            return Finding("cycling", f"{message}; it usually takes {duration(1 / usual)}", [odd])
        usual = max(usual - MUCH * sample.step, sample.step)
        levels = floor + band, (floor + top) / 2
        error = max(band, field.resolution)
        edge, half = (wording.rough(level, error) for level in levels)
        if evidence.statistic == RUN:
            message = f"been above {edge}{{unit}} for {duration(self.run)}; it usually stops"
        elif evidence.statistic == REST:
            message = f"been below {edge}{{unit}} for {duration(self.rest)}; it usually starts"
        else:
            message = f"not reached {half}{{unit}} in {duration(self.weak)} of running; "
            message += "it usually does"
        return Finding("stuck", f"{{name}} has {message} within {duration(usual)}", [odd])


@cython.cfunc
def _judged(seconds: float, sample: Sample) -> float:
    """A stay is known only to within a few samples, so a short one is taken to be longer."""
    return float((seconds + MUCH * sample.step) ** POWER) if seconds > 0 else 0.0
