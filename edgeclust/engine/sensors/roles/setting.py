"""A value that someone chose. It is never judged, but a change may explain what is."""

from math import inf

from edgeclust.detection.constants import LASTING
from edgeclust.engine.sensors.roles.role import Role

MOST_CHOICES = 16


class Setting(Role):
    value: float
    choices: list[float]
    """The values that it has had, in order of size. Once full, only the ends move."""
    changed_at: float = -inf
    disturbed_at: float = -inf
    """The last change that was no routine. What follows from a schedule is learned instead."""

    def take(self, value: float, now: float) -> None:
        if value != self.value:
            if self._is_new_choice(value) or now - self.changed_at > LASTING:
                self.disturbed_at = now
            self.value, self.changed_at = value, now

    def _is_new_choice(self, value: float) -> bool:
        choices = self.choices
        if value in choices or (len(choices) == MOST_CHOICES and choices[0] < value < choices[-1]):
            return False
        self.choices = sorted([*choices, value])
        if len(self.choices) > MOST_CHOICES:
            del self.choices[1]
        return True
