"""Choose what fits on the page, and render it."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from edgeclust.engine.status import Status
from edgeclust.evaluation.detection import anomalous_senses
from edgeclust.evaluation.quality import MOST_SPANS, Quality
from edgeclust.evaluation.report import views
from edgeclust.evaluation.report.history import (
    Change,
    History,
    Incident,
    Key,
    buckets,
    seconds,
)
from edgeclust.events import duration
from edgeclust.text import printable

MOST_BYTES = 9_500_000
# What a page has room for. All are halved until it fits.
BUCKETS = 60_000
SOURCES = 600
INCIDENTS = 1000
CHANGES = 2000
EARLIEST_DATE = 10 * 365 * 86400
"""Times before this count seconds from the start of a table, rather than from 1970."""
PALETTE = (
    *("#2b7bba", "#f0a202", "#2e9e6b", "#8e63ce", "#17b6c9", "#9c6b43"),
    *("#a3b420", "#e08ac4", "#27408b", "#0b6b63", "#7fb5e6", "#6b6b1f"),
)
"""Red is kept for incidents, and grey for readings in no cluster."""


def draw(title: str, status: Status, history: History, quality: Quality | None = None) -> str:
    history.finish(status)
    quality = quality if quality and quality.records else None
    room = 1.0
    while len((page := _render(title, status, history, quality, room)).encode()) > MOST_BYTES:
        if not int(room * SOURCES):
            break
        room /= 2
    return page


def _render(
    title: str, status: Status, history: History, quality: Quality | None, room: float
) -> str:
    incidents = sorted(history.incidents.values(), key=lambda each: -each.score)
    incidents = sorted(incidents[: int(room * INCIDENTS)], key=lambda each: each.start)
    for number, incident in enumerate(incidents, 1):
        incident.number = number
    changes = list(history.changes)[-int(room * CHANGES) :]
    everyone = _sources(status, history, incidents, changes)
    sensors = [source for source in everyone if source.noun == "mode" or source.incidents]
    shown = sensors[: int(room * SOURCES)]
    truth = bool(quality and anomalous_senses(quality.overall().tally))
    _add_readings(shown, history, room, truth)
    start, end = _span(status, history)
    dated = end >= EARLIEST_DATE
    charts = {
        "span": (start, end),
        "dated": dated,
        "palette": PALETTE,
        "sources": shown,
        "crowds": _crowds(status, history, everyone, changes, room),
        "quality": quality and _curves(quality),
    }
    data = printable(msgspec.json.encode(charts).decode(), json.dumps)
    return _template(dated).render(
        charts,
        title=title,
        records=history.records or status.messages.received,
        replayed=bool(history.records),
        source_count=len(everyone),
        sources_left_out=len(sensors) - len(shown),
        incidents=incidents,
        incident_count=len(history.incidents) + history.incidents_dropped,
        troubled=len(
            {
                (each.stream, name)
                for each in history.incidents.values()
                for name in each.members or [each.source]
            }
        ),
        measures=quality,
        several_streams=len(status.streams) > 1,
        # With no "<" in it, no name can end the script element that holds it.
        data=Markup(data.replace("<", "\\u003c")),
        plotly=Markup(get_plotlyjs()),
    )


def _sources(
    status: Status, history: History, incidents: list[Incident], changes: list[Change]
) -> list[views.Source]:
    """Those with the worst incidents first."""
    incidents_of: defaultdict[Key, list[Incident]] = defaultdict(list)
    changes_of: defaultdict[Key, list[Change]] = defaultdict(list)
    for incident in incidents:
        for name in incident.members or [incident.source]:
            incidents_of[incident.stream, name].append(incident)
    for change in changes:
        changes_of[change.stream, change.source].append(change)
    reports = {(source.stream, source.source): source for source in status.sources}
    browsing = {stream.name for stream in status.streams if stream.kind == "browsing"}
    sources = []
    for key in {**history.traces, **reports, **incidents_of}:
        report, trace = reports.get(key), history.traces.get(key)
        source = views.Source(
            stream=key[0],
            name=key[1],
            noun="group" if key[0] in browsing else "mode",
            records=trace.records if trace else report.records if report else 0,
            warm_up=report.warm_up if report else 1.0,
            incidents=incidents_of[key],
        )
        if key[0] not in browsing:
            present, seen = (
                report.clusters if report else [],
                trace.clusters if trace else Counter(),
            )
            source.changes = changes_of[key]
            source.modes = views.modes(present, seen, source.changes)[: views.MOST_MODES]
        sources.append(source)
    return sorted(sources, key=lambda s: (-max((i.score for i in s.incidents), default=0), s.name))


def _add_readings(sources: list[views.Source], history: History, room: float, truth: bool) -> None:
    traced = [(s, trace) for s in sources if (trace := history.traces.get((s.stream, s.name)))]
    claims = sum(t.weight * (min(len(t.fields), views.MOST_PANELS) + 2) for _, t in traced)
    for source, trace in traced:
        share = buckets(room * BUCKETS * trace.weight / claims)
        views.add_readings(source, trace, share, truth)


def _crowds(
    status: Status,
    history: History,
    sources: list[views.Source],
    changes: list[Change],
    room: float,
) -> list[views.Crowd]:
    return [
        views.crowd(
            stream,
            [
                (s, history.traces.get((s.stream, s.name)))
                for s in sources
                if s.stream == stream.name
            ],
            [change for change in changes if change.stream == stream.name],
            buckets(room * BUCKETS / views.MOST_CLIENTS),
        )
        for stream in status.streams
        if stream.kind == "browsing"
    ]


def _span(status: Status, history: History) -> tuple[float, float]:
    times = [time for trace in history.traces.values() for time in (trace.start, trace.end)]
    times += [incident.start for incident in history.incidents.values()]
    times += [change.time for change in history.changes]
    times += [] if history.traces else [seconds(each.last_message) for each in status.sources]
    return min(times, default=0.0), max(times, default=0.0)


def _curves(quality: Quality) -> dict[str, Any]:
    spans = quality.spans(MOST_SPANS)
    curves = {
        "adjusted Rand": [span.agreement.adjusted_rand for span in spans],
        "NMI": [span.agreement.nmi for span in spans],
        "purity": [span.agreement.purity for span in spans],
        "F-measure": [span.agreement.f_measure for span in spans],
    }
    rates = map(list, zip(*quality.rates(spans), strict=True))
    curves |= zip(("detected", "false alarms"), rates, strict=False)
    return {"times": [span.time for span in spans], "curves": curves}


def _template(dated: bool) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "when": partial(_when, dated),
        "duration": duration,
        "figure": "{:.12g}".format,
        "counted": _counted,
    }
    return environment.get_template("page.html")


def _when(dated: bool, time: float) -> str:
    return (
        f"{datetime.fromtimestamp(time, UTC):%a %d %b %Y, %H:%M:%S}" if dated else f"{time:,.0f} s"
    )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
