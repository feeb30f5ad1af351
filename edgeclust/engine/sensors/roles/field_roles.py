"""The roles of one source's fields. Each reading passes here first, and leaves what is measured."""

from collections.abc import Callable
from math import inf
from weakref import proxy

from edgeclust import config
from edgeclust.detection.constants import DAY, WARM_UP
from edgeclust.detection.wording import number, with_unit
from edgeclust.engine.context import Context
from edgeclust.engine.rules.rulebook import is_ignored_field
from edgeclust.engine.sensors.features import MAX_FIELDS, Features
from edgeclust.engine.sensors.roles.angle import Angle
from edgeclust.engine.sensors.roles.battery import Battery
from edgeclust.engine.sensors.roles.flag import Flag
from edgeclust.engine.sensors.roles.probe import Probe
from edgeclust.engine.sensors.roles.setting import Setting
from edgeclust.engine.sensors.roles.suspected_total import SuspectedTotal
from edgeclust.events import Field
from edgeclust.meaning.choice import configured, kind_in
from edgeclust.meaning.kinds import FLAG, Kind
from edgeclust.meaning.names import subject
from edgeclust.meaning.rules import is_temperature, may_be_total
from edgeclust.records import Reading
from edgeclust.state import State, Stateful

AnyRole = Angle | Battery | SuspectedTotal | Flag | Probe | Setting

RECHARGED_SECONDS = 7 * DAY
"""A cell that is low again sooner than this is the same cell, on a colder night."""

MOST_CODE = 8


class FieldRoles(Stateful):
    SAVED = (
        ("by_field", dict[str, AnyRole | None]), "source", "has_dialect", "totals", "reassigned",
        "signals", "disturbed_at", "low_at", "is_low",
    )  # fmt: skip

    def __init__(self, settings: config.StreamConfig, features: Features) -> None:
        self.settings = settings
        self.features: Features = proxy(features)  # they call back, which would be a cycle
        self.by_field: dict[str, AnyRole | None] = {}
        """None for a field that goes to the features as it is."""
        self.totals: list[str] = []
        self.reassigned: list[str] = []
        """Fields whose kind has changed, so that what was learned of them must go."""
        self.flags: dict[str, Flag] = {}
        self.signals = 0
        """How often a flag or a setting has been reported."""
        self.disturbed_at = self.low_at = -inf
        self.is_low = self.has_dialect = False
        self.source = ""
        self._names: tuple[str, ...] | None = None
        self._plan: list[tuple[int, AnyRole]] = []

    def filter(self, reading: Reading, context: Context) -> Reading:
        """The reading as it is to be measured, which may leave it with no fields."""
        if not self.has_dialect and reading.dialect is not None:
            # An older journal names no dialect, so the roles that it gave may be wrong.
            self.has_dialect, self.by_field, self.flags, self._names = True, {}, {}, None
        if reading.names is not self._names and reading.names != self._names:
            self._make_plan(reading, context.now)
        if not self._plan:
            if not reading.names:  # a rule ignores them all
                self.signals += 1
            return reading
        edits: dict[int, float | None] = {}
        for at, role in self._plan:
            value = reading.values[at]
            if type(role) is Flag and not role.fits(value):
                self._assign(reading.names[at], None)
                continue
            if (taken := role.take(value, context.now)) != value:
                edits[at] = taken
            if type(role) is not Probe:
                self._follow(role, reading.names[at], context)
        if not edits:
            return reading
        kept = {
            name: taken
            for at, name in enumerate(reading.names)
            if (taken := edits.get(at, reading.values[at])) is not None
        }
        return Reading(reading.source, reading.time, tuple(kept), list(kept.values()))

    def _make_plan(self, reading: Reading, now: float) -> None:
        self.source = reading.source
        for name, value in zip(reading.names, reading.values, strict=True):
            if name not in self.by_field and len(self.by_field) < MAX_FIELDS:
                role = self._choose(name, value, reading, now)
                self._assign(name, role)
                if name in self.features and isinstance(role, Angle | Battery | Flag | Setting):
                    self.reassigned.append(name)
        roles = enumerate(map(self.by_field.get, reading.names))
        self._names, self._plan = reading.names, [(at, role) for at, role in roles if role]

    def _choose(self, name: str, value: float, reading: Reading, now: float) -> AnyRole | None:
        found, about = kind_in(reading, name, self.settings), subject(name, reading.source)
        is_guess = not configured(name, self.settings.kinds, reading.source)
        match found.kind:
            case Kind.ALARM if (flag := Flag(found is not FLAG)).fits(value):
                return flag
            case Kind.SETTING:
                return Setting(value, [value])
            case Kind.OWN_BATTERY:
                return Battery.named(about, reading.dialect)
            case Kind.ANGLE:
                return Angle()
            case Kind.PROBE if is_temperature(about) or not is_guess:
                return Probe()
            case Kind.TOTAL:
                self._add_total(name)
            case Kind.MEASUREMENT | Kind.ALARM | Kind.HOUSEKEEPING:
                if is_guess and may_be_total(about) and not self.features.has_counter(name):
                    return SuspectedTotal(value, now, name in self.features)
        return None

    def _assign(self, name: str, role: AnyRole | None) -> None:
        self.by_field[name], self._names = role, None
        flags = ((name, role) for name, role in self.by_field.items() if isinstance(role, Flag))
        self.flags = {name: flag for name, flag in flags if not self._is_ignored(name)}

    def _is_ignored(self, name: str) -> bool:
        return is_ignored_field(name, self.source, self.settings.rules.get(self.source))

    def _add_total(self, name: str) -> None:
        self.totals = sorted({*self.totals, name})
        if name in self.features and not self.features.has_counter(name):
            self.reassigned.append(name)

    def _follow(self, role: AnyRole, name: str, context: Context) -> None:
        if type(role) is SuspectedTotal:
            if role.proven or role.refuted:
                self._assign(name, None)
            if role.proven:
                self._add_total(name)
        elif type(role) is Battery:
            self._watch_battery(role, name, context)
        elif type(role) is Flag:
            self.signals += 1
        elif type(role) is Setting:
            self.signals += 1
            if role.disturbed_at == context.now:
                self.disturbed_at = context.now

    def _watch_battery(self, battery: Battery, name: str, context: Context) -> None:
        if not battery.is_low:
            if self.is_low:
                self.is_low = any(type(r) is Battery and r.is_low for r in self.by_field.values())
        elif not context.is_muted(self.source):
            if not self.is_low and context.now - self.low_at > RECHARGED_SECONDS:
                fields = [Field(name, battery.value, unit=self.features.unit_of(name))]
                message = f"its battery is low: {self.low_battery}"
                context.emit("notice", self.source, message, reason="battery", fields=fields)
            self.is_low, self.low_at = True, context.now

    @property
    def low_battery(self) -> str | None:
        """Such as "battery is 8%"."""
        for name, role in self.by_field.items():
            if type(role) is Battery and role.is_low:
                return f"{name} is {with_unit(number(role.value), self.features.unit_of(name))}"
        return None

    def drop(self, is_unwanted: Callable[[str], bool]) -> None:
        """Forget some fields, with the values that their roles hold."""
        for name in list(filter(is_unwanted, self.by_field)):
            self._assign(name, None)
            del self.by_field[name]
        self.totals = [name for name in self.totals if not is_unwanted(name)]

    @property
    def has_raised_flag(self) -> bool:
        return any(flag.is_raised for flag in self.flags.values())

    def is_total(self, name: str, source: str) -> bool:
        return name in self.totals

    @property
    def progress(self) -> float:
        """The warm-up of a source that has nothing to measure, and so only a pace to learn."""
        return min(self.signals / WARM_UP, 1.0)

    def climbing(self) -> list[str]:
        """Fields that have only risen, and whose learned range may be that of a total."""
        return [
            name
            for name, role in self.by_field.items()
            if isinstance(role, SuspectedTotal) and role.is_inherited and role.rises > 1
        ]

    def shown(self, field: Field) -> Field:
        role = self.by_field.get(field.name)
        return role.shown(field) if isinstance(role, Angle) else field

    def save(self) -> State:
        return super().save() | {"kinds": self.settings.kinds}

    def restore(self, state: State) -> None:
        """A field that the settings now give another kind starts afresh."""
        super().restore(state)
        for name, role in self.by_field.items():
            self._assign(name, role)
            before = configured(name, state["kinds"], self.source)
            if before != configured(name, self.settings.kinds, self.source):
                self.reassigned.append(name)
        self.drop(self.reassigned.__contains__)
        if ignored := list(filter(self._is_ignored, self.by_field)):
            self.features.blank(ignored)


def raises_flag(reading: Reading, settings: config.StreamConfig) -> bool:
    """Whether the reading is an alarm, which cannot wait for its source to earn a model."""
    for name, value in zip(reading.names, reading.values, strict=True):
        # Few values could be a flag or a code, so few names need a look.
        if 0 < value <= MOST_CODE and value % 1 == 0:
            found = kind_in(reading, name, settings)
            if found.kind is Kind.ALARM and Flag(found is not FLAG).fits(value):
                return True
    return False
