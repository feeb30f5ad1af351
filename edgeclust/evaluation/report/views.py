"""The page's content as plain data, for its template and its charts alike."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from edgeclust.engine.model import ClusterStatus
from edgeclust.engine.status import StreamReport
from edgeclust.evaluation.report.history import Change, Incident
from edgeclust.evaluation.report.trace import CLUSTER, FLAGGED, SCORE, TIME, TRUTH, VALUE, Trace
from edgeclust.events import Field
from edgeclust.structures.arrays import Floats
from edgeclust.structures.tracker import NOISE

MOST_PANELS = 8
MOST_MODES = 12
MOST_CLIENTS = 100
MOST_DOTS = 600


class Series(Struct):
    name: str
    times: list[float]
    values: list[float]
    clusters: list[int]
    flagged: list[int]
    """Positions in the lists above."""


class Mode(Struct):
    """A cluster, present or past."""

    id: int
    share: float
    alive: bool
    name: str | None = None
    fields: list[Field] = []
    members: list[str] = []


class Plane(Struct):
    """A sample of readings in one or two fields."""

    names: list[str]
    values: list[list[float]]
    clusters: list[int]
    flagged: list[int]


class Source(Struct, kw_only=True):
    stream: str
    name: str
    noun: str
    """What its clusters are called."""
    records: int
    warm_up: float
    incidents: list[Incident]
    changes: list[Change] = []
    modes: list[Mode] = []
    span: tuple[float, float] | None = None
    warm_at: float | None = None
    panels: list[Series] = []
    thinned: bool = False
    fields_left_out: list[str] = []
    score: Series | None = None
    truth: Series | None = None
    plane: Plane | None = None


class Client(Struct):
    name: str
    stays: list[tuple[float, float, int]]
    """From when to when it was in which group."""
    incidents: list[Incident]


class Crowd(Struct):
    """A browsing stream. Its clients' identities are never copied here."""

    name: str
    size: int
    clients: list[Client]
    modes: list[Mode]
    changes: list[Change]
    hierarchy: Any
    noun: str = "group"


def add_readings(source: Source, trace: Trace, buckets: int, truth: bool) -> None:
    """Draw the fields that alerts blame most, and none that never changes."""
    cited = [alert.fields for incident in source.incidents for alert in incident.alerts]
    blame = Counter(fields[0].name for fields in cited if fields)
    blame.update({field.name for fields in cited for field in fields})
    varied = [name for name, number in trace.fields.items() if trace.varies(number)]
    candidates = varied or list(trace.fields)
    chosen = sorted(candidates, key=lambda name: -blame[name])[:MOST_PANELS]
    source.span, source.warm_at = (trace.start, trace.end), trace.warm_at
    source.panels = [_series(name, trace.thinned(trace.fields[name], buckets)) for name in chosen]
    source.fields_left_out = [name for name in trace.fields if name not in chosen]
    source.score = _series("score", trace.thinned(SCORE, buckets))
    source.thinned = len(source.score.times) < trace.count
    if truth:
        source.truth = _series("label", trace.thinned(TRUTH, buckets))
    if candidates:
        source.plane = _plane(
            trace.sampled(min(buckets, MOST_DOTS)), {n: trace.fields[n] for n in candidates}
        )


def modes(present: list[ClusterStatus], seen: Counter[int], changes: list[Change]) -> list[Mode]:
    """The largest few. Shares are of the records `seen`, if there are any."""
    found = {c.id: Mode(c.id, c.share, True, c.name, c.fields, c.members) for c in present}
    told = {number for change in changes for number in (change.cluster, *change.others)}
    for number in (*seen, *told):
        found.setdefault(number, Mode(number, 0.0, False))
    found.pop(NOISE, None)
    if total := seen.total():
        for mode in found.values():
            mode.share = seen[mode.id] / total
        found = {number: mode for number, mode in found.items() if mode.share or number in told}
    return sorted(found.values(), key=lambda mode: -mode.share)


def crowd(
    stream: StreamReport,
    clients: Iterable[tuple[Source, Trace | None]],
    changes: list[Change],
    buckets: int,
) -> Crowd:
    moved = {change.source for change in changes if change.others}
    ranked = sorted(
        clients, key=lambda c: (not c[0].incidents, c[0].name not in moved, -c[0].records)
    )
    shown = [
        Client(source.name, _stays(trace.thinned(SCORE, buckets)), source.incidents)
        for source, trace in ranked[:MOST_CLIENTS]
        if trace
    ]
    groups = modes(stream.clusters, Counter(), changes)
    places = {name: place for place, group in enumerate(groups) for name in group.members}
    shown.sort(key=lambda each: (places.get(each.name, len(groups)), len(each.name), each.name))
    return Crowd(stream.name, len(ranked), shown, groups, changes, stream.details.get("hierarchy"))


def _stays(points: Floats) -> list[tuple[float, float, int]]:
    times, groups = points[:, TIME].tolist(), points[:, CLUSTER].astype(int)
    starts = [0, *(np.flatnonzero(np.diff(groups)) + 1).tolist()]
    spans = zip(starts, [*starts[1:], -1], strict=True)
    return [(times[start], times[end], int(groups[start])) for start, end in spans]


def _series(name: str, points: Floats) -> Series:
    return Series(
        name,
        [round(time, 3) for time in points[:, TIME].tolist()],
        _brief(points[:, VALUE]),
        points[:, CLUSTER].astype(int).tolist(),
        np.flatnonzero(points[:, FLAGGED]).tolist(),
    )


def _brief(values: Floats) -> list[float]:
    """Enough digits to tell 100,000 steps across the values' own range."""
    with np.errstate(all="ignore"):
        ratio = np.abs(values).max(initial=0) / np.ptp(values) if len(values) else 1
        digits = 6 + int(np.clip(np.nan_to_num(np.log10(ratio)), 0, 11))
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


@np.errstate(all="ignore")
def _plane(rows: Floats, fields: dict[str, int]) -> Plane | None:
    """The field that best tells the modes apart, and the one that adds most to it."""
    table = rows[:, [VALUE + number for number in fields.values()]]
    whole = ~np.isnan(table).any(axis=1)
    table, clusters = table[whole], rows[whole, CLUSTER].astype(int)
    if not len(table):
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
    names = [list(fields)[axis] for axis in axes]
    flagged = np.flatnonzero(rows[whole, FLAGGED]).tolist()
    return Plane(names, [_brief(table[:, axis]) for axis in axes], clusters.tolist(), flagged)
