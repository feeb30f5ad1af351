"""SKDStream on a scripted stream with and without paging, and beside D-Stream on real data."""

from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import edgeclust
from edgeclust.structures.arrays import Ints
from tests.evolving import RADII, SCRIPT, evolving_stream, follow
from tools.markdown import print_table
from tools.papers._common import Labels, label_then_learn, load

SEEDS = range(5)
HORIZON = 1000
REAL = {"covertype-15k": (None, 0.2, 0.5), "kdd99-10pct": (None, 0.2)}
"""The radii to try. None leaves it to calibration."""


def main(data: Path) -> None:
    paging = ["ARI", "Paging off", "Resident cells", "Pages written", "Pages read"]
    print_table(["Dimensions", "`radius`", *paging, "ARI with no `radius`"], scripted_rows())
    print_table(["Dimensions", *(f"`{kind}`" for kind in SCRIPT), "Other events"], delay_rows())
    purities = ["Purity", "Purity per cluster", "Points in clusters", "Clusters"]
    print_table(["Data", "`radius`", "Algorithm", *purities, "µs per point"], real_rows(data))


def scripted_rows() -> Iterator[list[object]]:
    for dims, radius in RADII.items():
        runs = []
        for seed in SEEDS:
            points, truth = evolving_stream(dims, seed)
            paged = edgeclust.clusterer("skdstream", radius=radius)
            unpaged = edgeclust.clusterer("skdstream", radius=radius, paging=False)
            run = follow(paged, points)
            others = (
                label_then_learn(m, points) for m in (unpaged, edgeclust.clusterer("skdstream"))
            )
            aris = [adjusted_rand_score(truth, labels) for labels in (run.labels, *others)]
            runs.append(
                [*aris, np.mean(run.resident_shares), paged.pages.written, paged.pages.reads]
            )
        on, off, untuned, resident, written, read = np.mean(runs, axis=0)
        paging = f"{resident:.0%}", round(written), round(read)
        yield [dims, radius, f"{on:.3f}", f"{off:.3f}", *paging, f"{untuned:.2f}"]


def delay_rows() -> Iterator[list[object]]:
    """How many points after its cue each change is reported, at the least and at the most."""
    for dims, radius in RADII.items():
        delays: dict[str, list[int]] = {kind: [] for kind in SCRIPT}
        others = 0
        for seed in SEEDS:
            model = edgeclust.clusterer("skdstream", radius=radius)
            changes = follow(model, evolving_stream(dims, seed)[0]).changes
            for kind, cue in SCRIPT.items():
                after = (time - cue for time, change in changes if change.kind == kind)
                delays[kind].append(min(delay for delay in after if delay >= 0))
            others += len(changes) - len(SCRIPT)
        ends = (sorted({min(each), max(each)}) for each in delays.values())
        yield [dims, *(" to ".join(f"{end:,}" for end in pair) for pair in ends), others]


def real_rows(data: Path) -> Iterator[list[object]]:
    for name, radii in REAL.items():
        points, truth = load(data, name)
        for radius in radii:
            for algorithm in "skdstream", "dstream":
                model = edgeclust.clusterer(algorithm, radius=radius)
                start = process_time()
                labels = label_then_learn(model, points)
                micros = (process_time() - start) / len(points) * 1e6
                spans = (slice(row, row + HORIZON) for row in range(HORIZON, len(truth), HORIZON))
                horizons = [purity(truth[span], labels[span]) for span in spans]
                whole, each, covered, clusters = np.nanmean(horizons, axis=0)
                quality = f"{whole:.2f}", f"{each:.2f}", f"{covered:.0%}", round(clusters)
                yield [name, radius or "calibrated", f"`{algorithm}`", *quality, f"{micros:.1f}"]


def purity(truth: Labels, labels: Ints) -> tuple[float, float, float, int]:
    """Over points, with noise as one cluster; over the other clusters; their share and number."""
    counts = contingency_matrix(truth, labels)
    clusters = counts[:, np.unique(labels) >= 0]
    each = np.mean(clusters.max(axis=0) / clusters.sum(axis=0)) if clusters.size else np.nan
    whole = counts.max(axis=0).sum() / len(labels)
    return whole, each, clusters.sum() / len(labels), clusters.shape[1]
