"""Why a source scored high, in a sentence and in the device's own units."""

from collections.abc import Iterator
from itertools import groupby

from edgeclust.engine.detectors.gauges import Gauge
from edgeclust.engine.detectors.rhythm import SWITCHES_PER_ROUND
from edgeclust.engine.detectors.watch import Watch
from edgeclust.engine.model import Finding
from edgeclust.engine.modes import Modes
from edgeclust.engine.wording import field, number, span
from edgeclust.events import Field, duration
from edgeclust.structures.arrays import Point

MOST_FIELDS = 4


def explain(watch: Watch, modes: Modes, names: tuple[str, ...], point: Point) -> Finding:
    """The most telling of the reasons that the point just judged scored 1 or more."""
    stay = watch.rhythm.stay
    fields = zip(names, watch.gauges, point, strict=False)
    present = {name: gauge for name, gauge, value in fields if value == value}
    if found := _worst(_out_of_range(present)):
        return found
    if watch.together >= 1:
        return _unlike_any(watch, names, point)
    if watch.rhythm.cycling_score() >= 1:
        return _cycling(watch, modes, names, point)
    shifted = _worst(_shifted(present))
    # An average soon rises in a mode that overstays, but the stay is the cause.
    if stay.seconds >= stay.limit or (shifted and stay.seconds > 1.5 * stay.usual):
        problem = f"for {duration(stay.seconds)}; it usually leaves within {duration(stay.usual)}"
        return _in_mode("stuck", stay.mode, problem, modes, names, point)
    if watch.untimely >= 1:
        usual = _hours(watch.timetable.usual_hours())
        problem = f"in the hour from {watch.timetable.hour % 24:02}:00 UTC; it usually is {usual}"
        return _in_mode("wrong_time", watch.timetable.mode, problem, modes, names, point)
    return _worst(_frozen(present)) or shifted or _drifted(watch, names)


def _worst(candidates: Iterator[tuple[float, Finding]]) -> Finding | None:
    """The worst field's finding, with the next worst fields attached."""
    ranked = [finding for _, finding in sorted(candidates, key=lambda each: -each[0])]
    if not ranked:
        return None
    fields = [finding.fields[0] for finding in ranked[:MOST_FIELDS]]
    return Finding(ranked[0].reason, ranked[0].message, fields)


def _out_of_range(gauges: dict[str, Gauge]) -> Iterator[tuple[float, Finding]]:
    for name, gauge in gauges.items():
        if gauge.readings.score >= 1:
            odd = field(name, gauge.value, *gauge.readings.usual())
            message = f"{name} is {number(odd.value)}; it is usually {span(odd)}"
            yield gauge.readings.score, Finding("novel", message, [odd])


def _shifted(gauges: dict[str, Gauge]) -> Iterator[tuple[float, Finding]]:
    for name, gauge in gauges.items():
        kind, value, usual = "average", gauge.trend.average, gauge.averages
        if gauge.medians.score > usual.score:
            kind, value, usual = "median", gauge.trend.median, gauge.medians
        if usual.score >= 1:
            odd = field(name, value, *usual.usual())
            reason, verb = ("drift", "has crept to") if gauge.is_creeping() else ("shift", "is")
            message = f"the recent {kind} of {name} {verb} {number(odd.value)}"
            yield usual.score, Finding(reason, f"{message}; it is usually {span(odd)}", [odd])


def _frozen(gauges: dict[str, Gauge]) -> Iterator[tuple[float, Finding]]:
    for name, gauge in gauges.items():
        if gauge.frozen_score >= 1:
            odd = field(name, gauge.value, *gauge.readings.usual())
            message = (
                f"{name} has been exactly {number(odd.value)} for {gauge.run + 1} readings; "
                f"it usually moves within {span(odd)}"
            )
            yield gauge.frozen_score, Finding("frozen", message, [odd])


def _drifted(watch: Watch, names: tuple[str, ...]) -> Finding:
    baselines = zip(names, watch.drift.baselines, strict=False)
    name, worst = max(baselines, key=lambda each: each[1].score)
    odd = field(name, worst.mean, worst.low, worst.high)
    message = f"{name} averaged {number(odd.value)} over the last day; it used to be {span(odd)}"
    return Finding("drift", message, [odd])


def _unlike_any(watch: Watch, names: tuple[str, ...], point: Point) -> Finding:
    column, low, high = watch.combinations.oddest(point)
    least, most = watch.gauges[column].readings.usual()
    low, high = (min(max(bound, least), most) for bound in (low, high))
    odd = field(names[column], point[column], low, high)
    nearest = "in the most similar known readings" if len(point) > 1 else "at its nearest level"
    message = f"{odd.name} is {number(odd.value)}; {nearest} it is {span(odd)}"
    return Finding("novel", message, [odd])


def _cycling(watch: Watch, modes: Modes, names: tuple[str, ...], point: Point) -> Finding:
    pair = watch.rhythm.racing
    assert pair
    switching = watch.rhythm.switchings[pair]
    took, usual = (SWITCHES_PER_ROUND / rate for rate in (switching.rate, switching.rates.mean))
    old, new = (modes.portray(mode, names) for mode in pair)
    message = (
        f"went from {old} to {new} {SWITCHES_PER_ROUND} times in {duration(took)}; "
        f"that usually takes {duration(usual)}"
    )
    return Finding("cycling", message, _fields_in(watch.rhythm.stay.mode, modes, names, point))


def _in_mode(
    reason: str, mode: int, problem: str, modes: Modes, names: tuple[str, ...], point: Point
) -> Finding:
    message = f"in {modes.portray(mode, names)} {problem}"
    return Finding(reason, message, _fields_in(mode, modes, names, point))


def _fields_in(mode: int, modes: Modes, names: tuple[str, ...], point: Point) -> list[Field]:
    """The fields that mark the mode out, with their present values."""
    values = {name: value for name, value in zip(names, point, strict=False) if value == value}
    marks = modes.marks(mode, names)
    return [field(m.name, values[m.name], *m.usual) for m in marks if m.name in values and m.usual]


def _hours(hours: list[int]) -> str:
    runs = [
        [hour for _, hour in run] for _, run in groupby(enumerate(hours), lambda h: h[1] - h[0])
    ]
    if len(runs) > 1 and runs[0][0] == 0 and runs[-1][-1] == 23:
        runs[0] = runs.pop() + runs[0]
    return " and ".join(f"from {run[0]:02}:00 to {(run[-1] + 1) % 24:02}:00" for run in runs)
