"""What the engine knows, for people. Looking changes nothing."""

from math import inf
from typing import Any

from msgspec import Struct, field

from edgeclust.detection.wording import Notation
from edgeclust.engine.engine import Engine
from edgeclust.engine.model import ClusterStatus
from edgeclust.engine.readiness import ready_at
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.sensors.features import MAX_FIELDS
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.engine.stream import Stream
from edgeclust.events import Event, timestamp


class IncidentReport(Struct):
    incident: int
    reason: str
    message: str
    since: str


class OutageReport(IncidentReport):
    stream: str
    name: str
    away: list[str]


class SourceReport(Struct, kw_only=True):
    stream: str
    source: str
    identity: str | None = None
    warm_up: float = 0.0
    ready_at: str | None = None
    fields: list[str] = []
    notation: dict[str, Notation] = {}
    cluster: int = -1
    incident: IncidentReport | None = None
    last_message: str
    muted_until: str | None = None
    frozen: bool = False
    quarantined: bool = False
    unwatched: bool = False
    ignored: bool = False
    """Whether it is unwatched because a rule says so."""
    low_battery: str | None = None

    # Of the source's own model. Browsing clients share their stream's.
    records: int = 0
    memory: int = 0
    paged_out: bool = False
    clusters: list[ClusterStatus] = []
    details: dict[str, Any] = {}

    @property
    def is_warming_up(self) -> bool:
        return self.warm_up < 1 and not (self.quarantined or self.unwatched)


class Unwatched(Struct):
    """A source, or some of its fields, whose records are not being judged."""

    stream: str
    source: str
    why: str


class StreamReport(Struct, kw_only=True):
    name: str
    kind: str
    algorithm: str
    timezone: str = "UTC"
    records: int
    memory: int
    clusters: list[ClusterStatus] = []
    details: dict[str, Any] = {}


class Messages(Struct):
    received: int = 0
    skipped: dict[str, int] = {}
    examples: dict[str, str] = {}
    """For each reason, the last topic or line skipped."""


class Status(Struct, kw_only=True):
    unwatched: list[Unwatched] = []
    outages: list[OutageReport] = []
    streams: list[StreamReport]
    sources: list[SourceReport]
    set_aside: list[str]
    memory: dict[str, int]
    pages: dict[str, int]
    counters: dict[str, int]
    messages: Messages = field(default_factory=Messages)
    disk: dict[str, int] = {}
    events: list[Event] = []

    @property
    def open_incidents(self) -> int:
        return len({(s.stream, s.incident.incident) for s in self.sources if s.incident})


def describe(engine: Engine) -> Status:
    streams, sources = [], []
    for stream in engine.streams.values():
        slots = stream.slots.values()
        report = StreamReport(
            name=stream.name,
            kind=stream.settings.kind,
            algorithm=stream.settings.algorithm_name,
            timezone=stream.settings.timezone or "UTC",
            records=sum(slot.records for slot in slots),
            memory=sum(slot.nbytes for slot in slots if slot.resident),
        )
        streams.append(report)
        for slot in slots:
            sources += _describe_slot(stream, slot, report)
    counts = engine.counts
    return Status(
        unwatched=unwatched(engine),
        outages=[each for stream in engine.streams.values() for each in _outages(stream)],
        streams=streams,
        sources=sources,
        set_aside=[stream.name for stream in engine.set_aside],
        memory={"used": engine.memory.used, "limit": engine.memory.limit},
        pages={"written": counts["pages_written"], "read": counts["pages_read"]},
        counters=dict(counts),
    )


def unwatched(engine: Engine) -> list[Unwatched]:
    """Whole sources first, and of those the longest learned. None that a rule ignores."""
    slots = [(stream, slot) for stream in engine.streams.values() for slot in stream.slots.values()]
    found = [
        Unwatched(stream.name, slot.key or stream.name, slot.unwatched or "it is quarantined")
        for stream, slot in sorted(slots, key=lambda pair: pair[1].seniority, reverse=True)
        if (slot.unwatched or slot.quarantined) and not slot.is_ignored
    ]
    for stream in engine.streams.values():
        for source, names in stream.context.surplus_fields.items():
            why = f"its fields past the first {MAX_FIELDS}, such as {', '.join(names)}"
            found.append(Unwatched(stream.name, source, f"{why}; choose with fields or ignore"))
    return found + [Unwatched(*unmet) for unmet in engine.unmet_rules()]


def _outages(stream: Stream) -> list[OutageReport]:
    return [
        OutageReport(
            o.number, o.reason, o.message, timestamp(o.time), stream.name, o.name, sorted(o.away)
        )
        for o in stream.silence.outages.open.values()
    ]


def _describe_slot(stream: Stream, slot: Slot, whole: StreamReport) -> list[SourceReport]:
    if slot.quarantined:
        name, last = slot.key or stream.name, timestamp(slot.last_message)
        return [SourceReport(stream=stream.name, source=name, last_message=last, quarantined=True)]
    held = stream.memory.peek(slot, stream)
    model = held.describe()
    reports = []
    for status in model.sources:
        source = slot.key or status.source
        report = SourceReport(
            stream=stream.name,
            source=source,
            identity=status.identity,
            warm_up=status.progress,
            fields=status.fields,
            cluster=status.cluster,
            last_message=timestamp(status.last_message or slot.last_message),
            frozen=source in stream.context.frozen,
            unwatched=bool(slot.unwatched),
            ignored=slot.is_ignored,
        )
        if found := stream.incident_of(source):
            since = timestamp(found.time)
            report.incident = IncidentReport(found.number, found.reason, found.message, since)
        if until := stream.muted_until(slot, source):
            report.muted_until = timestamp(until) if until < inf else "forever"
        if not stream.shared:
            report.records, report.memory = slot.records, slot.nbytes
            report.paged_out = not slot.resident
        if isinstance(held, SensorModel):
            report.notation, report.low_battery = held.notations.all(), held.roles.low_battery
        if report.is_warming_up and (ready := ready_at(slot, held)):
            report.ready_at = timestamp(ready)
        reports.append(report)
    owner = whole if stream.shared else reports[0]
    owner.clusters, owner.details = model.clusters, model.details
    return reports
