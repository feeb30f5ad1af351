"""Names come from the network, so what is shown of them must not steer a terminal or a reader."""

from collections.abc import Callable
from unicodedata import east_asian_width

MOST_LISTED = 8


def printable(text: str, escape: Callable[[str], str] = ascii) -> str:
    """Spell out control characters, direction marks and the like.

    `escape` quotes one character as the text's own language would, as `json.dumps` does.
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else escape(char)[1:-1] for char in text)


def some(items: list[str], most: int = MOST_LISTED) -> str:
    more = len(items) - most
    return ", ".join(items[:most]) + f" and {more} more" * (more > 0)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def width(text: str) -> int:
    """In a terminal's columns, of which Chinese and emoji take two."""
    return sum(1 + (east_asian_width(char) in "WF") for char in text)


def fitted(text: str, columns: int, *, keep_end: bool = False) -> str:
    """Cut or padded to this width. Names that are topics mostly differ at the end."""
    if width(text) > columns:
        text = text[-columns:] if keep_end else text[:columns]
        while width(text) >= columns:
            text = text[1:] if keep_end else text[:-1]
        text = f"…{text}" if keep_end else f"{text}…"
    return text + " " * (columns - width(text))
