"""Past incidents and readings, in the form that people and programs are shown."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from math import inf, isfinite
from typing import NamedTuple

from msgspec import Struct

from edgeclust.detection.constants import HOUR
from edgeclust.detection.wording import Notation
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.engine import Engine
from edgeclust.engine.rules.limit_check import LIMIT
from edgeclust.engine.sensors.reading_history import ReadingHistory
from edgeclust.engine.sensors.rollup import Rows, times_of
from edgeclust.errors import UserError
from edgeclust.events import Event, Field, timestamp

CUT_SHORT = "forgotten"
"""The outcome of an incident whose end was not recorded."""
HELD = (SILENT, LIMIT)
"""The reasons of trouble that goes on without any reading to show it."""


class PastAlert(Struct):
    time: str
    reason: str
    message: str
    fields: list[Field] = []


class PastIncident(Struct, kw_only=True):
    """From its opening to its close. Trouble that comes back is another, with the same number."""

    stream: str
    source: str
    incident: int
    began: str
    """A silence, or a breach of a limit with a duration, begins well before it is announced."""
    opened: str
    ended: str | None = None
    """When the trouble stopped. The incident closes later, once it has stayed away."""
    closed: str | None = None
    outcome: str | None = None
    """The `reason` of its `anomaly_end`."""
    ending: str | None = None
    """The `message` of that."""
    alerts: list[PastAlert]
    """The first, and any that told of worse."""
    members: list[str] | None = None
    """The sources of an outage."""

    def was_open_since(self, time: datetime) -> bool:
        return self.closed is None or datetime.fromisoformat(self.closed) >= time


class Interval(NamedTuple):
    """One field, from the time of one reading to that of the same or a later one."""

    start: float
    end: float
    low: float
    high: float
    expected: tuple[float, float] | None


class SourcePast(Struct, kw_only=True):
    """All that is kept of one source's past. An outage or a browsing client has only incidents."""

    source: str
    incidents: list[PastIncident]
    now: float
    """By its own clock, as of the last input."""
    is_client: bool = False
    progress: float = 1.0
    last_heard: float = 0.0
    longest_gap: float = 0.0
    """Between readings, short of a silence."""
    readings: dict[str, list[Interval]] = {}
    latest: list[Field] = []
    notations: dict[str, Notation] = {}

    def occurrences(self, number: int | None) -> list[PastIncident]:
        """Each time that one incident opened. By default, the one that is open or else the last."""
        if number is None and self.incidents:
            still_open = [each for each in self.incidents if not each.closed]
            number = (still_open or self.incidents)[-1].incident
        found = [each for each in self.incidents if each.incident == number]
        if number is not None and not found:
            raise UserError(f"{self.source} has no incident {number}; see `edgeclust incidents`")
        return found


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def recall(events: Iterable[Event], engine: Engine) -> list[PastIncident]:
    """Oldest first. The engine has the last word on which are open."""
    past: list[PastIncident] = []
    unclosed: dict[tuple[str, str, int], PastIncident] = {}
    superseded: dict[tuple[str, str], PastIncident] = {}
    for event in events:
        key = event.stream, event.source, event.incident or 0
        if event.type == "anomaly":
            alert = PastAlert(event.time, event.reason or "", event.message, event.fields or [])
            if key in unclosed:
                unclosed[key].alerts.append(alert)
            else:
                unclosed[key] = _opened(key, alert, event.members)
                unclosed[key].began = event.began or event.time
                past.append(unclosed[key])
                for name in event.members or [event.source]:
                    if former := superseded.pop((event.stream, name), None):
                        _cut_at(former, unclosed[key])
        elif incident := unclosed.pop(key, None):
            incident.ended, incident.closed = event.stopped or event.time, event.time
            incident.outcome, incident.ending = event.reason, event.message
            incident.members = event.members
            if event.reason == "superseded":
                superseded[event.stream, event.source] = incident
    for present in _open_now(engine):
        if logged := unclosed.pop((present.stream, present.source, present.incident), None):
            logged.began = min(logged.began, present.began, key=seconds)
            logged.opened, logged.ended = present.opened, present.ended
            logged.members = present.members
        else:
            past.append(present)  # it is older than the log
    for incident in unclosed.values():
        incident.ended = incident.closed = incident.alerts[-1].time
        incident.outcome = CUT_SHORT
    return sorted(past, key=lambda incident: seconds(incident.opened))


def _cut_at(former: PastIncident, successor: PastIncident) -> None:
    """The wait before a silence is told is no part of the trouble that it takes over from."""
    if former.ended and former.closed == successor.opened and former.alerts[0].reason not in HELD:
        former.ended = min(former.ended, successor.began, key=seconds)


def _opened(key: tuple[str, str, int], alert: PastAlert, members: list[str] | None) -> PastIncident:
    stream, source, number = key
    return PastIncident(
        stream=stream,
        source=source,
        incident=number,
        began=alert.time,
        opened=alert.time,
        alerts=[alert],
        members=members,
    )


def _open_now(engine: Engine) -> Iterator[PastIncident]:
    for name, stream in engine.streams.items():
        for source, own in stream.incidents.open.items():
            alert = PastAlert(timestamp(own.time), own.reason, own.message)
            incident = _opened((name, source, own.number), alert, None)
            incident.ended = stream.incidents.stopped(source)
            yield incident
        for outage in stream.silence.outages.open.values():
            alert = PastAlert(timestamp(outage.time), outage.reason, outage.message)
            yield _opened((name, outage.name, outage.number), alert, sorted(outage.listed))


def intervals(history: ReadingHistory, names: tuple[str, ...]) -> dict[str, list[Interval]]:
    """By field and in order: the history, with each excerpt in its place where that is finer."""
    hours = history.hours.rows()
    excerpts = [rollup.rows() for rollup in history.excerpts()]
    fields = {}
    for column, name in enumerate(names):
        known = _of_field(hours, column)
        since = known[0].start if known else inf
        # An excerpt starts with a copy of the history, which must not hide an earlier excerpt.
        for rows in reversed(excerpts):
            excerpt = _of_field(rows, column)
            finer = [
                each for each in excerpt if each.end - each.start <= HOUR or each.start < since
            ]
            known = _overlaid(known, finer)
        if known:
            fields[name] = known
    return fields


def _of_field(rows: Rows, column: int) -> list[Interval]:
    if column + 1 >= rows.shape[1]:
        return []
    # By way of text, or 20.1 would come back from single precision as 20.100000381.
    cells = rows[:, column + 1].astype(str).astype(float).tolist()
    found = (
        Interval(start, end, low, high, (least, most) if isfinite(least + most) else None)
        for start, end, (low, high, least, most) in zip(*times_of(rows), cells, strict=True)
        if isfinite(low + high)
    )
    return sorted(found, key=lambda each: each.start)


def _overlaid(coarse: list[Interval], fine: list[Interval]) -> list[Interval]:
    """Of a coarse interval, only what comes after the fine ones is left."""
    starts, kept = [each.start for each in fine], []
    for each in coarse:
        place = bisect_right(starts, each.end)
        covered_until = fine[place - 1].end if place else -inf
        if each.end > covered_until:
            kept.append(each._replace(start=max(each.start, covered_until)))
    return sorted(fine + kept, key=lambda each: (each.start, each.end))
