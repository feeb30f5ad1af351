"""A direction, measured on a circle that is cut opposite where it usually points."""

import re

from edgeclust.detection.constants import WARM_UP
from edgeclust.detection.finding import Finding
from edgeclust.detection.wording import number
from edgeclust.engine.roles.role import Role
from edgeclust.events import Field

TURN = 360.0


class Angle(Role):
    centre: float = 0.0
    count: int = 0
    start: float = 0.0
    """Where the device's own scale starts: at 0, or at -180."""

    def take(self, value: float, now: float) -> float:
        if value < 0:
            self.start = -TURN / 2
        if self.count:
            value -= TURN * round((value - self.centre) / TURN)
        if self.count < WARM_UP:
            self.count += 1
            self.centre += (value - self.centre) / self.count
        return value

    def shown(self, field: Field) -> Field:
        """On the device's own scale, where a range may run from 340 to 20."""
        usual = field.usual and (self._wrapped(field.usual[0]), self._wrapped(field.usual[1]))
        if field.usual and field.usual[1] - field.usual[0] >= TURN:
            usual = self.start, self.start + TURN
        return Field(field.name, self._wrapped(field.value), usual)

    def reword(self, finding: Finding, at: int) -> None:
        """Put one of the finding's fields on the device's own scale."""
        old, new = finding.fields[at], self.shown(finding.fields[at])
        finding.fields[at] = new
        if at == 0:  # the message quotes only the first
            before, after = ((each.value, *(each.usual or ())) for each in (old, new))
            texts = dict(zip(map(number, before), map(number, after), strict=True))
            finding.message = re.sub(
                r"(?<= )-?\d+(\.\d+)?", lambda found: texts.get(found[0], found[0]), finding.message
            )

    def _wrapped(self, value: float) -> float:
        return round((value - self.start) % TURN + self.start, 9)
