"""A direction, measured on a circle that is cut opposite where it usually points."""

from edgeclust.detection.constants import WARM_UP
from edgeclust.engine.sensors.roles.role import Role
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

    def _wrapped(self, value: float) -> float:
        return round((value - self.start) % TURN + self.start, 9)
