"""Numbers in a device's own units, as a person would write them."""

from math import floor, log10

from edgeclust.events import Field, rounded

FEWEST_DIGITS, MOST_DIGITS = 4, 15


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
    return number(low) if low == high else f"{number(low)} to {number(high)}"


def versus(field: Field) -> str:
    return f"{number(field.value)}; it is usually {span(field)}"


def rough(value: float, error: float) -> str:
    """With no more digits than an error of this size leaves meaningful."""
    return number(round(value, -floor(log10(error)))) if error > 0 else number(value)
