"""Which of a table's columns are features, and the numbers in their cells."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from edgeclust import config
from edgeclust.formats import payloads, skips
from edgeclust.formats.fields import FieldChooser, sentinels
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
    return FieldChooser(settings).choose(names) or FieldChooser(settings, guess=False).choose(names)


def chosen(entries: Iterable[Entry], settings: config.Stream) -> Iterator[Entry]:
    """Keep the features of readings whose fields are not known in advance."""

    @lru_cache(maxsize=256)
    def keep(names: tuple[str, ...], guess: bool) -> list[tuple[int, frozenset[float]]]:
        kept = FieldChooser(settings, guess=guess).choose(names)
        return [(at, sentinels(names[at])) for at in kept]

    shared = lru_cache(maxsize=256)(lambda names: names)
    guess = False  # until guessing has left a feature, so that a battery's log is not lost
    for number, item, label in entries:
        if isinstance(item, Reading):
            names, values = item.names, item.values
            guess = guess or bool(keep(names, True))
            kept = [at for at, failed in keep(names, guess) if values[at] not in failed]
            names, values = shared(tuple(names[at] for at in kept)), [values[at] for at in kept]
            item = Reading(item.source, item.time, names, values) if kept else skips.NO_FEATURES
        yield number, item, label
