"""A DS18B20 reads 85 °C until its first conversion, and a boiler may truly be that hot."""

from edgeclust.engine.sensors.roles.role import Role

POWER_ON_VALUES = (85.0, 185.0)
"""In Celsius and in Fahrenheit."""
NEAR_DEGREES = 2.0


class Probe(Role):
    last: float = 0.0
    before: float = 0.0
    doubted: bool = False

    def take(self, value: float, now: float) -> float | None:
        """The marker counts if the readings were on their way to it, or if it comes again."""
        if value in POWER_ON_VALUES and not self.doubted:
            stride = abs(self.last - self.before) if self.before else 0.0
            if abs(value - self.last) > NEAR_DEGREES + 2 * stride:
                self.doubted = True
                return None
        self.before, self.last, self.doubted = self.last, value, False
        return value
