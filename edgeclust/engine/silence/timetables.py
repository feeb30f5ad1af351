"""Timetables keep the site's hours. They follow daylight saving, and outlive a change of zone."""

from functools import lru_cache

from msgspec import Struct

from edgeclust.detection.constants import HOUR
from edgeclust.detection.detectors.season import Season
from edgeclust.detection.monitor import Monitor
from edgeclust.zones import find_zone, utc_offset


class SiteHours(Struct, frozen=True):
    """Numbers the hours as the site's clocks do, so that 08:00 is the same hour all year."""

    zone: str | None = None
    shift: int = 0
    """Makes up for changes of the zone itself, which move no device's habits."""

    def of(self, utc_hour: int) -> int:
        return utc_hour + self.shift + (_hours_ahead(self.zone, utc_hour) if self.zone else 0)

    def moved_to(self, zone: str | None, time: float) -> "SiteHours":
        hour = int(time // HOUR)
        return SiteHours(zone, self.of(hour) - SiteHours(zone).of(hour))


@lru_cache(maxsize=512)
def _hours_ahead(zone: str, utc_hour: int) -> int:
    return int(utc_offset(utc_hour * HOUR, find_zone(zone)) // HOUR)


def move_seasons(monitor: Monitor, seconds: float) -> None:
    """A sensor was learned in a zone that is this far behind the present one."""
    for ensemble in monitor.ensembles:
        for detector in ensemble.detectors:
            if isinstance(detector, Season):
                detector.move(round(seconds / HOUR))
