# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""A given number of compact groups: by k-means, or by Ward's merging."""

import cython
import numpy as np

from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.tracker import NOISE

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector

MOST_ROUNDS = 30


def nearest(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest centre, and the squared distance to it."""
    labels: Indices = np.zeros(len(points), np.int64)
    squares: Vector = np.zeros(len(points))
    _assign(np.ascontiguousarray(points), np.ascontiguousarray(centres), labels, squares)
    return np.asarray(labels), np.asarray(squares)


def seed_centres(points: Floats, weights: Floats, draws: list[float]) -> Floats:
    """Starting centres for k-means, one per uniform draw, as k-means++ chooses them."""
    rows: Matrix = np.ascontiguousarray(points)
    masses: Vector = weights
    squares: Vector = np.full(len(points), 1e290)
    totals: Vector = np.cumsum(weights)
    chosen: list[int] = []
    for draw in draws:
        pick: cython.Py_ssize_t = 0
        target: float = draw * totals[rows.shape[0] - 1]
        while totals[pick] <= target and pick < rows.shape[0] - 1:
            pick += 1
        chosen.append(pick)
        total: float = 0.0
        for row in range(rows.shape[0]):
            squares[row] = min(squares[row], _square(rows, row, rows, pick, squares[row]))
            total += masses[row] * squares[row]
            totals[row] = total
    return points[chosen]


def kmeans(points: Floats, weights: Floats, start: Floats) -> tuple[float, Floats]:
    """Weighted k-means by Lloyd's algorithm: the sum of squares, and the centres."""
    rows: Matrix = np.ascontiguousarray(points)
    masses: Vector = weights
    centres: Matrix = np.array(start, order="C")
    labels: Indices = np.full(len(points), NOISE, np.int64)
    squares: Vector = np.zeros(len(points))
    totals: Vector = np.zeros(len(start))
    rounds: cython.Py_ssize_t = MOST_ROUNDS
    while _assign(rows, centres, labels, squares) and rounds:
        rounds -= 1
        totals[:] = 0.0
        for row in range(rows.shape[0]):
            label: cython.longlong = labels[row]
            totals[label] += masses[row]
            share: float = masses[row] / totals[label]
            for field in range(rows.shape[1]):
                centres[label, field] *= 1.0 - share
                centres[label, field] += share * rows[row, field]
    cost: float = 0.0
    for row in range(rows.shape[0]):
        cost += masses[row] * squares[row]
    return float(cost), np.asarray(centres)


def closest_pair(centres: Floats) -> tuple[int, int]:
    """The two rows, of two or more, that are nearest each other."""
    points: Matrix = np.ascontiguousarray(centres)
    least: float = 1e308
    pair = 0, 1
    for row in range(points.shape[0]):
        for other in range(row):
            square: float = _square(points, row, points, other, least)
            if square < least:
                least, pair = square, (other, row)
    return pair


def ward(centres: Floats, weights: Floats, k: int) -> Ints:
    """Label rows by merging, until `k` groups are left, the two that add least to the scatter.

    Following a chain of nearest neighbours finds the same merges in quadratic time.
    """
    means: Matrix = np.array(centres, order="C")
    masses: Vector = np.array(weights)  # 0 once merged away
    chain: list[int] = []
    merges: list[tuple[float, int, int]] = []
    while len(merges) < len(centres) - 1:
        chain = chain or [0]  # a merge keeps the earlier row, so this one always remains
        row: cython.Py_ssize_t = chain[len(chain) - 1]
        previous: cython.Py_ssize_t = chain[len(chain) - 2] if len(chain) > 1 else -1
        best: cython.Py_ssize_t = -1
        least: float = 0.0
        for other in range(means.shape[0]):
            if other != row and masses[other]:
                cost: float = masses[row] * masses[other] / (masses[row] + masses[other])
                cost *= _square(means, row, means, other, 1e308)
                if best < 0 or cost < least or (cost == least and other == previous):
                    best, least = other, cost
        if best != previous:
            chain.append(best)
            continue
        del chain[len(chain) - 2 :]
        row, best = min(row, best), max(row, best)
        merges.append((least, row, best))
        masses[row] += masses[best]
        for field in range(means.shape[1]):
            means[row, field] += (means[best, field] - means[row, field]) * (
                masses[best] / masses[row]
            )
        masses[best] = 0.0
    labels = np.arange(len(centres), dtype=np.int64)
    for _, kept, gone in sorted(merges)[: max(len(centres) - k, 0)]:
        labels[gone] = kept
    for row in range(len(labels)):  # the earlier row has its last label by now
        labels[row] = labels[labels[row]]
    return labels


@cython.cfunc
def _assign(points: Matrix, centres: Matrix, labels: Indices, squares: Vector) -> cython.bint:
    """Fill in each point's nearest centre and squared distance. True if a label changed."""
    changed: cython.bint = False
    for row in range(points.shape[0]):
        # Last time's answer is usually right, and lets the other distances stop early.
        best: cython.Py_ssize_t = max(labels[row], 0)
        least: float = _square(points, row, centres, best, 1e308)
        for centre in range(centres.shape[0]):
            square: float = _square(points, row, centres, centre, least)
            if square < least:
                best, least = centre, square
        changed = changed or best != labels[row]
        labels[row], squares[row] = best, least
    return changed


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _square(
    these: Matrix, this: cython.Py_ssize_t, those: Matrix, that: cython.Py_ssize_t, limit: float
) -> float:
    """The squared distance between two rows, or some figure past `limit`."""
    total: float = 0.0
    for field in range(these.shape[1]):
        step: float = these[this, field] - those[that, field]
        total += step * step
        if field & 3 == 3 and total > limit:
            break
    return total
