"""What each detector is worth: the main figures with all of them, and with each left out.

    python -m tools.ablation DATA

The data and the measures are those of score_wide.py and score_home.py. For speed, each source
goes alone and straight to a monitor and an alarm. So nothing is silent and nothing has peers,
and the figures differ a little from those of the whole product.
"""

import argparse
import multiprocessing
import sys
from collections.abc import Iterator
from functools import cache, partial
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeclust import config
from edgeclust.detection import detectors
from edgeclust.detection.alarm import Alarm, Step
from edgeclust.detection.constants import WARM_UP
from edgeclust.detection.sampler import REPEAT, Sampler
from edgeclust.engine.sensors.counters import Counter
from edgeclust.engine.sensors.features import RATE_SUFFIX
from edgeclust.engine.sensors.modes import Modes
from edgeclust.meaning.rules import is_load
from edgeclust.storage.scratch import ScratchPages
from tools.markdown import print_table

sys.path.append(str(Path(__file__).parent))  # the scoring scripts import each other by bare name

import score
import score_home
import score_wide

REGISTRIES = detectors.OF_A_READING, detectors.OF_A_FIELD, detectors.OF_A_SOURCE
ALWAYS_IN = "level", "peers"
"""Screening rests on the first, and the second has nothing to say of a source alone."""
SEED = 1
UNLEARNED = 2
"""A source's first rows, which the engine spends on admitting it."""


class Source(NamedTuple):
    names: tuple[str, ...]
    times: np.ndarray
    points: np.ndarray
    distances: np.ndarray
    """From the source's modes, which no detector affects."""


class Cases(NamedTuple):
    labelled: list[tuple[score.Row, list[tuple[int, int]], Source]]
    """Each file's entry in the index, its anomalous windows and its readings."""
    healthy: list[tuple[str, float, Source]]
    """Each trace's name, its weeks and its readings."""
    broken: list[tuple[str, int, Source]]
    """Each trial's fault, its onset and its readings, which end with the time allowed."""


def source_of(trace: score_home.Trace) -> Source:
    fields = dict(trace)
    times = np.maximum.accumulate(fields.pop("timestamp"), dtype=float)
    if "total" in fields:
        fields["total" + RATE_SUFFIX] = list(rates(times, fields.pop("total")))
    points = np.column_stack(list(fields.values())).astype(float)
    is_known = ~np.isnan(points).all(axis=1)
    modes = Modes(config.StreamConfig(topics=("#",)), ScratchPages(), lambda field: field)
    sampler, distances = Sampler(), np.full(len(times), nan)
    for row in np.flatnonzero(is_known)[UNLEARNED:].tolist():
        point = points[row].tolist()
        if (held := sampler.take(point, float(times[row]), False)) != REPEAT:
            distances[row] = modes.observe(point, held, row >= WARM_UP, not sampler.is_surplus)
    return Source(tuple(fields), times, points, distances)


def rates(times: np.ndarray, totals: np.ndarray) -> Iterator[float]:
    counter = Counter(float(totals[0]), None)
    for time, total in zip(times.tolist(), totals.tolist(), strict=True):
        counter.update(total, time)
        yield nan if counter.rate is None else counter.rate


@cache
def cases(data: Path) -> Cases:
    product, found = score.Product([], data, SEED), Cases([], [], [])
    for entry in score_wide.listing(data, "index.csv"):
        _, rows = next(product.files(f"wide/{entry['file'].removesuffix('.csv.gz')}"))
        columns = [np.array([float(r[k] or nan) for r in rows]) for k in list(rows[0])[:-1]]
        trace = {"timestamp": columns[0]} | {f"f{i}": each for i, each in enumerate(columns[1:])}
        found.labelled.append((entry, score.labelled_windows(rows), source_of(trace)))
    for name, site in score_home.sites(data):
        for form in score_home.forms(name, site):
            found.healthy.extend((name, score_home.weeks_of(t), source_of(t)) for t in form)
    for trial in score_home.trials(product):
        if "silent" not in trial.fault:
            found.broken.append((trial.fault, trial.onset, source_of(trial.site[trial.victim])))
    return found


def watch(source: Source) -> tuple[np.ndarray, list[int]]:
    """Each row's score, and the rows that alert."""
    # The monitor copies the registries as it is imported, so that must wait for `figures`.
    from edgeclust.detection.monitor import Monitor, of_a_field

    monitor, sampler, alarm = Monitor(1.0), Sampler(), Alarm()
    monitor.arrange([of_a_field(is_load(name)) for name in source.names], source.names)
    start, latest, is_open, scores, alerts = float(source.times[UNLEARNED]), 0.0, False, [], []
    rows = zip(
        source.times.tolist(), source.points.tolist(), source.distances.tolist(), strict=True
    )
    for time, point, distance in rows:
        is_judged = distance == distance  # a row that is passed over has none
        if is_judged:
            held = sampler.take(point, time, False)
            sampler.describe(monitor.sample, time, 0.0)
            latest = monitor.observe(point, held, distance, True)
        scores.append(latest)
        if latest >= 1 or is_open:
            news = is_judged and monitor.news
            step = alarm.take(latest, time - start, False, news, not monitor.stop)
            is_open = alarm.is_open
            if step is Step.ALERT:
                alerts.append(len(scores) - 1)
            elif step is Step.ADOPT:
                monitor.accept()
                latest = 0.0
            elif step in (Step.RECOVER, Step.TOLERATE):
                monitor.settle(step is Step.TOLERATE)
                latest = min(latest, monitor.score)
    return np.array(scores), alerts


def wide_figures(data: Path) -> tuple[float, float]:
    """Event F1 and VUS-PR."""
    runs = []
    for entry, windows, source in cases(data).labelled:
        scores, alerts = watch(source)
        first_field = np.nan_to_num(source.points[:, 0])
        runs.append(score_wide.Run(entry, windows, first_field, scores, scores >= 1, alerts))
    ranked = {row["file"] for row in score_wide.listing(data, "published.csv")}
    return (
        np.mean([score_wide.event_f1(each)[0] for each in score_wide.by_family(runs).values()]),
        np.mean([score_wide.vus_pr(run) for run in runs if run.entry["file"] in ranked]),
    )


def home_figures(data: Path) -> tuple[float, float]:
    """Alerts a healthy source-week, and the share of faults caught."""
    counts, delays = [], []
    for name, weeks, source in cases(data).healthy:
        ages = source.times[watch(source)[1]] - source.times[0]
        counts.append((name, [len(ages), weeks, sum(ages < score.WEEK), 1]))
    for fault, onset, source in cases(data).broken:
        ages = source.times[watch(source)[1]] - onset
        delays.append((fault, min(ages[ages >= 0], default=np.inf)))
    return (
        np.mean([rate for rate, _ in score_home.weekly_rates(counts).values()]),
        np.mean(score_home.shares_caught(delays)),
    )


def figures(data: Path, left_out: str | None) -> list[str]:
    """One row of the table. It needs a process of its own."""
    assert "edgeclust.detection.monitor" not in sys.modules
    for registry in REGISTRIES:
        registry.pop(left_out, None)
    (f1, vus), (rate, caught) = wide_figures(data), home_figures(data)
    title = f"Without `{left_out}`" if left_out else "All"
    return [title, f"{f1:.3f}", f"{vus:.3f}", f"{rate:.3f}", f"{caught:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="holds wide/ and home/")
    data = parser.parse_args().data
    cases(data)  # now, so that every forked process inherits them
    names = [name for registry in REGISTRIES for name in registry if name not in ALWAYS_IN]
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        print_table(
            ["Detectors", "Event F1", "VUS-PR", "Alerts a source-week", "Faults caught"],
            pool.imap(partial(figures, data), [None, *names]),
        )


if __name__ == "__main__":
    main()
