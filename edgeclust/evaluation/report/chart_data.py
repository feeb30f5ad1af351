"""Readings made ready for drawing, from a trace or from a state file."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, nan

import numpy as np
from msgspec import Struct

from edgeclust.detection.constants import HOUR
from edgeclust.detection.wording import Notation
from edgeclust.engine.past import Interval
from edgeclust.evaluation.report.episodes import Episode
from edgeclust.evaluation.report.trace import CLUSTER, FLAGGED, HIGH, LOW, TIME, VALUE, Trace
from edgeclust.structures.arrays import Floats

MOST_PANELS = 8
MOST_DOTS = 600
LONGEST_PAUSE = 2 * HOUR
"""Stored intervals that are further apart have unknown readings between them."""

Steps = list[tuple[float, float, float]]
"""Each is a time, and the low and high that hold from then until the next."""


class Series(Struct):
    name: str
    times: list[float]
    values: list[float]
    clusters: list[int]
    flagged: list[int]
    """Positions in the lists above."""
    notation: Notation = Notation()
    expected: Steps = []
    ranges: Steps = []
    """A state file keeps only ranges of readings. `values` are then their midpoints."""
    peers: list[str] = []


class Scatter(Struct):
    """A sample of readings in one or two fields."""

    names: list[str]
    values: list[list[float]]
    clusters: list[int]
    flagged: list[int]


def worth_drawing(varies: Mapping[str, bool], incidents: list[Episode]) -> list[str]:
    """The fields that alerts blame most come first. Others are left out if they never change."""
    cited = [alert.fields for incident in incidents for alert in incident.alerts]
    blame = Counter(fields[0].name for fields in cited if fields)
    blame.update({field.name for fields in cited for field in fields})
    names = [name for name in varies if varies[name] or blame[name]]
    return sorted(names or varies, key=lambda name: -blame[name])


def traced_series(trace: Trace, name: str, buckets: int) -> Series:
    found = series(name, trace.thinned(trace.fields[name], buckets))
    found.expected = _steps(trace.band(name, buckets)[:, [TIME, LOW, HIGH]])
    found.expected += [(trace.end, low, high) for _, low, high in found.expected[-1:]]
    return found


def stored_series(name: str, intervals: list[Interval], buckets: int) -> Series:
    """Neighbouring intervals are joined until they fit."""
    table = np.array([(*each[:4], *(each.expected or (nan, nan))) for each in intervals])
    start, end, low, high, least, most = table.T
    is_after_pause = start - np.r_[-np.inf, end[:-1]] > LONGEST_PAUSE
    is_first = is_after_pause | (np.arange(len(table)) % ceil(len(table) / buckets) == 0)
    firsts = np.flatnonzero(is_first)
    bounds = (np.fmin, low), (np.fmax, high), (np.fmin, least), (np.fmax, most)
    rows = np.column_stack([start[firsts], *(pick.reduceat(each, firsts) for pick, each in bounds)])
    # The last before a pause is repeated at its end, since no other step ends it.
    lasts = np.flatnonzero(np.r_[is_after_pause[1:], True])
    closing = np.column_stack([end[lasts], rows[is_first.cumsum()[lasts] - 1, 1:]])
    rows = np.concatenate((rows, closing))
    rows = rows[rows[:, 0].argsort(kind="stable")]
    ranges, band = _steps(rows[:, :3]), rows[~np.isnan(rows[:, 3])][:, [0, 3, 4]]
    times, middles = [time for time, _, _ in ranges], _rounded(rows[:, 1] / 2 + rows[:, 2] / 2)
    return Series(name, times, middles, [], [], expected=_steps(band), ranges=ranges)


def series(name: str, points: Floats) -> Series:
    clusters, flagged = points[:, CLUSTER].astype(int), np.flatnonzero(points[:, FLAGGED])
    times, values = points[:, TIME].round(3).tolist(), _rounded(points[:, VALUE])
    return Series(name, times, values, clusters.tolist(), flagged.tolist())


def _steps(rows: Floats) -> Steps:
    time, low, high = rows.T
    return list(zip(time.round(3).tolist(), _rounded(low), _rounded(high), strict=True))


def _rounded(values: Floats) -> list[float]:
    """Enough digits to tell 100,000 steps across the values' own range."""
    with np.errstate(all="ignore"):
        ratio = np.abs(values).max(initial=0) / np.ptp(values) if len(values) else 1
        digits = 6 + int(np.clip(np.nan_to_num(np.log10(ratio)), 0, 11))
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


@np.errstate(all="ignore")
def plane(trace: Trace, fields: list[str], buckets: int) -> Scatter | None:
    """The field that best tells the modes apart, and the one that adds most to it."""
    rows = trace.sampled(min(buckets, MOST_DOTS))
    table = rows[:, [VALUE + trace.fields[name] for name in fields]]
    whole = ~np.isnan(table).any(axis=1)
    table, clusters = table[whole], rows[whole, CLUSTER].astype(int)
    if not table.size:
        return None
    standard = np.nan_to_num((table - table.mean(axis=0)) / table.std(axis=0))
    parts = (standard[clusters == cluster] for cluster in np.unique(clusters))
    explained = sum(np.square(part.sum(axis=0)) / len(part) for part in parts) / len(table)
    merit = explained + 0.01 * standard.any(axis=0)
    first = int(merit.argmax())
    merit *= 1 - np.square((standard * standard[:, [first]]).mean(axis=0))
    # A field with few distinct values would pile the dots on top of each other.
    merit *= np.log([len(np.unique(column)) for column in table.T])
    merit[first] = -1
    axes = [first, int(merit.argmax())][: len(fields)]
    names = [fields[axis] for axis in axes]
    flagged = np.flatnonzero(rows[whole, FLAGGED]).tolist()
    return Scatter(names, [_rounded(table[:, axis]) for axis in axes], clusters.tolist(), flagged)
