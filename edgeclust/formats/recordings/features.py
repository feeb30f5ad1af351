"""Which of a table's columns are features, and the numbers in their cells."""

from collections.abc import Iterable, Iterator, Sequence

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats import payloads, skips
from edgeclust.formats.cache import Cache
from edgeclust.formats.fields import FieldChooser, sentinels
from edgeclust.formats.private import Screen
from edgeclust.formats.recordings.numbers import MISSING, read_number
from edgeclust.formats.recordings.options import Entry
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


def choose(names: Sequence[str], settings: config.Stream) -> list[int]:
    """The features that live messages would keep or, if that is none, all that are allowed."""
    hidden = Screen(settings).hidden("", names)
    for guess in (True, False):
        allowed = FieldChooser(settings, guess=guess).choose(names)
        if kept := [at for at in allowed if names[at] not in hidden]:
            return kept
    if hidden:
        raise UserError(
            "the only numbers are secrets or positions; "
            f"to learn one, name it in `fields`: {', '.join(map(repr, hidden))}"
        )
    return []


def screened(entries: Iterable[Entry], settings: config.Stream) -> Iterator[Entry]:
    """For rows that name their own source or fields, and so show only then what is private."""
    apply = Screen(settings).apply
    for number, item, label in entries:
        yield number, apply(item) if isinstance(item, Reading) else item, label


def chosen(entries: Iterable[Entry], settings: config.Stream) -> Iterator[Entry]:
    """Keep the features of readings whose fields are not known in advance."""

    def keep(key: tuple[tuple[str, ...], bool]) -> list[tuple[int, frozenset[float]]]:
        names, guess = key
        kept = FieldChooser(settings, guess=guess).choose(names)
        return [(at, sentinels(names[at])) for at in kept]

    plans = Cache(keep)
    shared = Cache[tuple[str, ...], tuple[str, ...]](tuple)
    guess = False  # until guessing has left a feature, so that a battery's log is not lost
    for number, item, label in screened(entries, settings):
        if isinstance(item, Reading):
            names, values = item.names, item.values
            guess = guess or bool(plans[names, True])
            kept = [at for at, failed in plans[names, guess] if values[at] not in failed]
            names, values = shared[tuple(names[at] for at in kept)], [values[at] for at in kept]
            item = Reading(item.source, item.time, names, values) if kept else skips.NO_FEATURES
        yield number, item, label
