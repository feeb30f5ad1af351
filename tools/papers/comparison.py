"""Every algorithm on the papers' data sets, shuffled: with no parameters, and its best radius."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import edgeclust
from edgeclust.algorithms import CLUSTERERS
from edgeclust.structures.arrays import Floats
from tools.markdown import print_table
from tools.papers._common import Labels, load, shuffled

DATA_SETS = ["xclara", "r15", "aggregation", "chainlink", "zelnik4", "mrdata", "landsat"]
LENGTH = 6000
"""Each file is cut or repeated to this many points."""
RADII = [0.01, 0.014, 0.02, 0.028, 0.04, 0.056, 0.08]
"""To be multiplied by the diagonal of the data's box."""


def main(data: Path) -> None:
    print_table(["Algorithm", *DATA_SETS], rows([shuffled(*load(data, n)) for n in DATA_SETS]))


def rows(tables: list[tuple[Floats, Labels]]) -> Iterator[list[str]]:
    for name in CLUSTERERS:
        cells = []
        for points, truth in tables:
            diagonal = points.shape[1] ** 0.5
            best = max(ari(name, points, truth, radius * diagonal) for radius in RADII)
            cells.append(f"{ari(name, points, truth, None):z.2f} / {best:z.2f}")
        yield [f"`{name}`", *cells]


def ari(name: str, points: Floats, truth: Labels, radius: float | None) -> float:
    model = edgeclust.clusterer(name, radius=radius)
    model.learn_many(points[np.arange(LENGTH) % len(points)])
    return float(adjusted_rand_score(truth[:LENGTH], model.predict_many(points[:LENGTH])))
