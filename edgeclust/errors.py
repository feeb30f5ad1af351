"""The user's mistakes, as distinct from our bugs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from traceback import format_tb


class UserError(ValueError):
    """Something that the user can put right. The message says what, and how."""


class Failure(Exception):
    """Something outside the program went wrong, such as the broker. It needs no traceback."""


def describe_bug(bug: Exception) -> str:
    """Its type and where it arose, but not its text, which could name a client or a site."""
    return f"{type(bug).__name__}\n{''.join(format_tb(bug.__traceback__))}"


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, suggesting the nearest."""
    choices = sorted(known)
    listing = ", ".join(choices[:20]) + ", ..." * (len(choices) > 20)
    advice = suggestion(name, choices) or f"; choose from: {listing}" * bool(choices)
    return UserError(f"unknown {what} {name!r}{advice}")


def suggestion(name: str, choices: list[str]) -> str:
    """The end of a sentence that offers the nearest choice. Empty if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, choices, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        fix = f'in a clone of edgeclust, run: pip install ".[{extra}]"'
        raise UserError(f"this needs {error.name}, which is not installed; {fix}") from None
