# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A field that has left the others, though each may be within its own range."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from edgeclust.detection import constants, wording
from edgeclust.detection.finding import Evidence, Finding

if cython.compiled:
    from cython.cimports.edgeclust.detection.detector import Detector, Sample
    from cython.cimports.edgeclust.detection.signal import Signal
else:
    from edgeclust.detection.detector import Detector, Sample
    from edgeclust.detection.signal import Signal

Matrix: Any = cython.typedef(cython.double[:, ::1])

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
        one: cython.Py_ssize_t
        other: cython.Py_ssize_t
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
        one: cython.Py_ssize_t
        other: cython.Py_ssize_t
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
        """Gauss-Jordan elimination. A linear algebra library's result varies by processor."""
        table, width = np.asarray(self.table), len(fields)
        lower = table[PRECISION + width :]
        used = [at for at, each in enumerate(fields) if _is_telling(each) and lower[at, at] > 1e-99]
        grid = np.ix_(used, used)
        matrix = (lower + np.tril(lower, -1).T)[grid]
        steps = np.array([fields[at].resolution for at in used])
        matrix += np.diag(RIDGE * matrix.diagonal() + steps * steps / 4)
        for pivot in range(len(used)):
            own, row, column = matrix[pivot, pivot], matrix[pivot].copy(), matrix[:, pivot].copy()
            matrix -= np.outer(column, row / own)
            matrix[pivot], matrix[:, pivot], matrix[pivot, pivot] = (
                row / own,
                -column / own,
                1 / own,
            )
        table[PRECISION : PRECISION + width] = 0.0
        if len(used) > 1:
            table[PRECISION:][grid] = matrix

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


def _is_telling(field: Signal) -> bool:
    """A field that seldom moves, or that a person switches, predicts nothing."""
    return field.moves >= 2 * FEW and (field.activity.regular or not field.activity.rests)
