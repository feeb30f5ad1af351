"""Loading labelled data, and judging a model on it."""

import csv
import gzip
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.clusterer import Clusterer

Labels = NDArray[np.str_]


def load(data: Path, name: str) -> tuple[Floats, Labels]:
    """The numeric columns of NAME.csv.gz, each scaled to run from 0 to 1, and its last column."""
    path = next(data.rglob(f"{name}.csv.gz"), None)
    if path is None:
        raise click.UsageError(f"there is no {name}.csv.gz under {data}; see docs/data.md")
    with gzip.open(path, "rt") as file:
        rows = csv.reader(file)
        next(rows)
        *first, _ = next(rows)
    numeric = [column for column, cell in enumerate(first) if not cell[0].isalpha()]
    points = np.loadtxt(path, delimiter=",", skiprows=1, usecols=numeric)
    with gzip.open(path, "rt") as file:
        truth = np.array([line.rstrip().rpartition(",")[2] for line in file][1:])
    points -= points.min(axis=0)
    points /= np.where(points.any(axis=0), points.max(axis=0), 1)
    return points, truth


def shuffled(points: Floats, truth: Labels, seed: int = 0) -> tuple[Floats, Labels]:
    order = np.random.default_rng(seed).permutation(len(points))
    return points[order], truth[order]


def label_then_learn(model: Clusterer[Any], points: Floats) -> Ints:
    labels = []
    for point in points:
        labels.append(model.predict_one(point))
        model.learn_one(point)
    return np.array(labels)
