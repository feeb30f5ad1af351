"""What a report remembers of a run: a trace for each source, incidents, notices and changes."""

from collections import deque
from collections.abc import Iterable, Sequence

from msgspec import Struct

from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.engine import Engine
from edgeclust.engine.engine_status import Status
from edgeclust.engine.model import Verdict
from edgeclust.engine.past import CUT_SHORT, HELD, Interval, PastIncident, recall, seconds
from edgeclust.evaluation.report import engine_queries
from edgeclust.evaluation.report.episodes import Alert, Episode
from edgeclust.evaluation.report.trace import Trace
from edgeclust.events import Event
from edgeclust.records import Record

MOST_TRACES = 1000
MOST_INCIDENTS = 2000
MOST_CHANGES = MOST_NOTICES = 4000
MOST_PENDING = 500_000
BUCKETS = 120_000
"""In memory, among all series."""
FEWEST_BUCKETS, MOST_BUCKETS = 4, 2048

Key = tuple[str, str]
"""A stream and a source, as events name it."""


class Notice(Struct):
    stream: str
    source: str
    time: float
    message: str


class ClusterChange(Notice):
    type: str
    cluster: int
    others: list[int]
    joined: list[str]
    """The browsing clients that it put in `cluster`."""


class History:
    """Observes a replay. Past its limits it drops new sources, mild incidents and old events."""

    def __init__(self, engine: Engine | None = None, log: Sequence[Event] = ()) -> None:
        """`engine` is asked what it expects of each source, and which sources move alike.

        `log` holds the events of its earlier incidents.
        """
        self.streams = engine.streams if engine else {}
        self.is_resumed = any(stream.slots for stream in self.streams.values())
        """Whether the engine was restored from a state file, and so has events that we missed."""
        self._peers: dict[Key, dict[str, list[str]]] = {}
        self.traces: dict[Key, Trace] = {}
        self.incidents: dict[tuple[str, int | None], Episode] = {}
        self._ongoing: dict[Key, Episode] = {}
        self._waiting_score: tuple[Episode, float, float] | None = None
        self.changes: deque[ClusterChange] = deque(maxlen=MOST_CHANGES)
        self.notices: deque[Notice] = deque(maxlen=MOST_NOTICES)
        self.records = self.incidents_dropped = self._pending = 0
        for event in log:
            self.event(event)
        earlier = recall(log, engine) if engine else []
        for past in {(each.stream, each.incident): each for each in earlier}.values():
            self._recall(past)

    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        self.records += 1
        if verdict is None:
            return  # and a browsing client would have no name but its address
        key = stream, verdict.source
        self._apply_score()
        if incident := self._ongoing.get(key):
            self._waiting_score = incident, record.time, verdict.score
        trace = self.traces.get(key)
        if trace is None:
            if len(self.traces) >= MOST_TRACES:
                return
            trace = self.traces[key] = Trace()
        self._pending += trace.add(record, verdict)
        if trace.count >= trace.band_due:
            self._sample_band(key, trace)
        if self._pending >= MOST_PENDING:
            self.settle()

    def event(self, event: Event) -> None:
        common = event.stream, event.source, seconds(event.time), event.message
        incident = self.incidents.get((event.stream, event.incident))
        if event.type == "anomaly":
            self._alert(event, incident)
        elif event.type == "anomaly_end" and incident:
            self._end(event, incident)
        elif event.type == "notice":
            self.notices.append(Notice(*common))
        elif event.cluster is not None and event.incident is None:
            joined = [event.source] if event.type == "entity_moved" else event.joined or []
            self.changes.append(
                ClusterChange(*common, event.type, event.cluster, event.others or [], joined)
            )

    def finish(self, status: Status) -> None:
        """Bring the open incidents up to the end of the run."""
        self._apply_score()
        for outage in status.outages:
            if incident := self.incidents.get((outage.stream, outage.incident)):
                incident.members = sorted({*incident.members, *outage.away})
        self.settle()
        self.traces = {key: trace for key, trace in self.traces.items() if trace.count}
        for incident in self.incidents.values():
            if incident.end is None and incident.stream in self.streams:
                engine_queries.bring_up_to_date(self.streams[incident.stream], incident)

    def heard(self, key: Key, until: float) -> Iterable[float]:
        """Times at which a source reported, among them the last before any long pause."""
        times = self.traces[key].heard if key in self.traces else ()
        return (each for each in times if each <= until)

    def stored(self, key: Key) -> dict[str, list[Interval]]:
        """A source's readings, by field, if they were not traced as they came."""
        return {}

    def peers_of(self, key: Key) -> dict[str, list[str]]:
        """By field. A fault takes a source out of its group, so peers at alerts count too."""
        now = engine_queries.peers(self.streams[key[0]], key[1]) if key[0] in self.streams else {}
        return now | self._peers.get(key, {})

    def span(self, status: Status) -> tuple[float, float]:
        times = [time for trace in self.traces.values() for time in (trace.start, trace.end)]
        times += [t for each in self.incidents.values() for t in (each.start, each.bouts[-1][1])]
        times += [each.time for each in (*self.changes, *self.notices)]
        times += [] if self.records else [seconds(each.last_message) for each in status.sources]
        return min(times, default=0.0), max(times, default=0.0)

    def settle(self) -> None:
        """Thin every trace to its share of `BUCKETS`."""
        total = sum(trace.weight * len(trace.series) for trace in self.traces.values())
        for trace in self.traces.values():
            trace.settle(buckets(BUCKETS * trace.weight / total))
        self._pending = 0

    def _apply_score(self) -> None:
        """A record's score waits for its events, which may end the incident at an earlier time."""
        if self._waiting_score:
            incident, time, score = self._waiting_score
            self._waiting_score = None
            if incident.end is None and not incident.is_silence:
                incident.note_score(time, score)

    def _sample_band(self, key: Key, trace: Trace) -> None:
        stream = self.streams.get(key[0])
        self._pending += trace.expect(engine_queries.expected(stream, key[1]) if stream else [])

    def _alert(self, event: Event, incident: Episode | None) -> None:
        time, source = seconds(event.time), (event.stream, event.source)
        alert = Alert(time, event.message, event.fields or [])
        if incident is None:
            start = seconds(event.began or event.time)
            if event.reason == SILENT and not event.began:  # as 0.1.0 told it
                start = self._last_heard(event, time)
            incident = Episode(*source, start, event.reason or "", [alert])
            incident.members = event.members or []
            self._open(event.incident, incident)
            if (trace := self.traces.get(source)) and not incident.is_silence:
                self._sample_band(source, trace)
                self._peers[source] = self._peers.get(source, {}) | self.peers_of(source)
        else:
            incident.alerts[1:], self._ongoing[source] = [alert], incident
            incident.reopen()
        incident.note_trouble(time)
        incident.score = max(incident.score, event.score or 1.0)
        incident.recurrences = event.recurrences or incident.recurrences

    def _end(self, event: Event, incident: Episode) -> None:
        time = seconds(event.stopped or event.time)
        if event.stopped or incident.reason in HELD:
            incident.note_trouble(time)
        elif not incident.is_calm:  # what ended it, such as a silence, may have come long after
            incident.note_trouble(self._last_heard(event, time))
        incident.close(event.reason or "", event.message)
        incident.recurrences = event.recurrences or incident.recurrences
        incident.members = event.members or incident.members
        self._ongoing.pop((event.stream, event.source), None)

    def _last_heard(self, event: Event, time: float) -> float:
        names = event.members or [event.source]
        heard = (each for name in names for each in self.heard((event.stream, name), time))
        return max(heard, default=time)

    def _recall(self, past: PastIncident) -> None:
        """Add what the log lacks: the start of an open incident, or the end of one cut short."""
        incident = self.incidents.get((past.stream, past.incident))
        if incident and past.outcome == CUT_SHORT:
            incident.close(CUT_SHORT, past.ending or "")
        elif not (incident or past.closed):
            start, (alert, *_) = seconds(past.opened), past.alerts
            common = start, alert.reason, [Alert(start, alert.message)]
            incident = Episode(past.stream, past.source, *common, members=past.members or [])
            self._open(past.incident, incident)
            engine_queries.bring_up_to_date(self.streams[past.stream], incident)

    def _open(self, number: int | None, incident: Episode) -> None:
        if len(self.incidents) >= MOST_INCIDENTS:
            mildest = sorted(self.incidents, key=lambda key: self.incidents[key].urgency)
            for key in mildest[: MOST_INCIDENTS // 8]:
                dropped = self.incidents.pop(key)
                if self._ongoing.get((dropped.stream, dropped.source)) is dropped:
                    del self._ongoing[dropped.stream, dropped.source]
                self.incidents_dropped += 1
        source, incident.label = (incident.stream, incident.source), str(number)
        self.incidents[incident.stream, number] = self._ongoing[source] = incident
        for name in incident.members or [incident.source]:
            if trace := self.traces.get((incident.stream, name)):
                trace.note_onset()


def buckets(share: float) -> int:
    return min(max(int(share), FEWEST_BUCKETS), MOST_BUCKETS)
