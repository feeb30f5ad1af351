# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Single precision halves the memory of a long history."""

import cython
from cython.cimports.libc.math import fabs

SPLITTER = cython.declare(cython.double, 2.0**29 + 1)


def single(value: float) -> float:
    """Rounded as a C `float` holds it, by Veltkamp's split, so that interpreted code agrees."""
    split: float = value * SPLITTER
    return 0.0 if fabs(value) < 1e-36 else split - (split - value)
