"""The survey's two experiments. Their data is generated, as R's `stream` package generates it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.structures.arrays import Floats, Ints
from tools.markdown import print_table

STILL = {  # parameters; the paper's clusters and ARI
    "reservoir-kmeans": ({"k": 4, "window": 100, "biased": False}, 4, 0.58),
    "window-kmeans": ({"k": 4, "window": 100}, 4, 0.55),
    "dstream": ({"radius": 0.35}, 7, 0.78),
    "dbstream": ({"radius": 0.45}, 6, 0.80),
}
MOVING = {
    "reservoir-kmeans": {"k": 2, "window": 100},
    "window-kmeans": {"k": 2, "window": 100, "half_life": 100},
    "dstream": {"half_life": 100},
    "dbstream": {"half_life": 100},
}
CROSSING, NEAR_CROSSING = 2750, 500
SEEDS = range(20)


def main(data: Path) -> None:
    headings = ["Paper's clusters", "Clusters", "Paper's ARI", "Mean ARI", "Range"]
    print_table(["Algorithm", *headings], still_rows())
    headings = ["Median ARI, horizon 250", "Horizon 100", "At the crossing"]
    print_table(["Algorithm", *headings], moving_rows())


def still_rows() -> Iterator[list[object]]:
    for name, (params, paper_clusters, paper_ari) in STILL.items():
        counts, aris = [], []
        for seed in SEEDS:
            points, truth = bars_and_gaussians(seed)
            model = edgeclust.clusterer(name, standardize=False, **params)
            model.learn_many(points[:1000])
            model.regroup()
            counts.append(len(model.clusters()))
            aris.append(adjusted_rand_score(truth[1000:], model.predict_many(points[1000:])))
        ours = f"{np.mean(aris):.2f}", f"{min(aris):.2f} to {max(aris):.2f}"
        yield [f"`{name}`", paper_clusters, f"{np.mean(counts):.1f}", f"{paper_ari:.2f}", *ours]


def moving_rows() -> Iterator[list[object]]:
    for name in MOVING:
        medians = []
        for horizon in (250, 100):
            aris = np.array([follow(name, horizon, seed) for seed in SEEDS])
            starts = np.arange(aris.shape[1]) * horizon
            apart = (starts > 0) & (abs(starts + horizon / 2 - CROSSING) > NEAR_CROSSING)
            medians.append(np.median(aris[:, apart]))
        medians.append(np.median(aris[:, CROSSING // horizon]))
        yield [f"`{name}`", *(f"{ari:.2f}" for ari in medians)]


def follow(name: str, horizon: int, seed: int) -> list[float]:
    """The ARI of each horizon's points, labelled before any of them is learned."""
    points, truth = crossing_clusters(seed)
    model = edgeclust.clusterer(name, radius=0.05, **MOVING[name])
    aris = []
    for start in range(0, len(points), horizon):
        batch = slice(start, start + horizon)
        aris.append(adjusted_rand_score(truth[batch], model.predict_many(points[batch])))
        model.learn_many(points[batch])
        model.regroup()
    return aris


def bars_and_gaussians(seed: int, count: int = 1500) -> tuple[Floats, Ints]:
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, count, p=np.array([3, 1, 3, 1]) / 8)
    centres = np.array([(3, 2), (3, -2), (-3, 1.3), (-3, -1.3)])[truth]
    gaussians, bars = rng.normal(size=(count, 2)), rng.uniform((-2.5, -1), (2.5, 1), (count, 2))
    x, y = (centres + np.where(truth[:, None] < 2, gaussians, bars)).T
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    points = np.column_stack([turned.real, turned.imag])
    noise = rng.random(count) < 0.05
    points[noise], truth[noise] = rng.uniform(-8, 8, (noise.sum(), 2)), -1
    return points, truth


def crossing_clusters(seed: int, count: int = 5000) -> tuple[Floats, Ints]:
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 1, -1], count, p=np.array([10, 10, 2]) / 22)
    x = 0.1 + 0.4 * np.arange(count) / CROSSING
    points = rng.normal(np.column_stack([x, np.where(truth == 0, 1 - x, x)]), 0.01)
    points[truth == -1] = rng.random(((truth == -1).sum(), 2))
    return points, truth
