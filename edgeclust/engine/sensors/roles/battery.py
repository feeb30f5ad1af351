"""The cell that powers a sensor. It is of no interest until it runs low."""

import re

from edgeclust.engine.sensors.roles.role import Role
from edgeclust.meaning.names import words

LOW_PERCENT = 10.0
LOW_SHARE = 0.8
"""Of the highest voltage seen: 2.4 V for a coin cell, and 3.4 V for a lithium-ion one."""
MOST_VOLTS = 15.0
GIVES_PERCENT = ("zigbee2mqtt", "zwave", "theengs")

_SCALES = {
    "low": r"\blow\b",
    "ok": r"\bok$",
    "state": r"\b(state|status)$",
    "volts": r"\b(voltage|volts?|m?v|vbatt?|batt?v)\b",
    "percent": r"\b(percent|percentage|pct)$",
}


class Battery(Role):
    scale: str
    """Empty if only its values can tell."""
    value: float = 0.0
    highest: float = 0.0
    is_low: bool = False

    @classmethod
    def named(cls, name: str, dialect: str | None) -> "Battery":
        scales = (scale for scale, rule in _SCALES.items() if re.search(rule, words(name)))
        return cls(next(scales, "percent" if dialect in GIVES_PERCENT else ""))

    def take(self, value: float, now: float) -> None:
        self.value, self.highest = value, max(self.highest, value)
        match self.scale or ("percent" if MOST_VOLTS < self.highest <= 100 else "volts"):
            case "low":
                self.is_low = value != 0
            case "ok":  # rtl_433 may give a fraction
                self.is_low = 100 * value <= LOW_PERCENT
            case "percent":
                self.is_low = 0 <= value <= LOW_PERCENT
            case "volts":
                self.is_low = 0 < value < LOW_SHARE * self.highest
