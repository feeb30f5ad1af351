"""What an incident consists of, in a form that a later one can be compared with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from edgeclust.detection.constants import MANY

if TYPE_CHECKING:
    from edgeclust.detection.ensemble import Ensemble
    from edgeclust.detection.monitor import Monitor

OF_TIMES = ("frozen", "runs", "season")
"""The detectors that judge when a field moves. The others judge how it does."""


class Symptom(Struct, array_like=True, gc=False):
    """One statistic's part in an incident."""

    field: str
    """Empty for the source as a whole."""
    statistic: str
    value: float
    """The furthest that it has gone."""
    low: float = 0.0
    high: float = 0.0
    """Its typical range."""
    is_firing: bool = True
    is_primary: bool = True
    """Whether it is a fault in itself, and never the side effect of another."""
    is_movement: bool = False
    """Whether it is one of the many views that detectors take of a move in the readings."""
    is_stepped: bool = False
    """Whether it is the level of a field that has hardly ever moved, such as a dimmer's."""
    may_last: bool = False
    """Whether it is no worse for going on: it is itself a duration, or a level that people set."""

    @property
    def key(self) -> str:
        return f"{self.statistic} of {self.field}"

    @property
    def excess(self) -> float:
        return max(self.value - self.high, self.low - self.value, 0.0)

    def widened(self, factor: float) -> tuple[float, float]:
        """The range that holds so many times its excess, on either side."""
        reach = factor * self.excess
        if self.is_stepped:  # its past gives no scale for a step, so its size must do
            reach = max(reach, abs(self.low), abs(self.high))
        return self.low - reach, self.high + reach


def symptoms_of(monitor: "Monitor", names: tuple[str, ...]) -> list[Symptom]:
    ensembles = [*zip(names, monitor.ensembles, strict=False), ("", monitor.joint)]
    return [
        each
        for name, ensemble in ensembles
        if ensemble.in_incident
        for each in _of_ensemble(name, ensemble)
    ]


def _of_ensemble(name: str, ensemble: "Ensemble") -> Iterator[Symptom]:
    activity = ensemble.field.activity
    for detector, _, at, place in ensemble.places():
        if not ((tail := ensemble.tails[place]) and tail.in_incident):
            continue
        low, high = tail.typical_low, tail.typical_high
        symptom = Symptom(name, f"{detector} {at}", tail.worst, low, high, tail.firing)
        symptom.is_primary = symptom.may_last = tail.stop
        symptom.is_movement = detector not in OF_TIMES
        if detector == "level":
            symptom.is_primary, symptom.is_stepped = True, ensemble.field.moves < MANY
            symptom.may_last = symptom.is_stepped or activity.is_load or activity.switches
        elif detector == "season":
            symptom.statistic = detector  # an hour is as odd by the day as by the week
            if activity.switches:  # it is on or off, however little of the hour has passed
                symptom.value = max(symptom.value, activity.top - activity.floor)
        yield symptom
