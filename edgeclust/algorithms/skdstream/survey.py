"""How close two cells must be to join, judged from a sample of the data."""

from math import cbrt

import numpy as np

from edgeclust.structures.arrays import Floats
from edgeclust.structures.scan import squared_distances

PROBES = 100
NEIGHBOURS = 16


def adjacency_for(points: Floats) -> float:
    """The gap within which cells join, from the number of fields in which neighbours differ.

    With many, blur rather than shape sets the radius, and boxes lie far closer than their points.
    """
    probes = points[:: max(len(points) // PROBES, 1)]
    distances = squared_distances(probes, points)
    last = np.partition(distances, NEIGHBOURS)[:, [NEIGHBOURS]]
    offsets = np.abs(points[(distances == last).argmax(axis=1)] - probes)
    widths = np.minimum(offsets, 1.0).mean(axis=0)
    squares = np.square(widths).sum()
    fields = float(widths.sum() ** 2 / squares) if squares else 1.0
    return round(cbrt(2 / (1 + fields)), 2)  # rounded, so that every processor agrees
