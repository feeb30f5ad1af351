"""`incidents` and `explain`, laid out for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from shlex import quote

from edgeclust.detection.constants import DAY, HOUR, WEEK
from edgeclust.detection.wording import Notation, with_unit
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.model import ALARM
from edgeclust.engine.past import Interval, PastIncident, SourcePast, seconds
from edgeclust.engine.rules.limit_check import LIMIT
from edgeclust.errors import unknown
from edgeclust.events import duration
from edgeclust.formats.outputs import plot
from edgeclust.formats.outputs.plot import Range
from edgeclust.meaning.units import without_unit
from edgeclust.text import some
from edgeclust.zones import local_time

MOST_DRAWN = 2
MOST_LISTED = 8
MOST_NAME_COLUMNS = 32
INTERVALS_BEFORE = 6
SECONDS_BEFORE = {"missed": 2 * DAY, "wrong_time": 2 * DAY, "drift": WEEK}
"""By reason, for alerts that make sense only beside earlier days."""


def listing(incidents: list[PastIncident], zone: tzinfo) -> Iterator[str]:
    has_streams = len({each.stream for each in incidents}) > 1
    rows = [("No.", "Opened", "Lasted", "State", "Source", "Alert")] + [
        (
            str(each.incident),
            local_time(each.opened, zone),
            _lasted(each) if each.ended else "",
            _state(each),
            f"{each.stream}: {each.source}" if has_streams else each.source,
            each.alerts[0 if each.closed else -1].message,
        )
        for each in incidents
    ]
    widths = [min(max(map(len, cells)), MOST_NAME_COLUMNS) for cells in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))


def explanation(
    past: SourcePast, number: int | None, fields: tuple[str, ...], width: int, zone: tzinfo
) -> Iterator[str]:
    """What happened, how it stands, the plots, and what can be done, in that order."""
    occurrences = past.occurrences(number)
    for name in fields:
        if name not in past.readings:
            raise unknown("field", name, past.readings)
    yield from _headline(past, occurrences, zone)
    yield ""
    yield from _plots(past, occurrences, fields, width, zone)
    yield from _timeline(occurrences, zone)
    yield from _advice(past, occurrences)


def _state(incident: PastIncident) -> str:
    if incident.outcome:
        return incident.outcome.replace("_", " ")
    return "closing" if incident.ended else "OPEN"


def _lasted(incident: PastIncident) -> str:
    lasted = seconds(incident.ended or incident.opened) - seconds(incident.began)
    return duration(lasted) if lasted > 0 else "a moment"


def _headline(past: SourcePast, occurrences: list[PastIncident], zone: tzinfo) -> Iterator[str]:
    if not occurrences:
        yield f"{past.source}: no incident on record"
        if past.progress < 1:
            yield f"It is still warming up ({past.progress:.0%}), so nothing is expected of it yet."
        return
    last = occurrences[-1]
    shared = f", with others of {last.source}" * (last.source != past.source)
    yield f"{past.source}{shared}: {last.alerts[0 if last.closed else -1].message}"
    if last.closed:
        yield f"Incident {last.incident} is closed ({_state(last)}), and lasted {_lasted(last)}."
    elif last.ended:
        yield f"Incident {last.incident} stopped after {_lasted(last)}, and is waiting to close."
    else:
        age = duration(max(past.now - seconds(last.began), 0))
        yield f"Incident {last.incident} is STILL GOING ON, after {age}."
    yield f"It opened at {local_time(last.opened, zone)}."


def _plots(
    past: SourcePast,
    occurrences: list[PastIncident],
    chosen: tuple[str, ...],
    width: int,
    zone: tzinfo,
) -> Iterator[str]:
    if past.is_client:
        yield "Nothing is drawn for a browsing client, since its visits are not kept."
        return
    alerts = [alert for each in occurrences for alert in each.alerts]
    blamed = [*dict.fromkeys(field.name for alert in alerts for field in alert.fields)]
    kept = [name for name in blamed if name in past.readings]
    if blamed and not (kept or chosen):
        yield f"No readings of {some(blamed)} are kept."
    if not (names := chosen or (kept or [*past.readings])[:MOST_DRAWN]):
        return
    troubles = [_trouble(past, each) for each in occurrences]
    start, end = _window(past, occurrences, troubles, past.readings[names[0]])
    axis = plot.TimeAxis(min(start, end - 60), end, width - plot.MARGIN - 2, zone)
    is_drawn = False
    for name in names:
        intervals, notation = past.readings[name], past.notations.get(name, Notation())
        unitless = Notation(decimals=notation.decimals)
        if lines := plot.plot(intervals, axis, unitless, past.longest_gap):
            is_drawn = True
            yield notation.heading(name)
            yield from (*lines, *plot.axis_lines(axis, troubles))
    if not is_drawn:
        yield "Its readings from that time are no longer kept."
        return
    legend = f"{plot.READINGS} readings   {plot.EXPECTED} expected"
    yield legend + f"   {plot.TROUBLE} trouble" * bool(occurrences)
    yield ""
    yield from _latest(past, names, zone)


def _trouble(past: SourcePast, incident: PastIncident) -> Range:
    """A silence began at this source's last reading, which an outage's own record does not give."""
    is_silence = incident.alerts[0].reason == SILENT
    start = seconds(incident.opened if is_silence else incident.began)
    end = max(start, seconds(incident.ended) if incident.ended else past.now)
    if is_silence:
        kept = [each for intervals in past.readings.values() for each in intervals]
        # If the readings of that time are gone, any earlier ones are from another incident.
        if not incident.ended or any(abs(each.start - end) <= past.longest_gap for each in kept):
            start = max((each.end for each in kept if each.end < start), default=start)
    return start, end


def _window(
    past: SourcePast,
    occurrences: list[PastIncident],
    troubles: list[Range],
    intervals: list[Interval],
) -> Range:
    """Enough before the trouble to show what is usual, and a little after."""
    if not occurrences:
        end = max(past.now, intervals[-1].end)
        start = intervals[-1].end - 2 * DAY
    else:
        began, ended = troubles[0][0], troubles[-1][1]
        earlier = [each.start for each in intervals if began - WEEK < each.start < began]
        start = min(
            began
            - max(ended - began, SECONDS_BEFORE.get(occurrences[0].alerts[0].reason, 2 * HOUR)),
            min(earlier[-INTERVALS_BEFORE:], default=began),
        )
        end = max(ended, min(ended + (began - start) / 3, past.now))
    first = next((each.start for each in intervals if each.end >= start), start)
    return max(start, min(first, troubles[0][0] if troubles else first)), end


def _latest(past: SourcePast, drawn: Sequence[str], zone: tzinfo) -> Iterator[str]:
    yield f"Last heard at {local_time(past.last_heard, zone)}:"
    ranked = sorted(past.latest, key=lambda field: field.name not in drawn)
    for field in ranked[:MOST_LISTED]:
        notation = past.notations.get(field.name, Notation())
        ends = map(Notation(decimals=notation.decimals).text, field.usual or ())
        band = with_unit(" to ".join(dict.fromkeys(ends)), notation.unit)
        reading = f"{without_unit(field.name)} {notation.text(field.value)}"
        yield f"  {reading}" + f" (expected {band})" * bool(field.usual)
    if len(past.readings) > len(drawn):
        more = len(ranked) - MOST_LISTED
        yield "  " + f"and {more} more. " * (more > 0) + "--field NAME draws any of them."


def _timeline(occurrences: list[PastIncident], zone: tzinfo) -> Iterator[str]:
    steps = []
    for each in occurrences:
        steps += [(alert.time, alert.message) for alert in each.alerts]
        if each.closed and each.ending:
            steps.append((each.closed, f"closed: {each.ending}"))
    if len(steps) > 1:
        lines = [f"  {local_time(time, zone)}  {message}" for time, message in steps]
        if (more := len(lines) - MOST_LISTED) > 0:
            lines[1 : more + 1] = [f"  ({more} more)"]
        yield from ("", "What was told:", *lines)
    if occurrences and (members := occurrences[-1].members):
        yield from ("", f"Sources in the outage: {', '.join(members)}")


def _advice(past: SourcePast, occurrences: list[PastIncident]) -> Iterator[str]:
    yield ""
    if occurrences and not (last := occurrences[-1]).closed:
        source, reason = quote(last.source), last.alerts[-1].reason
        if reason == SILENT:
            whose = "their bridge, network or power" if last.members else "its power and signal"
            yield f"Check {whose}. The incident closes by itself when reports return."
        elif reason == ALARM:
            yield "The device itself raised this alarm."
        yield f"To hear no more for now:     edgeclust mute {source} 8h"
        if reason == LIMIT:
            yield f"To wait for the next breach: edgeclust accept {source}"
            yield "If the limit is wrong, change its rule in the configuration."
        else:
            yield f"If nothing is wrong:         edgeclust false-alarm {source}"
            yield f"If this is the new normal:   edgeclust accept {source}"
    if len(past.incidents) > len(occurrences):
        yield f"To list its other incidents: edgeclust incidents {quote(past.source)}"
