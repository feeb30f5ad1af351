# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A second look at a valley: the readings near it, projected on a line from one side to the other.

The tree judges a valley by its best crossing, which one stray cell can spoil. A profile counts the
whole width. So a neck, or a narrow gap between long shapes, is a deep dip, while a chance gap in
a thin ring is a slight one.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, log, sqrt

from edgeclust.structures.arrays import Floats, Ints

Vector: Any = cython.typedef(cython.double[::1])

READINGS = (100, 150, 220)
"""How many are taken from each side. The dip is the mean over these, as any one is noisy."""
BLUR = 0.18
"""Of the profile, as a share of the distance between the two sides."""
DOUBT = 3
"""Readings added all along the profile, so that a handful cannot make a deep dip."""
STATIONS = np.linspace(-0.25, 1.25, 13)
"""Where the profile is measured. One side's centre is at 0, and the other's at 1."""


def dip(places: Floats, weights: Floats, variances: Floats, sides: list[Ints]) -> float:
    """How many levels the profile falls between two sets of cells, which meet at the origin.

    `variances` are those of each cell's readings along any one direction.
    """
    squares = (places * places).sum(axis=1)
    near = [side[squares[side].argsort(kind="stable")] for side in sides]
    cells, first = np.concatenate(near), len(near[0])
    nearer = np.concatenate([weights[side].cumsum() - weights[side] for side in near])
    places, weights, variances = places[cells], weights[cells], variances[cells]
    dips = 0.0
    for readings in READINGS:
        taken = np.minimum(np.maximum(readings - nearer, 0.0), weights)
        moments = places * taken[:, None]
        start = moments[:first].sum(axis=0) / taken[:first].sum()
        line = moments[first:].sum(axis=0) / taken[first:].sum() - start
        if square := (line * line).sum():
            along = ((places - start) * line).sum(axis=1) / square
            dips += _fall(_profile(along, taken, variances / square))
    return dips / len(READINGS)


def _profile(along: Vector, weights: Vector, variances: Vector) -> Floats:
    cell: cython.Py_ssize_t
    station: cython.Py_ssize_t
    blur: float = BLUR
    stations: Vector = STATIONS
    profile: Vector = np.full(stations.shape[0], DOUBT, float)
    for cell in range(along.shape[0]):
        variance: float = variances[cell] + blur * blur
        height: float = weights[cell] * blur / sqrt(variance)
        for station in range(stations.shape[0] if height else 0):
            offset: float = stations[station] - along[cell]
            profile[station] += height * exp(-offset * offset / (2 * variance))
    return np.asarray(profile)


def _fall(profile: Floats) -> float:
    """The greatest depth of water that the profile would hold."""
    left, right = np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1]
    return float(log((np.minimum(left, right) / profile).max()))
