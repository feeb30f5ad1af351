"""Internal cluster validity indices: they need no labels. They are quadratic, so use a sample."""

from math import nan
from typing import NamedTuple

import numpy as np

from edgeclust.structures.arrays import Floats, Ints

HOPKINS_SHARE = 0.1


class Geometry(NamedTuple):
    """Distances are in the data's own units. What is undefined is NaN."""

    ssq: float = nan
    compactness: float = nan
    """The mean over clusters of the mean distance to the centroid."""
    separation: float = nan
    """The mean distance between centroids."""
    silhouette: float = nan
    davies_bouldin: float = nan
    dunn: float = nan


@np.errstate(all="ignore")
def geometry(points: Floats, clusters: Ints) -> Geometry:
    if not len(points):
        return Geometry()
    _, owner, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    members = owner == np.arange(len(sizes))[:, None]
    centroids = members @ points / sizes[:, None]
    squares = np.square(points - centroids[owner]).sum(axis=1)
    scatter = np.bincount(owner, np.sqrt(squares)) / sizes
    if len(sizes) == 1:
        return Geometry(squares.sum(), scatter.mean())
    apart, between = _distances(points, points), _distances(centroids, centroids)
    together, others = owner[:, None] == owner, ~np.eye(len(sizes), dtype=bool)
    overlap = np.where(others & (between > 0), (scatter[:, None] + scatter) / between, 0.0)
    return Geometry(
        ssq=squares.sum(),
        compactness=scatter.mean(),
        separation=between[others].mean(),
        silhouette=_silhouette(members @ apart, owner, sizes),
        davies_bouldin=overlap.max(axis=1).mean(),
        dunn=apart[~together].min() / apart[together].max(),
    )


@np.errstate(all="ignore")
def hopkins(points: Floats) -> float:
    """Near 0 if the points are clustered, and 0.5 if they fill their bounding box at random."""
    if len(points) < 2:
        return nan
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(points))[: max(int(HOPKINS_SHARE * len(points)), 1)]
    probes = points.min(axis=0) + np.ptp(points, axis=0) * rng.random(points[chosen].shape)
    from_points = np.sort(_distances(points[chosen], points))[:, 1].sum()
    from_probes = _distances(probes, points).min(axis=1).sum()
    return float(from_points / (from_points + from_probes))


def _silhouette(totals: Floats, owner: Ints, sizes: Ints) -> float:
    """`totals` holds each point's summed distances to each cluster, a cluster to a row."""
    own = owner, np.arange(len(owner))
    within = totals[own] / (sizes[owner] - 1)
    totals[own] = np.inf
    nearest = (totals / sizes[:, None]).min(axis=0)
    # A point alone in its cluster counts as 0.
    return float(np.nan_to_num((nearest - within) / np.maximum(nearest, within)).mean())


def _distances(these: Floats, those: Floats) -> Floats:
    return np.array([np.linalg.norm(those - point, axis=1) for point in these])
