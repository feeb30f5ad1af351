"""All of a stream's clients under integer keys: their profiles, their groups and the tree above."""

from typing import Any

import numpy as np

from edgeclust.algorithms.nominal.affinity import AffinityRule
from edgeclust.algorithms.nominal.paper import PaperRule
from edgeclust.algorithms.nominal.profiles import MOST_ROOM, Popularity, Profile
from edgeclust.algorithms.nominal.rule import Merge, NominalParams, Partition, Rule
from edgeclust.state import State, Stateful, restore
from edgeclust.structures.tracker import NOISE, Grouping, Tracker

RULES: dict[str, type[Rule]] = {"affinity": AffinityRule, "paper": PaperRule}
SHARE_PLACES = 2**13
MOST_PEERS = 4
ROW_BYTES = 12
PROFILE_BYTES = 1550
"""Besides its rows: the object, its two arrays and their views, its peers and its merge."""
MOST_PROFILE_BYTES = PROFILE_BYTES + ROW_BYTES * MOST_ROOM
HEIGHT_DIGITS = 2
"""Branches of one height are joined, so this also bounds the depth of the hierarchy."""


class Population(Stateful):
    """The owner passes each visit to its client's profile, and calls `advance` when it is `due`."""

    SAVED = ("rule", "tracker", "profiles", "shares", "sharers", "peers", "merges", "visits", "due")

    def __init__(self, params: NominalParams, sensitivity: float = 1.0) -> None:
        self.rule, self.sensitivity = RULES[params.rule](params), sensitivity
        self.profiles: dict[int, Profile] = {}
        self.tracker = Tracker()
        self.shares = np.zeros(SHARE_PLACES, np.float32)
        self.popularity = Popularity(self.shares)
        self.sharers = 0
        self.peers: dict[int, list[int]] = {}
        self.merges: list[Merge] = []
        """The hierarchy, over cluster ids."""
        self.visits = self.due = 0

    def add(self, key: int) -> Profile:
        profile = Profile(self.popularity, self.rule.half_life, self.sensitivity)
        profile.set_peers([], self.sharers - 1)
        self.profiles[key] = profile
        return profile

    def remove(self, keys: list[int]) -> None:
        for key in keys:
            # Or else two that leave together would keep each other in memory.
            self.profiles.pop(key).set_peers([], 0)
        self.peers = {
            key: [peer for peer in peers if peer in self.profiles]
            for key, peers in self.peers.items()
            if key in self.profiles
        }
        self._share_peers()

    def advance(self) -> bool:
        """Regroup if the window is full, allowing for clients that came during it. True if so."""
        self.due = self.rule.window(self.profiles)
        if self.visits < self.due:
            return False
        if partition := self.rule.regroup(self.profiles, self.tracker.ids):
            self._adopt(partition)
        self.pool()
        self.visits, self.due = 0, self.rule.window(self.profiles)
        return True

    def _adopt(self, partition: Partition) -> None:
        keys, labels = np.array(partition.keys, np.int64), partition.labels
        self.tracker.update(Grouping(keys, labels, np.ones(len(keys))))
        ids = self.tracker.ids.get_many(keys, NOISE).tolist()
        self.merges = [(ids[kept], ids[gone], height) for kept, gone, height in partition.merges]
        mates = np.where(labels[:, None] == labels, partition.similarities, 0.0)
        np.fill_diagonal(mates, 0.0)
        self.peers = {key: [] for key in partition.keys}
        for _ in range(MOST_PEERS):
            nearest = mates.argmax(axis=1)
            cells = np.arange(len(keys)), nearest
            for row in np.flatnonzero(mates[cells]).tolist():
                self.peers[partition.keys[row]].append(partition.keys[nearest[row]])
            mates[cells] = 0.0

    def pool(self) -> None:
        """Work out afresh how popular each site is, with every client counting alike."""
        sharers = [profile for profile in self.profiles.values() if profile.trust >= 1]
        self.shares[:], self.sharers = 0, len(sharers)
        for profile in sharers:
            profile.contribute()
        self._share_peers()

    def _share_peers(self) -> None:
        for key, profile in self.profiles.items():
            peers = [self.profiles[peer] for peer in self.peers.get(key, ())]
            profile.set_peers(peers, self.sharers - 1)

    def hierarchy(self) -> Any:
        """A cluster's id, or a height and the children that join there. None with no clusters."""
        held = (cluster for key, cluster in self.tracker.ids.items() if key in self.profiles)
        trees: dict[int, Any] = {cluster: cluster for cluster in held}
        for kept, gone, height in self.merges:
            if sides := [trees.pop(cluster) for cluster in (kept, gone) if cluster in trees]:
                trees[kept] = _branch(sides, height) if len(sides) == 2 else sides[0]
        return next(iter(trees.values()), None)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.popularity, self.profiles = Popularity(self.shares), {}
        for key, saved in state["profiles"].items():
            restore(self.add(key), saved)
        self._share_peers()


def _branch(sides: list[Any], height: float) -> dict[str, Any]:
    heights = [side["height"] if isinstance(side, dict) else -1 for side in sides]
    height = max(round(height, HEIGHT_DIGITS), 0.0, *heights)
    children: list[Any] = []
    for side, own in zip(sides, heights, strict=True):
        children += side["children"] if own == height else [side]
    return {"height": height, "children": children}
