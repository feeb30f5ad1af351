"""The default rule, for real traffic.

Clients are compared by the cosine of their logarithmic counts, weighted by rarity, since a few
sites dominate. How high a cosine is high differs between networks, and between a camera and a
laptop, so groups are judged against themselves, in two passes:

1. Two groups are one if they resemble each other nearly as much as they resemble themselves.
2. A clique is part of a wider group if much of its members' nearest company is there.
"""

from math import log

import numpy as np

from edgeclust.algorithms.nominal.kernel import LIKENESS, MEAN, PULL, Linkage, Profile
from edgeclust.algorithms.nominal.rule import Merge, Params, Partition
from edgeclust.algorithms.nominal.sites import Counts
from edgeclust.state import State
from edgeclust.structures.arrays import Floats, Ints

FEWEST_VISITS = 16
EARLY_GROWTH = 1 / 8
"""While there is little to go on, regroup whenever there is this much more."""
FADED = 0.05
RARITY = 1.3
"""A site weighs log(RARITY / the share of clients that visit it) ** RARITY."""
PRIVATE = 0.2
"""A site that nobody else visits says little about which group a client is in."""
LOYALTY = 1.05
"""Favours last time's group mates, so that close calls do not flicker."""

NEAREST = 2
"""A lone client's likeness to itself is taken as that to so many of its nearest."""
LEAST_CLOSENESS = 0.3
"""Without a floor, two strangers would pair up for want of anyone nearer."""
SAME, LENIENCE = 0.76, 0.33
"""The likeness of a small group is measured less surely, so less of it is asked."""

COMPANY = 16
INDEPENDENCE = 1.4
"""The ties that each client is taken to have with itself. A tie is a similarity, cubed."""
DRAWN = 0.1
"""A group joins another if its ties there are this share of those within."""


class AffinityRule:
    def __init__(self, params: Params) -> None:
        self.half_life, self.visits_each = params.half_life, params.window

    def window(self, profiles: dict[int, Profile]) -> int:
        visits = [each.visits for each in profiles.values() if each.visits >= FEWEST_VISITS]
        early = max(int(EARLY_GROWTH * sum(visits)), self.visits_each)
        return min(self.visits_each * (len(visits) or 1), early)

    def regroup(self, profiles: dict[int, Profile], before: dict[int, int]) -> Partition | None:
        keys = [key for key, profile in profiles.items() if profile.visits >= FEWEST_VISITS]
        if not keys:
            return None
        similarities = _similarities([profiles[key] for key in keys])
        ranked = np.sort(similarities)[:, -COMPANY:]
        groups = np.array([before.get(key, -key - 1) for key in keys])
        loyal = similarities * np.where(groups[:, None] == groups, LOYALTY, 1.0)
        ties = loyal * loyal * loyal * (similarities >= ranked[:, :1])

        closeness = np.maximum(ranked[:, -NEAREST:].mean(axis=1), LEAST_CLOSENESS)
        linkage = Linkage(LIKENESS, loyal, np.ones(len(keys)), closeness)
        labels = _roots(len(keys), linkage.merges(SAME, LENIENCE))

        names, sums, sizes = _blocks(ties, labels)
        linkage = Linkage(PULL, (sums + sums.T) / 2, sizes, INDEPENDENCE * sizes)
        labels = names[_roots(len(names), linkage.merges(DRAWN))][names.searchsorted(labels)]

        names, sums, sizes = _blocks(similarities, labels)
        above = [(names[a], names[b], 1 - s) for a, b, s in Linkage(MEAN, sums, sizes).merges()]
        return Partition(keys, labels, above, similarities)

    def save(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """The profiles are all that this rule depends on."""


def _similarities(profiles: list[Profile]) -> Floats:
    """Between distinct clients: the diagonal is 0."""
    table, clients = Counts(profiles, FADED), len(profiles)
    rarities = [log(RARITY * clients / held) ** RARITY for held in range(1, clients + 1)]
    weights = np.array([0.0, PRIVATE * rarities[0], *rarities[1:]])[table.holders]
    values = np.log1p(table.counts, dtype=float)
    values *= weights.take(table.sites)
    # Narrowing also drops the last bits, in which one processor's logarithm differs from another's.
    similarities = table.cosines(values.astype(np.float32))
    np.fill_diagonal(similarities, 0.0)
    return similarities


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
