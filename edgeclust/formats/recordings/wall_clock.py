"""A table's times that give no offset from UTC, read in the stream's zone."""

from collections.abc import Callable
from datetime import UTC, datetime
from math import isclose

from edgeclust.detection.constants import HOUR
from edgeclust.errors import UserError
from edgeclust.formats.recordings.dates import fixed_zone
from edgeclust.zones import find_zone

_EPOCH = datetime(1970, 1, 1)
SAME_PACE = 0.1
NO_DAYLIGHT_SAVING = (
    "its times run straight through a change of the clocks, so they keep the offset from before "
    "it; if they are UTC, give --timezone UTC"
)


class WallClock:
    """Turns local times into Unix seconds. It must be given them in the file's order."""

    def __init__(self, zone: str | None, is_guess: bool, note: Callable[[str], None]) -> None:
        self._zone, self._is_guess, self._note = find_zone(zone), is_guess or not zone, note
        self._last = self._step = self._pace = self._offset = 0.0
        self._is_fixed = self._zone is UTC

    def seconds(self, moment: datetime, stated: str) -> float:
        """`stated` is what the cell or its heading says of the zone, such as `gmt+2` or `cet`."""
        wall = (moment - _EPOCH).total_seconds()
        if stated and (fixed := fixed_zone(stated)):
            return wall - fixed.utcoffset(None).total_seconds()
        if stated and self._is_guess and stated.upper() not in self._abbreviations(moment.year):
            raise UserError(f"{stated.upper()} is ambiguous; give --timezone, like Europe/Paris")
        if self._is_fixed:
            return wall - self._offset
        both = [moment.replace(tzinfo=self._zone, fold=fold).timestamp() for fold in (0, 1)]
        # An hour repeats when clocks go back. The rows before show which of the two this is.
        expected = self._last + self._step
        seconds = min(both, key=lambda each: abs(each - expected))
        if self._is_guess and self._last and self._ignores_change(wall, seconds, both):
            self._is_fixed = True  # or the change would lose an hour, or look like a silence
            self._note(NO_DAYLIGHT_SAVING)
            return wall - self._offset
        self._last, self._step = seconds, seconds - self._last if self._last else 0.0
        self._pace, self._offset = self._step or self._pace, round(wall - seconds)
        return seconds

    def _ignores_change(self, wall: float, seconds: float, both: list[float]) -> bool:
        """Whether the logger ignores daylight saving: the row lies in the hour that is skipped in
        spring, or follows the last at the usual interval although the offset has changed."""
        if both[0] > both[1]:
            return True
        step = wall - self._offset - self._last
        has_changed = round(wall - seconds) != self._offset
        return has_changed and abs(step) <= HOUR and isclose(step, self._pace, rel_tol=SAME_PACE)

    def _abbreviations(self, year: int) -> set[str | None]:
        return {self._zone.tzname(datetime(year, month, 1)) for month in (1, 7)}
