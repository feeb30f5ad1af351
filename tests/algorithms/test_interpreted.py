"""The hot loops give the same answers, to the bit, whether or not they are compiled."""

import shutil
import subprocess
import sys
from pathlib import Path

import edgeclust

SCRIPT = """
import numpy as np, edgeclust
from edgeclust.algorithms import CLUSTERERS

rng = np.random.default_rng(0)
points = rng.normal(rng.integers(3, size=(520, 1)) * 20, 1, (520, 3))
points[::13] = rng.uniform(-2000, 2000, (40, 3))
for name in CLUSTERERS:
    model = edgeclust.clusterer(name)
    model.learn_many(points[:400])
    for point in points[400:].tolist():
        print(name, int(model.predict_one(point)), float(model.score_one(point)))
        model.learn_one(point)
    print(model.clusters())

# Modes so close that the valley between them gets a second look.
model = edgeclust.clusterer("auto")
model.learn_many(rng.normal(rng.integers(2, size=(300, 1)) * 3, 1, (300, 2)).round(1))
print(model.clusters(), model.score_one([9, 9]))
"""


def test_interpreted_modules_give_the_same_results(tmp_path):
    package = Path(edgeclust.__file__).parent
    shutil.copytree(package, tmp_path / "edgeclust", ignore=shutil.ignore_patterns("*.so"))
    built, interpreted = (
        subprocess.check_output(
            [sys.executable, "-W", "error", "-c", SCRIPT], cwd=folder, text=True
        )
        for folder in (package.parent, tmp_path)
    )
    assert built.splitlines() == interpreted.splitlines()
