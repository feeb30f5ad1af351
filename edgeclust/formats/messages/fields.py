"""Which fields make good features, judged by name alone."""

import re
from collections.abc import Callable, Sequence

from edgeclust import config
from edgeclust.formats.messages.payloads import read_mode, read_number, read_state
from edgeclust.meaning.choice import configured, kind_in
from edgeclust.meaning.kinds import CLOCK, IDENTIFIER, MODE, PREFERENCE, Kind
from edgeclust.meaning.names import matches, words
from edgeclust.meaning.rules import meaning
from edgeclust.records import Reading

TWINS = (
    (r"(?<= )f$|\bfahrenheit$", ("c", "celsius", "")),
    (r"(?<=temp)f$", ("c", "")),
    (r"\b(today|yesterday|period)$", ("total",)),
    (r"\b(today|period) (\d+)$", ("total", r"total \2")),
    (r"\b(mi h|mph)$", ("km h", "m s", "kph")),
    (r"\bin$", ("mm",)),
    (r"\bpsi$", ("k pa", "kpa", "bar")),
)
"""A twin repeats another field, as `temp_f` does `temp_c`. Each ending, and its alternatives."""

_QUANTITY = re.compile(
    "(temp|temperature|hum|humidity|pressure|power|current|voltage|energy|frequency|flow|level"
    "|speed|rpm|vibration|torque|load|weight|co2|voc|tvoc|pm ?(1|10|25|2 5)|lux|illuminance"
    "|light|noise|moisture|ph|rain|wind|dew ?point|state|motion|occupancy|contact)( [cf])?"
)


def is_quantity(name: str) -> bool:
    """Whether the name says what is measured, and nothing of which device measures it."""
    return _QUANTITY.fullmatch(words(name)) is not None


def is_label(name: str) -> bool:
    """Whether the field is an identifier or a clock."""
    return meaning(name) in (IDENTIFIER, CLOCK)


def reader(name: str) -> Callable[[object], float | None]:
    """How to read the field's value, which may be a word."""
    if (found := meaning(name)) is MODE:
        return read_mode
    return read_number if found.kind is Kind.HOUSEKEEPING else read_state


def kinds(reading: Reading, settings: config.StreamConfig) -> dict[str, dict[str, str]]:
    """As far as names can tell: behaviour may later show a total, or refute one."""
    found = {name: kind_in(reading, name, settings) for name in reading.names}
    return {name: {"kind": kind.value, "why": why} for name, (kind, why) in found.items()}


class FieldChooser:
    """A stream's `fields` and `ignore`, which may hold wildcards, and then guesses by name."""

    def __init__(
        self,
        settings: config.StreamConfig,
        *,
        guess: bool = True,
        dialect: str = "",
        source: str = "",
    ) -> None:
        """Without `guess`, only the settings drop a field."""
        self.dialect, self.source = dialect, source
        self.fields, self.ignore, self.guess = settings.fields, settings.ignore, guess
        self.kinds = settings.kinds
        self.reserved = {*settings.keys, settings.time}

    def choose(self, names: Sequence[str]) -> list[int]:
        """The positions of the features among `names`."""
        dropped = self.dropped(names)
        return [index for index, name in enumerate(names) if name not in dropped]

    def dropped(self, names: Sequence[str]) -> dict[str, str]:
        """Why each field that is no feature was dropped."""
        beside = tuple(names)
        reasons = {name: reason for name in names if (reason := self.objection(name, beside))}
        if self.guess and not self.fields:
            kept = {words(name): name for name in names if name not in reasons}
            twins = (name for spaced, name in kept.items() if _is_twin(spaced, kept))
            reasons |= {name: "twin" for name in twins if not configured(name, self.kinds)}
        return reasons

    def objection(self, name: str, beside: tuple[str, ...] = ()) -> str | None:
        """Why the field is no feature, twins aside."""
        if matches(name, self.ignore):
            return "ignored"
        if name in self.reserved:
            return "key or time"
        chosen = configured(name, self.kinds)
        if chosen and chosen.kind is Kind.HOUSEKEEPING:
            return chosen.kind.value
        if self.fields:
            return None if matches(name, self.fields) else "not in fields"
        found = chosen or meaning(name, self.source, self.dialect, beside)
        is_dull = found.kind is Kind.HOUSEKEEPING or found is PREFERENCE
        return found.reason if is_dull and self.guess else None

    def asks_for(self, name: str) -> bool:
        """Whether the stream's `fields` names this one."""
        return matches(name, self.fields)

    def singles_out(self, name: str) -> bool:
        """Whether the stream's settings rely on the field having this name."""
        return matches(name, {*self.fields, *self.ignore} - {"*"})


def _is_twin(spaced: str, others: dict[str, str]) -> bool:
    return any(
        re.sub(ending, replacement, spaced).strip() in others
        for ending, replacements in TWINS
        if re.search(ending, spaced)
        for replacement in replacements
    )
