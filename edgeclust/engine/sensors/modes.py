"""A source's operating modes: its clusterer, and its clusters told in the device's own units."""

from collections.abc import Callable, Iterator
from math import isnan

from edgeclust import algorithms, config
from edgeclust.detection.wording import field, named_span
from edgeclust.engine.context import Context
from edgeclust.engine.model import ClusterStatus
from edgeclust.events import EventType, Field
from edgeclust.state import Pages, Stateful
from edgeclust.structures.arrays import Point
from edgeclust.structures.tracker import NOISE, Change, Cluster

MOST_FIELDS_NAMED = 2
"""The fields that a sentence names."""

NEWS: dict[str, tuple[EventType, str]] = {
    "new": ("cluster_new", "found {mode}"),
    "gone": ("cluster_gone", "{mode} no longer occurs"),
    "split": ("cluster_split", "{mode} has split from {others}"),
    "merge": ("cluster_merge", "{mode} has absorbed {others}"),
    "drift": ("cluster_drift", "{mode} has moved there from where it was"),
}


class Modes(Stateful):
    """The clusterer sees the fields known by the end of warm-up; a missing one keeps its value."""

    SAVED = ("clusterer", "columns", "point", "current")

    def __init__(
        self, settings: config.StreamConfig, pages: Pages, shown: Callable[[Field], Field]
    ) -> None:
        self.settings, self.pages, self.shown = settings, pages, shown
        self._start()
        self.columns: list[int] = []
        self.point: Point = []
        self.current = NOISE

    def _start(self) -> None:
        # Fields come in different units, so a configured radius is in units of their spread.
        params = {"standardize": True} | self.settings.params
        self.clusterer = algorithms.create(self.settings.algorithm_name, params, self.pages)

    def observe(self, point: Point, held: int, warm: bool, learning: bool) -> float:
        """Set `current` to the point's mode, and return its distance from the modes.

        The last point has held for `held` more samples, so a mode's weight is its time.
        """
        if held and learning and self.point:
            for _ in range(held):
                self.clusterer.learn_one(self.point)
        if len(point) != len(self.columns) or isnan(sum(point)):
            point = self._complete(point, warm)
        self.point = point
        if learning:
            self.current, distance = self.clusterer.judge_and_learn(point)
        else:
            self.current, distance = self.clusterer.judge_one(point)
        return distance

    def _complete(self, point: Point, warm: bool) -> Point:
        values = dict(zip(self.columns, self.point, strict=True))
        known = {column: value for column, value in enumerate(point) if not isnan(value)}
        if not (warm and values) and known.keys() - values.keys():
            self.columns = sorted(values | known)
            self._start_over()
        values |= known
        return [values[column] for column in self.columns]

    def keep(self, columns: list[int]) -> None:
        """Only these columns are left. Modes that rested on any other are learned afresh."""
        values = dict(zip(self.columns, self.point, strict=True))
        if values.keys() - columns:
            self._start_over()
            self.current = NOISE
        self.columns = [place for place, column in enumerate(columns) if column in values]
        self.point = [values[column] for column in columns if column in values]

    def _start_over(self) -> None:
        old = self.clusterer
        old.release()
        self._start()
        self.clusterer.tracker.next_id = old.tracker.next_id

    def announce(self, source: str, names: tuple[str, ...], context: Context) -> None:
        """Emit the changes that have lasted."""
        changes = self.clusterer.tracker.changes
        for change in changes:
            self._emit(change, source, names, context)
        changes.clear()

    def _emit(self, change: Change, source: str, names: tuple[str, ...], context: Context) -> None:
        kind, news = NEWS[change.kind]
        others = " and ".join(_title(self._cluster(other)) for other in change.others)
        fields = self._fields(change.cluster, names)
        context.emit(
            kind,
            source,
            news.format(mode=self._summary(change.cluster, fields), others=others),
            cluster=change.cluster.id,
            others=change.others or None,
            fields=fields,
        )

    def describe(self, names: tuple[str, ...]) -> list[ClusterStatus]:
        clusters = self.clusterer.clusters()
        total = sum(cluster.weight for cluster in clusters) or 1.0
        return [
            ClusterStatus(
                each.id, round(each.weight / total, 4), each.name, self._fields(each, names)
            )
            for each in clusters
        ]

    def ranges(self, names: tuple[str, ...]) -> Iterator[list[Field]]:
        return (self._fields(cluster, names) for cluster in self.clusterer.clusters())

    @property
    def given_name(self) -> str | None:
        """What the operator calls the present mode."""
        return self._cluster(self.current).name

    def _summary(self, cluster: Cluster, fields: list[Field]) -> str:
        """Such as "mode 2 (power 84 to 96)"."""
        ranges = ", ".join(map(named_span, self._distinctive_fields(cluster, fields)))
        return f"{_title(cluster)} ({ranges})" if ranges else _title(cluster)

    def _distinctive_fields(self, cluster: Cluster, fields: list[Field]) -> list[Field]:
        """The fields that best tell the cluster from the others."""
        others = [other for other in self.clusterer.clusters() if other.id != cluster.id]

        def distinctness(at: int) -> float:
            return sum(_separation(cluster, other, at) for other in others)

        best_first = sorted(range(len(fields)), key=distinctness)[::-1]
        return [fields[at] for at in best_first[:MOST_FIELDS_NAMED]]

    def _fields(self, cluster: Cluster, names: tuple[str, ...]) -> list[Field]:
        rows = zip(self.columns, cluster.centre, cluster.low, cluster.high, strict=False)
        return [self.shown(field(names[column], *numbers)) for column, *numbers in rows]

    def _cluster(self, mode: int) -> Cluster:
        track = self.clusterer.tracker.tracks.get(mode)
        return track.cluster if track else Cluster(mode)


def _title(cluster: Cluster) -> str:
    return cluster.name or f"mode {cluster.id}"


def _separation(one: Cluster, other: Cluster, at: int) -> float:
    """From 0, for the same centre, to 1, for no spread at all."""
    gap = abs(one.centre[at] - other.centre[at])
    return gap and gap / (gap + one.high[at] - one.low[at] + other.high[at] - other.low[at])
