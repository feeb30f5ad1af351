"""Incidents and notices as events: each source's alarm, with its number, its words and its mute."""

from collections.abc import Callable
from math import inf
from typing import Any

from msgspec import Struct, field

from edgeclust.detection.alarm import Alarm, Phase, Step
from edgeclust.detection.finding import Finding
from edgeclust.engine.context import Context
from edgeclust.engine.model import ALARM, Model, Verdict
from edgeclust.events import duration, rounded, timestamp
from edgeclust.state import Stateful

SILENT = "silent"


class Incident(Struct):
    number: int
    reason: str
    message: str
    time: float
    """When it opened, as events tell time."""


class Case(Struct):
    """A source that has lately been in trouble, or unusual. Its alarm runs even while muted."""

    alarm: Alarm = field(default_factory=Alarm)
    number: int = 0
    """That of the incident which its trouble reopens, if it comes back."""
    troubled_at: float = 0.0
    """As events tell time."""
    notice: Finding | None = None


class Incidents(Stateful):
    """Those of one stream, by source."""

    SAVED = (("open", dict[str, Incident]), ("cases", dict[str, Case]), "muted_until", "count")

    def __init__(self, context: Context) -> None:
        self.context = context
        self.open: dict[str, Incident] = {}
        self.cases: dict[str, Case] = {}
        self.muted_until: dict[str, float] = {}
        self.count = 0
        self.erased: dict[str, int] = {}
        """Sources whose past incidents must go, up to this number. For the reader to clear."""
        context.is_muted = self._is_muted
        context.has_incident = lambda source: source in self.open

    def follow(self, verdict: Verdict, model: Model) -> None:
        """Take a verdict that scored 1 or more or was unusual, or whose source has a case."""
        source, context = verdict.source, self.context
        case = self.cases.get(source) or self.cases.setdefault(source, Case())
        if self.reason(source) == SILENT:
            self.end(source, "recovered", "reporting again")
        alarm, may_adopt = case.alarm, not verdict.stop and source not in context.frozen
        step = alarm.take(verdict.score, context.now, verdict.unusual, verdict.news, may_adopt)
        if verdict.score >= 1:
            self._follow_trouble(verdict, model, case, step)
        elif verdict.urgent and self.reason(source) == ALARM:
            model.settle(source, accept=False)
            case.troubled_at = context.time  # a flag holds until it is lowered
            self._close(source, self.cases.pop(source), "recovered", "its alarm has cleared")
        else:
            self._follow_calm(source, model, case, step)

    def _follow_trouble(self, verdict: Verdict, model: Model, case: Case, step: Step) -> None:
        source = verdict.source
        case.troubled_at, case.notice = self.context.time, None
        if step is Step.ADOPT:
            model.accept(source)
        elif step is Step.TOLERATE:
            model.settle(source, accept=True)
        is_due = step is Step.ALERT or verdict.urgent or source not in self.open
        if step in (Step.ADOPT, Step.TOLERATE):
            lasted = duration(case.alarm.lasted)
            self._close(source, case, "new_normal", f"taken as the new normal after {lasted}")
        elif is_due and not (verdict.is_tolerated or self._is_muted(source)):
            finding = verdict.finding or model.explain(source)
            began = timestamp(self.context.time - verdict.lasted) if verdict.lasted else None
            self._alert(source, case, finding, verdict.score, began)

    def _follow_calm(self, source: str, model: Model, case: Case, step: Step) -> None:
        alarm, context = case.alarm, self.context
        if step is Step.NONE:
            if alarm.is_spent(context.now):
                del self.cases[source]
        elif step is Step.RECOVER:
            model.settle(source, accept=False)
            lasted = f"after {duration(alarm.lasted)}" if alarm.lasted else "at once"
            self._close(source, case, "recovered", f"went back to normal {lasted}")
        elif step is Step.NOTE:
            case.notice = model.explain(source)
        elif notice := case.notice:
            case.notice = None
            if not self._is_muted(source):
                context.emit(
                    "notice", source, notice.message, reason=notice.reason, fields=notice.fields
                )

    def begin(self, source: str, finding: Finding, score: float, began: float) -> None:
        """Open an incident that no score tells of, in place of any other."""
        if not self._is_muted(source):
            self.end(source, "superseded", finding.message)
            self.cases.setdefault(source, Case())
            self._alert(source, Case(), finding, score, timestamp(began))

    def end(self, source: str, reason: str, message: str) -> None:
        """For a reason other than its scores. Trouble that goes on opens a new incident."""
        if source in self.open:
            self.cases[source].number = 0
            self._tell_end(source, reason, message, stopped=self.stopped(source))

    def reason(self, source: str) -> str | None:
        """That of its open incident."""
        incident = self.open.get(source)
        return incident.reason if incident else None

    def stopped(self, source: str) -> str | None:
        """When the trouble was last seen, if its incident is only waiting to close."""
        if self.reason(source) in (None, SILENT):
            return None
        case = self.cases[source]
        return timestamp(case.troubled_at) if case.alarm.phase is Phase.WAITING else None

    def accept(self, source: str, message: str) -> None:
        self.end(source, "accepted", message)
        self.cases.pop(source, None)

    def forget(self, source: str) -> None:
        self.end(source, "forgotten", "no longer watched")
        self.cases.pop(source, None)
        self.muted_until.pop(source, None)
        if self.count and self.context.history_bytes:
            self.erased[source] = self.count

    def revise(self, rename: Callable[[str], str], reword: Callable[[str], str]) -> None:
        for told in (*self.open.values(), *(case.notice for case in self.cases.values())):
            if told:
                told.message = reword(told.message)
        self.open = {rename(old): incident for old, incident in self.open.items()}
        self.cases = {rename(old): case for old, case in self.cases.items()}
        self.muted_until = {rename(old): end for old, end in self.muted_until.items()}

    def _is_muted(self, source: str) -> bool:
        return self.muted_until.get(source, -inf) > self.context.time

    def _alert(
        self, source: str, case: Case, finding: Finding, score: float, began: str | None = None
    ) -> None:
        recurrences, incident = case.alarm.recurrences, self.open.get(source)
        if not (incident or (case.number and recurrences)):
            self.count = case.number = self.count + 1
        message = finding.message + _recurrence_note(recurrences)
        opened = incident.time if incident else self.context.time
        self.open[source] = Incident(case.number, finding.reason, message, opened)
        self.context.emit(
            "anomaly",
            source,
            message,
            incident=case.number,
            reason=finding.reason,
            score=rounded(score, 3),
            began=began,
            recurrences=recurrences or None,
            fields=finding.fields,
        )

    def _close(self, source: str, case: Case, reason: str, message: str) -> None:
        if source in self.open:
            message += _recurrence_note(case.alarm.recurrences)
            stopped = timestamp(case.troubled_at) if reason == "recovered" else None
            recurrences = case.alarm.recurrences or None
            self._tell_end(source, reason, message, stopped=stopped, recurrences=recurrences)

    def _tell_end(self, source: str, reason: str, message: str, **details: Any) -> None:
        number = self.open.pop(source).number
        self.context.emit("anomaly_end", source, message, incident=number, reason=reason, **details)


def _recurrence_note(recurrences: int) -> str:
    times = {1: "once", 2: "twice"}.get(recurrences, f"{recurrences} times")
    return f" (it has come back {times})" if recurrences else ""
