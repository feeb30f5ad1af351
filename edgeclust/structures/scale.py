# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# cython: infer_types=True
"""Check a point, and convert between the data's units and the model's."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import copysign, exp, fabs, floor, isfinite, log

from edgeclust.errors import UserError
from edgeclust.structures.arrays import Floats

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Matrix
else:
    from edgeclust.structures.buffers import Matrix

OFFSET = cython.declare(cython.int, 0)
UNIT = cython.declare(cython.int, 1)
ARRAY: Any = np.ndarray
LARGEST = cython.declare(cython.double, 1e307)
"""Leaves room to add a few such numbers."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Scale:
    """Counts each field's `unit`s from its `offset`: evenly up to `knee`, then logarithmically.

    Far from the origin, then, precision is relative. A heater that warm-up saw only at 0 W still
    makes one tight cluster at 2000 ± 40 W, and an absurd reading is merely a long way off.
    """

    UNSAVED = ("by_field",)

    by_field: Matrix
    """One array, because hundreds of models each pay for every view."""
    knee: float

    def __init__(self, offset: list[float], unit: list[float], knee: float) -> None:
        self.by_field, self.knee = np.array([offset, unit]), knee

    def place(self, x: Any) -> list[float]:
        """A new list of the point's values, in the model's units."""
        point: list[float] = checked(x, self.by_field.shape[1])
        for field in range(len(point)):
            point[field] = self._inward(point[field], field)
        return point

    def place_many(self, rows: Floats) -> list[list[float]]:
        """Likewise, for rows that have been checked already."""
        placed: Matrix = np.array(rows, order="C")
        for row in range(placed.shape[0]):
            for field in range(placed.shape[1]):
                placed[row, field] = self._inward(placed[row, field], field)
        points: list[list[float]] = np.asarray(placed).tolist()
        return points

    def revert(self, centres: Floats, spreads: Floats | float) -> tuple[Floats, Floats]:
        """Centres, and the spreads about them, back in the data's units."""
        values: Matrix = np.array(centres, float, order="C")
        widths: Matrix = np.full(centres.shape, spreads, float)
        for row in range(values.shape[0]):
            for field in range(values.shape[1]):
                value: float = values[row, field]
                stretch: float = 1.0
                if fabs(value) > self.knee:
                    stretch = exp(fabs(value) / self.knee - 1.0)
                    value = copysign(self.knee * stretch, value)
                unit: float = self.by_field[UNIT, field]
                value = value * unit + self.by_field[OFFSET, field]
                values[row, field] = max(min(value, LARGEST), -LARGEST)
                widths[row, field] = min(widths[row, field] * (stretch * unit), LARGEST)
        return np.asarray(values), np.asarray(widths)

    @cython.cfunc
    def _inward(self, value: float, field: cython.Py_ssize_t) -> float:
        units: float = (value - self.by_field[OFFSET, field]) / self.by_field[UNIT, field]
        if fabs(units) <= self.knee:
            return units
        return copysign(self.knee * (1.0 + log(min(fabs(units), LARGEST) / self.knee)), units)


@cython.ccall
def checked(x: Any, dims: cython.Py_ssize_t) -> list[float]:
    """A new list of finite floats: `dims` of them, or any number if `dims` is 0."""
    try:
        point: list[Any] = list(x.tolist() if type(x) is ARRAY else x)
        for field in range(len(point)):
            if not isfinite(point[field]):
                raise UserError(f"a point's values must be finite, not {point[field]}")
            if type(point[field]) is not float:
                point[field] = float(point[field])
    except (TypeError, OverflowError) as error:
        raise UserError(f"a point must be a sequence of numbers: {error}") from None
    if isinstance(x, dict):
        raise UserError("a point must be a sequence of numbers: pass the dict's values")
    if not point or (dims and len(point) != dims):
        raise UserError(f"a point must have {dims or 'one or more'} values, not {len(point)}")
    return point


def snapped(point: list[float], side: float) -> list[float]:
    """The whole-number coordinates of the point's cell, on a grid with one centred on 0."""
    cell: list[float] = point.copy()
    for field in range(len(point)):
        value: float = point[field]
        cell[field] = float(floor(max(-1e100, min(value / side + 0.5, 1e100))))
    return cell


def divided(point: list[float], side: float) -> list[float]:
    """The point on that grid, not rounded."""
    place: list[float] = point.copy()
    for field in range(len(point)):
        value: float = point[field]
        place[field] = value / side
    return place
