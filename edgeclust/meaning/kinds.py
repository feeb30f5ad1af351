"""The kinds of field."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    MEASUREMENT = "measurement"
    TOTAL = "total"
    """It only grows, so its rate is what matters."""
    SETTING = "setting"
    """Someone chose it."""
    ALARM = "alarm flag"
    """The device itself says that something is wrong."""
    OWN_BATTERY = "own battery"
    """The cell that powers the sensor."""
    BATTERY_BANK = "battery bank"
    """A battery that the device is there to measure."""
    ANGLE = "angle"
    """Degrees round a circle."""
    HOUSEKEEPING = "housekeeping"
    """About the device or the message, and not about what is watched."""
    PROBE = "probe"
    """A measurement whose sensor reports a marker, such as -127, when it fails."""


class Meaning(NamedTuple):
    kind: Kind
    reason: str


IDENTIFIER = Meaning(Kind.HOUSEKEEPING, "identifier")
CLOCK = Meaning(Kind.HOUSEKEEPING, "clock")
DIAGNOSTIC = Meaning(Kind.HOUSEKEEPING, "diagnostic")
CELL = Meaning(Kind.OWN_BATTERY, "battery")
BANK = Meaning(Kind.BATTERY_BANK, "battery bank")
COUNTER = Meaning(Kind.TOTAL, "counter")
FLAG = Meaning(Kind.ALARM, "alarm")
"""It is 0 or 1."""
ALARM_CODE = Meaning(Kind.ALARM, "alarm code")
"""It is 0 while all is well."""
CONTROL = Meaning(Kind.SETTING, "control")
"""A setting that the readings follow, such as a setpoint."""
MODE = Meaning(Kind.SETTING, "mode")
"""A control whose values may be words."""
PREFERENCE = Meaning(Kind.SETTING, "preference")
"""A setting that explains no reading, such as what a plug does after a power cut."""
