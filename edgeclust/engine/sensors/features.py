"""From a device's readings, which may be partial, to points with a fixed meaning per column.

Fields that have ever come in one reading form a group; in practice a group is a topic. A device
with several groups reports in rounds, and each round gives one point: as soon as every group has
reported, or else when the next round begins. No point mixes half of one round with half of another.
"""

from collections.abc import Callable
from itertools import islice
from math import isclose, isnan, nan
from sys import intern

from msgspec import Struct

from edgeclust.detection.constants import DAY, HOUR
from edgeclust.engine.context import Context
from edgeclust.engine.sensors.counters import Counter, ReadingClock
from edgeclust.meaning.names import subject
from edgeclust.meaning.rules import is_load, suggests_counter
from edgeclust.meaning.units import unit_in_name
from edgeclust.records import Reading
from edgeclust.state import Stateful

MAX_FIELDS = 128
SURPLUS_NAMED = 5
RATE_SUFFIX = " per hour"

MIN_HOLD_SECONDS = HOUR
MAX_HOLD_SECONDS = DAY
HOLD_INTERVALS = 3
"""A value is held for this many of its field's reporting intervals, within the limits above."""

ROUND_SECONDS = 2.0
"""Fields that report at different rates share a round only if they come this close together."""
ROUND_SHARE = 0.6
"""A pause of more than this share of a field's interval lies between rounds."""
SAME_INTERVAL = 0.25
MIN_TIMED_SECONDS = 1.0
"""In faster traffic, such as a backlog, one pause means nothing: rounds start with the leader."""
LEADER_SHARE = 0.75
LEADER_EVIDENCE = 2.0
"""The leader is the first group heard, until another keeps following long pauses."""


class FeatureState(Struct, array_like=True, gc=False):
    group: int
    seen: float
    interval: float = 0.0
    value: float = nan
    column: int | None = None
    """None while it is unclear whether the field is a counter."""
    counter: Counter | None = None
    lead: float = 0.0
    """The evidence that its group starts each round."""


class Features(Stateful):
    SAVED = (
        ("names", tuple), "doubtful", "units", ("_fields", dict[str, FeatureState]),
        ("_round", set), "_leader", "_last_time", "_last_interval", ("_whole_names", tuple | None),
        "_whole_values", "_whole_before",
    )  # fmt: skip

    def __init__(self) -> None:
        self.is_total: Callable[[str, str], bool] = _sounds_like_total
        """Given a field's name and its source's."""
        self.names: tuple[str, ...] = ()
        """The columns. New fields are appended; only `drop` moves or removes any."""
        self.doubtful: list[str] = []
        """Fields from older state that may now come under other names."""
        self.units: dict[str, str] = {}
        """Those that the device has given, by the field's name in its readings."""
        self._fields: dict[str, FeatureState] = {}
        self._round: set[int] = set()
        self._leader = 0
        self._last_time = self._last_interval = 0.0
        # While readings are whole points, the fields are brought up to date only when needed.
        self._whole_names: tuple[str, ...] | None = None
        self._whole_values: list[float] | None = None
        self._whole_before = 0.0

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def has_counter(self, name: str) -> bool:
        return name in self._fields and self._fields[name].counter is not None

    def unit_of(self, name: str) -> str:
        """A total's rate has the total's unit, since its name says "per hour"."""
        name = name.removesuffix(RATE_SUFFIX)
        return self.units.get(name) or unit_in_name(name)

    def take_units(self, reading: Reading) -> None:
        """Those that are known already are taken off the reading, to spare the journal."""
        units = reading.units or {}
        if units.items() <= self.units.items():
            reading.units = None
            return
        # Sources of one make share their strings.
        known = self.units | {intern(name): intern(unit) for name, unit in units.items()}
        self.units = dict(islice(known.items(), MAX_FIELDS))

    def update(self, reading: Reading, context: Context) -> list[float] | None:
        """The source's point now, with NaN for what is unknown; None if there is none to judge."""
        if reading.names is self._whole_names or reading.names == self._whole_names:
            self._whole_before, self._last_time = self._last_time, context.now
            values = self._whole_values = reading.values
            return values
        return self._merge(reading, context)

    def _merge(self, reading: Reading, context: Context) -> list[float] | None:
        self._catch_up()
        now = context.now
        if context.resumed:
            for field in self._fields.values():
                if field.counter:
                    # Holding the rate through a backlog would make it look frozen or shifted.
                    field.counter.interrupt(now)
                    field.counter.rate, field.value = None, nan
        if not reading.names:
            return None

        known = [self._fields[name] for name in reading.names if name in self._fields]
        if known and now > known[0].seen and not context.resumed:
            self._weigh_leader(known[0], now)
        ended = self._close_round() if self._starts_round(known, context) else None
        group = self._join(known)
        for name, value in zip(reading.names, reading.values, strict=True):
            if name in self._fields:
                self._store(name, value, now)
            elif len(self._fields) < MAX_FIELDS:
                self._admit(name, reading.source, FeatureState(group, now, value=value))
            else:
                surplus = context.surplus_fields.setdefault(reading.source, [])
                if len(surplus) < SURPLUS_NAMED and name not in surplus:
                    surplus.append(name)
                continue
            self._round.add(group)
        self._last_time, self._last_interval = now, known[0].interval if known else 0.0

        waiting = (f.group not in self._round and _is_held(f, now) for f in self._fields.values())
        if any(waiting):
            return ended and ended + [nan] * (len(self.names) - len(ended))
        if reading.names == self.names and len(self.names) == len(self._fields):
            self._whole_names = reading.names
        return self._close_round()

    def _catch_up(self) -> None:
        if self._whole_values:
            for name, value in zip(self.names, self._whole_values, strict=True):
                field = self._fields[name]
                field.value, field.seen = value, self._last_time
                field.interval = self._last_time - self._whole_before
        self._whole_names = self._whole_values = None

    def _weigh_leader(self, field: FeatureState, now: float) -> None:
        share = (now - self._last_time) / (now - field.seen)
        field.lead = min(max(field.lead + share - LEADER_SHARE, 0.0), LEADER_EVIDENCE)
        if field.lead == LEADER_EVIDENCE:
            self._leader = field.group

    def _starts_round(self, known: list[FeatureState], context: Context) -> bool:
        if not (self._round and known):
            return False
        pause, interval = context.now - self._last_time, context.now - known[0].seen
        if any(field.group in self._round for field in known):
            return True
        if interval < MIN_TIMED_SECONDS or context.resumed:
            return known[0].group == self._leader
        in_step = isclose(interval, self._last_interval, rel_tol=SAME_INTERVAL)
        return pause > ROUND_SHARE * interval or (pause > ROUND_SECONDS and not in_step)

    def _close_round(self) -> list[float] | None:
        self._round.clear()
        point = [nan] * len(self.names)
        for field in self._fields.values():
            if field.column is not None and _is_held(field, self._last_time):
                point[field.column] = field.value
        return None if all(map(isnan, point)) else point

    def _join(self, known: list[FeatureState]) -> int:
        """The group of a reading's fields, which from now on are all in one."""
        groups = {field.group for field in known}
        group = min(groups, default=len(self._fields))
        if len(groups) > 1:
            for field in self._fields.values():
                if field.group in groups:
                    field.group = group
        return group

    def _admit(self, name: str, source: str, field: FeatureState) -> None:
        self._fields[name] = field
        if self.is_total(name, source):
            field.counter = Counter(field.value, ReadingClock(field.seen))
        else:
            self._add_column(name, field)
        new = [f.counter for f in self._fields.values() if f.counter and f.column is None]
        if new and any(map(is_load, self.names)):
            for counter in new:
                counter.is_batched = True

    def _store(self, name: str, value: float, now: float) -> None:
        field = self._fields[name]
        field.value, field.interval, field.seen = value, now - field.seen, now
        if counter := field.counter:
            counter.update(value, now)
            if counter.refuted:
                field.counter = None
                self._add_column(name, field)
            elif counter.rate is None:
                field.value = nan
            else:
                field.value = counter.rate
                if counter.proven and field.column is None:
                    self._add_column(name + RATE_SUFFIX, field)

    def drop(self, is_unwanted: Callable[[str], bool]) -> list[int]:
        """Forget some fields. Returns the old place of each column that is left."""
        self._catch_up()
        kept = {name: field for name, field in self._fields.items() if not is_unwanted(name)}
        self.units = {name: unit for name, unit in self.units.items() if not is_unwanted(name)}
        columns = sorted(field.column for field in kept.values() if field.column is not None)
        for field in kept.values():
            if field.column is not None:
                field.column = columns.index(field.column)
        self._fields, self.names = kept, tuple(self.names[column] for column in columns)
        return columns

    def blank(self, names: list[str]) -> None:
        """Stop holding the last values of some fields, which will not be reported again."""
        for name in self._fields.keys() & names:
            self._catch_up()
            self._fields[name].value = nan

    def superseded_by(self, reading: Reading) -> set[str]:
        """The doubtful fields, if a new field has come before they were reported again."""
        doubtful = {*self.doubtful} - {*reading.names}
        is_new = any(name not in self._fields for name in reading.names)
        self.doubtful = [] if is_new else sorted(doubtful)
        return doubtful if is_new else set()

    def _add_column(self, name: str, field: FeatureState) -> None:
        field.column = len(self.names)
        self.names += (name,)


def _sounds_like_total(name: str, source: str) -> bool:
    return suggests_counter(subject(name, source))


def _is_held(field: FeatureState, now: float) -> bool:
    age = now - field.seen
    return age <= MIN_HOLD_SECONDS or age <= min(HOLD_INTERVALS * field.interval, MAX_HOLD_SECONDS)
