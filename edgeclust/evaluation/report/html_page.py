"""Choose what fits on the page, and render it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from edgeclust.detection import wording
from edgeclust.detection.wording import Notation
from edgeclust.engine.engine_status import Status
from edgeclust.evaluation.quality import Quality
from edgeclust.evaluation.report import browsing_view, chart_data, source_view
from edgeclust.evaluation.report.episodes import Episode
from edgeclust.evaluation.report.grades import grade
from edgeclust.evaluation.report.history import MOST_CHANGES, History, Key, buckets
from edgeclust.evaluation.report.site_clock import SiteClock
from edgeclust.evaluation.report.trace import INCIDENT_WEIGHT
from edgeclust.events import duration, rounded
from edgeclust.text import printable

MOST_BYTES = 9_500_000
# What a page has room for. All are halved until it fits.
BUCKETS = 60_000
SOURCES = 2000
INCIDENTS = 1000
EVENTS = 4000
"""Cluster changes, and as many notices."""
OUTCOMES = {
    "new_normal": "then taken as normal",
    "accepted": "then accepted",
    "false_alarm": "then called a false alarm",
    "muted": "then muted",
    "superseded": "then another took over",
    "forgotten": "then no longer watched",
}


def draw(
    title: str,
    status: Status,
    history: History,
    quality: Quality | None = None,
    zone: str | None = None,
) -> str:
    history.finish(status)
    quality = quality if quality and quality.records else None
    room = 1.0
    while True:
        page = PageContent(status, history, quality, room).render(title, zone)
        room /= 2
        if len(page.encode()) <= MOST_BYTES or not int(room * INCIDENTS):
            return page


class PageContent:
    """The content of a page that has `room`, a share of the usual space."""

    def __init__(
        self, status: Status, history: History, quality: Quality | None, room: float
    ) -> None:
        self.status, self.history, self.quality, self.room = status, history, quality, room
        self.span = history.span(status)
        self.reports = {(source.stream, source.source): source for source in status.sources}
        self.browsing = {each.name: each for each in status.streams if each.kind == "browsing"}
        self.changes = list(history.changes)[-int(room * EVENTS) :]

        everything = sorted(history.incidents.values(), key=lambda i: i.urgency, reverse=True)
        self.incidents = everything[: int(room * INCIDENTS)]
        self.numbered = sorted(self.incidents, key=lambda each: each.start)
        for incident in everything:
            incident.number = 0
        for number, incident in enumerate(self.numbered, 1):
            incident.number = number
        self.incidents_of: defaultdict[Key, list[Episode]] = defaultdict(list)
        for incident in everything:
            for name in incident.members or [incident.source]:
                self.incidents_of[incident.stream, name].append(incident)
        self.troubled = len(self.incidents_of)

        # Among sources in one state, that with the most urgent incident comes first.
        keys = {**self.incidents_of, **dict.fromkeys(sorted({*history.traces, *self.reports}))}
        order = list(source_view.STATE_TITLES)
        self.everyone = sorted(map(self._source, keys), key=lambda s: order.index(s.state))
        self.sources = self.everyone[: int(room * SOURCES)]
        self._add_events()
        self._add_readings()

    def render(self, title: str, zone: str | None) -> str:
        status, history = self.status, self.history
        clock = SiteClock(zone, self.span)
        grades = self.quality and grade(self.quality)
        shared = {
            "span": self.span,
            "dated": clock.is_dated,
            "sources": self.sources,
            "browsing": self._browsing_views(),
            "grades": grades,
        }
        charts = shared | {"incidents": self.numbered, "offsets": clock.offsets()}
        data = printable(msgspec.json.encode(charts).decode(), json.dumps)
        return self._template(clock).render(
            shared,
            title=title,
            zone=clock.name,
            records=history.records or status.messages.received,
            replayed=bool(history.records),
            source_count=len(self.everyone),
            states=source_view.STATE_TITLES,
            state_counts=Counter(source.state for source in self.everyone),
            incidents=self.incidents,
            incident_count=len(history.incidents) + history.incidents_dropped,
            open_count=sum(each.end is None for each in history.incidents.values()),
            outcomes=OUTCOMES,
            troubled=self.troubled,
            several_streams=len(status.streams) > 1,
            # With no "<" in it, no name can end the script element that holds it.
            data=Markup(data.replace("<", "\\u003c")),
        )

    def _source(self, key: Key) -> source_view.SourceView:
        report, trace = self.reports.get(key), self.history.traces.get(key)
        incidents = self.incidents_of.get(key, [])
        return source_view.SourceView(
            stream=key[0],
            name=key[1],
            noun="group" if key[0] in self.browsing else "mode",
            state=source_view.state_of(report, incidents),
            records=trace.records if trace else report.records if report else 0,
            span=(trace.start, trace.end) if trace else self.span,
            warm_up=report.warm_up if report else 1.0,
            incidents=[each.number for each in incidents if each.number],
            latest_trouble=max((each.bouts[-1][1] for each in incidents), default=0.0),
        )

    def _add_events(self) -> None:
        faults = self.quality and self.quality.faults()
        faults_of = _by_source(faults.found if faults else [])
        notices_of = _by_source(list(self.history.notices)[-int(self.room * EVENTS) :])
        changes_of = _by_source(self.changes)
        for source in self.sources:
            key = source.key
            source.faults, source.notices = faults_of[key], notices_of[key]
            if source.stream not in self.browsing:
                report, trace = self.reports.get(key), self.history.traces.get(key)
                source.changes = changes_of[key]
                seen = trace.clusters if trace else Counter[int]()
                source_view.add_modes(source, report.clusters if report else [], seen)

    def _add_readings(self) -> None:
        """Sources with incidents get more of the room."""
        history, demands = self.history, {}
        for source in self.sources:
            report = self.reports.get(source.key)
            panels = min(len(report.fields) if report else 1, chart_data.MOST_PANELS)
            demands[source.key] = INCIDENT_WEIGHT if source.incidents else 1, panels + 2
        total = sum(weight * series for weight, series in demands.values())
        for source in self.sources:
            share = buckets(self.room * BUCKETS * demands[source.key][0] / total)
            incidents = self.incidents_of.get(source.key, [])
            if trace := history.traces.get(source.key):
                source_view.add_trace(source, trace, incidents, share)
            elif stored := history.stored(source.key):
                source_view.add_stored(source, stored, incidents, share)
                self.span = min(self.span[0], source.span[0]), max(self.span[1], source.span[1])
            report, peers = self.reports.get(source.key), history.peers_of(source.key)
            for mode in source.modes:
                mode.fields = [f for f in mode.fields if f.name not in source.fields_left_out]
            notations = report.notation if report else {}
            for panel in source.panels:
                panel.notation = notations.get(panel.name, Notation())
                panel.peers = peers.get(panel.name, [])

    def _browsing_views(self) -> list[browsing_view.BrowsingView]:
        history, changes = self.history, self.changes
        is_whole = len(changes) == len(history.changes) < MOST_CHANGES and not history.is_resumed
        return [
            browsing_view.build(
                stream,
                [source for source in self.everyone if source.stream == name],
                [change for change in changes if change.stream == name],
                self.span[1],
                is_whole=is_whole,
            )
            for name, stream in self.browsing.items()
        ]

    def _template(self, clock: SiteClock) -> jinja2.Template:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "templates"),
            autoescape=True,
            finalize=lambda value: printable(value) if type(value) is str else value,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters |= {
            "when": clock.when,
            "duration": duration,
            "figure": lambda score: wording.number(rounded(score, 3)),
            "usual": wording.span,
            "counted": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
            "incident": lambda number: self.numbered[number - 1],
        }
        return environment.get_template("page.html")


def _by_source(items: Iterable[Any]) -> defaultdict[Key, list[Any]]:
    found: defaultdict[Key, list[Any]] = defaultdict(list)
    for item in items:
        found[item.stream, item.source].append(item)
    return found
