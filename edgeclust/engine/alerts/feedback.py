"""False alarms: each source's latest incident is remembered, so that it can be answered later."""

from collections.abc import Callable
from copy import deepcopy
from math import inf

from msgspec import Struct

from edgeclust.detection.constants import MUCH
from edgeclust.detection.symptoms import Symptom
from edgeclust.engine.alerts.incidents import SILENT, Incident, Incidents
from edgeclust.engine.alerts.tolerance import OPPOSITES, IncidentTraits, Tolerance, hour_of_week
from edgeclust.engine.model import Model, Verdict
from edgeclust.engine.silence.outages import Outage
from edgeclust.state import Stateful

TOLERATED = 2.0
"""After a false alarm, trouble of its kind is told only at this many times its size: more needs
fewer answers, and hides more of a real fault."""


class ToleratedEpisode(Struct, array_like=True):
    """Trouble that is going on untold, since an answer covers it so far."""

    began: float
    grace: Tolerance | None = None
    """If it is the answered incident itself, how far the rest of it may go."""


class Feedback(Stateful):
    """It stands between one stream's verdicts and its incidents."""

    SAVED = (
        ("latest", dict[str, IncidentTraits]), ("tolerances", dict[str, Tolerance]),
        ("tolerated", dict[str, ToleratedEpisode]),
    )  # fmt: skip

    def __init__(self, incidents: Incidents) -> None:
        self.incidents = incidents
        self.latest: dict[str, IncidentTraits] = {}
        self.tolerances: dict[str, Tolerance] = {}
        self.tolerated: dict[str, ToleratedEpisode] = {}

    def follow(self, verdict: Verdict, model: Model, quiet: float) -> None:
        """Pass a verdict on. Its source had been quiet for so many seconds before it."""
        source, incidents = verdict.source, self.incidents
        before = incidents.open.get(source)
        if before and before.reason == SILENT:
            self.note_silence(source, before, quiet)
        if source in self.tolerances:
            self._screen(verdict, model)
        incidents.follow(verdict, model)
        if incident := incidents.open.get(source):
            latest = self.latest.get(source)
            peak, score = latest.peak if latest else 0.0, verdict.score * (verdict.score >= 1)
            # Symptoms are costly to list, so only at an alert, a record, or the start of a lull.
            if incident is not before or score > peak or (peak and not score):
                self.note(source, incident, model).peak = score

    def note(self, source: str, incident: Incident, model: Model) -> IncidentTraits:
        """Bring the memory of an open incident up to date."""
        latest, alarm = self._traits(source, incident), self.incidents.cases[source].alarm
        began = alarm.returned if alarm.recurrences else alarm.began
        latest.add(model.symptoms(source), alarm.latest - began)
        if incident.reason in OPPOSITES:
            latest.hours = sorted({*latest.hours, hour_of_week(self.incidents.context.time)})
        return latest

    def note_silence(self, source: str, incident: Incident | Outage, seconds: float) -> None:
        latest = self._traits(source, incident)
        latest.add([_silence(seconds)])
        latest.outage = incident.name if isinstance(incident, Outage) else ""

    def answer(self, source: str, *, is_open: bool) -> None:
        """Its latest incident was a false alarm. One that is open has yet to show its size."""
        now = self.incidents.context.now
        latest, tolerance = self.latest[source], self.tolerances.setdefault(source, Tolerance())
        tolerance.widen(latest, MUCH if is_open and SILENT in latest.reasons else TOLERATED)
        if not is_open:
            self.tolerated.setdefault(source, ToleratedEpisode(now))
        elif SILENT not in latest.reasons:
            grace = deepcopy(tolerance)
            grace.widen(latest, MUCH)
            grace.seconds = inf
            self.tolerated[source] = ToleratedEpisode(now - latest.seconds, grace)

    def tolerated_silence(self, source: str) -> float:
        tolerance = self.tolerances.get(source)
        known = tolerance and tolerance.ranges.get(_silence(0.0).key)
        return known[1] if known else 0.0

    def members(self, outage: str) -> list[str]:
        """The sources whose latest incident is the latest outage of that name."""
        numbers = {name: each.number for name, each in self.latest.items() if each.outage == outage}
        last = max(numbers.values(), default=0)
        return [name for name, number in numbers.items() if number == last]

    def forget(self, source: str) -> None:
        for table in (self.latest, self.tolerances, self.tolerated):
            table.pop(source, None)

    def rename(self, rename: Callable[[str], str]) -> None:
        self.latest = {rename(old): each for old, each in self.latest.items()}
        self.tolerances = {rename(old): each for old, each in self.tolerances.items()}
        self.tolerated = {rename(old): each for old, each in self.tolerated.items()}

    def _traits(self, source: str, incident: Incident | Outage) -> IncidentTraits:
        latest = self.latest.get(source)
        if latest is None or latest.number != incident.number:
            latest = self.latest[source] = IncidentTraits(incident.number)
            self.tolerated.pop(source, None)
        if incident.reason not in latest.reasons:
            latest.reasons.append(incident.reason)
        return latest

    def _screen(self, verdict: Verdict, model: Model) -> None:
        """Mark the verdict if it shows nothing but what was called a false alarm."""
        source, context, cases = verdict.source, self.incidents.context, self.incidents.cases
        if source in self.incidents.open:
            return
        is_over = source in self.tolerated and not (source in cases and cases[source].alarm.is_open)
        if is_over and self._end_episode(source).grace:
            self.tolerances[source].widen(self.latest[source], TOLERATED)
        if verdict.score < 1:
            return
        episode = self.tolerated.get(source) or ToleratedEpisode(context.now)
        tolerance = self.tolerances[source]
        symptoms = [] if verdict.finding else model.symptoms(source)
        seconds = context.now - episode.began
        if (episode.grace or tolerance).covers(symptoms, seconds) and tolerance.admits_hour(
            context.time, lambda: model.explain(source).reason
        ):
            verdict.is_tolerated, self.tolerated[source] = True, episode
            if episode.grace:
                self.latest[source].add(symptoms, seconds)
        elif source in self.tolerated:
            self._end_episode(source)

    def _end_episode(self, source: str) -> ToleratedEpisode:
        """Later trouble must not count as its return, or be the sooner normal for it."""
        self.incidents.cases.pop(source, None)
        return self.tolerated.pop(source)


def _silence(seconds: float) -> Symptom:
    return Symptom("", SILENT, seconds)
