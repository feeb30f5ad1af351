"""Incidents: one alert when an episode opens, another if it gets much worse, and an end."""

import msgspec
from msgspec import Struct

from edgeclust.engine.model import Context, Finding, Model, Verdict
from edgeclust.events import duration, rounded
from edgeclust.state import State

CALM_RECORDS = 10
MUCH_WORSE = 4.0
NEW_NORMAL_SECONDS = 3 * 86400
SILENT = "silent"


class Incident(Struct):
    number: int
    reason: str
    message: str
    score: float
    time: float
    """When it opened, as events tell time."""
    opened: float
    """When it opened, by its model's clock."""
    calm: int = 0


class Incidents:
    """The open incidents of one stream, by source."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.open: dict[str, Incident] = {}
        self.muted_until: dict[str, float] = {}
        self.count = 0

    def follow(self, verdict: Verdict, model: Model) -> None:
        """Take a verdict that scored 1 or more, or whose source has an open incident."""
        source, incident = verdict.source, self.open.get(verdict.source)
        if incident and incident.reason == SILENT:
            self.end(source, "recovered", "reporting again")
            incident = None
        if incident is None:
            if verdict.score >= 1:
                self.begin(source, model.explain(source), verdict.score)
            return
        incident.calm = 0 if verdict.score >= 1 else incident.calm + 1
        lasted = self.context.now - incident.opened
        if incident.calm >= CALM_RECORDS:
            self.end(source, "recovered", f"back to normal after {duration(lasted)}")
        elif lasted >= NEW_NORMAL_SECONDS:
            model.accept(source)
            self.end(source, "new_normal", f"taken as the new normal after {duration(lasted)}")
        elif verdict.score >= MUCH_WORSE * incident.score:
            self._alert(source, incident, model.explain(source), verdict.score)

    def begin(self, source: str, finding: Finding, score: float) -> None:
        if self.muted_until.get(source, self.context.time) > self.context.time:
            return
        self.end(source, "superseded", finding.message)
        self.count += 1
        incident = Incident(self.count, "", "", score, self.context.time, self.context.now)
        self.open[source] = incident
        self._alert(source, incident, finding, score)

    def end(self, source: str, reason: str, message: str) -> None:
        if incident := self.open.pop(source, None):
            self.context.emit(
                "anomaly_end", source, message, incident=incident.number, reason=reason
            )

    def forget(self, source: str) -> None:
        self.end(source, "forgotten", "no longer watched")
        self.muted_until.pop(source, None)

    def _alert(self, source: str, incident: Incident, finding: Finding, score: float) -> None:
        incident.reason, incident.message, incident.score = finding.reason, finding.message, score
        self.context.emit(
            "anomaly",
            source,
            finding.message,
            incident=incident.number,
            reason=finding.reason,
            score=rounded(score, 3),
            fields=finding.fields,
        )

    def save(self) -> State:
        opened = msgspec.to_builtins(self.open)
        return {"open": opened, "muted_until": self.muted_until, "count": self.count}

    def restore(self, state: State) -> None:
        self.open = msgspec.convert(state["open"], dict[str, Incident])
        self.muted_until, self.count = state["muted_until"], state["count"]
