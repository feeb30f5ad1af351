# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The band in which a field's readings are expected now. It is for drawing, and judges nothing."""

import cython

from edgeclust.detection import constants
from edgeclust.detection.monitor import FIELD_REGISTRY, of_a_field

if cython.compiled:
    from cython.cimports.edgeclust.detection.ensemble import Ensemble
    from cython.cimports.edgeclust.detection.tail import Tail
else:
    from edgeclust.detection.ensemble import Ensemble
    from edgeclust.detection.tail import Tail

Band = tuple[float, float]

MANY = cython.declare(cython.double, constants.MANY)
INFINITY = cython.declare(cython.double, float("inf"))
UNKNOWN = float("nan"), float("nan")
FIRST_TAILS = {name: place for name, _, at, place in of_a_field(False).places() if not at}
SEASON = list(FIELD_REGISTRY).index("season")


def band_of(ensemble: Ensemble) -> tuple[float, float]:
    """The field's usual range, or the part of it that is usual at this time of day or week.

    NaN during warm-up.
    """
    level: Tail | None = ensemble.tails[FIRST_TAILS["level"]]
    if level is None or ensemble.progress() < 1:
        return UNKNOWN
    floor: float = level.usual_low
    ceiling: float = level.usual_high
    low, high = floor, ceiling
    season = cython.cast(object, ensemble.detectors[SEASON])
    least: float
    most: float
    lows, highs = season.low, season.high
    for weekly in range(2):
        least, most = lows[weekly], highs[weekly]
        if least <= most and not ensemble.field.has_peers():
            # Those are hourly means, which readings miss by their noise. That is unknown for what
            # rests, but by Markov's inequality few lie `MANY` times as far from a bound as a mean.
            room: float = (
                INFINITY if ensemble.field.activity.rests else _usual(ensemble, "surprise", 0)
            )
            room += _usual(ensemble, "season", weekly)
            low = max(low, least - room, ceiling + MANY * (least - ceiling))
            high = min(high, most + room, floor + MANY * (most - floor))
    return (low, high) if low <= high else (floor, ceiling)


@cython.cfunc
def _usual(ensemble: Ensemble, detector: str, statistic: int) -> float:
    """The most that a statistic usually is."""
    tail: Tail | None = ensemble.tails[FIRST_TAILS[detector] + statistic]
    return float(tail.usual_high if tail is not None and tail.blocks else INFINITY)
