"""The trouble that an operator has called a false alarm, on one source.

Detection goes on as before: such trouble is judged, and is kept out of what is learned. It is only
not told. Teaching it to the detectors instead would blunt them for every other fault.
"""

from collections.abc import Callable
from math import inf

from msgspec import Struct

from edgeclust.detection.constants import CALM_SECONDS, HOUR, MUCH, WEEK
from edgeclust.detection.symptoms import Symptom

OPPOSITES = {"wrong_time", "missed"}
"""Reasons that share their statistics, although they are different faults."""


class IncidentTraits(Struct, array_like=True):
    """A source's latest incident, whether or not it has ended."""

    number: int
    reasons: list[str] = []
    symptoms: dict[str, Symptom] = {}
    seconds: float = 0.0
    """Its longest episode."""
    hours: list[int] = []
    """Those of the week, if it was about hours."""
    outage: str = ""
    """The name of the outage, if it was one."""
    peak: float = 0.0
    """The score when the symptoms were last noted, or 0 in a lull."""

    def add(self, symptoms: list[Symptom], seconds: float = 0.0) -> None:
        self.seconds = max(self.seconds, seconds)
        for symptom in symptoms:
            if symptom.excess >= self.symptoms.get(symptom.key, symptom).excess:
                self.symptoms[symptom.key] = symptom


class Tolerance(Struct, array_like=True):
    ranges: dict[str, tuple[float, float]] = {}
    """For each statistic, the values that raise no alert."""
    moving: list[str] = []
    """Fields whose moves are tolerated, whichever detector happens to see one first."""
    seconds: float = CALM_SECONDS
    """How long an episode may last."""
    reasons: list[str] = []
    hours: list[int] = []

    def widen(self, incident: IncidentTraits, factor: float) -> None:
        """Take in trouble of up to so many times the size of an incident."""
        symptoms = incident.symptoms.values()
        for symptom in symptoms:
            (low, high), known = symptom.widened(factor), self.ranges.get(symptom.key, (inf, -inf))
            self.ranges[symptom.key] = min(low, known[0]), max(high, known[1])
        self.moving = sorted({*self.moving, *(each.field for each in symptoms if each.is_movement)})
        self.seconds = max(self.seconds, MUCH * incident.seconds)
        self.reasons = sorted({*self.reasons, *incident.reasons})
        self.hours = sorted({*self.hours, *incident.hours})

    def covers(self, symptoms: list[Symptom], seconds: float) -> bool:
        """Whether an episode that has lasted so long is no more than was answered."""
        # Trouble that came and went between two readings has nothing firing.
        present = [each for each in symptoms if each.is_firing] or symptoms
        known = [each for each in present if each.key in self.ranges]
        if seconds > self.seconds and not any(each.may_last for each in known):
            return False
        return bool(present) and all(self._allows(each, known) for each in present)

    def admits_hour(self, time: float, reason_of_trouble: Callable[[], str]) -> bool:
        """An answer about a run at an odd hour does not cover a missed run, nor the reverse.

        But that run is itself missed a week later, which is the same false alarm.
        """
        answered = OPPOSITES.intersection(self.reasons)
        if not answered or (reason := reason_of_trouble()) not in OPPOSITES:
            return True
        if reason in answered:
            self.hours = sorted({*self.hours, hour_of_week(time)})
        nearby = (hour_of_week(time + shift * HOUR) for shift in range(-2, 3))
        return any(hour in self.hours for hour in nearby)

    def _allows(self, symptom: Symptom, known: list[Symptom]) -> bool:
        """It is within its range, or else the side effect of something that was answered."""
        if limits := self.ranges.get(symptom.key):
            if limits[0] <= symptom.value <= limits[1]:
                return True
            causes = [each.field for each in known if each.is_primary]
        else:
            causes = [each.field for each in known] + self.moving * symptom.is_movement
        has_cause = symptom.field in causes if symptom.field else bool(causes)
        return has_cause and not symptom.is_primary


def hour_of_week(time: float) -> int:
    return int(time % WEEK // HOUR)
