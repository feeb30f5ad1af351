"""The user's mistakes, as distinct from our bugs."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Something that the user can put right. The message says what, and how."""


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, suggesting the nearest."""
    choices = sorted(known)
    if nearest := get_close_matches(name, choices, n=1):
        return UserError(f"unknown {what} {name!r}; did you mean {nearest[0]!r}?")
    return UserError(f"unknown {what} {name!r}; choose from: {', '.join(choices) or '(none yet)'}")
