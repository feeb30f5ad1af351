"""`status` in full, laid out for a terminal."""

from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from typing import Any

from edgeclust.detection.wording import Notation, named_span
from edgeclust.engine.engine_status import (
    OutageReport,
    SourceReport,
    Status,
    StreamReport,
    Unwatched,
)
from edgeclust.engine.model import ClusterStatus
from edgeclust.errors import unknown
from edgeclust.events import Event
from edgeclust.text import printable, some
from edgeclust.zones import local_time

RECENT_EVENTS = 10


def render(status: Status, zone: tzinfo = UTC) -> str:
    return _text(_lines(status, zone))


def render_source(status: Status, name: str, zone: tzinfo) -> str:
    """All that is known of one source, by its name in events or its identity."""
    sources = [each for each in status.sources if name in (each.source, each.identity)]
    outages = [each for each in status.outages if each.name == name]
    if not (sources or outages):
        raise unknown("source", name, [each.source for each in status.sources])
    lines = [_outage(outage, zone) for outage in outages]
    for source in sources:
        lines += [f"Stream {source.stream}", *_source(source, zone, brief=bool(source.identity))]
    names = {name, *(source.source for source in sources)}
    lines += unwatched_lines([each for each in status.unwatched if each.source in names])
    events = [event_line(event, zone) for event in status.events if event.source in names]
    return _text([*lines, *_section("Recent events", events[-RECENT_EVENTS:])])


def _text(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)


def cluster_line(cluster: ClusterStatus) -> str:
    name = f" {cluster.name!r}" if cluster.name else ""
    what = some(cluster.members or [named_span(field) for field in cluster.fields])
    kind = "group" if cluster.members else "mode"
    return printable(f"{kind} {cluster.id}{name}  {cluster.share:4.0%}  {what}")


def event_line(event: Event, zone: tzinfo = UTC) -> str:
    time = local_time(event.time, zone)
    return printable(f"{time}  {event.type:<13}  {event.source}: {event.message}")


def unwatched_lines(unwatched: list[Unwatched]) -> Iterator[str]:
    """A line for each reason."""
    names: dict[str, list[str]] = {}
    for each in unwatched:
        names.setdefault(each.why, []).append(each.source)
    return (f"NOT WATCHED: {some(sources)}: {why}" for why, sources in names.items())


def _lines(status: Status, zone: tzinfo) -> Iterator[str]:
    yield from unwatched_lines(status.unwatched)
    yield from (_outage(outage, zone) for outage in status.outages)
    yield (
        f"{status.messages.received:,} messages from {len(status.sources):,} sources; "
        f"open incidents: {status.open_incidents}"
    )
    yield (
        f"memory {_size(status.memory['used'])} of {_size(status.memory['limit'])}; "
        f"disk {_size(status.disk['used'])} of {_size(status.disk['limit'])}; "
        f"pages {status.pages['written']:,} written, {status.pages['read']:,} read"
    )
    for stream in status.streams:
        yield from _stream(stream)
        for source in sorted(status.sources, key=lambda s: (s.incident is None, s.source)):
            if source.stream == stream.name:
                yield from _source(source, zone, brief=stream.kind == "browsing")
    skipped = status.messages.skipped
    sections = {
        "Set aside by a change of configuration": status.set_aside,
        "Recent events": [event_line(event, zone) for event in status.events[-RECENT_EVENTS:]],
        "Skipped": [
            f"{skipped[reason]:>9,}  {reason:<16}  {status.messages.examples.get(reason, '')}"
            for reason in sorted(skipped, key=lambda reason: -skipped[reason])
        ],
        "Counters": [
            f"{count:>9,}  {name.replace('_', ' ')}"
            for name, count in sorted(status.counters.items())
            if count
        ],
    }
    for title, lines in sections.items():
        yield from _section(title, lines)


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *(f"  {line}".rstrip() for line in lines)] if lines else []


def _outage(outage: OutageReport, zone: tzinfo) -> str:
    since = local_time(outage.since, zone)
    return f"OUTAGE {outage.name} since {since}: {outage.message}; away: {some(outage.away)}"


def _stream(stream: StreamReport) -> Iterator[str]:
    yield ""
    yield f"Stream {stream.name} ({stream.kind}, {stream.algorithm}), {_size(stream.memory)}"
    groups = {cluster.id: cluster_line(cluster) for cluster in stream.clusters}
    if (tree := stream.details.get("hierarchy")) is not None:
        yield from _hierarchy(tree, groups, "  ")


def _hierarchy(node: Any, groups: dict[int, str], indent: str) -> Iterator[str]:
    if not isinstance(node, dict):
        yield indent + groups.get(node, f"group {node}")
        return
    yield f"{indent}+ joined at distance {node['height']:.2f}"
    for child in node["children"]:
        yield from _hierarchy(child, groups, indent + "| ")


def _source(source: SourceReport, zone: tzinfo, *, brief: bool) -> Iterator[str]:
    def when(time: str | None) -> str:
        return local_time(time or 0, zone)

    until = source.muted_until
    notes = {
        f"is {source.identity}": source.identity not in (None, source.source),
        f"warming up {source.warm_up:.0%}": source.is_warming_up,
        f"ready about {when(source.ready_at)}": source.ready_at,
        f"in {'group' if brief else 'mode'} {source.cluster}": source.cluster >= 0,
        f"last heard {when(source.last_message)}": True,
        f"{_size(source.memory)}{' paged out' * source.paged_out}": not brief,
        "muted forever" if until == "forever" else f"muted until {when(until)}": until,
        f"low battery ({source.low_battery})": source.low_battery,
        "frozen": source.frozen,
        "QUARANTINED": source.quarantined,
        "ignored by a rule" if source.ignored else "NOT WATCHED": source.unwatched,
    }
    yield f"  {source.source}: {', '.join(note for note, applies in notes.items() if applies)}"
    if incident := source.incident:
        yield f"    ALERT since {when(incident.since)} ({incident.reason}): {incident.message}"
    if source.fields:
        headings = (source.notation.get(name, Notation()).heading(name) for name in source.fields)
        yield f"    fields: {', '.join(headings)}"
    yield from (f"    {cluster_line(cluster)}" for cluster in source.clusters)
    if source.details:
        facts = (f"{name.replace('_', ' ')} {value}" for name, value in source.details.items())
        yield f"    {', '.join(facts)}"


def _size(nbytes: int) -> str:
    return f"{nbytes / 2**20:.1f} MiB" if nbytes >= 2**20 else f"{nbytes / 2**10:.0f} KiB"
