"""Which fields make good features, judged by name alone.

Rules are written against `words(name)`, so `LinkQuality`, `link_quality` and `wifi.link-quality`
meet the same rule.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from edgeclust import config
from edgeclust.engine.names import words


def _ending(*alternatives: str) -> str:
    return rf"(^| )({'|'.join(alternatives)})$"


def _holding(*alternatives: str) -> str:
    return rf"(^| )({'|'.join(alternatives)})( |$)"


LABELS = {
    "identifier": _ending(
        "id|uid|uuid|guid|mac|eui|serial|serial (number|no)|sn|addr|address|imei|ip",
        "model|name",
    )
    + "|^(channel|device|subtype|protocol|message type)$",
    "clock": _ending(
        "ts|tst|timestamp|datetime|date|epoch|updated|last (seen|update|changed|reset)",
        "(created|updated|received|measured) at|(start|frame|local|unix|utc) ?time",
    )
    + "|^time( (s|ms|us|ns|utc))?$|"
    + _holding("timestamp"),
}
"""Numbers that name or date a reading, and measure nothing."""

HOUSEKEEPING = {
    "link quality": _holding("rssi|lqi|snr|rsrp|rsrq|link ?quality|(wi ?fi|signal) strength")
    + "|"
    + _ending("wi ?fi( signal( db| percent)?| quality| channel)?")
    + "|^(signal|tx ?power)$",
    "battery": _ending(
        "batt?|battery|(batt?|battery) (ok|low|level|percent|percentage|pct|state|voltage|m ?v)",
        "low battery|v ?batt?|battpercentage",
    ),
    "firmware": _holding("version|firmware|fw|ota") + "|^update ",
    "diagnostic": _holding("uptime|heap|millis|boot count|restart reason|power outage count")
    + "|"
    + _ending("seq|sequence|sequence (num|number)|f cnt|f port|packet id|endpoint|elapsed"),
}
"""Numbers about the device, rather than about what it watches."""

TWINS = (
    (r"(?<= )f$|\bfahrenheit$", ("c", "celsius", "")),
    (r"(?<=temp)f$", ("c", "")),
    (r"\b(today|yesterday|period)$", ("total",)),
    (r"\b(mi h|mph)$", ("km h", "m s", "kph")),
    (r"\bin$", ("mm",)),
    (r"\bpsi$", ("k pa", "kpa", "bar")),
)
"""A field is a twin if replacing its ending gives the name of another."""

SENTINELS = (
    (r"temp(?!o)|\bt [cf]$", frozenset({-327.68, 327.67, -3276.8, -127.0, -196.6, -999.0})),
    (r"humidity|\bhum$", frozenset({655.35, -999.0})),
    (r"\bext (temperature|humidity)", frozenset({999.0})),
    (r"\b(local|device) temperature|^temperature$", frozenset({-100.0})),
)
"""What a failed sensor reports. 85 °C is left alone: a boiler may mean it."""

_QUANTITY = re.compile(
    "(temp|temperature|hum|humidity|pressure|power|current|voltage|energy|frequency|flow|level"
    "|speed|rpm|vibration|torque|load|weight|co2|voc|tvoc|pm ?(1|10|25|2 5)|lux|illuminance"
    "|light|noise|moisture|ph|rain|wind|dew ?point|state|motion|occupancy|contact)( [cf])?"
)
_GUESSES = LABELS | HOUSEKEEPING
_CELL_VOLTAGES = ("voltage", "volt")


def is_quantity(name: str) -> bool:
    """Whether the name says what is measured, and nothing of which device measures it."""
    return _QUANTITY.fullmatch(words(name)) is not None


def housekeeping(name: str) -> str | None:
    """Which kind of number about the device itself this is, if any."""
    return _first_rule(HOUSEKEEPING, words(name))


def sentinels(name: str) -> frozenset[float]:
    """The values of this field that mean "no reading"."""
    spaced = words(name)
    return frozenset().union(*(marks for rule, marks in SENTINELS if re.search(rule, spaced)))


def is_label(name: str) -> bool:
    """Whether the field is an identifier or a clock."""
    return _first_rule(LABELS, words(name)) is not None


class FieldChooser:
    """A stream's `fields` and `ignore`, which may hold wildcards, and our guesses behind them."""

    def __init__(
        self, settings: config.Stream, *, guess: bool = True, dull: Sequence[str] = ()
    ) -> None:
        """Without `guess`, only the settings drop a field. `dull` adds patterns to our guesses."""
        self.dull = dull
        self.fields, self.ignore, self.guess = settings.fields, settings.ignore, guess
        self.reserved = {*settings.keys, settings.time}

    def choose(self, names: Sequence[str]) -> list[int]:
        """The positions of the features among `names`."""
        dropped = self.dropped(names)
        return [index for index, name in enumerate(names) if name not in dropped]

    def dropped(self, names: Sequence[str]) -> dict[str, str]:
        """Why each field that is no feature was dropped."""
        reasons = {name: reason for name in names if (reason := self.objection(name))}
        if self.guess and not self.fields:
            kept = {words(name): name for name in names if name not in reasons}
            reasons |= {name: "twin" for spaced, name in kept.items() if _is_twin(spaced, kept)}
            if "battery" in reasons.values() and not kept.keys() & {"power", "current"}:
                reasons |= {kept[spaced]: "battery" for spaced in _CELL_VOLTAGES if spaced in kept}
        return reasons

    def objection(self, name: str) -> str | None:
        """Why the field is no feature, whatever comes with it."""
        if _matches(name, self.ignore):
            return "ignored"
        if name in self.reserved:
            return "key or time"
        if self.fields:
            return None if _matches(name, self.fields) else "not in fields"
        if _matches(name, self.dull):
            return "diagnostic"
        return _first_rule(_GUESSES, words(name)) if self.guess else None

    def asks_for(self, name: str) -> bool:
        """Whether the stream's `fields` names this one."""
        return _matches(name, self.fields)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern may name the whole path, or whole steps of it: `power` finds `ENERGY.Power.0`."""
    path = _steps(name)
    return any(steps in path or fnmatchcase(path, f"*{steps}*") for steps in map(_steps, patterns))


def _steps(name: str) -> str:
    return f".{name}.".lower().replace("/", ".").replace(":", ".")


def _first_rule(rules: dict[str, str], spaced: str) -> str | None:
    return next((reason for reason, rule in rules.items() if re.search(rule, spaced)), None)


def _is_twin(spaced: str, others: dict[str, str]) -> bool:
    return any(
        re.sub(ending, replacement, spaced).strip() in others
        for ending, replacements in TWINS
        if re.search(ending, spaced)
        for replacement in replacements
    )
