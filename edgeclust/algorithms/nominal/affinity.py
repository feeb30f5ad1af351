"""The default rule: two groups are one if they resemble each other nearly as much as themselves.

Clients are compared by the cosine of their logarithmic counts, weighted by rarity, since a few
sites dominate real traffic. How high a cosine is high differs between networks, and between a
camera and a laptop, so no threshold is set on it. The test is a ratio: the mean similarity between
two groups, over the geometric mean of that within each.
"""

from math import log

import numpy as np

from edgeclust.algorithms.nominal.kernel import Linkage, Profile
from edgeclust.algorithms.nominal.rule import Params, Partition, block_sums
from edgeclust.algorithms.nominal.sites import Counts
from edgeclust.state import State
from edgeclust.structures.arrays import Floats

FEWEST_VISITS = 32
EARLY_GROWTH = 8
"""While there is little to go on, regroup whenever there is this fraction more."""
FADED = 0.05
UNIVERSAL = 1.2
"""The logarithm of this is the weight of a site that everyone visits."""
PRIVATE = 0.2
"""A site that nobody else visits says little about which group a client is in."""
NEIGHBOURS = 2
LEAST_CLOSENESS = 0.3
"""Without a floor, two strangers would pair up for want of anyone nearer."""
SAME = 0.7
LENIENCE = 0.25
"""The affinity of a small group is measured less surely, so less of it is asked."""
LOYALTY = 1.05
"""Favours last time's group mates, so that close calls do not flicker."""


class AffinityRule:
    def __init__(self, params: Params) -> None:
        self.half_life, self.visits_each = params.half_life, params.window

    def window(self, profiles: dict[int, Profile]) -> int:
        ages = [profile.visits for profile in profiles.values() if profile.visits >= FEWEST_VISITS]
        return max(min(self.visits_each * len(ages), sum(ages) // EARLY_GROWTH), self.visits_each)

    def regroup(self, profiles: dict[int, Profile], before: dict[int, int]) -> Partition | None:
        keys = [key for key, profile in profiles.items() if profile.visits >= FEWEST_VISITS]
        if not keys:
            return None
        similarities = _similarities([profiles[key] for key in keys])
        np.fill_diagonal(similarities, 0.0)
        groups = np.array([before.get(key, -key - 1) for key in keys])
        sums = similarities * np.where(groups[:, None] == groups, LOYALTY, 1.0)
        linkage = Linkage(sums, np.ones(len(keys)), _closeness(similarities))
        labels = np.arange(len(keys))
        for kept, gone, _ in reversed(linkage.merges(SAME, LENIENCE)):
            labels[gone] = labels[kept]
        names, sums, sizes = block_sums(similarities, labels)
        above = [(names[a], names[b], 1 - mean) for a, b, mean in Linkage(sums, sizes).merges()]
        return Partition(keys, labels, above, similarities)

    def save(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """The profiles are all that this rule depends on."""


def _similarities(profiles: list[Profile]) -> Floats:
    table, clients = Counts(profiles, FADED), len(profiles)
    rarities = np.array([log(UNIVERSAL * clients / max(held, 1)) for held in range(clients + 1)])
    rarities[1] *= PRIVATE
    values = np.log1p(table.counts, dtype=float)
    values *= rarities[table.holders][table.sites]
    # Narrowing also drops the last bits, in which one processor's logarithm differs from another's.
    return table.cosines(values.astype(np.float32))


def _closeness(similarities: Floats) -> Floats:
    """How like its nearest neighbours each client is."""
    nearest = np.sort(similarities)[:, -NEIGHBOURS:]
    closeness: Floats = np.maximum(nearest.mean(axis=1), LEAST_CLOSENESS)
    return closeness
