"""MCMSTStream on its paper's data sets, by its protocol: the best of 50 draws of the parameters."""

from collections.abc import Iterator
from operator import itemgetter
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
SEARCHES, SLOW_SEARCHES = 21, 3
"""Seeds for the search on a short file and on a long one. The median search is reported."""
MOST_COUNT = 12
MOST_SEARCHED = 50_000
"""Rows. A longer file is thinned evenly for the search, and then run whole."""
LONGEST_WINDOW = 10_000

Params = dict[str, float]


def main(data: Path) -> None:
    headings = ["Data", "Order", "Paper's ARI", "All searches", "ARI", "Purity"]
    print_table([*headings, "`window`", "`radius`", "`min_weight`", "`min_micros`"], rows(data))


def rows(data: Path) -> Iterator[list[object]]:
    for name, figure in PAPER.items():
        table = load(data, name)
        for order, (points, truth) in {"file": table, "shuffled": shuffled(*table)}.items():
            every = 1 + len(points) // MOST_SEARCHED
            thinned = points[::every], truth[::every]
            seeds = range(SEARCHES if len(points) <= LONGEST_WINDOW else SLOW_SEARCHES)
            found = sorted((search(*thinned, seed) for seed in seeds), key=itemgetter(0))
            _, params = found[len(found) // 2]
            spread = f"{found[0][0]:.3f} to {found[-1][0]:.3f}"
            protocol = [order, f"{figure:.3f}" if order == "file" else ""]
            if every > 1:
                yield [f"{name}, 1 row in {every}", *protocol, spread, *judge(*thinned, params)]
                spread = ""
                if order == "file":  # to span the same stretch of the story, at the same density
                    params["window"] *= every
                    params["min_weight"] *= every
            yield [name, *protocol, spread, *judge(points, truth, params)]


def judge(points: Floats, truth: Labels, params: Params) -> list[object]:
    labels = label_on_leaving(points, params)
    purity = contingency_matrix(truth, labels).max(axis=0).sum() / len(truth)
    return [f"{adjusted_rand_score(truth, labels):.3f}", f"{purity:.3f}", *params.values()]


def search(points: Floats, truth: Labels, seed: int) -> tuple[float, Params]:
    """Draw on a log scale: first from anywhere in the ranges, then from near the best so far."""
    rng = np.random.default_rng(seed)
    classes = np.unique(truth, return_inverse=True)[1]
    longest, width = min(len(points), LONGEST_WINDOW), np.sqrt(points.shape[1])
    low = np.log([longest / 20, 0.01 * width, 1, 1])
    high = np.log([longest, 0.15 * width, MOST_COUNT, MOST_COUNT])
    best_ari, best_draw = -1.0, low
    for number in range(DRAWS):
        if number < DRAWS // 2:
            draw = rng.uniform(low, high)
        else:
            draw = rng.normal(best_draw, (high - low) / 8).clip(low, high)
        ari = adjusted_rand_score(classes, label_on_leaving(points, as_params(draw)))
        if ari > best_ari:
            best_ari, best_draw = ari, draw
    return best_ari, as_params(best_draw)


def as_params(draw: Floats) -> Params:
    """A cluster needs `min_weight * min_micros` points, so a short window narrows their ranges."""
    window, radius = np.exp(draw[:2]).tolist()
    narrowing = min(np.log(window) / np.log(MOST_COUNT**2), 1)
    min_weight, min_micros = np.exp(narrowing * draw[2:]).tolist()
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
