# cython: cdivision=True
"""How often a source reports, and so how long a silence is too long."""

import cython

from edgeclust.detection.constants import DAY

SHORTEST_SILENCE = 300.0
SILENCE_IN_GAPS = 4.0
IDLE_IN_GAPS = 4.0
LONGEST_GAP_HALF_LIFE = cython.declare(cython.double, 14 * DAY)
SAME_ROUND = 1.0
"""Messages closer than this, such as a device's sibling topics, are one report."""


class Cadence:
    SAVED = ("usual", "longest", "regularity", "age")

    def __init__(self) -> None:
        self.usual = self.longest = 0.0  # of the gaps: an EWMA, and a maximum that decays
        self.regularity = 0.0  # the recent share of gaps that were close to the usual one
        self.age = 0.0

    def note(self, gap: float) -> None:
        """Learn a gap of at least `SAME_ROUND`."""
        usual: float = self.usual or gap
        if gap > self.longest:
            # One failure must not hide the next, yet a nightly pause is learned in a few nights.
            self.longest = min(gap, 2 * self.patience) if self.age else gap
        elif gap < self.longest:
            self.longest /= 1 + gap / LONGEST_GAP_HALF_LIFE
        self.age += gap
        is_close = 1.0 if 0.75 * usual < gap < 1.25 * usual else 0.0
        self.regularity += (is_close - self.regularity) / 32.0
        if gap != self.usual:
            self.usual = usual + ((gap if gap < 4.0 * usual else 4.0 * usual) - usual) / 8.0

    def is_usual(self, gap: float) -> bool:
        return gap <= 1.5 * self.usual or gap < SAME_ROUND

    @property
    def is_regular(self) -> bool:
        return self.regularity >= 0.5

    @property
    def patience(self) -> float:
        # A source that reports only changes may rest all night: see a night or two first.
        unproven = self.usual > SAME_ROUND and not self.is_regular and self.age < 2 * DAY
        return max(SILENCE_IN_GAPS * self.longest, DAY if unproven else SHORTEST_SILENCE)

    def is_idle_after(self, quiet: float) -> bool:
        return quiet > max(IDLE_IN_GAPS * self.usual, SAME_ROUND)
