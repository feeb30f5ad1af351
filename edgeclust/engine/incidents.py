"""Incidents: one alert when an episode opens, another if it gets much worse, and an end."""

import msgspec
from msgspec import Struct

from edgeclust.engine.model import Context, Finding, Model, Verdict
from edgeclust.events import duration, rounded
from edgeclust.state import State

SILENT, DRIFT = "silent", "drift"
NEW_NORMAL_SECONDS = 2 * 86400
STILL_GROWING = 2.0
"""Each time that its score grows by this factor, a drift must last that long again."""

MUCH_WORSE = 4.0
SETTLING_RECORDS = 30
"""After an alert, while the fault shows its size. A worse score is then no news."""

CALM_SECONDS = 3600
FEWEST_CALM_RECORDS = 10
BRISK_CALM_RECORDS = 100
BRISK_CALM_FACTOR = 3


class Episode(Struct, array_like=True):
    """A run of high scores, with any lulls too short to trust. Times are by the model's clock."""

    opened: float
    latest: float
    calm: int = 0

    def is_over(self, score: float, now: float) -> bool:
        """Take the next score. A source that reports often need not be calm for the full hour."""
        if score >= 1:
            self.latest, self.calm = now, 0
            return False
        self.calm += 1
        if now - self.latest >= CALM_SECONDS:
            return self.calm >= FEWEST_CALM_RECORDS
        brisk = self.calm >= BRISK_CALM_RECORDS
        return brisk and now - self.latest >= BRISK_CALM_FACTOR * self.lasted

    @property
    def lasted(self) -> float:
        return self.latest - self.opened


class Incident(Struct):
    number: int
    reason: str
    message: str
    score: float
    time: float
    """When it opened, as events tell time."""
    episode: Episode
    level: float
    level_since: float
    """The score when it was last seen to grow, and when that was by the model's clock."""
    creeping: bool = False
    settling: int = 0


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
        episode, now = incident.episode, self.context.now
        if incident.creeping and verdict.score >= STILL_GROWING * incident.level:
            incident.level, incident.level_since = verdict.score, now
        learning = source not in self.context.frozen
        if episode.is_over(verdict.score, now):
            lasted = f"after {duration(episode.lasted)}" if episode.lasted else "at once"
            self.end(source, "recovered", f"went back to normal {lasted}")
        elif learning and episode.latest - incident.level_since >= NEW_NORMAL_SECONDS:
            model.accept(source)
            message = f"taken as the new normal after {duration(episode.lasted)}"
            self.end(source, "new_normal", message)
        elif incident.settling:
            incident.settling -= 1
            incident.score = max(incident.score, verdict.score)
        elif verdict.score >= MUCH_WORSE * incident.score:
            self._alert(source, incident, model.explain(source), verdict.score)

    def begin(self, source: str, finding: Finding, score: float) -> None:
        if self.muted_until.get(source, self.context.time) > self.context.time:
            return
        self.end(source, "superseded", finding.message)
        self.count += 1
        now = self.context.now
        incident = Incident(
            self.count, "", "", score, self.context.time, Episode(now, now), score, now
        )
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
        incident.creeping |= finding.reason == DRIFT
        incident.settling = SETTLING_RECORDS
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
