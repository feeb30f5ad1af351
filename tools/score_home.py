#!/usr/bin/env python3
"""Score an installed `edgeclust` on real household traces: is it quiet, and does it catch faults?

    tools/score_home.py DATA [--edgeclust COMMAND] [--seed N] [quiet] [faults]

An alert is an `anomaly` event. Sources get neutral names. Each trace is also tried as a device that
reports on change, or as a running total, where real devices of its kind do so.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from score import DAY, HOUR, MINUTE, WEEK, Product, Row, Verdict, in_parts, main, paths, seconds

Trace = dict[str, np.ndarray]  # "timestamp" first, then the fields
Site = list[Trace]
Injection = Callable[[Trace, int, int], Trace]

SET_ASIDE = {
    "fridge-a",
    "mains-2",
    "plug-kettle",
    "plug-subwoofer",
    "tap-kitchenfaucet",
    "washer-dishes2",
}
"""The traces that the defaults were not tuned on."""


class Trial(NamedTuple):
    name: str
    fault: str
    site: Site
    victim: int
    onset: int
    allowed: int


def sites(data: Path, kind: str = "*") -> Iterator[tuple[str, Site]]:
    for path in paths(data, f"home/{kind}-*"):
        header, *lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        cells = dict(zip(header.split(","), np.array([s.split(",") for s in lines]).T, strict=True))
        who = cells.pop("entity", np.zeros(len(lines)))
        site = [
            {k: v[who == each].astype(float) for k, v in cells.items()} for each in np.unique(who)
        ]
        yield path.name.removesuffix(".csv.gz"), site


def alerts(product: Product, site: Site, until: float) -> list[Row]:
    """Replay a site. A constant bystander keeps the clock going while the others say nothing."""
    fields = list(site[0])[1:]
    ticks = np.arange(min(t["timestamp"][0] for t in site), until, 10 * MINUTE)
    bystander = {"timestamp": ticks} | {"tick": np.ones(len(ticks))}
    lines = []
    for name, trace in [*((f"device{i}", t) for i, t in enumerate(site)), ("bystander", bystander)]:
        blank = [""] * len(trace["timestamp"])
        columns = [
            trace[k].tolist() if k in trace else blank for k in ("timestamp", *fields, "tick")
        ]
        lines += [
            (row[0], f"{name},{','.join(map(str, row))}\n") for row in zip(*columns, strict=True)
        ]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log.csv")
        log.write_text(
            f"source,timestamp,{','.join(fields)},tick\n" + "".join(s for _, s in sorted(lines))
        )
        call = [*product.command, "replay", str(log), "--key", "source"]
        done = subprocess.run(call, capture_output=True, text=True, cwd=scratch)
    if done.returncode:
        sys.exit(f"replay failed: {done.stderr.strip()[-300:]}")
    events = map(json.loads, done.stdout.splitlines())
    return [e for e in events if e["type"] == "anomaly" and e["source"] != "bystander"]


def select(trace: Trace, rows: np.ndarray) -> Trace:
    return {k: v[rows] for k, v in trace.items()}


def on_change(trace: Trace) -> Trace:
    """As a Zigbee plug reports: on a change of 5 W, or after an hour."""
    kept, when, last = [], -np.inf, 0.0
    for i, (time, value) in enumerate(
        zip(trace["timestamp"].tolist(), trace["power"].tolist(), strict=True)
    ):
        if abs(value - last) >= 5 or time - when >= HOUR:
            kept.append(i)
            when, last = time, value
    return select(trace, np.array(kept))


def as_total(trace: Trace) -> Trace:
    """As a water meter reports: whole litres so far, once a minute."""
    minutes = (trace["timestamp"] // MINUTE).astype(int)
    litres = np.bincount(minutes - minutes[0], trace["flow"] / 1000).cumsum() // 1
    return {
        "timestamp": MINUTE * (minutes[0] + np.arange(len(litres), dtype=float)),
        "total": litres,
    }


def forms(name: str, site: Site) -> list[Site]:
    other = {"fridge": on_change, "washer": on_change, "plug": on_change, "tap": as_total}
    convert = other.get(name.split("-")[0])
    return [site, [convert(trace) for trace in site]] if convert else [site]


def weeks_of(trace: Trace) -> float:
    return len(np.unique(trace["timestamp"] // DAY)) / 7


def weekly_rates(counts: Iterable[tuple[str, list[float]]]) -> dict[str, tuple[float, float]]:
    """For each kind of trace: alerts a source-week, and alerts in a source's first week.

    Each trace gives its name, then its alerts, source-weeks, first week's alerts and sources.
    """
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
    for name, each in counts:
        totals[name.split("-")[0]] += each
    return {kind: (t[0] / t[1], t[2] / t[3]) for kind, t in totals.items()}


def quiet(product: Product) -> Verdict:
    """Alerts on healthy traces, averaged over kinds. Their gaps are real, so silences pass."""

    def count(name: str, site: Site) -> tuple[str, list[float]]:
        start = min(t["timestamp"][0] for t in site)
        found = alerts(product, site, max(t["timestamp"][-1] for t in site))
        ages = [seconds(e) - start for e in found if e["reason"] != "silent"]
        weeks = sum(map(weeks_of, site))
        return name, [len(ages), weeks, sum(age < WEEK for age in ages), len(site)]

    runs = [(name, form) for name, site in sites(product.data) for form in forms(name, site)]
    with ThreadPoolExecutor(2) as pool:
        counts = list(pool.map(count, *zip(*runs, strict=True)))
    for kind, (rate, first) in weekly_rates(counts).items():
        print(f"  {kind}: {rate:.2f}; in the first week {first:.2f}")
    return in_parts(quiet_verdict, counts, [name in SET_ASIDE for name, _ in counts])


def quiet_verdict(counts: list[tuple[str, list[float]]]) -> Verdict:
    rate, first = np.mean(list(weekly_rates(counts).values()), axis=0)
    figure = (
        f"{rate:.3f} alerts a source-week (at most 0.15); {first:.2f} in the first (at most 0.4)"
    )
    return rate <= 0.15 and first <= 0.4, figure


def continued(trace: Trace, onset: int, step: int, **fields: np.ndarray) -> Trace:
    before = select(trace, trace["timestamp"] < onset)
    after = {"timestamp": onset + step * np.arange(len(next(iter(fields.values()))))} | fields
    return {k: np.concatenate([before[k], after[k]]) for k in before}


def altered(field: str, change: Callable[[np.ndarray, np.ndarray, float], np.ndarray]) -> Injection:
    """`change` takes the values, the seconds since the onset, and the last healthy value."""

    def inject(trace: Trace, onset: int, allowed: int) -> Trace:
        values, age = trace[field], trace["timestamp"] - onset
        return trace | {
            field: np.where(age >= 0, change(values, age, values[age < 0][-1]), values).round(2)
        }

    return inject


def runs_on(trace: Trace, onset: int, allowed: int) -> Trace:
    running = trace["power"][(trace["power"] > 40) & (trace["timestamp"] < onset)]
    low, high = np.quantile(running, [0.25, 0.6])
    return continued(
        trace,
        onset,
        MINUTE,
        power=np.resize(running[(running >= low) & (running <= high)], allowed // MINUTE),
    )


def works_harder(trace: Trace, onset: int, allowed: int) -> Trace:
    """Its last days again, with runs stretched and rests cut, each by up to half."""
    recent = np.tile(trace["power"][trace["timestamp"] < onset][-4000:], 4)
    power: list[float] = []
    for spell in np.split(recent, np.flatnonzero(np.diff(recent > 40)) + 1):
        factor = (1 + 0.5 * min(len(power) * MINUTE / (4 * DAY), 1)) ** (1 if spell[0] > 40 else -1)
        power += spell[
            np.linspace(0, len(spell) - 1, max(round(len(spell) * factor), 1)).astype(int)
        ].tolist()
    return continued(trace, onset, MINUTE, power=np.array(power))


def leaks(trace: Trace, onset: int, allowed: int) -> Trace:
    """0.3 litres a minute."""
    return continued(
        trace, onset, 1, flow=np.random.default_rng(onset).normal(5, 0.5, allowed).round()
    )


def stops_reporting(trace: Trace, onset: int, allowed: int) -> Trace:
    return select(trace, trace["timestamp"] < onset)


def freezes(trace: Trace, onset: int, allowed: int) -> Trace:
    for field in list(trace)[1:]:
        trace = altered(field, lambda v, age, last: np.full_like(v, last))(trace, onset, allowed)
    return trace


# The fault, the kind of trace, least days of history, the time allowed, trials a file, the change.
FAULTS: list[tuple[str, str, int, int, int, Injection]] = [
    ("fridge dead", "fridge", 7, 5 * HOUR, 2, altered("power", lambda v, age, last: 0 * v)),
    ("fridge door ajar", "fridge", 7, 5 * HOUR, 2, runs_on),
    ("fridge works harder", "fridge", 7, WEEK, 1, works_harder),
    (
        "washer's heater dead",
        "washer",
        42,
        2 * WEEK,
        2,
        altered("power", lambda v, age, last: np.where(v > 500, 60 + v % 50, v)),
    ),
    ("leak", "tap", 21, 3 * HOUR, 3, leaks),
    ("inverter dead", "solar", 30, 2 * DAY, 6, altered("power", lambda v, age, last: 0 * v)),
    (
        "window open",
        "rooms",
        21,
        5 * HOUR,
        5,
        altered("temperature", lambda v, age, last: v - np.minimum(5, 2.5 * age / HOUR)),
    ),
    (
        "one room drifts",
        "rooms",
        21,
        3 * DAY,
        5,
        altered("temperature", lambda v, age, last: v + np.minimum(3, 2 * age / DAY)),
    ),
    ("room sensor frozen", "rooms", 21, DAY, 4, freezes),
    ("room sensor silent", "rooms", 21, 12 * HOUR, 4, stops_reporting),
]


def is_fit(fault: str, trace: Trace, onset: int, allowed: int) -> bool:
    """Whether the real trace gives the fault a fair chance to show."""
    time = trace["timestamp"]
    around = np.r_[
        onset - DAY,
        time[(time > onset - DAY) & (time < onset + min(allowed, DAY))],
        onset + min(allowed, DAY),
    ]
    if np.diff(around).max() > 4 * HOUR:
        return False
    if "heater" in fault:
        days = np.unique(time[trace["power"] > 500] // DAY) * DAY - onset
        return bool(
            ((days > 0) & (days < allowed - DAY)).sum() >= 3
            and ((days < 0) & (days > -4 * WEEK)).sum() >= 6
        )
    return fault == "fridge works harder" or bool(time[-1] > onset + allowed)


def trials(product: Product) -> Iterator[Trial]:
    rng = np.random.default_rng(product.seed)
    for fault, kind, history, allowed, count, inject in FAULTS:
        for name, site in sites(product.data, kind):
            for _ in range(count):
                victim = int(rng.integers(len(site)))
                time = site[victim]["timestamp"]
                onsets = rng.integers(time[0] + history * DAY, time[-1], 500).tolist()
                onset = next(o for o in onsets if is_fit(fault, site[victim], o, allowed))
                broken = [
                    inject(t, onset, allowed) if i == victim else t for i, t in enumerate(site)
                ]
                cut = [
                    select(
                        t, (t["timestamp"] > onset - 60 * DAY) & (t["timestamp"] < onset + allowed)
                    )
                    for t in broken
                ]
                for form in forms(name, cut):
                    yield Trial(name, fault, form, victim, onset, allowed)


def by_fault(delays: Iterable[tuple[str, float]]) -> dict[str, list[float]]:
    found = defaultdict(list)
    for fault, late in delays:
        found[fault].append(late)
    return found


def shares_caught(delays: Iterable[tuple[str, float]]) -> list[float]:
    """Of each fault. The delay of one that was missed is infinite."""
    return [np.isfinite(each).mean() for each in by_fault(delays).values()]


def faults(product: Product) -> Verdict:
    """Faults put into real traces: an alert must name the source in time. Averaged over faults."""

    def delay(trial: Trial) -> tuple[str, float]:
        _, fault, site, victim, onset, allowed = trial
        found = [
            e for e in alerts(product, site, onset + allowed) if e["source"] == f"device{victim}"
        ]
        ages = [
            seconds(e) - onset for e in found if (e["reason"] == "silent") == ("silent" in fault)
        ]
        return fault, min((age for age in ages if 0 <= age <= allowed), default=np.inf)

    tried = list(trials(product))
    with ThreadPoolExecutor(2) as pool:
        delays = list(pool.map(delay, tried))
    for fault, each in by_fault(delays).items():
        median = np.median(each) / HOUR
        print(f"  {fault}: {np.isfinite(each).sum()}/{len(each)}; median {median:.1f} h")
    return in_parts(faults_verdict, delays, [trial.name in SET_ASIDE for trial in tried])


def faults_verdict(delays: list[tuple[str, float]]) -> Verdict:
    shares = shares_caught(delays)
    figure = f"{np.mean(shares):.0%} caught (needs 85%); worst kind {min(shares):.0%} (needs 50%)"
    return np.mean(shares) >= 0.85 and min(shares) >= 0.5, figure


if __name__ == "__main__":
    sys.exit(main(__doc__, quiet, faults))
