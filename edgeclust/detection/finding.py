"""What a detector declares, and what it says when it fires."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from edgeclust.events import Field


class Statistic(NamedTuple):
    both_ways: bool = False
    """Whether a low value is as odd as a high one."""
    stop: bool = False
    """Whether it tells that something has stopped, which never becomes normal by lasting."""
    anchored: bool = False
    """Whether it is held to its first weeks for good, so that no creep can carry its range."""
    gross: bool = False
    """Whether a large excess counts however short the history, as does any first move."""
    relative: bool = False
    """Whether it is measured from the field's peers, so that their moves are no excuse."""


class Finding(Struct):
    """Why a score was high.

    A detector's message is a template. `wording.filled_in` puts in the `{name}`, `{value}`,
    `{usual}` range and `{unit}` of its first field, so no detector need know how they are written.
    """

    reason: str
    message: str
    fields: list[Field] = []


class Evidence(NamedTuple):
    """All that a detector may need to explain a statistic."""

    statistic: int
    value: float
    low: float
    high: float
    """The statistic's usual range."""
    name: str
    """That of the detector's field, if it has one."""
    names: tuple[str, ...]
    modes: Iterable[list[Field]]
    """The source's clusters. They are described only as they are read, and can be read once."""
