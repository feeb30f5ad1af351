"""The contract that every numeric algorithm meets, and the work that they would all repeat."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from edgeclust.config import Count, Positive, Section
from edgeclust.errors import UserError
from edgeclust.state import Pages, Saved, State, Stateful, declared
from edgeclust.structures.arrays import Floats, Ints, Point
from edgeclust.structures.calibration import WARM_UP, Calibration, calibrate, unscaled
from edgeclust.structures.frames import FieldNames, names_in, point_in_order, rows_in_order
from edgeclust.structures.old_clusterers import upgraded_clusterer, upgraded_parts
from edgeclust.structures.scale import Scale, checked
from edgeclust.structures.tracker import NOISE, Cluster, Grouping, Tracker
from edgeclust.weighing import weigh

FIRST_REGROUP = 16
ROWS_AT_ONCE = 512
MOST_BASE_BYTES = 10_000
"""The objects and array headers of a model that holds nothing."""


class Params(Section, frozen=True):
    radius: Positive | None = None
    standardize: bool | None = None
    """Measure each field in units of its own spread. The default unless a radius is given."""
    regroup_every: Count = 500


P = TypeVar("P", bound=Params)
AnyPoint = Sequence[float] | Mapping[Any, float]


class Clusterer(Stateful, ABC, Generic[P]):
    """Learns points one at a time and regroups every so often. Its clock counts points.

    An algorithm fills in the four abstract methods, all of which work in the model's own units.
    """

    Params: ClassVar[type[Any]]
    SAVED: ClassVar[Saved] = (
        "tracker", "count", "next_regroup", "dims", ("fields", tuple), ("sample", array),
    )  # fmt: skip
    """An algorithm lists the attributes that it adds, as `edgeclust.state` describes."""
    UNSAVED = ("scale",)

    COARSENESS: ClassVar[float] = 1.0
    """The algorithm's calibrated radius, as a multiple of the usual one."""

    scale: Scale

    def __init__(self, params: P, pages: Pages) -> None:
        self.params, self.pages = params, pages
        self.tracker = Tracker()
        self.count = 0
        self.next_regroup = 0
        self.dims = 0
        self.fields: FieldNames = ()
        """The names in the first point learned, if it had any. Later points are matched by them."""
        self.radius = 0.0
        """0 until warm-up ends."""
        self.sample = array("d")
        """The values of the points that warm-up holds back, end to end."""

    @abstractmethod
    def _start(self, dims: int) -> None:
        """Build empty structures. `radius` is set by now."""

    @abstractmethod
    def _learn(self, point: Point) -> None: ...

    @abstractmethod
    def _locate(self, point: Point) -> tuple[int, float]:
        """The point's key (NOISE for none), and its distance from the clusters in radii."""

    @abstractmethod
    def _regroup(self) -> Grouping:
        """Do the periodic work, and say which keys now belong together."""

    def learn_one(self, x: AnyPoint) -> None:
        if not self.radius:
            fields = self._fields_given(x)
            point, self.fields = checked(point_in_order(x, fields), self.dims), fields
            self._warm_up(point)
            return
        point = self.scale.place(point_in_order(x, self.fields) if self.fields else x)
        self.count += 1
        self._learn(point)
        if self.count >= self.next_regroup:
            self.regroup()

    def predict_one(self, x: AnyPoint) -> int:
        """The stable id of the point's cluster; -1 is noise."""
        return self.judge_one(x)[0]

    def score_one(self, x: AnyPoint) -> float:
        """0 during warm-up; higher is more unusual; above 1 lies outside every cluster."""
        return self.judge_one(x)[1]

    def judge_one(self, x: AnyPoint) -> tuple[int, float]:
        """What `predict_one` and `score_one` give, for the cost of one of them."""
        if not self.radius:
            checked(point_in_order(x, self._fields_given(x)), self.dims)
            return NOISE, 0.0
        if self.fields:
            x = point_in_order(x, self.fields)
        key, score = self._locate(self.scale.place(x))
        return self.tracker.ids.get(key, NOISE), score

    def judge_and_learn(self, x: Sequence[float]) -> tuple[int, float]:
        """`judge_one` and then `learn_one`, but the point is checked and scaled only once."""
        if not self.radius:
            self.learn_one(x)
            return NOISE, 0.0
        point = self.scale.place(x)
        key, score = self._locate(point)
        cluster = self.tracker.ids.get(key, NOISE)
        self.count += 1
        self._learn(point)
        if self.count >= self.next_regroup:
            self.regroup()
        return cluster, score

    def learn_many(self, X: ArrayLike) -> None:
        """As `learn_one` on each row, but if any row is bad then none is learned."""
        table, self.fields = self._checked_many(X)
        while len(table) and not self.radius:
            self._warm_up(table[0].tolist())
            table = table[1:]
        learn = self._learn
        for points in self._place_many(table):
            for point in points:
                self.count += 1
                learn(point)
                if self.count >= self.next_regroup:
                    self.regroup()

    def predict_many(self, X: ArrayLike) -> Ints:
        table, _ = self._checked_many(X)
        if not self.radius:
            return np.full(len(table), NOISE)
        keys = (self._locate(point)[0] for points in self._place_many(table) for point in points)
        return np.fromiter((self.tracker.ids.get(key, NOISE) for key in keys), np.int64)

    def clusters(self) -> list[Cluster]:
        """The clusters at the last regrouping, in the data's units."""
        return self.tracker.clusters()

    def regroup(self) -> None:
        """Bring the clusters up to date. Learning does so by itself, more often while young."""
        if not self.radius:
            return
        grouping = self._regroup()
        if grouping.centres is not None:
            grouping.centres, grouping.spreads = self.scale.revert(
                grouping.centres, grouping.spreads
            )
        self.tracker.update(grouping)
        wait = min(max(self.count // 8, FIRST_REGROUP), self.params.regroup_every)
        self.next_regroup = self.count + wait

    def details(self) -> dict[str, Any]:
        """Plain facts for `status`."""
        return {"micro_clusters": len(self.tracker.ids)}

    def release(self) -> None:
        """Free whatever the model holds in pages. It is not used afterwards."""

    @property
    def calibration(self) -> Calibration:
        """There is none until warm-up ends."""
        offset, unit = np.asarray(self.scale.by_field).tolist()
        return Calibration(offset, unit, self.scale.knee, self.radius)

    @property
    def nbytes(self) -> int:
        """Memory held now."""
        return weigh(self)

    @property
    def most_keys(self) -> int:
        """The most keys that a grouping can have."""
        return int(getattr(self.params, "capacity", 256))

    @property
    def most_bytes(self) -> int:
        """What `nbytes` never exceeds, once a first point has fixed the number of fields.

        At worst every key is a cluster, and the tracker remembers as many again that have gone.
        """
        key, track = 400 + 16 * self.dims, 800 + 128 * self.dims
        warm_up = (80 + 8 * WARM_UP) * self.dims
        return MOST_BASE_BYTES + warm_up + self.most_keys * (key + self.tracker.patience * track)

    def save(self) -> State:
        made_as = [type(self).__name__, msgspec.to_builtins(self.params)]
        state = {"made_as": made_as} | super().save()
        return state | {"calibration": self.calibration} if self.radius else state

    def restore(self, state: State) -> None:
        """Raises `UserError`, and changes nothing, if a model made otherwise saved the state."""
        if not self._could_have_saved(state):
            saved = "{} with {}".format(*state["made_as"]) if "made_as" in state else "another"
            raise UserError(
                f"this model is {type(self).__name__} with {msgspec.to_builtins(self.params)}, "
                f"but the state is that of {saved}; make the model with the same arguments"
            )
        state = state if "made_as" in state else upgraded_clusterer(state)
        for name in {"scale", *declared(self)} - state.keys():  # it may date from warm-up
            vars(self).pop(name, None)
        self.dims, self.radius = state["dims"], 0.0
        if "calibration" in state:
            self._adopt(msgspec.convert(state["calibration"], Calibration))
        super().restore(state)

    def _could_have_saved(self, state: State) -> bool:
        if "made_as" in state:
            name, params = state["made_as"]
            return bool(name == type(self).__name__ and self.Params(**params) == self.params)
        # A state from 0.1.0 does not say. Its parts and its radius are all there is to go by.
        if "own" not in state:
            return True
        parts, radius = declared(self).keys(), Calibration(*state["calibration"]).radius
        has_parts = upgraded_parts(state).keys() <= parts <= upgraded_clusterer(state).keys()
        return has_parts and self.params.radius in (None, radius)

    def _needs_no_sample(self) -> bool:
        return bool(self.params.radius and not self.params.standardize)

    def _calibrate(self, sample: Floats) -> Calibration:
        """The model's units and radius."""
        radius, standardize = self.params.radius, self.params.standardize
        if radius and self._needs_no_sample():
            return unscaled(self.dims, radius)
        return calibrate(sample, radius, standardize is not False, self.COARSENESS)

    def _warm_up(self, point: Point) -> None:
        self.dims = len(point)
        self.sample.fromlist(point)
        if len(self.sample) >= WARM_UP * self.dims or self._needs_no_sample():
            sample, self.sample = np.reshape(self.sample, (-1, self.dims)), array("d")
            self._adopt(self._calibrate(sample))
            self.learn_many(sample)

    def _adopt(self, calibration: Calibration) -> None:
        self.radius = calibration.radius
        self.scale = Scale(calibration.offset, calibration.unit, calibration.knee)
        self._start(self.dims)

    def _fields_given(self, x: object) -> FieldNames:
        return self.fields if self.dims else names_in(x)

    def _checked_many(self, rows: ArrayLike) -> tuple[Floats, FieldNames]:
        fields = self._fields_given(rows[0] if isinstance(rows, list | tuple) and rows else rows)
        rows = rows_in_order(rows, fields)
        try:
            table = np.asarray(rows)
            if table.dtype == object:  # as from a frame whose columns are of several types
                table = np.array([checked(row, 0) for row in table])
            table = table.astype(float, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            raise UserError("rows must hold only finite numbers, and be of one length") from None
        if table.shape[:1] == (0,):
            return table, self.fields
        if table.ndim != 2:
            raise UserError(f"rows must have two dimensions, not {table.ndim}")
        checked(table[np.isfinite(table).all(axis=1).argmin()], self.dims)
        return table, fields

    def _place_many(self, table: Floats) -> Iterator[list[Point]]:
        for start in range(0, len(table), ROWS_AT_ONCE):
            yield self.scale.place_many(table[start : start + ROWS_AT_ONCE])
