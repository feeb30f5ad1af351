"""A second look at the data, once there is enough of it to show the gaps between clusters."""

from math import cbrt

import numpy as np

from edgeclust.structures.arrays import Floats
from edgeclust.structures.calibration import STEP_IN_RADII

SURVEY_POINTS = 1000
PROBES = 100
NEIGHBOURS = 16
"""The points within a radius of a typical one. With fewer, chance gaps break thin shapes."""
FINEST = 0.6
"""The share of the first radius that must remain: a mode yet to come may be looser than these."""


def neighbour_offsets(points: Floats) -> Floats:
    """For evenly spaced probes, how far each field is from the last of their neighbours."""
    probes = points[:: max(len(points) // PROBES, 1)]
    squares = np.zeros((len(probes), len(points)))
    for probed, field in zip(probes.T, points.T.copy(), strict=True):
        squares += np.square(probed[:, None] - field)
    last = np.partition(squares, NEIGHBOURS)[:, [NEIGHBOURS]]
    offsets: Floats = np.abs(points[(squares == last).argmax(axis=1)] - probes)
    return offsets


def finer_radius(points: Floats, offsets: Floats) -> float:
    """The radius that these points call for, as a share of the one that they are measured in."""
    typical = np.sqrt(np.sort(np.square(offsets).sum(axis=1))[len(offsets) // 2])
    # The levels of a coarse sensor, if the first radius joined them, must stay joined.
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    steps = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    coarsest = steps.max(where=steps <= 1, initial=0.0)
    return float(min(max(typical, coarsest / STEP_IN_RADII, FINEST), 1.0))


def narrower_adjacency(offsets: Floats) -> float:
    """The gap within which cells join, from the number of fields in which neighbours differ.

    With many, blur rather than shape sets the radius, and boxes lie far closer than their points.
    """
    widths = np.minimum(offsets, 1.0).mean(axis=0)
    squares = np.square(widths).sum()
    fields = float(widths.sum() ** 2 / squares) if squares else 1.0
    return round(cbrt(2 / (1 + fields)), 2)  # rounded, so that every processor agrees
