"""Numbers as people and spreadsheets write them: 1,234.5 and 1 234,5, (4.25), 21.5 °C."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from unicodedata import normalize

from msgspec import ValidationError, convert

from edgeclust.errors import UserError

MAX_LENGTH = 64
MAX_VOTES = 32
MISSING = frozenset(
    {"", "-", "--", "?", "na", "n/a", "nan", "null", "none", "nil", "unknown", "unavailable"}
)

_FORMATTED = re.compile(
    r"(?P<sign>[-+\N{MINUS SIGN}\N{EN DASH}(]?)(?P<digits>[\d.,' ]*\d)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<after>[-)]?)(?P<unit> ?[%°][A-Za-z]{0,2}| [^\W\d][\w/]{0,5})?"
)
# Twelve digits or more in groups, with no fraction, are a list or an address: 118,118,118,118.
_DIGITS = {
    ".": re.compile(r"((?![\d,]{15,}$)[1-9]\d{0,2}(?:[,' ]\d{3})+|\d*)(?:\.(\d+))?"),
    ",": re.compile(r"((?![\d.]{15,}$)[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,(\d+))?"),
}
_GROUPING = str.maketrans("", "", ".,' ")


def meanings(cell: str) -> dict[str, float]:
    """What the cell means under each decimal mark that can read it."""
    if len(cell) > MAX_LENGTH:
        return {}
    number = _FORMATTED.fullmatch(normalize("NFKC", cell).strip().replace("\u2019", "'"))
    if not number or (number["sign"] == "(") != (number["after"] == ")"):
        return {}
    sign = "-" if number["sign"].strip("+") or number["after"] else ""
    exponent = number["exponent"] or ""
    return {
        mark: float(f"{sign}{parts[1].translate(_GROUPING)}.{parts[2] or 0}{exponent}")
        for mark, pattern in _DIGITS.items()
        if (parts := pattern.fullmatch(number["digits"]))
    }


def unit_of(cell: str) -> str:
    """Empty if it states none."""
    number = _FORMATTED.fullmatch(cell[:MAX_LENGTH]) if cell[-1:].isalpha() else None
    return (number["unit"] or "").strip() if number else ""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show, if any does: 4,5 settles it and 1,234 does not."""
    found = ((cell, meanings(cell)) for cell in cells if "." in cell or "," in cell)
    shown = (mark for cell, marks in found if len(marks) == 1 for mark in marks if mark in cell)
    votes = [*islice(shown, MAX_VOTES)]
    return max(votes, key=votes.count, default=None)


def plain_numbers(cells: Sequence[str]) -> list[float]:
    """As `float` reads them, but five times as fast where they are also JSON's numbers."""
    try:
        return convert(cells, list[float], strict=False)
    except ValidationError:
        return [*map(float, cells)]


def read_number(cell: str, mark: str | None) -> float | None:
    """Perhaps not finite. With no `mark` known, 1.234 has a decimal point and 1,234 is refused."""
    if mark != "," or "." not in cell:
        try:
            return float(cell.replace(",", ".") if mark == "," else cell)
        except ValueError:
            pass
    found = meanings(cell)
    if mark is None and "," in cell and len(found) > 1:
        raise UserError(
            f"{cell.strip()!r} may be {found[',']:g} or {found['.']:g}; "
            "give the decimal mark: --decimal , or --decimal ."
        )
    return next((found[each] for each in (mark or ".", *cell) if each in found), None)
