"""What a report remembers of a run: a trace for each source, the incidents, and the changes."""

from collections import deque
from datetime import datetime
from math import nan
from typing import Self

from msgspec import Struct

from edgeclust.engine.incidents import SILENT
from edgeclust.engine.model import Verdict
from edgeclust.engine.status import IncidentReport, Status
from edgeclust.evaluation.detection import Sense, sense
from edgeclust.evaluation.report.trace import Trace
from edgeclust.events import Event, Field
from edgeclust.records import Record

MOST_TRACES = 1000
MOST_INCIDENTS = 2000
MOST_CHANGES = 4000
MOST_PENDING = 500_000
BUCKETS = 120_000
"""In memory, among all series."""
FEWEST_BUCKETS, MOST_BUCKETS = 4, 1024
TRUTHS: dict[Sense, float] = {"no": 0, "normal": 0, "yes": 1, "noise": 1, "class": 1}

Key = tuple[str, str]
"""A stream and a source, as events name it."""


class Alert(Struct):
    time: float
    message: str
    fields: list[Field] = []


class Incident(Struct):
    stream: str
    source: str
    start: float
    reason: str
    alerts: list[Alert]
    """The one that opened it and, if it got much worse or came back, the latest."""
    score: float = 1.0
    """The highest that it reached."""
    end: float | None = None
    """When the trouble stopped, which may be well before the incident was closed."""
    ending: str = ""
    recurrences: int = 0
    number: int = 0
    """As the page counts them."""
    members: list[str] = []
    """If it is an outage, the sources on whose charts it is drawn."""


class Change(Struct):
    stream: str
    source: str
    time: float
    type: str
    cluster: int
    others: list[int]
    message: str


class History:
    """Observes a replay. Past its ceilings it drops new sources, mild incidents and old changes."""

    def __init__(self) -> None:
        self.traces: dict[Key, Trace] = {}
        self.incidents: dict[tuple[str, int | None], Incident] = {}
        self._ongoing: dict[Key, Incident] = {}
        self.changes: deque[Change] = deque(maxlen=MOST_CHANGES)
        self.records = self.incidents_dropped = self._pending = 0

    @classmethod
    def recalled(cls, status: Status) -> Self:
        """All that a state file can tell: it keeps recent events, but no readings."""
        history = cls()
        for event in status.events:
            history.event(event)
        return history

    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        self.records += 1
        if verdict is None:
            return  # and a browsing client would have no name but its address
        key = stream, verdict.source
        if verdict.score > 1 and (incident := self._ongoing.get(key)) and incident.reason != SILENT:
            incident.score = max(incident.score, verdict.score)
        trace = self.traces.get(key)
        if trace is None:
            if len(self.traces) >= MOST_TRACES:
                return
            trace = self.traces[key] = Trace()
        self._pending += trace.add(record, verdict, TRUTHS[sense(label)] if label else nan)
        if self._pending >= MOST_PENDING:
            self.settle()

    def event(self, event: Event) -> None:
        time, source = seconds(event.time), (event.stream, event.source)
        incident = self.incidents.get((event.stream, event.incident))
        if event.type == "anomaly":
            alert, score = Alert(time, event.message, event.fields or []), event.score or 1.0
            if incident is None:
                opened = Incident(*source, time, event.reason or "", [alert], score)
                opened.members = event.members or []
                opened.recurrences = event.recurrences or 0
                self._open(event.incident, opened)
            else:
                incident.alerts[1:], incident.score = [alert], max(incident.score, score)
                incident.end, incident.ending = None, ""  # it may have come back
                incident.recurrences = event.recurrences or incident.recurrences
                self._ongoing[source] = incident
        elif event.type == "anomaly_end" and incident:
            incident.end = seconds(event.stopped or event.time)
            incident.ending = event.message
            incident.recurrences = event.recurrences or incident.recurrences
            incident.members = event.members or incident.members
            self._ongoing.pop(source, None)
        elif event.cluster is not None and event.incident is None:
            what = event.type, event.cluster, event.others or [], event.message
            self.changes.append(Change(event.stream, event.source, time, *what))

    def finish(self, status: Status) -> None:
        """Add the incidents that have been open since before our events begin."""
        for outage in status.outages:
            self._recall(outage.stream, outage.name, outage)
            incident = self.incidents[outage.stream, outage.incident]
            incident.members = sorted({*incident.members, *outage.away})
        for source in status.sources:
            if source.incident:
                self._recall(source.stream, source.source, source.incident)
        self.settle()
        self.traces = {key: trace for key, trace in self.traces.items() if trace.count}

    def settle(self) -> None:
        claims = sum(trace.weight * len(trace.series) for trace in self.traces.values())
        for trace in self.traces.values():
            trace.settle(buckets(BUCKETS * trace.weight / claims))
        self._pending = 0

    def _recall(self, stream: str, source: str, found: IncidentReport) -> None:
        if (stream, found.incident) not in self.incidents:
            start = seconds(found.since)
            what = start, found.reason, [Alert(start, found.message)]
            self._open(found.incident, Incident(stream, source, *what))

    def _open(self, number: int | None, incident: Incident) -> None:
        if len(self.incidents) >= MOST_INCIDENTS:
            mildest = sorted(self.incidents, key=lambda key: self.incidents[key].score)
            for key in mildest[: MOST_INCIDENTS // 8]:
                dropped = self.incidents.pop(key)
                if self._ongoing.get((dropped.stream, dropped.source)) is dropped:
                    del self._ongoing[dropped.stream, dropped.source]
                self.incidents_dropped += 1
        source = incident.stream, incident.source
        self.incidents[incident.stream, number] = self._ongoing[source] = incident
        if trace := self.traces.get(source):
            trace.note_onset()


def buckets(share: float) -> int:
    return min(max(int(share), FEWEST_BUCKETS), MOST_BUCKETS)


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
