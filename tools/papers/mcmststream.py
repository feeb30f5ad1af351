"""MCMSTStream on its paper's data sets, by its protocol: the best of 50 draws of the parameters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import edgeclust
from edgeclust.structures.arrays import Floats, Ints
from tools.markdown import print_table
from tools.papers._common import Labels, load, shuffled

PAPER = {"3-spiral": 1.0, "chainlink": 1.0, "mrdata": 0.981, "thy": 0.894, "kdd99-10pct": 0.751}
DRAWS = 50
MOST_SEARCHED = 50_000
"""Rows. A longer file is thinned evenly for the search, and then run whole."""
LONGEST_WINDOW = 10_000

Params = dict[str, float]


def main(data: Path) -> None:
    headings = ["Data", "Order", "Draws", "Paper's ARI", "ARI", "Purity"]
    print_table([*headings, "`window`", "`radius`", "`min_weight`", "`min_micros`"], rows(data))


def rows(data: Path) -> Iterator[list[object]]:
    for name, figure in PAPER.items():
        table = load(data, name)
        runs = [("file", DRAWS, table), ("shuffled", DRAWS, shuffled(*table))]
        if name == "thy":  # where 50 draws fall short
            runs.insert(1, ("file", 4 * DRAWS, table))
        for order, draws, (points, truth) in runs:
            every = 1 + len(points) // MOST_SEARCHED
            thinned = points[::every], truth[::every]
            params = search(*thinned, draws)
            protocol = [order, draws, f"{figure:.3f}" if order == "file" else ""]
            if every > 1:
                yield [f"{name}, 1 row in {every}", *protocol, *judge(*thinned, params)]
                if order == "file":  # to span the same stretch of the story
                    params["window"] *= every
            yield [name, *protocol, *judge(points, truth, params)]


def judge(points: Floats, truth: Labels, params: Params) -> list[object]:
    labels = label_on_leaving(points, params)
    purity = contingency_matrix(truth, labels).max(axis=0).sum() / len(truth)
    return [f"{adjusted_rand_score(truth, labels):.3f}", f"{purity:.3f}", *params.values()]


def search(points: Floats, truth: Labels, draws: int) -> Params:
    """Draw on a log scale: first from anywhere in the ranges, then from near the best so far."""
    rng = np.random.default_rng(0)
    classes = np.unique(truth, return_inverse=True)[1]
    longest, width = min(len(points), LONGEST_WINDOW), np.sqrt(points.shape[1])
    low = np.log([longest / 20, 0.01 * width, 1, 1])
    high = np.log([longest, 0.15 * width, 12, 12])
    best_ari, best_draw = -1.0, low
    for number in range(draws):
        if number < draws // 2:
            draw = rng.uniform(low, high)
        else:
            draw = rng.normal(best_draw, (high - low) / 8).clip(low, high)
        ari = adjusted_rand_score(classes, label_on_leaving(points, as_params(draw)))
        if ari > best_ari:
            best_ari, best_draw = ari, draw
    return as_params(best_draw)


def as_params(draw: Floats) -> Params:
    window, radius, min_weight, min_micros = np.exp(draw).tolist()
    return {
        "window": round(window),
        "radius": round(radius, 3),
        "min_weight": int(min_weight),
        "min_micros": int(min_micros),
    }


def label_on_leaving(points: Floats, params: Params) -> Ints:
    """Label points a tenth of a window at a time, just before they leave it."""
    window = int(params["window"])
    model = edgeclust.clusterer("mcmststream", capacity=2048, regroup_every=window, **params)
    model.learn_many(points[:window])
    labels, step = [], max(window // 10, 1)
    for start in range(window, len(points), step):
        arriving = points[start : start + step]
        model.regroup()
        labels.append(model.predict_many(points[start - window :][: len(arriving)]))
        model.learn_many(arriving)
    model.regroup()
    return np.concatenate([*labels, model.predict_many(points[-window:])])
