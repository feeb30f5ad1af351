"""MQTT topic filters."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any


def selector(filters: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether any of the filters selects a topic."""
    from paho.mqtt.matcher import MQTTMatcher  # here, since a replay of a table needs no paho

    matcher: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
    longest = 0
    for each in filters:
        matcher[each], longest = True, max(longest, len(each))

    def selects(topic: str) -> bool:
        # The matcher leaves its topic in a reference cycle, so cut off what no filter can reach.
        levels = (level[: longest + 1] for level in topic.split("/", longest + 1))
        return any(matcher.iter_match("/".join(levels)))

    return selects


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
