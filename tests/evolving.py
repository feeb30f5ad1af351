"""A scripted stream of awkward shapes, in which clusters are born, die, split and merge."""

import numpy as np

LENGTH = 60_000
NOISE_SHARE = 0.05
BLUR = 0.004
BIRTH, DEATH, SPLIT, MERGE = 8_000, 18_000, 30_000, 44_000
SCRIPT = {"new": BIRTH, "gone": DEATH, "split": SPLIT, "merge": MERGE}
RADII = {2: 0.025, 10: 0.03, 30: 0.04}
"""A radius that suits each number of dimensions."""


def arc(x, y, radius, start, end):
    def draw(rng, times):
        angles = np.pi * rng.uniform(start, end, len(times))
        radii = radius + rng.uniform(-0.02, 0.02, len(times))
        return np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])

    return draw


def bar(left, right):
    return lambda rng, times: rng.uniform((left, 0.06), (right, 0.12), (len(times), 2))


def blob(x, y, travel=0.0):
    def draw(rng, times):
        return rng.normal((x, y), 0.018, (len(times), 2)) + np.outer(times / LENGTH, (0, travel))

    return draw


def evolving_stream(dims=2, seed=0):
    """Points and their true clusters, -1 for noise.

    A ring surrounds a blob throughout. A drifting newcomer arrives, one of two moons vanishes,
    and a bar loses its middle and later regains it. Beyond two dimensions, the picture is turned
    at random and blurred in every direction.
    """
    rng = np.random.default_rng(seed)
    times = np.arange(LENGTH)
    apart = (times >= SPLIT) & (times < MERGE)
    parts = [  # shape, share of the points, cluster
        (arc(0.25, 0.7, 0.19, 0, 2), 4, 0),
        (blob(0.25, 0.7), 1, 1),
        (arc(0.7, 0.72, 0.14, 0, 1), 2, 2),
        (arc(0.84, 0.72, 0.14, 1, 2), 2 * (times < DEATH), 3),
        (blob(0.85, 0.2, travel=0.15), 1 * (times >= BIRTH), 4),
        (bar(0.05, 0.3), 1.25, 5),
        (bar(0.3, 0.45), 0.75 * ~apart, 5),
        (bar(0.45, 0.62), 0.85, np.where(apart, 6, 5)),
    ]
    shares = np.cumsum([np.broadcast_to(share, LENGTH) for _, share, _ in parts], axis=0)
    chosen = (rng.random(LENGTH) * shares[-1] >= shares).sum(axis=0)
    chosen[rng.random(LENGTH) < NOISE_SHARE] = -1
    points, truth = rng.random((LENGTH, 2)), np.full(LENGTH, -1)
    for number, (draw, _, cluster) in enumerate(parts):
        rows = chosen == number
        points[rows], truth[rows] = draw(rng, times[rows]), np.broadcast_to(cluster, LENGTH)[rows]
    if dims > 2:
        turn = np.linalg.qr(rng.normal(size=(dims, 2)))[0].T
        points = points @ turn + rng.normal(0, BLUR, (LENGTH, dims))
    return points, truth
