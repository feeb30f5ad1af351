"""What `tune` aims for, and how near one part of a replay comes."""

from msgspec import Struct

from edgeclust.detection.constants import WEEK
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.model import Verdict
from edgeclust.errors import UserError
from edgeclust.evaluation.confusion import anomalous_kinds, confusion, is_binary
from edgeclust.evaluation.quality import Quality
from edgeclust.events import Event
from edgeclust.records import Record

MOST_SOURCES = 100_000
SMOOTHING = 0.5
"""Additive smoothing of the alert counts, so that the ratio is defined when one is 0."""


class Part:
    """Observes what one stream did in some of a replay's rows."""

    def __init__(self, stream: str, rows: range) -> None:
        self.stream, self.rows = stream, rows
        self.quality = Quality()
        self.records = self.alerts = self.last_row = 0
        self.weeks = 0.0
        """Summed over sources, once each has warmed up."""
        self._heard: dict[str, float] = {}

    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        self.last_row = row
        if stream != self.stream or row not in self.rows:
            return
        self.records += 1
        self.quality.record(row, stream, record, verdict, label)
        if verdict and verdict.progress >= 1:
            if len(self._heard) > MOST_SOURCES:
                self._heard.clear()
            self.weeks += max(record.time - self._heard.get(verdict.source, record.time), 0) / WEEK
            self._heard[verdict.source] = record.time

    def event(self, event: Event) -> None:
        """No parameter bears on a silence, so those alerts are not counted."""
        is_alert = event.type == "anomaly" and event.reason != SILENT
        self.alerts += is_alert and event.stream == self.stream and self.last_row in self.rows


class Goal(Struct):
    """Every goal's score is 1 at best."""

    name: str
    """`classes`, `anomalies` or `alerts`."""
    alerts_per_week: float = 0.0

    def __str__(self) -> str:
        return {
            "classes": "the adjusted Rand index of clusters against labels",
            "anomalies": "the Matthews correlation of anomalous records with labels",
            "alerts": f"nearness to an alert rate of {self.alerts_per_week:g} per source per week",
        }[self.name]

    def score(self, part: Part) -> float:
        if self.name == "alerts":
            fewer, more = sorted((part.alerts, self.alerts_per_week * part.weeks))
            return (fewer + SMOOTHING) / (more + SMOOTHING) if part.weeks else 0.0
        if not part.quality.records:
            return 0.0
        whole = part.quality.overall()
        if self.name == "classes":
            return whole.agreement.adjusted_rand
        return confusion(whole.tally, anomalous_kinds(whole.tally)).correlation

    def figure(self, part: Part) -> str:
        rate = f" ({part.alerts / part.weeks:.3g} a week)" if part.weeks else ""
        return f"{self.score(part):.3f}" + rate * (self.name == "alerts")

    def check(self, part: Part, which: str) -> None:
        """Refuse a part on which all settings would score alike."""
        if self.name == "alerts":
            lack = "" if part.weeks else "no source that has finished warming up"
        elif not part.quality.records:
            lack = "no labels"
        elif self.name == "classes":
            lack = "" if len(part.quality.labels()) > 1 else "only one class"
        else:
            tally = part.quality.overall().tally
            found = confusion(tally, anomalous_kinds(tally))
            mixed = found.caught + found.missed and found.false_alarms + found.passed
            lack = "" if mixed else "no mix of normal and anomalous labels"
        if lack:
            raise UserError(f"the {which} part of the recording has {lack}, so nothing to tune for")


def implied_by(quality: Quality) -> str:
    """The goal that a recording's labels suggest."""
    return "anomalies" if quality.records and is_binary(quality.overall().tally) else "classes"
