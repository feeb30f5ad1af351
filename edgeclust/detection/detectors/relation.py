# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""A field that has left the others, though each may be within its own range."""

from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
    from cython.cimports.edgeclust.structures.buffers import Matrix
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal
    from edgeclust.structures.buffers import Matrix


FEW = cython.declare(cython.double, constants.FEW)
MANY = cython.declare(cython.double, constants.MANY)
RIDGE = cython.declare(cython.double, constants.RIDGE)
HORIZON = cython.declare(cython.double, constants.MANY * constants.WARM_UP)
MEANS = cython.declare(cython.int, 0)
GAPS = cython.declare(cython.int, 1)
RESIDUALS = cython.declare(cython.int, 2)
PRECISION = cython.declare(cython.int, 3)
NAN = cython.declare(cython.double, float("nan"))


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Relation(Detector):
    """The worst residual of each field's regression on the others, smoothed, in deviations.

    The inverse of the covariance, the precision, holds all those regressions at once.
    """

    table: Matrix
    """A column for each field: the rows named above, the precision, and then the covariance."""
    count: float
    refit_at: float
    is_whole: cython.bint
    """Whether the last sample had every field that the regressions use."""

    def __init__(self) -> None:
        super().__init__()
        self.table, self.count, self.refit_at = None, 0.0, MANY
        self.resolution, self.is_whole = 1.0, False

    @cython.cfunc
    def measure(self, field: Signal, sample: Sample) -> cython.void:
        width: cython.Py_ssize_t = len(sample.fields)
        if width < 2:
            return
        if self.table is None:
            self.table = np.zeros((PRECISION + 2 * width, width))
        for one in range(width):
            each: Signal = sample.fields[one]
            gap: float = each.value - self.table[MEANS, one]
            if gap != gap and self.table[PRECISION + one, one] > 0:
                self.values[0], self.is_whole = NAN, False
                return
            self.table[GAPS, one] = gap if gap == gap else 0.0
        self.is_whole = True
        worst: float = 0.0
        for one in range(width):
            residual: float = 0.0
            if self.table[PRECISION + one, one] > 0:
                for other in range(width):
                    residual += self.table[PRECISION + one, other] * self.table[GAPS, other]
                residual /= sqrt(self.table[PRECISION + one, one])
            self.table[RESIDUALS, one] += (residual - self.table[RESIDUALS, one]) / FEW
            worst = max(worst, fabs(self.table[RESIDUALS, one]))
        self.values[0] = worst or NAN

    @cython.cfunc
    def learn(self, field: Signal, sample: Sample) -> cython.void:
        if not self.is_whole:
            return
        width: cython.Py_ssize_t = self.table.shape[1]
        self.count += 1
        share: float = 1 / min(self.count, HORIZON)
        for one in range(width):
            step: float = share * self.table[GAPS, one]
            self.table[MEANS, one] += step
            row: cython.Py_ssize_t = PRECISION + width + one
            for other in range(one + 1):
                product: float = step * self.table[GAPS, other]
                self.table[row, other] = (1 - share) * (self.table[row, other] + product)
        if self.count >= self.refit_at:
            self.refit_at = self.count + min(self.count / FEW, FEW * MANY)
            self._refit(sample.fields)

    def _refit(self, fields: list[Signal]) -> None:
        """Invert the covariance of the fields that predict anything, and leave the rest at 0."""
        one: cython.Py_ssize_t
        other: cython.Py_ssize_t
        covariance: Matrix = self.table[PRECISION + len(fields) :]
        precision: Matrix = self.table[PRECISION : PRECISION + len(fields)]
        precision[:, :] = 0.0
        used = []
        for one in range(len(fields)):
            if _is_predictive(fields[one]) and covariance[one, one] > 1e-99:
                used.append(one)
        if len(used) < 2:
            return
        for one in used:
            for other in used:
                precision[one, other] = covariance[max(one, other), min(one, other)]
            step: float = fields[one].resolution
            precision[one, one] += RIDGE * precision[one, one] + step * step / 4
        for one in used:
            _eliminate(precision, one)

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        """Two fields that part are equally far from each other. A fault is mostly a loss, so of
        those that are about as far out as the worst, one that falls short is blamed."""
        table = np.asarray(self.table)
        residuals = table[RESIDUALS]
        far = np.abs(residuals) >= (1 - constants.NEAR_ZERO) * np.abs(residuals).max()
        at = int(np.where(far, residuals, np.inf).argmin())
        value, spread = sample.fields[at].value, table[PRECISION + at, at] ** -0.5
        guess = value - sum(table[PRECISION + at] * table[GAPS]) * spread * spread
        reach = evidence.high * spread
        odd = wording.field(evidence.names[at], value, guess - reach, guess + reach)
        message = "{name} is {value}; going by the other fields, it would be {usual}"
        return Finding("novel", message, [odd])


@cython.cfunc
def _eliminate(matrix: Matrix, pivot: cython.Py_ssize_t) -> cython.void:
    """A step of Gauss-Jordan inversion. A linear algebra library's result varies by processor."""
    own: float = matrix[pivot, pivot]
    for column in range(matrix.shape[1]):
        matrix[pivot, column] /= own
    for row in range(matrix.shape[0]):
        if row != pivot:
            factor: float = matrix[row, pivot]
            for column in range(matrix.shape[1]):
                matrix[row, column] -= factor * matrix[pivot, column]
            matrix[row, pivot] = -factor / own
    matrix[pivot, pivot] = 1 / own


def _is_predictive(field: Signal) -> bool:
    """A field that seldom moves, or that a person switches, predicts nothing."""
    return field.moves >= 2 * FEW and (field.activity.regular or not field.activity.rests)
