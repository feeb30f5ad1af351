"""Which of a table's columns are features, and the numbers in their cells."""

from collections.abc import Iterable, Iterator, Sequence

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.messages import payloads, skips
from edgeclust.formats.messages.cache import Cache
from edgeclust.formats.messages.fields import FieldChooser
from edgeclust.formats.messages.private import Screen
from edgeclust.formats.recordings.numbers import MISSING, read_number
from edgeclust.formats.recordings.read_options import Entry
from edgeclust.meaning.rules import sentinels
from edgeclust.records import Reading


def number_in(cell: str, mark: str | None) -> float | None:
    number = read_number(cell, mark)
    if number is None:
        return payloads.SWITCH_WORDS.get(cell.strip().lower())
    return number if abs(number) < payloads.MAX_MAGNITUDE else None


def is_text(cells: Iterable[str]) -> bool:
    """Whether words outnumber numbers. A column with neither may hold numbers further down."""
    # A spreadsheet's errors start with "#".
    filled = [cell for cell in cells if cell.lower() not in MISSING and cell[0] != "#"]
    return sum(number_in(cell, ".") is None for cell in filled) * 2 > len(filled)


def choose(names: Sequence[str], settings: config.StreamConfig) -> list[int]:
    """The features that live messages would keep or, if that is none, all that are allowed."""
    hidden = Screen(settings).hidden("", names)
    for guess in (True, False):
        allowed = FieldChooser(settings, guess=guess).choose(names)
        if kept := [at for at in allowed if names[at] not in hidden]:
            return kept
    if named := ", ".join(map(repr, hidden)):
        problem = "the only numbers are secrets or positions"
        raise UserError(f"{problem}; to learn one, name it in `fields`: {named}")
    return []


def chosen(entries: Iterable[Entry], settings: config.StreamConfig) -> Iterator[Entry]:
    """Choose features row by row, for tables whose rows name their own source or fields."""

    def keep(key: tuple[tuple[str, ...], bool]) -> tuple[list[int], list[frozenset[float]]]:
        return FieldChooser(settings, guess=key[1]).choose(key[0]), [*map(sentinels, key[0])]

    plans, screen = Cache(keep), Screen(settings).apply
    guess = False  # until some row has a likely feature, so that a log of housekeeping is read
    names: tuple[str, ...] = ()
    for number, item, label in entries:
        if isinstance(item, Reading) and isinstance(item := screen(item), Reading):
            if item.names is not names:
                guess = guess or bool(plans[item.names, True][0])
                names, (allowed, markers) = item.names, plans[item.names, guess]
            if len(allowed) < len(names) or any(markers):
                kept = {names[at]: x for at in allowed if (x := item.values[at]) not in markers[at]}
                item.names, item.values = tuple(kept), list(kept.values())
                item = item if kept else skips.NO_FEATURES
        yield number, item, label
