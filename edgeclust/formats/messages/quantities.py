"""Some data names its quantity in one place and gives the number in another."""

import re

from edgeclust.meaning.names import words

_NAMING_KEY = re.compile(
    r"(quantity|measurement|measurand|metric|parameter|param|variable|property|signal|sensor|tag)"
    r"( ?(name|type))?|((reading|resource|value|data|point) ?)?(name|type)"
    r"|kind|key|field|measurement id"
)
_NUMBER_KEY = re.compile(r"(measurement )?value|val|reading")
_SAYS_NOTHING = re.compile(
    r"number|numeric|double|(float|u?int)\d*|integer|bool(ean)?|string|gauge"
    r"|value|reading|measurement|data|telemetry|sensor|"
)


def names_quantity(key: str) -> bool:
    """Whether the text under this key says what a number beside it measures."""
    return _NAMING_KEY.fullmatch(words(key)) is not None


def holds_number(key: str) -> bool:
    """Whether this key leaves it to another to say what its number measures."""
    return _NUMBER_KEY.fullmatch(words(key)) is not None


def says_nothing(text: str) -> bool:
    """A `type` of `float` or `reading` names no quantity."""
    return _SAYS_NOTHING.fullmatch(words(text)) is not None
