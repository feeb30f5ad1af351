#!/usr/bin/env python3
"""Score an installed `edgeclust` from outside, with its default settings.

    tools/score.py DATA [--edgeclust COMMAND] [--seed N] [CHECK ...]

Needs numpy. DATA holds gzipped CSV files in anomalies/, nominal/, shapes/ and streams/.
Labels and file names never reach the product. Each check prints its figure last,
and the exit status is 1 if any falls short. With no CHECK, all run.
"""

import argparse
import csv
import gzip
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Row = dict[str, Any]
Verdict = tuple[bool, str]
T = TypeVar("T")

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
START = 1767571200  # a Monday, midnight UTC
TRUTH = {"label", "anomaly", "changepoint"}
BROWSING = ("--entity", "entity", "--value", "value")


@dataclass(frozen=True)
class Output:
    events: list[Row]
    scores: list[Row]

    def alerts(self, *, silences: bool = True) -> list[Row]:
        found = [e for e in self.events if e["type"] == "anomaly"]
        return [e for e in found if silences or e["reason"] != "silent"]


@dataclass(frozen=True)
class Product:
    command: list[str]
    data: Path
    seed: int

    def files(self, pattern: str) -> Iterator[tuple[str, list[Row]]]:
        for path in paths(self.data, pattern):
            with gzip.open(path, "rt", newline="") as text:
                yield path.name.removesuffix(".csv.gz"), list(csv.DictReader(text))

    def replay(self, rows: list[Row], *options: str) -> Output:
        with tempfile.TemporaryDirectory() as scratch:
            log, scores = Path(scratch, "log.csv"), Path(scratch, "scores.csv")
            with log.open("w", newline="") as text:
                columns = [c for c in rows[0] if c not in TRUTH]
                writer = csv.DictWriter(text, columns, extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)
            call = [*self.command, "replay", str(log), "--scores", str(scores), *options]
            done = subprocess.run(call, capture_output=True, text=True, cwd=scratch)
            if done.returncode:
                sys.exit(f"replay failed: {done.stderr.strip()[-300:]}")
            with scores.open(newline="") as text:
                by_row = {int(s["row"]): s for s in csv.DictReader(text)}
        skipped = {"cluster": "-1", "score": "0", "anomaly": "0"}
        events = [json.loads(line) for line in done.stdout.splitlines()]
        return Output(events, [by_row.get(i + 1, skipped) for i in range(len(rows))])


def paths(data: Path, pattern: str) -> list[Path]:
    return sorted(data.glob(f"{pattern}.csv.gz")) or sys.exit(f"{data} holds no {pattern}.csv.gz")


def in_parts(judge: Callable[[list[T]], Verdict], results: list[T], aside: list[bool]) -> Verdict:
    """Judge all the results, after printing the figures of those tuned on and those set aside."""
    for title, wanted in (("tuned on", False), ("set aside", True)):
        if part := [r for r, is_aside in zip(results, aside, strict=True) if is_aside == wanted]:
            print(f"  {title}: {judge(part)[1]}")
    return judge(results)


def every_third(results: Sequence[object]) -> list[bool]:
    """Which files of NAB and of SKAB, in sorted order, were set aside while tuning."""
    return [index % 3 == 2 for index in range(len(results))]


def seconds(event: Row) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()


def adjusted_rand(truth: Sequence[str], found: Sequence[str]) -> float:
    def pairs(labels: Iterable[object]) -> float:
        return sum(n * (n - 1) / 2 for n in Counter(labels).values())

    a, b, both = pairs(truth), pairs(found), pairs(zip(truth, found, strict=True))
    chance = a * b / (len(truth) * (len(truth) - 1) / 2)
    return (both - chance) / ((a + b) / 2 - chance)


def labelled_windows(rows: list[Row]) -> list[tuple[int, int]]:
    edges = np.diff([0, *(int(r["anomaly"]) for r in rows), 0])
    return list(zip(np.flatnonzero(edges > 0), np.flatnonzero(edges < 0) - 1, strict=True))


def alerted_rows(product: Product, rows: list[Row]) -> list[int]:
    """Rows that raised an alert. Silences are left out, since no label covers a gap."""
    times = np.maximum.accumulate([float(r["timestamp"]) for r in rows])
    alerts = product.replay(rows).alerts(silences=False)
    return sorted(int(np.searchsorted(times, seconds(e) - 1e-3)) for e in alerts)


def nab_points(alerts: Iterable[int], rows: list[Row]) -> tuple[float, int, int, int]:
    """NAB's standard profile: points, windows, windows caught and false alerts."""

    def sigmoid(position: float) -> float:
        return -1.0 if position > 3 else float(2 / (1 + np.exp(5 * position)) - 1)

    probation = min(int(0.15 * len(rows)), 750)
    windows = [w for w in labelled_windows(rows) if w[1] >= probation]
    points, caught, false = -float(len(windows)), set(), 0
    for at in (a for a in alerts if a >= probation):
        first, last = max((w for w in windows if w[0] <= at), default=(-1, -1))
        if at > last:
            false += 1
            points += 0.11 * (sigmoid((at - last) / (last - first)) if last > first else -1)
        elif first not in caught:
            caught.add(first)
            points += 1 + sigmoid((at - last - 1) / (last - first + 1)) / sigmoid(-1)
    return points, len(windows), len(caught), false


def nab(product: Product) -> Verdict:
    """One-field series, judged on the alerts as published: no threshold is chosen afterwards."""
    files = product.files("anomalies/nab-*")
    each = [nab_points(alerted_rows(product, rows), rows) for _, rows in files]
    return in_parts(nab_verdict, each, every_third(each))


def nab_verdict(each: list[tuple[float, int, int, int]]) -> Verdict:
    points, windows, caught, false = np.sum(each, axis=0)
    score = 50 * (points + windows) / windows
    return (
        score >= 70,
        f"{score:.1f} (needs 70); caught {caught:.0f}/{windows:.0f}, {false:.0f} false",
    )


def skab(product: Product) -> Verdict:
    """A real pump rig, judged row by row after each file's first 400 rows."""
    each = []
    for _, rows in product.files("anomalies/skab-[ov]*"):
        pairs = list(zip(rows, product.replay(rows).scores, strict=True))[400:]
        each.append(Counter(row["anomaly"] + score["anomaly"] for row, score in pairs))
    return in_parts(skab_verdict, each, every_third(each))


def skab_verdict(each: list[Counter[str]]) -> Verdict:
    counts = sum(each, Counter())
    f1 = 2 * counts["11"] / (2 * counts["11"] + counts["10"] + counts["01"])
    false = counts["01"] / (counts["01"] + counts["00"])
    return (
        f1 >= 0.8 and false <= 0.135,
        f"F1 {f1:.3f} (needs 0.80), false rate {false:.1%} (at most 13.5%)",
    )


def shape_scores(product: Product, *options: str) -> Iterator[tuple[str, float]]:
    """Four shuffled passes with no parameter given; ARI of the last, labelled before learning."""
    rng = np.random.default_rng(product.seed)
    for name, rows in product.files("shapes/*"):
        stream = [rows[i] for _ in range(4) for i in rng.permutation(len(rows))]
        clusters = [s["cluster"] for s in product.replay(stream, *options).scores[-len(rows) :]]
        yield name, adjusted_rand([r["label"] for r in stream[-len(rows) :]], clusters)


def shapes(product: Product) -> Verdict:
    found = dict(shape_scores(product))
    for name, ari in found.items():
        print(f"  {name} {ari:.2f}")
    mean = np.mean(list(found.values()))
    return mean >= 0.87, f"mean ARI {mean:.3f} (needs 0.87)"


def calibration(product: Product) -> Verdict:
    """The papers' density algorithms on the same shapes, choosing their own radius."""
    names = ("dbstream", "dstream", "denstream", "mcmststream", "boceds-tshc", "skdstream")
    found = {
        name: np.mean([ari for _, ari in shape_scores(product, "--algorithm", name)])
        for name in names
    }
    figures = ", ".join(f"{name} {ari:.2f}" for name, ari in found.items())
    return min(found.values()) >= 0.68, f"mean ARI {figures} (each needs 0.68)"


def as_devices(rows: list[Row]) -> list[Row]:
    """Deal the browsing of the 15 busiest users to four devices each, changing at every pause."""
    busiest = dict(Counter(r["entity"] for r in rows).most_common(15))
    last: dict[str, float] = {}
    pauses: Counter[str] = Counter()
    names: dict[tuple[str, int], str] = {}
    dealt = []
    for row in (r for r in rows if r["entity"] in busiest):
        user, now = row["entity"], float(row["timestamp"])
        pauses[user] += now - last.get(user, now) > 5 * MINUTE
        last[user] = now
        device = names.setdefault((user, pauses[user] % 4), f"device{len(names)}")
        dealt.append(row | {"entity": device, "label": user})
    return dealt


def groups(product: Product) -> Verdict:
    """Each entity's group at its last event, against its real class or owner."""
    cases = list(product.files("nominal/contacts-*"))
    cases += [("devices", as_devices(rows)) for _, rows in product.files("nominal/browsing-users")]
    found = {}
    for name, rows in cases:
        scores = product.replay(rows, *BROWSING).scores
        final = {r["entity"]: (r["label"], s["cluster"]) for r, s in zip(rows, scores, strict=True)}
        found[name] = adjusted_rand(*zip(*final.values(), strict=True))
    figures = ", ".join(f"{name} {ari:.2f}" for name, ari in found.items())
    return min(found.values()) >= 0.85, f"ARI {figures} (each needs 0.85)"


def intruders(product: Product) -> Verdict:
    """Blocks of 100 commands typed by someone else, ranked by their mean score."""
    _, rows = next(product.files("nominal/sea-masquerade"))
    order = np.arange(len(rows)).reshape(-1, 15000).T
    stream = [{"timestamp": START + 10 * t} | rows[i] for t, turn in enumerate(order) for i in turn]
    scores = [float(s["score"] or 0) for s in product.replay(stream, *BROWSING).scores]
    blocks = np.reshape(scores, (150, 100, -1))[50:].mean(axis=1)
    foreign = np.reshape([r["label"] == "1" for r in stream], (150, 100, -1))[50:, 0]
    auc = (np.sign(blocks[foreign][:, None] - blocks[~foreign]).mean() + 1) / 2
    return auc >= 0.93, f"AUC {auc:.3f} (needs 0.93)"


def quiet(product: Product) -> Verdict:
    """Ordinary real life must not page anyone all day."""
    rates = {}
    for name, rows in product.files("streams/household-power"):
        weeks = (float(rows[-1]["timestamp"]) - float(rows[0]["timestamp"])) / WEEK
        rates[name] = len(product.replay(rows).alerts()) / weeks, 3.0
    for name, rows in product.files("nominal/browsing-users"):
        weeks = len({(r["entity"], float(r["timestamp"]) // WEEK) for r in rows})
        rates[name] = len(product.replay(rows, *BROWSING).alerts()) / weeks, 0.25
    figures = ", ".join(
        f"{name} {rate:.2f} (at most {most})" for name, (rate, most) in rates.items()
    )
    return all(rate <= most for rate, most in rates.values()), f"alerts a source-week: {figures}"


def fault_scenarios(rng: np.random.Generator, onset: int) -> Iterator[tuple[str, int, list[Row]]]:
    """Simulated devices that break at `onset`: the fault, the time allowed to see it, the log."""
    t = np.arange(0, onset + 3 * DAY, MINUTE)
    broken = t >= onset
    daily = np.sin(2 * np.pi * t / DAY)

    def noise(sigma: float) -> np.ndarray:
        return rng.normal(0, sigma, len(t))

    def cycling(on: tuple[int, int], off: tuple[int, int]) -> np.ndarray:
        spells = [(state, rng.integers(*span)) for _ in t for state, span in ((1, on), (0, off))]
        return np.repeat(*zip(*spells, strict=True))[: len(t)]

    def watts(running: np.ndarray) -> np.ndarray:
        return np.where(running, 90 + noise(3), 1.2 + noise(0.1)).round(1)

    def log(every: int = 1, source: str = "device", **fields: np.ndarray) -> list[Row]:
        return [
            {"timestamp": START + t[i], "source": source} | {k: v[i] for k, v in fields.items()}
            for i in range(0, len(t), every)
        ]

    def room() -> dict[str, np.ndarray]:
        return {
            "temperature": (20 + 2 * daily + noise(0.15)).round(1),
            "humidity": (50 - 6 * daily + noise(0.8)).round(),
        }

    fridge = cycling((15, 26), (25, 41))
    yield "stuck on", 3 * HOUR, log(power=watts(fridge | broken))
    yield (
        "short cycling",
        2 * HOUR,
        log(power=watts(np.where(broken, cycling((2, 4), (2, 4)), fridge))),
    )
    frozen = {k: np.where(broken, v[broken][0], v) for k, v in room().items()}
    yield "frozen", 6 * HOUR, log(5, **frozen)
    both = [r for r in log(5, **room()) if r["timestamp"] < START + onset] + log(
        5, "other", **room()
    )
    yield "silent", HOUR, sorted(both, key=lambda r: r["timestamp"])
    working = (t % DAY >= 8 * HOUR) & (t % DAY < 18 * HOUR) | broken
    yield (
        "wrong hour",
        HOUR,
        log(5, power=np.where(working, 2000 + noise(90), 150 + noise(8)).round()),
    )
    wear = np.maximum(t - onset, 0) / (3 * DAY)
    yield "slow wear", 2 * DAY, log(vibration=(2 + wear + noise(0.1)).round(3))
    load = 5 + 3 * np.sin(t / 2500) + noise(0.4)
    flow = np.where(broken, 100 - 10 * load, 10 * load) + noise(1)
    yield "lost relation", HOUR, log(current=(load + noise(0.1)).round(2), flow=flow.round(1))


def faults(product: Product) -> Verdict:
    """Faults whose single readings look normal, after two healthy weeks."""
    onset = 2 * WEEK + 2 * HOUR
    missed, false, chatter = [], 0, 0
    for name, allowed, rows in fault_scenarios(np.random.default_rng(product.seed), onset):
        output = product.replay(rows, "--key", "source")
        ours = [(seconds(e) - START, e["type"]) for e in output.events if e["source"] == "device"]
        if not any(kind == "anomaly" and 0 <= at - onset <= allowed for at, kind in ours):
            missed.append(name)
        healthy = [kind for at, kind in ours if 3 * DAY < at < onset]
        false += healthy.count("anomaly")
        chatter += sum(kind.startswith("cluster_") for kind in healthy)
    figure = f"missed {missed}; while healthy, {false} alerts (at most 4)"
    figure += f", {chatter} cluster events (at most 7)"
    return not missed and false <= 4 and chatter <= 7, figure


def main(manual: str | None, *functions: Callable[[Product], Verdict]) -> int:
    checks = {check.__name__: check for check in functions}
    parser = argparse.ArgumentParser(
        description=manual, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of data sets")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(checks))
    parser.add_argument("--edgeclust", default="edgeclust", help="on PATH, or an absolute path")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    if not args.data.is_dir():
        parser.error(f"no such folder: {args.data}")
    if unknown := set(args.checks) - set(checks):
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    product = Product(shlex.split(args.edgeclust), args.data.resolve(), args.seed)
    held = []
    for name in args.checks or checks:
        holds, figure = checks[name](product)
        print(f"{name}: {'holds' if holds else 'FALLS SHORT'}: {figure}", flush=True)
        held.append(holds)
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main(__doc__, nab, skab, shapes, calibration, faults, groups, intruders, quiet))
