"""From a program's dicts, sequences and frames to readings, by the rules for a table's rows."""

from collections.abc import Iterable
from itertools import repeat
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.payloads import MAX_MAGNITUDE
from edgeclust.formats.recordings import feature_columns
from edgeclust.formats.recordings.numbers import MISSING
from edgeclust.formats.recordings.time_columns import time_rank
from edgeclust.formats.times import read_time
from edgeclust.meaning.rules import sentinels
from edgeclust.records import Reading
from edgeclust.structures.frames import FieldNames, names_in
from edgeclust.zones import find_zone

NO_VALUE = {*MISSING, "<na>"}
"""pandas prints its missing value as `<NA>`."""


class Selection(NamedTuple):
    """What to take from points that have certain keys."""

    keys: FieldNames
    names: tuple[str, ...]
    markers: frozenset[float]
    """Values that mean "no reading" in any of the fields."""
    time_key: Any
    """None if the points hold no time."""


class ReadingMaker:
    def __init__(self, source: str, settings: config.StreamConfig) -> None:
        self.source, self.settings, self.zone = source, settings, find_zone(settings.timezone)
        self.selections = Cache(self._select)

    def reading(self, x: dict[Any, Any], t: object, last_time: float) -> Reading:
        """Fields with no value are left out, so it may have none."""
        keys, names, markers, time_key = self.selections[tuple(x)]
        if t is not None or time_key is not None:
            time = self._seconds(x[time_key] if t is None else t)
        elif self.settings.time:
            raise UserError(f"a point must hold its time as {self.settings.time!r}, or be given t")
        else:
            time = last_time + 1
        try:
            values = [*map(float, x.values() if len(keys) == len(x) else map(x.__getitem__, keys))]
            # One comparison finds NaN, infinity and error markers.
            if hypot(*values) < MAX_MAGNITUDE and not (markers and markers.intersection(values)):
                return Reading(self.source, time, names, values)
        except (TypeError, ValueError, OverflowError):
            pass
        numbers = ((name, _number(name, x[key])) for key, name in zip(keys, names, strict=True))
        known = {name: number for name, number in numbers if number is not None}
        return Reading(self.source, time, tuple(known), list(known.values()))

    def _seconds(self, t: object) -> float:
        # Every kind of date and time prints itself in ISO form.
        seconds = read_time(t if isinstance(t, int | float) else str(t), self.zone)
        if seconds is None:
            raise UserError(f"cannot read {t!r} as a time: give a datetime, ISO text or seconds")
        return seconds

    def _select(self, keys: FieldNames) -> Selection:
        ranks = {key: rank for key in keys if (rank := time_rank(str(key))) is not None}
        time_key = self.settings.time or min(ranks, key=ranks.__getitem__, default=None)
        others = [key for key in keys if key not in ranks]
        positions = feature_columns.choose([*map(str, others)], self.settings)
        chosen = tuple(others[at] for at in positions)
        names = tuple(map(str, chosen))
        markers = frozenset[float]().union(*map(sentinels, names))
        return Selection(chosen, names, markers, time_key if time_key in keys else None)


def as_dict(x: Any, fields: FieldNames) -> dict[Any, Any]:
    """A sequence takes the names in `fields`, or else its positions."""
    if hasattr(x, "keys"):
        return {name: x[name] for name in names_in(x)}
    if isinstance(x, str | bytes) or not isinstance(x, Iterable):
        raise UserError(f"a point must be a dict or a sequence, not {type(x).__name__}")
    values = list(x)
    if fields and len(values) != len(fields):
        raise UserError(f"a point must have {len(fields)} values, not {len(values)}")
    return dict(zip(fields or range(len(values)), values, strict=True))


def timed_rows(rows: Any, times: Any) -> Iterable[tuple[Any, object]]:
    """Each point of a batch with its time, which is None unless given or in a frame's index."""
    if hasattr(rows, "to_frame"):
        rows = rows.to_frame()
    if hasattr(rows, "columns"):
        index = getattr(rows, "index", None)
        if times is None and index is not None and index.dtype.kind == "M":
            times = index
        names = names_in(rows)
        rows = [dict(zip(names, row, strict=True)) for row in np.asarray(rows).tolist()]
    rows = list(rows)
    if times is not None and len(times := list(times)) != len(rows):
        raise UserError(f"there are {len(rows)} points but {len(times)} times")
    return zip(rows, times or repeat(None), strict=False)


def _number(name: str, value: object) -> float | None:
    """None for a gap, or for a sensor's sign that it failed."""
    try:
        number: float | None = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        number = feature_columns.number_in(text := str(value), ".")
        if number is None and text.strip().lower() not in NO_VALUE:
            raise UserError(
                f"{text[:40]!r} in {name!r} is no number; to leave it out, give ignore=[{name!r}]"
            ) from None
    is_read = number is not None and abs(number) < MAX_MAGNITUDE and number not in sentinels(name)
    return number if is_read else None
