"""When a source can be expected to report, and so when its silence becomes news.

A *rest* is a long gap, such as an inverter's night. Rests that recur by day or by week make a
timetable, and its hours do not count as silence. The remaining gaps give the source's patience.
Both are learned by counting days, so that one outage, however long, is outvoted.

Hours are the site's. A margin round each rest absorbs the seasons, and the change of the clocks
for a device that does not follow it.
"""

from math import ceil, inf, log2

from msgspec import Struct

from edgeclust.detection.constants import DAY, HOUR, WEEK
from edgeclust.engine.silence.cadence import SHORTEST_SILENCE, SILENCE_IN_GAPS, Cadence
from edgeclust.engine.silence.timetables import SiteHours

WEEK_HOURS = round(WEEK / HOUR)
REMEMBERED_HOURS = 4 * WEEK_HOURS
SUNDAY = 72
"""As an hour of the Unix week. It falls in the weekend in every time zone."""

SHORTEST_REST, LONGEST_REST = 4 * HOUR, 4 * DAY
MARGIN_HOURS = 2
LATENESS = HOUR
"""How late a source that keeps a timetable may be. One that is often later keeps none."""

REMEMBERED_DAYS = 14
DAYS_PER_OUTLIER = 4
STEPS_PER_DOUBLING = 8
"""A gap is stored in one byte, as a logarithm."""


class Habits(Struct, array_like=True, gc=False):
    today: float = -DAY
    daily: bytes = b""
    """The longest gap of each recent day on which it reported, today's last."""
    top: bytes = bytes(3)
    """Today's three longest gaps, the shortest first."""
    third: float = 0.0
    """The shortest of those, in seconds."""
    third_yesterday: float = 0.0
    longest: float = 0.0
    """The longest gap that is usual for it, leaving out the hours of its timetable."""

    hour: int = 0
    observed: int = 0
    rests: bytes = b""
    """A bit for each of the last `observed` hours, counting back from `hour`."""
    timetable: bytes = b""
    """Likewise, for one week that repeats."""
    rests_daily: bool = False

    def note(self, now: float, gap: float, cadence: Cadence, hours: SiteHours) -> None:
        """Learn a gap that ends now."""
        is_same_day = 0.0 <= now - self.today < DAY
        if gap <= self.third and gap < SHORTEST_REST and is_same_day:
            return
        self._rank(now, self._awake(now - gap, now, hours), is_same_day)
        if gap > LONGEST_REST:
            self.skip(now, gap, hours)
        elif gap >= SHORTEST_REST and not (cadence.is_regular and cadence.is_usual(gap)):
            self._extend(now, gap, _ones(REMEMBERED_HOURS), hours)
        elif not is_same_day:
            self._extend(now, 0.0, 0, hours)

    def skip(self, now: float, gap: float, hours: SiteHours) -> None:
        """Pass a gap that teaches nothing: take it that the source kept its timetable."""
        if self.daily and gap >= SHORTEST_REST:
            week = _rotated(_bits(self.timetable), hours.of(int(now // HOUR)) - self.hour)
            self._extend(now, gap, _repeated(week, WEEK_HOURS, REMEMBERED_HOURS), hours)

    def patience(self, cadence: Cadence) -> float:
        """For how long it may be quiet in the hours when it is expected."""
        if len(self.daily) < DAYS_PER_OUTLIER:
            return cadence.patience
        least = LATENESS if self.timetable else SHORTEST_SILENCE
        return max(SILENCE_IN_GAPS * max(self.longest, cadence.usual), least)

    def is_on_demand(self, cadence: Cadence) -> bool:
        """Whether it sends only when used, as a door contact does: it rests, but not on time."""
        if not self.rests_daily or len(self.daily) < DAYS_PER_OUTLIER:
            return False
        return self.longest > max(LATENESS, 2 * cadence.usual * cadence.is_regular)

    def is_resting(self, time: float, hours: SiteHours) -> bool:
        return self._is_set(self._excused(), hours.of(int(time // HOUR)))

    def after(self, time: float, wait: float, hours: SiteHours) -> float:
        """When `wait` seconds of expected hours have passed. Infinite if that takes over a week."""
        if not self.timetable:
            return time + wait
        excused, first = self._excused(), int(time // HOUR)
        for hour in range(first, first + WEEK_HOURS):
            if not self._is_set(excused, hours.of(hour)):
                start = max(time, hour * HOUR)
                if start + wait <= (hour + 1) * HOUR:
                    return start + wait
                wait -= (hour + 1) * HOUR - start
        return inf

    def _awake(self, start: float, end: float, hours: SiteHours) -> float:
        """How much of a gap fell in expected hours."""
        if not self.timetable or end - start > WEEK:
            return end - start
        excused = self._excused()
        return sum(
            min(end, (hour + 1) * HOUR) - max(start, hour * HOUR)
            for hour in range(int(start // HOUR), int(end // HOUR) + 1)
            if not self._is_set(excused, hours.of(hour))
        )

    def _excused(self) -> int:
        week = excused = _bits(self.timetable)
        for hours in range(1, MARGIN_HOURS + 1):
            excused |= _rotated(week, hours) | _rotated(week, -hours)
        return excused

    def _is_set(self, week: int, hour: int) -> bool:
        return bool(week >> (self.hour - hour) % WEEK_HOURS & 1)

    def _rank(self, now: float, gap: float, is_same_day: bool) -> None:
        if not is_same_day:
            self.today, self.daily = now // DAY * DAY, self.daily[1 - REMEMBERED_DAYS :] + b"\0"
            self.top, self.third_yesterday = bytes(3), self.third
        step = min(ceil(STEPS_PER_DOUBLING * log2(max(gap, 1))), 255)
        self.top = bytes(sorted((*self.top, step))[1:])
        self.daily = self.daily[:-1] + bytes((max(self.daily[-1], step),))
        usual = sorted(self.daily, reverse=True)[len(self.daily) // DAYS_PER_OUTLIER]
        self.third = 2 ** (self.top[0] / STEPS_PER_DOUBLING)
        # A gap that comes three times in a day is a change of pace, and counts at once.
        self.longest = max(self.third, self.third_yesterday, 2 ** (usual / STEPS_PER_DOUBLING))

    def _extend(self, now: float, gap: float, resting: int, hours: SiteHours) -> None:
        """Move on to now. The whole hours of the last `gap` take their bits from `resting`."""
        hour = hours.of(int(now // HOUR))
        passed = hour - self.hour if self.hour else 0
        if not 0 <= passed <= REMEMBERED_HOURS:
            passed %= WEEK_HOURS  # another history, whose weekdays must line up
        whole = min(max(hour - hours.of(ceil((now - gap) / HOUR)), 0), REMEMBERED_HOURS)
        rests = (_bits(self.rests) << passed) | (resting & (_ones(whole) << 1))
        rests &= _ones(REMEMBERED_HOURS)
        self.hour, self.observed = hour, min(self.observed + passed, REMEMBERED_HOURS)
        self.rests = _packed(rests)
        # A whole day's absence says nothing of which hours it keeps.
        days = [day for day in _rows(rests, 24, max(self.observed, 24)) if day != _ones(24)][:7]
        self.rests_daily = 2 * sum(map(bool, days)) > len(days)
        nightly = _common(days, max(ceil(len(days) / 2), 1))
        weeks = _rows(rests, WEEK_HOURS, self.observed)
        # A rest must come twice to be weekly, but a weekend is believed the first time.
        least = 1 if self._is_set(rests, SUNDAY) else 2
        weekly = _common(weeks, max(ceil(len(weeks) / 2), least))
        self.timetable = _packed(weekly | _repeated(nightly, 24, WEEK_HOURS))


def _ones(count: int) -> int:
    return (1 << count) - 1


def _bits(packed: bytes) -> int:
    return int.from_bytes(packed)


def _packed(bits: int) -> bytes:
    return bits.to_bytes(ceil(bits.bit_length() / 8))


def _rotated(week: int, hours: int) -> int:
    hours %= WEEK_HOURS
    return (week << hours | week >> WEEK_HOURS - hours) & _ones(WEEK_HOURS)


def _repeated(row: int, width: int, length: int) -> int:
    return sum(row << at for at in range(0, length, width))


def _rows(bits: int, width: int, length: int) -> list[int]:
    return [bits >> width * row & _ones(width) for row in range(length // width)]


def _common(rows: list[int], least: int) -> int:
    """The bits that are set in at least so many rows."""
    seen = [-1] + [0] * least
    for row in rows:
        for count in range(least, 0, -1):
            seen[count] |= seen[count - 1] & row
    return seen[least]
