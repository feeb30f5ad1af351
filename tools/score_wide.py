#!/usr/bin/env python3
"""Score an installed `edgeclust` on labelled anomalies from many unrelated families of machines.

    tools/score_wide.py DATA [--edgeclust COMMAND] [events] [ranking]

One set of defaults must serve them all. Field names are hidden.
DATA/wide/index.csv lists the files.
"""

import csv
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from score import Product, Row, Verdict, in_parts, labelled_windows, main, seconds

GRACE = 50
"""Rows after a labelled window in which an alert still counts for it."""
SET_ASIDE = {"dodgers", "gecco2018", "msl", "smd", "ucrbody"}
"""The families that the defaults were not tuned on."""


@dataclass(frozen=True)
class Run:
    entry: Row
    windows: list[tuple[int, int]]
    first_field: np.ndarray
    scores: np.ndarray
    flagged: np.ndarray
    alerts: list[int]


def listing(data: Path, name: str) -> list[Row]:
    path = data / "wide" / name
    if not path.is_file():
        sys.exit(f"{data} holds no wide/{name}")
    return list(csv.DictReader(path.read_text().splitlines()))


@cache
def runs(command: tuple[str, ...], data: Path) -> list[Run]:
    product = Product(list(command), data, 0)

    def run(entry: Row) -> Run:
        _, rows = next(product.files(f"wide/{entry['file'].removesuffix('.csv.gz')}"))
        fields = list(rows[0])[1:-1]
        output = product.replay(
            [
                {"timestamp": r["timestamp"]} | {f"f{i}": r[k] for i, k in enumerate(fields)}
                for r in rows
            ]
        )
        times = np.maximum.accumulate([float(r["timestamp"]) for r in rows])
        return Run(
            entry,
            labelled_windows(rows),
            np.array([float(r[fields[0]] or 0) for r in rows]),
            np.array([float(s["score"] or 0) for s in output.scores]),
            np.array([s["anomaly"] == "1" for s in output.scores]),
            [int(np.searchsorted(times, seconds(e) - 2e-3)) for e in output.alerts(silences=False)],
        )

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, listing(data, "index.csv")))


def tally(run: Run) -> np.ndarray:
    """After training: windows, those flagged, false alerts, healthy rows flagged, healthy rows."""
    start = max(int(run.entry["train_rows"]), 500)
    healthy = np.arange(len(run.scores)) >= start
    for first, last in run.windows:
        healthy[first : last + GRACE + 1] = False
    found = [
        run.flagged[first : last + GRACE + 1].any() for first, last in run.windows if first >= start
    ]
    false = sum(healthy[min(at, len(healthy) - 1)] for at in run.alerts)
    return np.array(
        [len(found), sum(found), false, (run.flagged & healthy).sum(), healthy.sum()], float
    )


def by_family(results: list[Run]) -> dict[str, np.ndarray]:
    families: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(5))
    for run in results:
        families[run.entry["family"]] += tally(run)
    return dict(sorted(families.items()))


def event_f1(counts: np.ndarray) -> tuple[float, float]:
    """A family's F1, and its share of healthy rows flagged, by which precision is cut."""
    windows, found, false, flagged, healthy = counts
    recall, precision = found / windows, found / max(found + false, 1) * (1 - flagged / healthy)
    return 2 * recall * precision / max(recall + precision, 1e-9), flagged / healthy


def events(product: Product) -> Verdict:
    """Event F1, averaged over families."""
    families = by_family(runs(tuple(product.command), product.data))
    figures = [event_f1(counts) for counts in families.values()]
    for (family, (windows, found, false, *_)), (f1, share) in zip(
        families.items(), figures, strict=True
    ):
        counts = f"{found:.0f}/{windows:.0f} found, {false:.0f} false, {share:.1%} flagged"
        print(f"  {family}: F1 {f1:.2f}; {counts}")
    return in_parts(events_verdict, figures, [family in SET_ASIDE for family in families])


def events_verdict(figures: list[tuple[float, float]]) -> Verdict:
    f1, share = np.mean(figures, axis=0)
    figure = f"mean F1 {f1:.3f} (needs 0.56); {share:.1%} of healthy rows flagged (at most 5%)"
    return f1 >= 0.56 and share <= 0.05, figure


def period(x: np.ndarray) -> int:
    """The buffer length that TSB-AD uses: the lag of the highest autocorrelation peak."""
    x = x[:20000] - x[:20000].mean()
    acf = np.fft.irfft(np.abs(np.fft.rfft(x, 2 * len(x))) ** 2)[3:401]
    peaks = np.flatnonzero((acf[1:-1] > acf[:-2]) & (acf[1:-1] > acf[2:])) + 1
    best = int(peaks[np.argmax(acf[peaks])]) if len(peaks) else 0
    return best + 3 if 3 <= best <= 300 else 125


def vus_pr(run: Run) -> float:
    """Volume under the range precision-recall surface (Paparrizos et al.), at 250 thresholds."""
    score, spans = run.scores, [(first, last + 1) for first, last in run.windows]
    label, order = np.zeros(len(score)), np.argsort(-score, kind="stable")
    for start, end in spans:
        label[start:end] = 1
    cuts = score[order][np.linspace(0, len(score) - 1, 250).astype(int)]
    count = np.searchsorted(-score[order], -cuts, "right")
    inside, areas = np.cumsum(label[order])[count - 1], []
    for width in range(period(run.first_field) + 1):
        half, soft = width // 2, label.copy()
        merged: list[list[int]] = []
        for start, end in spans:
            after, before = (
                np.arange(end, min(end + half, len(score))),
                np.arange(max(start - half, 0), start),
            )
            soft[after] += np.sqrt(1 - (after - end + 1) / max(width, 1))
            soft[before] += np.sqrt(1 - (start - before) / max(width, 1))
            if merged and merged[-1][1] > start - half:
                merged[-1][1] = end + half
            else:
                merged.append([max(start - half, 0), end + half])
        hits = np.cumsum(np.minimum(soft, 1)[order])[count - 1]
        found = (np.array([score[a:b].max() for a, b in merged])[:, None] >= cuts).mean(0)
        recall = np.minimum(hits / (label.sum() + (hits - inside) / 2), 1) * found
        areas.append(np.diff(recall, prepend=0) @ (hits / count))
    return float(np.mean(areas))


def ranking(product: Product) -> Verdict:
    """Mean VUS-PR on TSB-AD's one-field files, beside the best method published for them."""
    published = listing(product.data, "published.csv")
    ranked = {row["file"] for row in published}
    results = [r for r in runs(tuple(product.command), product.data) if r.entry["file"] in ranked]

    def verdict(part: list[tuple[str, float]]) -> Verdict:
        areas, methods = dict(part), defaultdict(list)
        for row in published:
            if row["file"] in areas:
                methods[row["method"]].append(float(row["value"]))
        best, name = max((np.mean(values), name) for name, values in methods.items())
        ours = np.mean(list(areas.values()))
        needs = f"needs {1.1 * best:.3f}: a tenth over {name}"
        return ours >= 1.1 * best, f"VUS-PR {ours:.3f} on {len(areas)} files ({needs})"

    each = [(run.entry["file"], vus_pr(run)) for run in results]
    return in_parts(verdict, each, [run.entry["family"] in SET_ASIDE for run in results])


if __name__ == "__main__":
    sys.exit(main(__doc__, events, ranking))
