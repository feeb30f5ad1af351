"""Numbers in a device's own units, as a person would write them."""

from collections.abc import Iterable
from math import floor, isfinite, log10, remainder

from msgspec import Struct

from edgeclust.events import Field, rounded
from edgeclust.meaning.units import without_unit

FEWEST_DIGITS, MOST_DIGITS = 4, 15
MOST_DECIMALS = 4
SINGLE_PRECISION = 2e-7
"""Many devices print a 32-bit float, so that 21.3 comes as 21.299999."""


class Notation(Struct, frozen=True, omit_defaults=True):
    """How one field's numbers are written."""

    unit: str = ""
    decimals: int | None = None
    """The most that its sensor reports, if that is known."""

    def text(self, value: float) -> str:
        """Such as `-18.5 °C`."""
        short = rounded(value) if self.decimals is None else round(value, self.decimals)
        return with_unit(number(short + 0.0), self.unit)

    def heading(self, name: str) -> str:
        """Such as `temperature (°C)`."""
        return f"{without_unit(name)} ({self.unit})" if self.unit else name

    def shown(self, field: Field) -> Field:
        """With further digits only where it takes them to show a value outside its range."""
        exact = field.value, *(field.usual or ())
        value, *usual = exact
        for decimals in range(self.decimals, MOST_DIGITS) if self.decimals is not None else ():
            value, *usual = (round(each, decimals) + 0.0 for each in exact)
            if _is_outside(value, *usual) == _is_outside(*exact):
                break
        return Field(field.name, value, (usual[0], usual[1]) if usual else None, self.unit)


def _is_outside(value: float, *usual: float) -> bool:
    return bool(usual) and not min(usual) <= value <= max(usual)


def decimals_of(readings: Iterable[float]) -> int | None:
    """The fewest decimals that spell all of these readings. None if they are not on such a grid."""
    known = {*filter(isfinite, readings)}
    error = SINGLE_PRECISION * max(map(abs, known), default=0.0)
    for decimals in range(MOST_DECIMALS + 1):
        step = 10.0**-decimals
        if all(abs(remainder(each, step)) <= error for each in known):
            return decimals
    return None


def with_unit(text: str, unit: str) -> str:
    return text + unit if unit in ("", "%", "°") else f"{text} {unit}"


def field(name: str, value: float, low: float, high: float) -> Field:
    """Rounded, but never so far that differing numbers look alike."""
    exact = float(value), float(low), float(high)
    size = max(abs(low), abs(high))
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        value, low, high = short = [
            rounded(each, digits) if abs(each) > size / 10**digits else 0.0 for each in exact
        ]
        if len(set(short)) == len(set(exact)):
            break
    return Field(name, value, (low, high))


def number(value: float) -> str:
    return f"{value:.{MOST_DIGITS}g}"


def span(field: Field) -> str:
    low, high = field.usual or (field.value, field.value)
    return with_unit(
        number(high) if low == high else f"{number(low)} to {number(high)}", field.unit
    )


def named_span(field: Field) -> str:
    """Such as `power 84 to 96 W`."""
    return f"{without_unit(field.name)} {span(field)}"


def filled_in(template: str, field: Field) -> str:
    name = without_unit(field.name)
    value, unit = with_unit(number(field.value), field.unit), with_unit("", field.unit)
    return template.format(name=name, value=value, usual=span(field), unit=unit)


def rough(value: float, error: float) -> str:
    """With no more digits than an error of this size leaves meaningful."""
    return number(round(value, -floor(log10(error)))) if error > 0 else number(value)
