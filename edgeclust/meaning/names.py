"""Field names, reduced so that rules need not know each device's spelling."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def words(name: str) -> str:
    """`ENERGY.TotalStartTime` becomes `energy total start time`."""
    return _BOUNDARY.sub(" ", name).strip().lower()


def subject(name: str, source: str) -> str:
    """What a field is about. One with no name of its own goes by its source's."""
    return source.rpartition("/")[2] if name in ("value", "state") else name


def matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern may name the whole path, or whole steps of it: `power` finds `ENERGY.Power.0`."""
    path = _steps(name)
    return any(steps in path or fnmatchcase(path, f"*{steps}*") for steps in map(_steps, patterns))


def _steps(name: str) -> str:
    return f".{name}.".lower().replace("/", ".").replace(":", ".")
