"""BOCEDS with the hypercube and with fixed radii: noisy spirals, and attacks in KDD Cup 1999."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score, rand_score

import edgeclust
from tools.markdown import print_table
from tools.papers._common import label_then_learn, load, shuffled

SPIRAL_RADII = {
    "hypercube": {},
    "hypercube, `window=2000`": {"window": 2000},
    "hypercube, `window=2500`": {"window": 2500},
    "fixed, `radius=0.05`": {"radius": 0.05},
}
KDD_RADII = {
    "calibrated": {},
    "`radius=0.05`": {"radius": 0.05},
    "`radius=0.5 lifetime=100000`": {"radius": 0.5, "lifetime": 100_000},
}
SHUFFLES = 5


def main(data: Path) -> None:
    measures = ["RI on arrival", "NMI on arrival", "RI at the end", "NMI at the end"]
    print_table(["Radii", "Order", *measures], spirals(data))
    print_table(["Radii", "Learns", "Attacks flagged", "Normal records flagged"], attacks(data))


def spirals(data: Path) -> Iterator[list[str]]:
    table = load(data, "codas-spiral")
    orders = {"file": [table], "shuffled": [shuffled(*table, seed) for seed in range(SHUFFLES)]}
    for radii, params in SPIRAL_RADII.items():
        for order, tables in orders.items():
            runs = []
            for points, truth in tables:
                model = edgeclust.clusterer("boceds-tshc", **params)
                labelings = label_then_learn(model, points), model.predict_many(points)
                measures = rand_score, normalized_mutual_info_score
                runs.append([judge(truth, labels) for labels in labelings for judge in measures])
            yield [radii, order, *(f"{mean:.2f}" for mean in np.mean(runs, axis=0))]


def attacks(data: Path) -> Iterator[list[str]]:
    points, truth = load(data, "kdd99-10pct")
    normal = truth == "normal"
    for radii, params in KDD_RADII.items():
        for learns, wanted in {"everything": np.ones_like(normal), "normal only": normal}.items():
            model = edgeclust.clusterer("boceds-tshc", **params)
            flagged = np.zeros_like(normal)
            for row, point in enumerate(points):
                flagged[row] = model.score_one(point) > 1
                if wanted[row]:
                    model.learn_one(point)
            yield [radii, learns, f"{flagged[~normal].mean():.1%}", f"{flagged[normal].mean():.1%}"]
