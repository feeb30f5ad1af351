"""The hours of the day at which each mode occurs.

A history is an integer whose bit n says that something happened n hours ago.
"""

from edgeclust.engine.detectors.gauges import MOST_FOR_DURATION
from edgeclust.state import State, capture, reinstate
from edgeclust.structures.tracker import NOISE

HOUR = 3600.0
DAYS_KEPT = 22
DAYS_TO_KNOW = 7
PUNCTUAL_DAYS = 5
"""A mode keeps a timetable if it came at one same hour on this many of the last seven days."""
PATIENCE = 20 * 60
MOST_MODES = 16

KEPT = (1 << 24 * DAYS_KEPT + 2) - 1
THIS_HOUR = sum(1 << 24 * day for day in range(1, DAYS_KEPT + 1))
ABOUT_THIS_HOUR = THIS_HOUR << 1 | THIS_HOUR | THIS_HOUR >> 1
"""An hour either way allows for daylight saving."""
DAILY_FOR_A_WEEK = sum(1 << 24 * day for day in range(7))


class Timetable:
    def __init__(self, sensitivity: float) -> None:
        self.patience = PATIENCE / sensitivity
        self.hour, self.began = 0, 0.0
        self.watched = 0
        self.histories: dict[int, int] = {}
        self.untimely: dict[int, bool] = {}
        """For each mode seen in this hour."""
        self.mode = NOISE
        self.since = 0.0

    def observe(self, mode: int, time: float, now: float, learning: bool) -> float:
        if not self.began <= time < self.began + HOUR:
            self._turn(int(time // HOUR))
        untimely = self.untimely.get(mode)
        if untimely is None:
            untimely = self.untimely[mode] = self._meet(mode, learning)
        if not untimely:
            self.mode = NOISE
            return 0.0
        if mode != self.mode:
            self.mode, self.since = mode, now
        return min((now - self.since) / self.patience, MOST_FOR_DURATION)

    def rest(self, time: float) -> float:
        """For how long an unchanged mode need not be observed."""
        return HOUR - time % HOUR if self.mode == NOISE else 0.0

    def accept(self) -> None:
        """The mode that is out of hours keeps no timetable, until it has shown a new one."""
        self.forget({self.mode})

    def forget(self, modes: set[int]) -> None:
        for mode in modes:
            self.histories.pop(mode, None)
            self.untimely.pop(mode, None)

    def usual_hours(self) -> list[int]:
        """When the mode that is out of hours came before today, in UTC."""
        history = self.histories[self.mode]
        return sorted((self.hour - ago) % 24 for ago in range(24) if history & THIS_HOUR << ago)

    def _turn(self, hour: int) -> None:
        hours, self.hour = hour - self.hour, hour
        self.began, self.untimely = hour * HOUR, {}
        self.watched = _shifted(self.watched, hours)
        shifted = {mode: _shifted(history, hours) for mode, history in self.histories.items()}
        self.histories = {mode: history for mode, history in shifted.items() if history}

    def _meet(self, mode: int, learning: bool) -> bool:
        """Note that the mode came in this hour, and say whether it should not have."""
        history = self.histories.get(mode, 0)
        if learning and mode != NOISE and (history or len(self.histories) < MOST_MODES):
            self.histories[mode] = history | 1
            self.watched |= 1
        if history & ABOUT_THIS_HOUR:
            return False
        since_first_seen = (1 << history.bit_length()) - 1
        return (self.watched & since_first_seen & THIS_HOUR).bit_count() >= DAYS_TO_KNOW and any(
            (history >> ago & DAILY_FOR_A_WEEK).bit_count() >= PUNCTUAL_DAYS for ago in range(24)
        )

    @property
    def nbytes(self) -> int:
        return 700 + 150 * len(self.histories)

    def save(self) -> State:
        histories = {mode: hex(history) for mode, history in self.histories.items()}
        plain = capture(self, ("hour", "began", "untimely", "mode", "since"))
        return plain | {"watched": hex(self.watched), "histories": histories}

    def restore(self, state: State) -> None:
        histories = {mode: int(history, 16) for mode, history in state["histories"].items()}
        reinstate(self, state | {"watched": int(state["watched"], 16), "histories": histories})


def _shifted(history: int, hours: int) -> int:
    if hours < 0:
        return history >> -hours
    return history << min(hours, KEPT.bit_length()) & KEPT
