"""Cluster identity: match each grouping to the last by overlap, and notice what changed.

A cluster is a weighted set of stable keys. A group takes the id of the known cluster that it most
resembles. A change is reported only once it has lasted `patience` groupings; until then a missing
cluster keeps its claim on its keys, so one that flickers out comes back under its own id.
"""

from collections import Counter, defaultdict
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct

from edgeclust.state import State
from edgeclust.structures.arrays import Floats, Ints

NOISE = -1
MOST_UNREAD_CHANGES = 64


class Grouping(Struct):
    """One row per key. `labels` says which keys belong together, and nothing more."""

    keys: Ints
    labels: Ints
    weights: Floats
    centres: Floats | None = None
    spreads: Floats | float = 0.0
    """The standard deviation of each key's points about its centre; broadcast to `centres`."""


class Cluster(Struct):
    """A cluster as users see it. Most of its points lie between `low` and `high`."""

    id: int
    weight: float = 0.0
    centre: list[float] = []
    low: list[float] = []
    high: list[float] = []
    name: str | None = None


class Change(Struct):
    kind: Literal["new", "gone", "split", "merge", "drift"]
    cluster: Cluster
    others: list[int] = []
    """The cluster that this one split from, or the one that it absorbed."""


class Track(Struct):
    cluster: Cluster
    members: dict[int, float] = {}
    parent: int = NOISE
    announced: bool = False
    seen: int = 0
    missing: int = 0
    anchor: list[float] = []
    """Where the centre was when last reported."""
    astray: int = 0


class Tracker:
    def __init__(self, patience: int = 3) -> None:
        self.patience = patience
        self.tracks: dict[int, Track] = {}
        self.ids: dict[int, int] = {}
        """The cluster of each key in the latest grouping."""
        self.changes: list[Change] = []
        """Oldest first, for the reader to clear."""
        self.next_id = 0

    def clusters(self) -> list[Cluster]:
        return [track.cluster for track in self.tracks.values() if not track.missing]

    def update(self, grouping: Grouping) -> None:
        groups: defaultdict[int, dict[int, float]] = defaultdict(dict)
        rows = grouping.keys.tolist(), grouping.labels.tolist(), grouping.weights.tolist()
        for key, label, weight in zip(*rows, strict=True):
            if label != NOISE:
                groups[label][key] = weight
        matched = self._match(groups)
        for label, members in groups.items():
            if label not in matched:
                matched[label] = self._open(members)
        self.ids = {key: matched[label].cluster.id for label in groups for key in groups[label]}
        for track in self.tracks.values():
            track.missing += 1
        for label, track in matched.items():
            track.members, track.missing = groups[label], 0
            track.seen += 1
            _describe(track, grouping, label)
        for track in list(self.tracks.values()):
            self._review(track)
        del self.changes[:-MOST_UNREAD_CHANGES]

    def _match(self, groups: dict[int, dict[int, float]]) -> dict[int, Track]:
        """Pair groups with tracks, best overlap first. Ids that users know take precedence."""
        label_of = {key: label for label, members in groups.items() for key in members}
        totals = {label: sum(members.values()) for label, members in groups.items()}
        candidates = []
        for number, track in self.tracks.items():
            before = sum(track.members.values())
            for label, shared in _shares(track.members, label_of).items():
                overlap = shared / (max(before, totals[label]) or 1.0)
                candidates.append((not track.announced, -overlap, number, label))
        matched: dict[int, Track] = {}
        taken = set()
        for *_, number, label in sorted(candidates):
            if label not in matched and number not in taken:
                matched[label] = self.tracks[number]
                taken.add(number)
        return matched

    def _open(self, members: dict[int, float]) -> Track:
        track = self.tracks[self.next_id] = Track(Cluster(self.next_id), parent=self._home(members))
        self.next_id += 1
        return track

    def _home(self, members: dict[int, float]) -> int:
        """The announced cluster that holds most of this weight, if one does."""
        for number, shared in _shares(members, self.ids).items():
            track = self.tracks.get(number)
            if track and track.announced and shared > sum(members.values()) / 2:
                return number
        return NOISE

    def _review(self, track: Track) -> None:
        cluster = track.cluster
        if track.missing >= self.patience:
            del self.tracks[cluster.id]
            if track.announced and (heir := self._home(track.members)) != NOISE:
                self._report("merge", self.tracks[heir], cluster.id)
            elif track.announced:
                self._report("gone", track)
        elif track.missing:
            return
        elif track.announced:
            track.astray = track.astray + 1 if _has_left_anchor(track) else 0
            if track.astray > self.patience:
                self._report("drift", track)
        elif track.seen >= self.patience and track.parent in self.tracks:
            self._report("split", track, track.parent)
            parent = self.tracks[track.parent]
            parent.anchor, parent.astray = parent.cluster.centre, 0
        elif track.seen >= self.patience:
            self._report("new", track)

    def _report(
        self, kind: Literal["new", "gone", "split", "merge", "drift"], track: Track, *others: int
    ) -> None:
        track.announced, track.anchor, track.astray = True, track.cluster.centre, 0
        self.changes.append(Change(kind, track.cluster, list(others)))

    @property
    def nbytes(self) -> int:
        return sum(
            400 + 130 * len(track.members) + 100 * len(track.anchor)
            for track in self.tracks.values()
        )

    def save(self) -> State:
        parts = {"tracks": list(self.tracks.values()), "changes": self.changes}
        return {"ids": self.ids, "next_id": self.next_id, **msgspec.to_builtins(parts)}

    def restore(self, state: State) -> None:
        self.ids, self.next_id = state["ids"], state["next_id"]
        self.tracks = {t.cluster.id: t for t in msgspec.convert(state["tracks"], list[Track])}
        self.changes = msgspec.convert(state["changes"], list[Change])


def _shares(members: dict[int, float], owner_of: dict[int, int]) -> dict[int, float]:
    """How much of this weight each owner holds."""
    shares: dict[int, float] = Counter()  # type: ignore[assignment]
    for key, weight in members.items():
        if (owner := owner_of.get(key)) is not None:
            shares[owner] += weight
    return shares


def _describe(track: Track, grouping: Grouping, label: int) -> None:
    cluster = Cluster(track.cluster.id, sum(track.members.values()), name=track.cluster.name)
    if grouping.centres is not None:
        rows = grouping.labels == label
        shares = (grouping.weights[rows] / (cluster.weight or 1.0))[:, None]
        centres = grouping.centres[rows]
        spreads = np.broadcast_to(grouping.spreads, grouping.centres.shape)[rows]
        centre = (shares * centres).sum(axis=0)
        reach = 2 * np.sqrt((shares * ((centres - centre) ** 2 + spreads**2)).sum(axis=0))
        cluster.centre = centre.tolist()
        cluster.low = np.maximum(centre - reach, (centres - 2 * spreads).min(axis=0)).tolist()
        cluster.high = np.minimum(centre + reach, (centres + 2 * spreads).max(axis=0)).tolist()
    track.cluster = cluster


def _has_left_anchor(track: Track) -> bool:
    """Whether the place last reported now lies outside the cluster."""
    bounds = zip(track.cluster.low, track.anchor, track.cluster.high, strict=True)
    return any(low < high and not low <= was <= high for low, was, high in bounds)
