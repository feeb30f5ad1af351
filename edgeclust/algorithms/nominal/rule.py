"""What the two grouping rules have in common."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from edgeclust.algorithms.nominal.profiles import Profile
from edgeclust.config import Count, Positive, Section
from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.key_index import KeyIndex

Merge = tuple[int, int, float]
"""The subtree of the second joins that of the first, at a height."""


class NominalParams(Section, frozen=True):
    rule: Literal["affinity", "paper"] = "affinity"
    window: Count = 100
    """Visits per client between regroupings."""
    half_life: Annotated[float, Meta(ge=10, le=1e9)] = 4000
    """In a client's own visits. The paper's rule sees one window at a time instead."""
    idle_days: Positive = 90
    """A client is forgotten after so long without a visit."""
    initial_windows: Count = 20
    """Those that the paper's rule builds its first tree from."""
    delta: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    """The margin of error in the paper's Hoeffding bound."""


class Partition(Struct):
    """A row per client placed. A group's label is its first row, by which `merges` name it too."""

    keys: list[int]
    labels: Ints
    merges: list[Merge]
    similarities: Floats


class Rule(Protocol):
    half_life: float

    def __init__(self, params: NominalParams) -> None: ...

    def window(self, profiles: dict[int, Profile]) -> int:
        """The visits, from all clients together, that the present window should hold."""

    def regroup(self, profiles: dict[int, Profile], before: KeyIndex) -> Partition | None:
        """Close the window. `before` is each client's last group. None if nobody can be placed."""
