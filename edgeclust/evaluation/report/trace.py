"""One source's readings, thinned as they come so that peaks and incidents survive.

A series is cut into buckets of so many records, and each bucket keeps its lowest and highest
points. Widths are powers of two, so thinning again gives what thinning once would have. Anomalous
records have buckets of their own, and those around the start of an incident are all kept. The
expected band is sampled, and each bucket keeps the band that covers its samples.
"""

from array import array
from collections import Counter
from math import inf, isfinite, nan

import numpy as np
from numpy.typing import NDArray

from edgeclust.engine.context import Context
from edgeclust.engine.model import Verdict
from edgeclust.engine.sensors.features import Features
from edgeclust.events import Field
from edgeclust.records import Reading, Record
from edgeclust.structures.arrays import Floats, Ints, Point

MOST_FIELDS = 48
MOST_CLUSTERS = 256
MOST_ONSETS = 16
CONTEXT = 256
"""Records kept whole on each side of an incident's start, if there is room."""
BAND_STRIDE, BAND_SAMPLES = 8, 2048
"""The band is sampled every `max(BAND_STRIDE, count // BAND_SAMPLES)` records."""
POINTS_PER_BUCKET = 6
"""At most five survive thinning; the sixth is slack, so that it is seldom needed."""
INCIDENT_WEIGHT = 8

# The columns of a series. A full row has the same first four, then a value for every series.
ORDINAL, TIME, CLUSTER, FLAGGED, VALUE = range(5)
# The columns of a band, after the same first two.
LOW, HIGH = 2, 3
# The series that comes before the fields.
SCORE, FIRST_FIELD = range(2)


class Trace:
    def __init__(self) -> None:
        self.records = self.count = 0
        """`count` is of points, and it may take several records to make one."""
        self.start, self.end = inf, -inf
        self.heard = (inf, inf)
        """The times of its last two records."""
        self.fields: dict[str, int] = {}
        """The number of each field's series."""
        self.series = [np.zeros((0, VALUE + 1))] * FIRST_FIELD
        self.sample = np.zeros((0, VALUE + FIRST_FIELD))
        """Full rows, chosen evenly at random."""
        self.bands: dict[str, array[float]] = {}
        self.band_due = 0
        """The `count` at which to sample the bands again."""
        self.clusters: Counter[int] = Counter()
        self.onsets: list[int] = []
        self.warm_at: float | None = None
        self._features, self._context = Features(), Context("", [])
        self._pending = array("d")

    @property
    def weight(self) -> int:
        """Its relative share of the points that there is room for."""
        return INCIDENT_WEIGHT if self.onsets else 1

    def add(self, record: Record, verdict: Verdict) -> int:
        """Returns how many numbers more await `settle`."""
        point = self._point(record) if isinstance(record, Reading) else []
        if self.warm_at is None and verdict.progress >= 1:
            self.warm_at = record.time
        self.records, self.heard = self.records + 1, (self.heard[1], record.time)
        if point is None:
            return 0
        row = [self.count, record.time, verdict.cluster, verdict.anomalous, verdict.score]
        self._pending.fromlist(row := row + point)
        self.count += 1
        return len(row)

    def expect(self, fields: list[Field]) -> int:
        """Take the bands that go with the last point. Returns as `add` does."""
        for field in fields:
            if field.usual and field.name in self.fields and all(map(isfinite, field.usual)):
                band = self.bands.setdefault(field.name, array("d"))
                band.fromlist([self.count - 1, self.heard[1], *field.usual])
        is_onset = self.onsets and self.count - self.onsets[-1] < CONTEXT
        self.band_due = self.count + max(BAND_STRIDE, 0 if is_onset else self.count // BAND_SAMPLES)
        return (HIGH + 1) * len(fields)

    def note_onset(self) -> None:
        if len(self.onsets) < MOST_ONSETS:
            self.onsets.append(self.count - 1)

    def settle(self, buckets: int) -> None:
        self._absorb()
        for number, points in enumerate(self.series):
            if len(points) > POINTS_PER_BUCKET * buckets:
                self.series[number] = self.thinned(number, buckets, min(CONTEXT, buckets // 2))
        for name, band in self.bands.items():
            if len(band) > (HIGH + 1) * 2 * buckets:
                self.bands[name] = array("d", self.band(name, buckets).tobytes())
        self.sample = self.sampled(buckets)

    def thinned(self, number: int, buckets: int, recent: int = 0) -> Floats:
        """`recent` records are spared, in case they turn out to lead up to an incident."""
        points = self.series[number]
        if len(points) <= 2 * buckets:
            return points
        ordinals = points[:, ORDINAL].astype(int)
        keys = 2 * self._bucket(ordinals, buckets) + points[:, FLAGGED]
        order = np.lexsort((points[:, VALUE], keys))
        edges = np.flatnonzero(np.diff(keys[order]))
        kept = (ordinals >= self.count - recent) | self._is_near_onset(ordinals, buckets)
        kept[order[np.r_[0, edges, edges + 1, -1]]] = True
        return points[kept]

    def band(self, name: str, buckets: int) -> Floats:
        rows = np.array(self.bands.get(name, ())).reshape(-1, HIGH + 1)
        if len(rows) <= buckets:
            return rows
        ordinals = rows[:, ORDINAL].astype(int)
        is_first = np.diff(self._bucket(ordinals, buckets), prepend=-1) > 0
        starts = np.flatnonzero(is_first | self._is_near_onset(ordinals, buckets))
        merged = rows[starts]
        merged[:, LOW] = np.minimum.reduceat(rows[:, LOW], starts)
        merged[:, HIGH] = np.maximum.reduceat(rows[:, HIGH], starts)
        return merged

    def varies(self, number: int) -> bool:
        values = self.series[number][:, VALUE]
        return bool((values != values[:1]).any())

    def sampled(self, most: int) -> Floats:
        # The golden ratio scatters ordinals evenly, and does not alias with a device's cycle.
        keys = self.sample[:, ORDINAL] * 0.6180339887498949 % 1
        return self.sample[np.argsort(keys)[:most]]

    def _bucket(self, ordinals: Ints, buckets: int) -> Ints:
        return ordinals >> ((self.count - 1) // buckets).bit_length()

    def _is_near_onset(self, ordinals: Ints, buckets: int) -> NDArray[np.bool_]:
        reach = min(CONTEXT, buckets // (2 * len(self.onsets) or 1))
        return np.asarray((abs(ordinals[:, None] - self.onsets) < reach).any(axis=1))

    def _point(self, reading: Reading) -> Point | None:
        """The reading as a model sees it: with the source's other fields, and counters as rates."""
        self._context.now = max(self._context.now, reading.time)
        point = self._features.update(reading, self._context)
        for name in self._features.names[len(self.fields) : MOST_FIELDS]:
            self._widen(name)
        return point and point[:MOST_FIELDS]

    def _widen(self, name: str) -> None:
        self._absorb()
        self.fields[name] = len(self.series)
        self.series.append(np.zeros((0, VALUE + 1)))
        self.sample = np.pad(self.sample, ((0, 0), (0, 1)), constant_values=nan)

    def _absorb(self) -> None:
        if not self._pending:
            return
        rows = np.array(self._pending).reshape(-1, VALUE + len(self.series))
        self._pending = array("d")
        self.start = min(self.start, float(rows[:, TIME].min()))
        self.end = max(self.end, float(rows[:, TIME].max()))
        for number, points in enumerate(self.series):
            new = rows[:, [*range(VALUE), VALUE + number]]
            self.series[number] = np.concatenate((points, new[~np.isnan(new[:, VALUE])]))
        self.sample = np.concatenate((self.sample, rows))
        self.clusters.update(rows[:, CLUSTER].astype(int).tolist())
        self.clusters = Counter(dict(self.clusters.most_common(MOST_CLUSTERS)))
