"""Times as the site's clocks show them, on the page and in its charts alike."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

from edgeclust.detection.constants import DAY
from edgeclust.zones import find_zone, local, utc_offset

EARLIEST_DATE = 10 * 365 * DAY
"""Times before this count seconds from the start of a table, rather than from 1970."""
MOST_PROBES = 4000


class SiteClock:
    def __init__(self, zone: str | None, span: tuple[float, float]) -> None:
        self.name = zone or "UTC"
        self.zone, self.span = find_zone(self.name), span
        self.is_dated = span[1] >= EARLIEST_DATE

    def when(self, time: float) -> str:
        if not self.is_dated:
            return f"{time:,.0f} s"
        moment = local(time, self.zone)
        return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"

    def offsets(self) -> list[tuple[int, float]]:
        """Each offset from UTC within the span, and when it began. A browser's own tables of
        zones might differ from ours."""
        start, end = int(self.span[0]), int(self.span[1]) + 1
        probes = np.linspace(start, end, min(int((end - start) / DAY) + 2, MOST_PROBES), dtype=int)
        found = [(start, utc_offset(start, self.zone))]
        for before, after in pairwise(probes.tolist()):
            if (offset := utc_offset(after, self.zone)) != found[-1][1]:
                times = range(before, after + 1)
                at = bisect_left(times, True, key=lambda t: utc_offset(t, self.zone) == offset)
                found.append((times[at], offset))
        return found
