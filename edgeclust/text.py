"""Names come from the network, so what is shown of them must not steer a terminal or a reader."""

from collections.abc import Callable


def printable(text: str, escape: Callable[[str], str] = ascii) -> str:
    """Spell out control characters, direction marks and the like.

    `escape` quotes one character as the text's own language would, as `json.dumps` does.
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else escape(char)[1:-1] for char in text)
