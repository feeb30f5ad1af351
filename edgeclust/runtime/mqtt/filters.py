"""MQTT topic filters."""

import re
from collections.abc import Iterable
from itertools import zip_longest


def pattern(filters: Iterable[str]) -> re.Pattern[str]:
    """For `fullmatch`: the topics that any of the filters selects."""

    def translate(topic_filter: str) -> str:
        text = re.escape(topic_filter).replace(r"\+", "[^/]*")
        text = text.replace(r"/\#", "(?:/.*)?").replace(r"\#", ".*")
        return r"(?!\$)" + text if topic_filter[0] in "+#" else text

    return re.compile("|".join(map(translate, filters)), re.DOTALL)


def disjoint(filters: Iterable[str]) -> list[str]:
    """Filters that cover these and share no topic, since a broker may send a copy per match."""
    result: list[str] = []
    for new in filters:
        while clash := next((old for old in result if _overlap(old, new)), None):
            result.remove(clash)
            new = _cover(clash, new)
        result.append(new)
    return sorted(result)


def _overlap(first: str, second: str) -> bool:
    if first.startswith("$") != second.startswith("$"):
        return False
    for a, b in zip_longest(first.split("/"), second.split("/")):
        if "#" in (a, b):
            return True
        if None in (a, b) or (a != b and "+" not in (a, b)):
            return False
    return True


def _cover(first: str, second: str) -> str:
    levels: list[str] = []
    for a, b in zip_longest(first.split("/"), second.split("/")):
        if "#" in (a, b):
            return "/".join([*levels, "#"])
        levels.append(a if a == b else "+")
    return "/".join(levels)
