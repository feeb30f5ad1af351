"""How well `run_finished` matches the programmes in traces of real appliances.

python -m tools.programmes FOLDER [PATTERN]

Each trace is a `.csv.gz` of `timestamp` and fields; those named `washer-*` run programmes. A true
programme is labelled with hindsight: readings above 10 W, with no rest of over 30 minutes, that
span 20 minutes and use 0.1 kWh. A rest of 3 minutes parts two loads if each side spans 45 minutes
and reaches 1 kW. Events on any other trace are false.
"""

import csv
import gzip
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from math import inf
from pathlib import Path

import numpy as np

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.records import Reading, Tick
from edgeclust.storage.scratch import ScratchPages

MINUTE, HOUR = 60, 3600
ALLOWED = 15 * MINUTE


def traces(path: Path) -> Iterator[list[Reading]]:
    sources = defaultdict(list)
    with gzip.open(path, "rt") as file:
        rows = csv.DictReader(file)
        names = tuple(name for name in rows.fieldnames if name not in ("timestamp", "entity"))
        for row in rows:
            values = [float(row[name]) for name in names]
            sources[row.get("entity")].append(Reading("a", float(row["timestamp"]), names, values))
    yield from sources.values()


def on_change(readings: list[Reading]) -> list[Reading]:
    """As a plug reports: on a change of 5 W, or after an hour."""
    kept = readings[:1]
    for reading in readings:
        last = kept[-1]
        if abs(reading.values[0] - last.values[0]) >= 5 or reading.time - last.time >= HOUR:
            kept.append(reading)
    return kept


def programmes(readings: list[Reading]) -> Iterator[tuple[float, float]]:
    """The time of each one's first and last working reading, from a trace of one a minute."""
    times, watts = np.array([(each.time, each.values[0]) for each in readings]).T

    def is_load(rows: np.ndarray) -> bool:
        return np.ptp(times[rows]) >= 45 * MINUTE and watts[rows].max() >= 1000

    def loads(rows: np.ndarray) -> list[np.ndarray]:
        gaps = np.diff(times[rows])
        for cut in sorted(np.flatnonzero(gaps > 3 * MINUTE) + 1, key=lambda cut: -gaps[cut - 1]):
            if is_load(rows[:cut]) and is_load(rows[cut:]):
                return loads(rows[:cut]) + loads(rows[cut:])
        return [rows]

    working = np.flatnonzero(watts > 10)
    for session in np.split(working, np.flatnonzero(np.diff(times[working]) > 30 * MINUTE) + 1):
        for rows in loads(session):
            if np.ptp(times[rows]) >= 20 * MINUTE and watts[rows].sum() / 60 >= 100:
                yield times[rows[0]], times[rows[-1]]


def finishes(readings: list[Reading]) -> list[float]:
    settings, engine = config.load(), Engine(ScratchPages())
    engine.configure(settings.streams, settings.limits)
    for item in (*readings, Tick(readings[-1].time + HOUR)):
        engine.feed(config.DEFAULT_STREAM, item)
    found = (event for event in engine.events if event.type == "run_finished")
    return [datetime.fromisoformat(event.time).timestamp() for event in found]


def verdict(truth: list[tuple[float, float]], told: list[float]) -> str:
    """An event belongs to the programme that it follows in time, or else to the one it is in."""
    own, stray = defaultdict(list), 0
    for time in told:
        end = next((end for start, end in truth if start <= time <= end + HOUR), inf)
        end = next((end for _, end in truth if end <= time <= end + ALLOWED), end)
        own[end].append(time - end)
        stray += end == inf
    delays = [own[end] for _, end in truth]
    good = sum(len(each) == 1 and 0 <= each[0] <= ALLOWED for each in delays)
    early = sum(min(each, default=0) < 0 for each in delays)
    return (
        f"{good} of {len(truth)} ({good / len(truth):.0%}) gave exactly one in time; "
        f"{delays.count([])} gave none, {early} gave one early; {stray} other events"
    )


def main(folder: str, pattern: str = "*") -> None:
    for path in sorted(Path(folder).glob(f"{pattern}.csv.gz")):
        for readings in traces(path):
            forms = {"as recorded": readings}
            if readings[0].names == ("power",):
                forms["on change"] = on_change(readings)
            truth = list(programmes(readings)) if path.name.startswith("washer") else []
            for form, each in forms.items():
                told = finishes(each)
                found = verdict(truth, told) if truth else f"{len(told)} events"
                print(f"{path.name}, {form}: {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
