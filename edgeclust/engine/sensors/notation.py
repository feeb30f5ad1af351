"""How each of a sensor's fields is written: in its unit, and with the digits that it reports."""

from collections.abc import Callable
from math import inf

from edgeclust import events
from edgeclust.detection.finding import Finding
from edgeclust.detection.monitor import Monitor
from edgeclust.detection.signal import WINDOW, Signal
from edgeclust.detection.wording import Notation, decimals_of, filled_in
from edgeclust.engine.sensors.features import Features


class Notations:
    def __init__(
        self,
        features: Features,
        monitor: Monitor,
        rescale: Callable[[events.Field], events.Field] = lambda field: field,
    ) -> None:
        """`rescale` puts a field back on the device's own scale, as an angle needs."""
        self.features, self.monitor, self.rescale = features, monitor, rescale

    def of(self, name: str) -> Notation:
        fields = dict(zip(self.features.names, self.monitor.sample.fields, strict=False))
        decimals = _decimals(fields[name]) if name in fields else None
        return Notation(self.features.unit_of(name), decimals)

    def all(self) -> dict[str, Notation]:
        return {name: self.of(name) for name in self.features.names}

    def shown(self, field: events.Field) -> events.Field:
        return self.of(field.name).shown(self.rescale(field))

    def reworded(self, finding: Finding) -> Finding:
        """A detector's finding, as people are to read it."""
        if not (fields := [*map(self.shown, finding.fields)]):
            return finding
        return Finding(finding.reason, filled_in(finding.message, fields[0]), fields)


def _decimals(field: Signal) -> int | None:
    """Those of its last readings and of its least step, which the detectors keep anyway."""
    if not field.count:
        return None  # it has had none, as just after an upgrade
    if field.least_step == 1 and not field.resolution:
        return None  # a switch, whose average is the share of the time that it is on
    step = [field.least_step] if field.least_step < inf else []
    return decimals_of([field.reading, *step, *list(field.history)[:WINDOW]])
