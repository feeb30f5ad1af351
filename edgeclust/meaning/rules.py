"""A field's kind, from its name and the names of the fields beside it.

Rules are written against `words(name)`, so `LinkQuality`, `link_quality` and `wifi.link-quality`
meet the same rule. The first that fits decides.
"""

import re
from functools import lru_cache

from edgeclust.meaning.batteries import Neighbours, battery
from edgeclust.meaning.dialects import DIALECTS
from edgeclust.meaning.kinds import (
    CLOCK,
    CONTROL,
    COUNTER,
    DIAGNOSTIC,
    FLAG,
    IDENTIFIER,
    MODE,
    PREFERENCE,
    Kind,
    Meaning,
)
from edgeclust.meaning.names import matches, subject, words

Rules = dict[Meaning, str]


def _ending(*alternatives: str) -> str:
    return rf"(^| )({'|'.join(alternatives)})$"


def _holding(*alternatives: str) -> str:
    return rf"(^| )({'|'.join(alternatives)})( |$)"


_LABELS: Rules = {
    IDENTIFIER: _ending(
        "id|uid|uuid|guid|mac|eui|serial|(serial|meter) (number|no|nr)|sn|addr|address|imei|ip",
        "model|name|identifier",
    )
    + "|^(channel|device|subtype|protocol|message type)$",
    CLOCK: _ending(
        "ts|tst|timestamp|datetime|date|epoch|updated|last (seen|active|update|changed|reset)",
        "(created|updated|received|measured|read) at|(start|end|frame|local|unix|utc) ?time",
    )
    + "|^time( (s|ms|us|ns|utc))?$|"
    + _holding("timestamp"),
}

_HOUSEKEEPING: Rules = {
    Meaning(Kind.HOUSEKEEPING, "link quality"): _holding(
        "rssi|lqi|snr|rsrp|rsrq|link ?quality|(wi ?fi|signal) strength"
    )
    + "|"
    + _ending("wi ?fi( signal( db| percent)?| quality| channel)?")
    + "|^(signal|tx ?power)$",
    Meaning(Kind.HOUSEKEEPING, "firmware"): _holding("version|firmware|fw|ota") + "|^update ",
    DIAGNOSTIC: _holding(
        "(uba)?uptime|heap|free ?mem|millis|boot count|restart reason|power outage count"
    )
    + "|"
    + _ending("seq|sequence|sequence (num|number)|f cnt|f port|packet id|endpoint|elapsed")
    + "|^rec(ord)?( (no|nbr|num|number))?$",
    Meaning(Kind.HOUSEKEEPING, "past total"): _ending(r"yesterday( \d+)?"),
}

_ROLES: Rules = {
    PREFERENCE: _holding(
        "power on behaviou?r|power outage memory|(indicator|backlight|color) mode"
    ),
    MODE: _ending(r"(mode|preset)( l?\d)?"),
    CONTROL: _holding(
        "set ?point|set temp(erature)?|target|desired|threshold|limit|sensitivity|hysteresis",
        "brightness|dimmer|color ?temp(erature)?|color (x|y|hue|saturation)|child lock",
        "(frost protection|away|comfort|eco|holiday|boost)( preset)? temp(erature)?",
    ),
    FLAG: _ending(
        "(leak(age)?|flood|smoke|fire|tamper|carbon monoxide|alarm|sos)( (detected|status|state))?",
        "gas detected|tampered|over ?(temperature|heat(ing)?|power|load)",
    ),
    Meaning(Kind.ANGLE, "compass direction"): _ending(
        "(wind ?(dir|direction|bearing|angle)|heading|azimuth|yaw|compass)( (avg|deg|degrees))*",
        "(direction|bearing) (deg|degrees)",
    ),
}

_COUNTS = re.compile(
    r"energy|total|\b(counter|cumulative|consumption|consumed|(odo)?meter|[km]? ?wh|m3|lit(re|er)s"
    r"|pulses|cycles|rain(fall)?|yield|today|run ?time|hours|(rx|tx) (bytes|packets)"
    r"|(bytes|packets) (sent|recv|received|in|out)|(?<!currently )(?<!power )(delivered|returned)"
    r"|(pulse|cycle|part|piece|start|strike|event|step) count)\b|^count$"
)
_IS_A_LEVEL = re.compile(
    r"(power|temp|temperature|current|voltage|factor|frequency|level|rate|flow|pressure|speed"
    r"|humidity|price|percent|remaining|\b(k?w|per \w+|mm h))( (\d+|l\d|[a-z]|value))?$"
)

_LOAD = re.compile(_holding("a?power|watts?|current|amps|flow|per hour"))

_TEMPERATURE = r"temp(?![ot])|\bt [cf]$|\bds18[bs]20\b"
_SENTINELS = (
    (_TEMPERATURE, frozenset({-327.68, 327.67, -3276.8, -127.0, -196.6, -999.0})),
    (r"humidity|\bhum$", frozenset({655.35, -999.0})),
    (r"\bext (temperature|humidity)", frozenset({999.0})),
    (r"\b(local|device) temperature|^temperature$", frozenset({-100.0})),
)
"""What a failed sensor reports. 85 °C is left to the engine: a boiler may mean it."""

_PROBE = Meaning(Kind.PROBE, "has failed-sensor markers")
_MEASUREMENT = Meaning(Kind.MEASUREMENT, "no other rule fits")


def meaning(
    name: str, source: str = "", dialect: str = "", beside: tuple[str, ...] = ()
) -> Meaning:
    """`dialect` is the device's format, and `beside` names the fields that come with this one."""
    # A lamp's `state` comes with its other fields, and is not what the lamp is named after.
    if name == "value" or (len(beside) == 1 and suggests_counter(subject(name, source))):
        name = subject(name, source)
    spaced = words(name)
    return (
        _first(_LABELS, spaced)
        or _in_dialect(name, dialect)
        or _first(_HOUSEKEEPING, spaced)
        or battery(spaced, words(source), dialect, _neighbours(beside))
        or _first(_ROLES, spaced)
        or (COUNTER if suggests_counter(name) else _PROBE if sentinels(name) else _MEASUREMENT)
    )


def suggests_counter(name: str) -> bool:
    spaced = words(name)
    return bool(_COUNTS.search(spaced)) and not _IS_A_LEVEL.search(spaced)


def may_be_total(name: str) -> bool:
    """False if the name is that of a level, however the field behaves."""
    return not _IS_A_LEVEL.search(words(name))


def is_temperature(name: str) -> bool:
    return bool(re.search(_TEMPERATURE, words(name)))


def is_load(name: str) -> bool:
    """Whether the field is what an appliance draws, and so may be near zero for days."""
    return bool(_LOAD.search(words(name)))


def sentinels(name: str) -> frozenset[float]:
    """The values of this field that mean "no reading"."""
    spaced = words(name)
    return frozenset().union(*(marks for rule, marks in _SENTINELS if re.search(rule, spaced)))


def _first(rules: Rules, spaced: str) -> Meaning | None:
    return next((found for found, rule in rules.items() if re.search(rule, spaced)), None)


def _in_dialect(name: str, dialect: str) -> Meaning | None:
    rules = DIALECTS.get(dialect, {}).items()
    return next((found for found, patterns in rules if matches(name, patterns.split(", "))), None)


@lru_cache(1)
def _neighbours(names: tuple[str, ...]) -> Neighbours:
    """Housekeeping comes with anything, and so says nothing."""
    rules = _LABELS | _HOUSEKEEPING
    return Neighbours.of([spaced for spaced in map(words, names) if not _first(rules, spaced)])
