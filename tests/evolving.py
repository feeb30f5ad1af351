"""A scripted stream of awkward shapes, in which clusters are born, die, split and merge."""

from types import SimpleNamespace

import numpy as np

LENGTH = 60_000
SETTLED = 5_000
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


def follow(model, points):
    """Label each point and then learn it. Once the model has settled, note what it reports."""
    run = SimpleNamespace(labels=[], changes=[], resident_shares=[])
    for time, point in enumerate(points.tolist()):
        run.labels.append(model.predict_one(point))
        model.learn_one(point)
        if time >= SETTLED:
            run.changes += [(time, one) for one in model.tracker.changes if one.kind != "drift"]
        model.tracker.changes.clear()
        if time >= SETTLED and time % 500 == 0:
            details = model.details()
            cells = details["resident_cells"] - details["pages"] + details["paged_cells"]
            run.resident_shares.append(details["resident_cells"] / cells)
    return run
