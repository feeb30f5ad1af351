# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""A reading that the recent past did not predict."""

from dataclasses import dataclass

import cython
from cython.cimports.libc.math import fabs

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding
from edgeclust.structures.arrays import filled

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

LAGS = cython.declare(cython.int, constants.FEW)
MANY = cython.declare(cython.int, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
RIDGE = cython.declare(cython.double, constants.RIDGE)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Surprise(Detector):
    """Autoregression: the next step, from the last seven steps and the gap to a slow mean."""

    inputs: cython.double[8]
    weights: cython.double[8]
    targets: cython.double[8]
    products: cython.double[36]
    """With `targets`, the normal equations. They are symmetric, so only half is kept."""
    last: float
    guess: float
    error: float
    """The mean size of a residual."""
    count: cython.longlong

    def __init__(self) -> None:
        super().__init__()
        self.inputs, self.weights, self.targets = filled(LAGS), filled(LAGS), filled(LAGS)
        self.products = filled(LAGS * (LAGS + 1) // 2)
        self.last = self.guess = self.error = 0.0
        self.count = 0

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        # Just after it returns to its range, its recent past is the fault, and predicts nothing.
        is_tainted: cython.bint = 0 < field.in_range_for < min(MANY + LAGS, field.count)
        if field.unbroken <= LAGS or is_tainted or field.activity.rests:
            self.values[0] = NAN
            return
        self.guess = self.last = field.past(0, 0)
        for lag in range(LAGS - 1):
            self.inputs[lag] = field.past(0, lag) - field.past(0, lag + 1)
        is_known: cython.bint = field.in_range_for >= MANY + LAGS
        self.inputs[LAGS - 1] = self.last - field.slow_mean if is_known else 0.0
        for lag in range(LAGS):
            self.guess += self.weights[lag] * self.inputs[lag]
        self.values[0], self.resolution = fabs(field.value - self.guess), field.resolution

    @cython.cfunc
    def learn(self, field: Signal, sample: Sample) -> cython.void:
        if self.values[0] != self.values[0]:
            return
        self.count += 1
        error: float = fabs(field.value - self.guess)
        # An outlier, as target or as input, must not bend the fit.
        usual: float = min(error, MUCH * self.error) if self.error else error
        self.error += (usual - self.error) / min(self.count, MANY)
        trust: float = (usual / error) ** 2 if error else 1.0
        at: cython.int = 0
        for row in range(LAGS):
            scaled: float = trust * self.inputs[row]
            self.targets[row] += scaled * (field.value - self.last)
            for column in range(row + 1):
                self.products[at] += scaled * self.inputs[column]
                at += 1
        if not self.count % (2 * LAGS):
            self._refit()

    @cython.cfunc
    def _refit(self) -> cython.void:
        """One Gauss-Seidel sweep, which keeps up since the equations change slowly."""
        for row in range(LAGS):
            left: float = self.targets[row]
            for column in range(LAGS):
                if column != row:
                    left -= self._product(row, column) * self.weights[column]
            own: float = (1 + RIDGE) * self._product(row, row)
            self.weights[row] = left / own if own > 0 else 0.0
        kept: float = 1 - 2.0 * LAGS / (MANY * MANY)
        for row in range(LAGS):
            self.targets[row] *= kept
        for row in range(LAGS * (LAGS + 1) // 2):
            self.products[row] *= kept

    @cython.cfunc
    def _product(self, row: cython.int, column: cython.int) -> float:
        later: cython.int = max(row, column)
        return float(self.products[later * (later + 1) // 2 + min(row, column)])

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        low, high = self.guess - evidence.high, self.guess + evidence.high
        odd = wording.field(evidence.name, field.reading, low, high)
        return Finding("novel", "{name} is {value}; its last readings pointed to {usual}", [odd])
