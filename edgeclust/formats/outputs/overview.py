"""`status` on one screen: a line for each source, the worst first."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import NamedTuple

from edgeclust.engine.engine_status import SourceReport, Status
from edgeclust.text import fitted, printable, width
from edgeclust.zones import local_time, short_time

LINES, COLUMNS = 23, 80
"""A terminal has one more line, for the prompt."""
WIDEST_NAME = 24
MOST_SKIPS = 3
MOST_EVENTS = 5
STATES = (
    "OUTAGE",
    "ALERT",
    "NOT WATCHED",
    "low battery",
    "muted",
    "frozen",
    "warming up",
    "ok",
    "ignored",
)
"""The worst first."""


class Row(NamedTuple):
    state: str
    source: str
    news: str
    order: str = ""
    """Sorts the lines that have the same state."""


def overview(status: Status, zone: tzinfo, now: float) -> str:
    rows = [*_rows(status, zone, now)]
    rows.sort(key=lambda row: (STATES.index(row.state), row.order, row.source))
    head, foot = [*_head(status, zone, now), ""], ["", *_foot(status)]
    events = [f"{short_time(e.time, zone, now)} {e.source}: {e.message}" for e in status.events]
    room = LINES - len(head) - len(foot) - 2 * bool(events)
    shown = rows if len(rows) <= room else rows[: room - 1]
    names = min(max((width(printable(row.source)) for row in shown), default=0), WIDEST_NAME)
    states = max((len(row.state) for row in shown), default=0)
    table = [
        f"{row.state:<{states}}  {fitted(printable(row.source), names, keep_end=True)}  {row.news}"
        for row in shown
    ]
    if hidden := [row.state for row in rows[len(shown) :]]:
        counts = (f"{hidden.count(each):,} {each.lower()}" for each in STATES if each in hidden)
        table.append(f"and {len(hidden):,} more: {', '.join(counts)}")
    table = table or ["No source has been found yet."]
    latest = events[-min(1 + room - len(table), MOST_EVENTS) :]
    lines = (*head, *table, *(["", *latest] if latest else ()), *foot)
    return "".join(fitted(printable(line), COLUMNS).rstrip() + "\n" for line in lines)


def _head(status: Status, zone: tzinfo, now: float) -> Iterator[str]:
    sources = status.sources
    warming = [each for each in sources if each.is_warming_up]
    yield (
        f"{status.messages.received:,} messages from {len(sources):,} "
        f"source{'s' * (len(sources) != 1)}; "
        f"open incidents: {status.open_incidents:,}"
    )
    if sources:
        last = max(each.last_message for each in sources)
        line = f"Last reading {local_time(last, zone)}"
        if warming:
            line += f"; {len(warming):,} warming up"
        if times := [each.ready_at for each in warming if each.ready_at]:
            line += f" until about {short_time(max(times), zone, now)}"
        yield line


def _foot(status: Status) -> Iterator[str]:
    if skipped := sorted(status.messages.skipped.items(), key=lambda pair: -pair[1])[:MOST_SKIPS]:
        yield f"Most skipped: {', '.join(f'{count:,} {reason}' for reason, count in skipped)}"
    yield "More: `edgeclust status SOURCE` for one, or `edgeclust status --all`."


def _rows(status: Status, zone: tzinfo, now: float) -> Iterator[Row]:
    """An outage stands for its members, and an unwatched source has its reason."""
    away = {(outage.stream, outage.incident) for outage in status.outages}
    for outage in status.outages:
        since = short_time(outage.since, zone, now)
        yield Row("OUTAGE", outage.name, f"{since} {outage.message}; {len(outage.away):,} away")
    yield from (Row("NOT WATCHED", each.source, each.why) for each in status.unwatched)
    for source in status.sources:
        if source.incident and (source.stream, source.incident.incident) in away:
            continue
        if source.ignored:
            yield Row("ignored", source.source, "by a rule")
        elif source.incident or not (source.unwatched or source.quarantined):
            yield _row(source, zone, now)


def _row(source: SourceReport, zone: tzinfo, now: float) -> Row:
    def when(time: str) -> str:
        return short_time(time, zone, now)

    name = source.identity or source.source
    heard = f"heard {when(source.last_message)}"
    if incident := source.incident:
        return Row("ALERT", name, f"{when(incident.since)} {incident.message}", incident.since)
    if until := source.muted_until:
        return Row("muted", name, until if until == "forever" else f"until {when(until)}")
    if source.low_battery:
        return Row("low battery", name, source.low_battery)
    if source.frozen:
        return Row("frozen", name, heard)
    fields = f"; {', '.join(source.fields)}" if source.fields else ""
    if source.is_warming_up:
        ready = f"ready about {when(source.ready_at)}" if source.ready_at else heard
        return Row("warming up", name, f"{source.warm_up:.0%}, {ready}{fields}")
    return Row("ok", name, heard + fields)
