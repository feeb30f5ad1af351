"""Cluster identity: match each grouping to the last by overlap, and notice what changed.

A cluster is a weighted set of stable keys. A group takes the id of the known cluster that it most
resembles. A change is reported only once it has lasted `patience` groupings; until then a missing
cluster keeps its claim on its keys, so one that flickers out comes back under its own id.
"""

from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct

from edgeclust.state import State, Stateful
from edgeclust.structures.arrays import Floats, Ints

NOISE = -1
MOST_UNREAD_CHANGES = 64
USUAL_DEVIATIONS = 2
"""How far a cluster's range reaches from its centre."""

Kind = Literal["new", "gone", "split", "merge", "drift"]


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
    kind: Kind
    cluster: Cluster
    others: list[int] = []
    """The cluster that this one split from, or the one that it absorbed."""


class Track(Struct):
    """A cluster's history."""

    cluster: Cluster
    members: list[int] = []
    announced: bool = False
    seen: int = 0
    """Groupings in a row with this cluster, as `missing` counts those without it."""
    missing: int = 0
    parent: int = NOISE
    """The cluster that held most of this one before it appeared."""
    heir: int = NOISE
    """The cluster that took most of this one when it went missing."""
    anchor: list[float] = []
    """Where the centre was when last reported."""
    astray: int = 0
    """Groupings in a row with the anchor outside the cluster."""


class Overlap(Struct, gc=False):
    """The weight that a known cluster's keys now have in one group."""

    number: int
    group: int
    weight: float


class Tracker(Stateful):
    SAVED = ("next_id", ("tracks", dict[int, Track]), ("changes", list[Change]))
    UNSAVED = ("ids",)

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
        rows, bounds = _sort(grouping.labels)
        keys = grouping.keys[rows].tolist()
        groups = _describe(grouping, rows, bounds)
        members = [keys[start:end] for start, end in pairwise(bounds)]
        # Most groupings are the same as the last, and need no search.
        before = [[] if track.missing else track.members for track in self.tracks.values()]
        if same := sorted(members) == sorted(before):
            overlaps = [Overlap(self.ids[m[0]], g, groups[g].weight) for g, m in enumerate(members)]
        else:
            weights = grouping.weights[rows].tolist()
            overlaps = self._overlaps(members, dict(zip(keys, weights, strict=True)))
        matched = self._match(groups, overlaps)
        for group, cluster in enumerate(groups):
            if group not in matched:
                matched[group] = self.tracks[self.next_id] = Track(Cluster(self.next_id))
                self.next_id += 1
            cluster.id, cluster.name = matched[group].cluster.id, matched[group].cluster.name
        self._note_kin(groups, overlaps)
        for track in self.tracks.values():
            track.missing += 1
        for group, track in matched.items():
            track.cluster = groups[group]
            if not same or track.members != members[group]:  # the old keys are shared with `ids`
                track.members = members[group]
            track.seen, track.missing = track.seen + 1, 0
        for track in list(self.tracks.values()):
            self._review(track)
        del self.changes[:-MOST_UNREAD_CHANGES]
        if not same:
            self._index()

    def rekey(self, grouping: Grouping, ids: Ints) -> None:
        """Every key has been replaced. `ids` gives the cluster that each new one would have had."""
        for number, track in self.tracks.items():
            own = (ids == number) & (grouping.labels != NOISE)
            track.members = grouping.keys[own].tolist()
            weight = float(grouping.weights[own].sum())
            track.cluster = msgspec.structs.replace(track.cluster, weight=weight)
        self._index()

    def _overlaps(self, members: list[list[int]], weight_of: dict[int, float]) -> list[Overlap]:
        group_of: dict[int, int] = {}
        for group, keys in enumerate(members):
            group_of.update(dict.fromkeys(keys, group))
        overlaps = []
        for number, track in self.tracks.items():
            shares: dict[int, float] = {}
            for key in track.members:
                if key in group_of:
                    group = group_of[key]
                    shares[group] = shares.get(group, 0.0) + weight_of[key]
            overlaps += [Overlap(number, group, weight) for group, weight in shares.items()]
        return overlaps

    def _match(self, groups: list[Cluster], overlaps: list[Overlap]) -> dict[int, Track]:
        """Pair groups with tracks, best overlap first, and then by place alone."""

        def rank(overlap: Overlap) -> tuple[bool, float]:
            track = self.tracks[overlap.number]
            smaller, larger = sorted((track.cluster.weight, groups[overlap.group].weight))
            # An id that users know takes precedence, though not through a stray key or two.
            known = track.announced and overlap.weight > smaller / 2
            return not known, -overlap.weight / (larger or 1.0)

        matched: dict[int, Track] = {}
        free = dict(self.tracks)
        for overlap in sorted(overlaps, key=rank):
            if overlap.group not in matched and overlap.number in free:
                matched[overlap.group] = free.pop(overlap.number)
        for number, track in free.items():
            for group, cluster in enumerate(groups):
                if group not in matched and _coincide(track.cluster, cluster):
                    matched[group] = self.tracks[number]
                    break
        return matched

    def _note_kin(self, groups: list[Cluster], overlaps: list[Overlap]) -> None:
        """Note where the weight of each new cluster came from, and where the old weight went."""
        for track in self.tracks.values():
            if not track.missing:
                track.heir = NOISE
        for overlap in overlaps:
            old, group = self.tracks[overlap.number], groups[overlap.group]
            new = self.tracks[group.id]
            if old.missing or not old.announced or old is new:
                continue
            if overlap.weight > old.cluster.weight / 2:
                old.heir = group.id
            if overlap.weight > group.weight / 2 and not new.seen:
                new.parent = overlap.number

    def _review(self, track: Track) -> None:
        if track.missing:
            track.seen = 0
            if track.missing >= self.patience:
                self._close(track)
        elif track.announced:
            track.astray = 0 if _covers(track.cluster, track.anchor) else track.astray + 1
            # One more than a split or merge needs, since those move the centre too.
            if track.astray > self.patience:
                self._report("drift", track)
        elif track.seen >= self.patience:
            if parent := self.tracks.get(track.parent):
                self._report("split", track, track.parent)
                _anchor(parent)
            else:
                self._report("new", track)

    def _close(self, track: Track) -> None:
        del self.tracks[track.cluster.id]
        if track.announced:
            heir = self.tracks.get(track.heir)
            if heir and heir.announced:
                self._report("merge", heir, track.cluster.id)
            else:
                self._report("gone", track)

    def _report(self, kind: Kind, track: Track, *others: int) -> None:
        track.announced = True
        _anchor(track)
        self.changes.append(Change(kind, track.cluster, list(others)))

    def _index(self) -> None:
        self.ids = {}
        for number, track in self.tracks.items():
            if not track.missing:
                self.ids.update(dict.fromkeys(track.members, number))

    def restore(self, state: State) -> None:
        super().restore(state)
        self._index()


def _sort(labels: Ints) -> tuple[Ints, list[int]]:
    """The rows that are not noise, a group at a time, and where each group starts and ends."""
    rows = (labels != NOISE).nonzero()[0]
    if not len(rows):
        return rows, [0]
    rows = rows[labels[rows].argsort(kind="stable")]
    ordered = labels[rows]
    return rows, [0, *((ordered[1:] != ordered[:-1]).nonzero()[0] + 1).tolist(), len(rows)]


@np.errstate(over="ignore", invalid="ignore")
def _describe(grouping: Grouping, rows: Ints, bounds: list[int]) -> list[Cluster]:
    """Each group as a cluster with no id yet. Its range never passes that of its keys."""
    if not len(rows):
        return []
    edges = np.array(bounds)
    starts, sizes = edges[:-1], edges[1:] - edges[:-1]
    weights = grouping.weights[rows]
    totals = np.add.reduceat(weights, starts)
    if grouping.centres is None:
        return [Cluster(NOISE, total) for total in totals.tolist()]
    shares = (weights / np.where(totals, totals, 1.0).repeat(sizes))[:, None]
    centres = grouping.centres.take(rows, axis=0)
    reaches = np.multiply(grouping.spreads, USUAL_DEVIATIONS)
    if reaches.ndim == 2 and len(reaches) > 1:
        reaches = reaches.take(rows, axis=0)
    least = np.minimum.reduceat(centres - reaches, starts)
    most = np.maximum.reduceat(centres + reaches, starts)
    centre = np.minimum(np.maximum(np.add.reduceat(shares * centres, starts), least), most)
    offsets = USUAL_DEVIATIONS * (centres - centre.repeat(sizes, axis=0))
    reach = np.sqrt(np.add.reduceat(shares * (offsets * offsets + reaches * reaches), starts))
    columns = totals, centre, np.fmax(centre - reach, least), np.fmin(centre + reach, most)
    return [Cluster(NOISE, *row) for row in zip(*(c.tolist() for c in columns), strict=True)]


def _anchor(track: Track) -> None:
    track.anchor, track.astray = track.cluster.centre, 0


def _covers(cluster: Cluster, point: list[float]) -> bool:
    """Whether the point is within range, in every field that has one."""
    bounds = zip(cluster.low, point, cluster.high, strict=False)
    return all(low <= value <= high or low == high for low, value, high in bounds)


def _coincide(one: Cluster, other: Cluster) -> bool:
    """Whether each holds the other's centre."""
    fields = zip(one.low, one.centre, one.high, other.low, other.centre, other.high, strict=False)
    return bool(one.centre) and all(
        low <= other_centre <= high and other_low <= centre <= other_high
        for low, centre, high, other_low, other_centre, other_high in fields
    )
