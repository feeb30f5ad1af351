"""The default rule, for real traffic.

Clients are compared by the cosine of their logarithmic counts, weighted by rarity, since a few
sites dominate. How high a cosine is high differs between networks, and between a camera and a
laptop, so groups are judged against themselves: two are one if they resemble each other nearly as
much as they resemble themselves.

Two members of one group may share no site at all, if each has met only a few of those that it
could. Grouped as they are, they would give cliques. So a client's profile is first filled in from
those of its nearest neighbours, and the more so the less complete it looks.
"""

from math import log

import numpy as np

from edgeclust.algorithms.nominal.linkage import LIKENESS, MEAN, Linkage
from edgeclust.algorithms.nominal.products import blended, highest
from edgeclust.algorithms.nominal.profiles import Profile
from edgeclust.algorithms.nominal.rule import Merge, NominalParams, Partition
from edgeclust.algorithms.nominal.sites import Counts
from edgeclust.state import Stateful
from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.key_index import KeyIndex

FEWEST_VISITS = 8
EARLY_GROWTH = 1 / 8
"""While there is little to go on, regroup whenever there is this much more."""
FADED = 0.05
RARITY = 1.3
"""A site weighs log(RARITY / the share of clients that visit it) ** RARITY."""
PRIVATE = 0.2
"""A site that nobody else visits says little about which group a client is in."""
HYSTERESIS = 1.05
"""Favours last time's group mates, so that close calls do not flicker."""

NEAREST = 2
"""A lone client's likeness to itself is taken as that to so many of its nearest."""
LEAST_CLOSENESS = 0.35
"""Without a floor, two unlike clients would pair up for want of anyone nearer."""
SAME, LENIENCE = 0.76, 0.33
"""The likeness of a small group is measured less surely, so less of it is asked."""

NEIGHBOURS = 16
ONCE = 1.5
"""A count under this is of a site seen once, or long ago. Many such sites mean more are unseen."""
FEW_SITES = 30
"""With so many sites, all seen once, a client takes in a neighbour just like it in full."""


class AffinityRule(Stateful):
    def __init__(self, params: NominalParams) -> None:
        self.half_life, self.visits_each = params.half_life, params.window

    def window(self, profiles: dict[int, Profile]) -> int:
        visits = [each.visits for each in profiles.values() if each.visits >= FEWEST_VISITS]
        early = max(int(EARLY_GROWTH * sum(visits)), self.visits_each)
        return min(self.visits_each * (len(visits) or 1), early)

    def regroup(self, profiles: dict[int, Profile], before: KeyIndex) -> Partition | None:
        keys = [key for key, profile in profiles.items() if profile.visits >= FEWEST_VISITS]
        if not keys:
            return None
        table = Counts([profiles[key] for key in keys], FADED)
        similarities = _similarities(table)
        filled = _filled_in(similarities, _incompleteness(table))
        closeness = np.maximum(highest(filled, NEAREST)[1].mean(axis=1), LEAST_CLOSENESS)
        groups = np.array([before.get(key, -key - 1) for key in keys])
        filled *= np.where(groups[:, None] == groups, HYSTERESIS, 1.0)
        linkage = Linkage(LIKENESS, filled, np.ones(len(keys)), closeness)
        labels = _roots(len(keys), linkage.merges(SAME, LENIENCE))

        names, sums, sizes = _blocks(similarities, labels)
        above = [(names[a], names[b], 1 - s) for a, b, s in Linkage(MEAN, sums, sizes).merges()]
        return Partition(keys, labels, above, similarities)


def _similarities(table: Counts) -> Floats:
    """Between distinct clients: the diagonal is 0."""
    clients = len(table.ends)
    rarities = [log(RARITY * clients / held) ** RARITY for held in range(1, clients + 1)]
    weights = np.array([0.0, PRIVATE * rarities[0], *rarities[1:]])[table.holders]
    values = np.log1p(table.counts, dtype=float)
    values *= weights.take(table.sites)
    # Narrowing also drops the last bits, in which one processor's logarithm differs from another's.
    similarities = table.cosines(values.astype(np.float32))
    np.fill_diagonal(similarities, 0.0)
    return similarities


def _incompleteness(table: Counts) -> Floats:
    """Much for a client with few sites that is still meeting new ones; 0 for one with a routine."""
    sites = np.maximum(np.diff(table.ends, prepend=0), 1)
    once = np.diff(np.flatnonzero(table.counts < ONCE).searchsorted(table.ends), prepend=0)
    return (once / sites) * (FEW_SITES / sites)


def _filled_in(similarities: Floats, incompleteness: Floats) -> Floats:
    """The similarities if each profile were added to from its neighbours'. The diagonal is 0."""
    neighbours, nearness = highest(similarities, NEIGHBOURS)
    dots = similarities.copy()
    np.fill_diagonal(dots, 1.0)
    dots = blended(dots, neighbours, nearness * incompleteness[:, None])
    lengths = np.sqrt(dots.diagonal())
    dots /= lengths[:, None] * lengths
    np.fill_diagonal(dots, 0.0)
    return dots


def _roots(rows: int, merges: list[Merge]) -> Ints:
    """The first row of the group that each row ends up in."""
    roots = list(range(rows))
    for kept, gone, _ in reversed(merges):
        roots[gone] = roots[kept]
    return np.array(roots)


def _blocks(pairs: Floats, labels: Ints) -> tuple[Ints, Floats, Floats]:
    """The distinct labels, the sum of `pairs` between each two groups, and their sizes."""
    names, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.bincount((groups[:, None] * len(names) + groups).ravel(), pairs.ravel())
    return names, sums.reshape(len(names), -1).astype(float, copy=False), sizes.astype(float)
