"""Cluster identity: match each grouping to the last by overlap, and notice what changed.

A cluster is a weighted set of stable keys. A group takes the id of the known cluster that it most
resembles. A change is reported only once it has lasted `patience` groupings; until then a missing
cluster keeps its claim on its keys, so one that flickers out comes back under its own id.
"""

from array import array
from typing import Literal

from msgspec import Struct, field

from edgeclust.state import State, Stateful
from edgeclust.structures.arrays import Ints, Packed
from edgeclust.structures.key_groups import NOISE as NOISE
from edgeclust.structures.key_groups import USUAL_DEVIATIONS as USUAL_DEVIATIONS
from edgeclust.structures.key_groups import Grouping as Grouping
from edgeclust.structures.key_groups import KeyGroup, KeyGroups
from edgeclust.structures.key_index import KeyIndex

MOST_UNREAD_CHANGES = 64
NO_KEYS = KeyIndex({})

Kind = Literal["new", "gone", "split", "merge", "drift"]


class Cluster(Struct):
    """A cluster as users see it. Most of its points lie between `low` and `high`."""

    id: int
    weight: float = 0.0
    centre: list[float] = []
    low: list[float] = []
    high: list[float] = []
    name: str | None = None


class PackedCluster(Struct, gc=False):
    """A cluster as it is kept, in a quarter of the memory that lists of floats take."""

    id: int
    weight: float
    extent: Packed
    """As in `KeyGroup`."""
    name: str | None

    @property
    def cluster(self) -> Cluster:
        """A copy."""
        values = self.extent.tolist()
        return Cluster(self.id, self.weight, values[1::3], values[0::3], values[2::3], self.name)


class Change(PackedCluster):
    kind: Kind
    others: list[int]
    """The cluster that this one split from, or the one that it absorbed."""


class Track(PackedCluster):
    """A cluster and its history."""

    members: Packed
    announced: bool = False
    seen: int = 0
    """Groupings in a row with this cluster, as `missing` counts those without it."""
    missing: int = 0
    parent: int = NOISE
    """The cluster that held most of this one before it appeared."""
    successor: int = NOISE
    """The cluster that took most of this one when it went missing."""
    reported_centre: Packed = field(default_factory=lambda: array("d"))
    drifted: int = 0
    """Groupings in a row with the centre that was last reported outside the cluster."""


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
        self.ids = NO_KEYS
        """The cluster of each key in the latest grouping."""
        self.changes: list[Change] = []
        """Oldest first, for the reader to clear."""
        self.next_id = 0

    def clusters(self) -> list[Cluster]:
        return [track.cluster for track in self.tracks.values() if not track.missing]

    def update(self, grouping: Grouping) -> None:
        latest = KeyGroups(grouping)
        groups = latest.groups
        overlaps = [
            Overlap(number, group, weight)
            for number, track in self.tracks.items()
            for group, weight in latest.overlaps(track.members).items()
        ]
        matched = self._match(groups, overlaps)
        for place, group in enumerate(groups):
            if place not in matched:
                track = Track(self.next_id, group.weight, group.extent, None, group.members)
                matched[place] = self.tracks[track.id] = track
                self.next_id += 1
        self._note_lineage(groups, matched, overlaps)
        for track in self.tracks.values():
            track.missing += 1
        for place, track in matched.items():
            group = groups[place]
            track.members, track.weight, track.extent = group.members, group.weight, group.extent
            track.seen, track.missing = track.seen + 1, 0
        for track in list(self.tracks.values()):
            self._review(track)
        del self.changes[:-MOST_UNREAD_CHANGES]
        self._index()

    def rekey(self, grouping: Grouping, ids: Ints) -> None:
        """Every key has been replaced. `ids` gives the cluster that each new one would have had."""
        for number, track in self.tracks.items():
            own = (ids == number) & (grouping.labels != NOISE)
            track.members = array("q", grouping.keys[own].tolist())
            track.weight = float(grouping.weights[own].sum())
        self._index()

    def expand(self, key: int, parts: list[int]) -> None:
        """These keys replace one that stood for them, and were in its cluster all along."""
        for track in self.tracks.values():
            if key in track.members:
                track.members = array("q", sorted({*track.members, *parts}))

    def _match(self, groups: list[KeyGroup], overlaps: list[Overlap]) -> dict[int, Track]:
        """Pair groups with tracks, best overlap first, and then by place alone."""

        def rank(overlap: Overlap) -> tuple[bool, float]:
            track = self.tracks[overlap.number]
            smaller, larger = sorted((track.weight, groups[overlap.group].weight))
            # An id that users know takes precedence, though not through a stray key or two.
            known = track.announced and overlap.weight > smaller / 2
            return not known, -overlap.weight / (larger or 1.0)

        matched: dict[int, Track] = {}
        free = dict(self.tracks)
        for overlap in sorted(overlaps, key=rank):
            if overlap.group not in matched and overlap.number in free:
                matched[overlap.group] = free.pop(overlap.number)
        for track in free.values():
            for place, group in enumerate(groups):
                if place not in matched and _coincide(track.extent, group.extent):
                    matched[place] = track
                    break
        return matched

    def _note_lineage(
        self, groups: list[KeyGroup], matched: dict[int, Track], overlaps: list[Overlap]
    ) -> None:
        """Note where the weight of each new cluster came from, and where the old weight went."""
        for track in self.tracks.values():
            if not track.missing:
                track.successor = NOISE
        for overlap in overlaps:
            old, new = self.tracks[overlap.number], matched[overlap.group]
            if old.missing or not old.announced or old is new:
                continue
            if overlap.weight > old.weight / 2:
                old.successor = new.id
            if overlap.weight > groups[overlap.group].weight / 2 and not new.seen:
                new.parent = overlap.number

    def _review(self, track: Track) -> None:
        if track.missing:
            track.seen = 0
            if track.missing >= self.patience:
                self._close(track)
        elif track.announced:
            track.drifted = 0 if _covers(track.extent, track.reported_centre) else track.drifted + 1
            # One more than a split or merge needs, since those move the centre too.
            if track.drifted > self.patience:
                self._report("drift", track)
        elif track.seen >= self.patience:
            if parent := self.tracks.get(track.parent):
                self._report("split", track, track.parent)
                _note_centre(parent)
            else:
                self._report("new", track)

    def _close(self, track: Track) -> None:
        del self.tracks[track.id]
        if track.announced:
            successor = self.tracks.get(track.successor)
            if successor and successor.announced:
                self._report("merge", successor, track.id)
            else:
                self._report("gone", track)

    def _report(self, kind: Kind, track: Track, *others: int) -> None:
        track.announced = True
        _note_centre(track)
        change = Change(track.id, track.weight, track.extent, track.name, kind, list(others))
        self.changes.append(change)

    def _index(self) -> None:
        present = (track for track in self.tracks.values() if not track.missing)
        self.ids = KeyIndex({track.id: track.members for track in present})

    def restore(self, state: State) -> None:
        super().restore(state)
        self._index()


def _note_centre(track: Track) -> None:
    track.reported_centre, track.drifted = track.extent[1::3], 0


def _covers(extent: Packed, point: Packed) -> bool:
    """Whether the point is within range, in every field that has one."""
    bounds = zip(extent[0::3], point, extent[2::3], strict=False)
    return all(low <= value <= high or low == high for low, value, high in bounds)


def _coincide(one: Packed, other: Packed) -> bool:
    """Whether each extent holds the other's centre."""
    return bool(one) and all(
        one[low] <= other[low + 1] <= one[low + 2] and other[low] <= one[low + 1] <= other[low + 2]
        for low in range(0, len(one), 3)
    )
