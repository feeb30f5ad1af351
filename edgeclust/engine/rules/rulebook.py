"""A stream's rules: what they add up to for each source, and which of them fit nothing."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial

from msgspec.structs import replace

from edgeclust.config import HardLimit, SourceRule
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules.limit_check import LimitCheck
from edgeclust.engine.rules.wildcards import fits, specificity
from edgeclust.engine.sensors.features import MAX_FIELDS
from edgeclust.errors import suggestion
from edgeclust.meaning.names import matches, subject
from edgeclust.records import Reading
from edgeclust.state import Stateful
from edgeclust.text import some

CACHED_SOURCES = 1024
MOST_FIELDS_SEEN = 2 * MAX_FIELDS
MOST_PLANS = 16
"""For one source: a plan for each set of fields that it sends."""


class Rulebook(Stateful):
    SAVED = ("seen",)

    def __init__(self, rules: dict[str, SourceRule]) -> None:
        self.seen: dict[str, list[str]] = {}
        """For each rule that some reading has come under, the fields that they had."""
        self.adopt(rules)

    def adopt(self, rules: dict[str, SourceRule]) -> None:
        self.rules = {pattern: rules[pattern] for pattern in sorted(rules, key=specificity)}
        self.seen = {pattern: names for pattern, names in self.seen.items() if pattern in rules}
        self._patterns_of = lru_cache(CACHED_SOURCES)(partial(_fitting, tuple(self.rules)))

    def rule_of(self, source: str) -> SourceRule | None:
        """All that fit the source, as one."""
        patterns = self._patterns_of(source) if self.rules else ()
        return _combined([self.rules[pattern] for pattern in patterns]) if patterns else None

    def ignores(self, source: str) -> bool:
        rule = self.rule_of(source)
        return bool(rule and rule.ignore)

    def register(self, slot: Slot) -> None:
        slot.plans = {} if self.rule_of(slot.key) else None

    def note(self, source: str, names: tuple[str, ...]) -> None:
        for pattern in self._patterns_of(source):
            if names or pattern not in self.seen:
                # A field may go by its source's name, which must not outlive the source here.
                wanted = self.rules[pattern].fields
                met = (each for each in wanted if any(_is_named(n, source, [each]) for n in names))
                known = dict.fromkeys((*self.seen.get(pattern, ()), *names, *met))
                self.seen[pattern] = list(known)[:MOST_FIELDS_SEEN]

    def forget(self, source: str, slots: Iterable[Slot]) -> None:
        """Its fields' names may tell of it. Those of the others are noted again as they report."""
        if patterns := self.seen.keys() & self._patterns_of(source):
            self.seen |= {pattern: [] for pattern in patterns}
            for slot in slots:
                self.register(slot)

    def problems(self, pattern: str, sources: Collection[str]) -> Iterator[str]:
        """What a rule names that has never been heard. `sources` are the known ones."""
        rule, names = self.rules[pattern], self.seen.get(pattern)
        if names is None:
            if not any(fits(source, pattern) for source in sources):
                yield f"it matches no sensor so far{_hint(pattern, sources)}"
        elif 0 < len(names) < MOST_FIELDS_SEEN:
            for field in rule.fields:
                if not any(matches(name, [field]) for name in names):
                    yield f"it has seen no field {field!r}; choose from: {some(names)}"

    def filter(self, slot: Slot, reading: Reading) -> Reading:
        """Show a reading to its source's hard limits, and take out the fields to be ignored."""
        names, values = reading.names, reading.values
        if names not in slot.plans:
            self._plan(slot, names)
        checked, kept, kept_names = slot.plans[names]
        for at, check in checked:
            check.take(values[at], slot.clock)
            if reading.units:
                check.unit = reading.units.get(check.field, check.unit)
        if len(kept) == len(names):
            return reading
        return replace(reading, names=kept_names, values=[values[at] for at in kept])

    def _plan(self, slot: Slot, names: tuple[str, ...]) -> None:
        source, rule = slot.key, self.rule_of(slot.key)
        self.note(source, names)
        held = {(check.field, check.limit): check for check in slot.limit_checks}
        checked = [
            (at, held.setdefault((name, limit), LimitCheck(limit, name)))
            for at, name in enumerate(names)
            for limit in limits_on(name, source, rule)
            if (name, limit) in held or len(held) < MAX_FIELDS
        ]
        slot.limit_checks = tuple(held.values())
        kept = [at for at, name in enumerate(names) if not is_ignored_field(name, source, rule)]
        if len(slot.plans) >= MOST_PLANS:
            slot.plans.clear()
        slot.plans[names] = checked, kept, tuple(names[at] for at in kept)


def limits_on(field: str, source: str, rule: SourceRule | None) -> list[HardLimit]:
    limits = rule.limits if rule else ()
    return [limit for limit in limits if _is_named(field, source, [limit.field])]


def is_ignored_field(field: str, source: str, rule: SourceRule | None) -> bool:
    return bool(rule and _is_named(field, source, rule.ignore_fields))


def _is_named(field: str, source: str, patterns: Collection[str]) -> bool:
    return matches(field, patterns) or matches(subject(field, source), patterns)


def _fitting(patterns: tuple[str, ...], source: str) -> tuple[str, ...]:
    return tuple(pattern for pattern in patterns if fits(source, pattern))


def _combined(fitting: list[SourceRule]) -> SourceRule:
    """Lists add up, and otherwise the last decides: it may watch what a wider one ignores."""
    if len(fitting) == 1 or fitting[-1].ignore:
        return fitting[-1]
    return SourceRule(
        ignore=False,
        sensitivity=next((each.sensitivity for each in fitting[::-1] if each.sensitivity), None),
        ignore_fields=tuple(name for each in fitting for name in each.ignore_fields),
        limits=tuple(dict.fromkeys(limit for each in fitting for limit in each.limits)),
    )


def _hint(pattern: str, sources: Collection[str]) -> str:
    ending = [source for source in sources if fits(source.lower(), f"*{pattern.lower()}*")]
    return f"; did you mean {ending[0]!r}?" if ending else suggestion(pattern, [*sources][:1000])
