"""Modes and groups as the page lists them: no colour twice, and shares that add up to 100%."""

from collections.abc import Sequence

from msgspec import Struct

from edgeclust.events import Field

PALETTE = (
    *("#2b7bba", "#f0a202", "#8e63ce", "#12907a", "#9c6b43", "#e08ac4"),
    *("#17b6c9", "#a3b420", "#27408b", "#7fb5e6", "#0b5b54", "#6b6b1f"),
)
"""Red is kept for incidents, and greys for the smallest clusters and for none."""


class ClusterView(Struct):
    """A cluster, present or past."""

    id: int
    share: float
    alive: bool
    name: str | None = None
    fields: list[Field] = []
    members: list[str] = []
    colour: str | None = None
    percent: float = 0.0


def apportion(modes: list[ClusterView], others: dict[str, float]) -> dict[str, float]:
    """Give the modes their percentages, and the first a colour each. Returns the `others`' own."""
    others = {words: share for words, share in others.items() if share > 0}
    percents = _percentages([*(mode.share for mode in modes), *others.values()])
    for mode, percent in zip(modes, percents, strict=False):
        mode.percent = percent
    for mode, colour in zip(modes, PALETTE, strict=False):
        mode.colour = colour
    return dict(zip(others, percents[len(modes) :], strict=True))


def _percentages(shares: Sequence[float]) -> list[float]:
    """To one decimal, by the largest remainder."""
    if not (total := sum(shares)):
        return [0.0] * len(shares)
    exact = [1000 * share / total for share in shares]
    tenths = list(map(int, exact))
    for place in sorted(range(len(exact)), key=lambda at: -(exact[at] % 1))[: 1000 - sum(tenths)]:
        tenths[place] += 1
    return [each / 10 for each in tenths]
