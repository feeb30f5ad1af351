"""Field names, reduced to words so that rules need not know each device's spelling."""

import re

_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def words(name: str) -> str:
    """`ENERGY.TotalStartTime` becomes `energy total start time`."""
    return _BOUNDARY.sub(" ", name).strip().lower()
