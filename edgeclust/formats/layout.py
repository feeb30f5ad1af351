# cython: boundscheck=False, wraparound=False
"""From a parsed payload to named numbers. What a name implies is worked out once, and kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cython

from edgeclust.formats import skips
from edgeclust.formats.fields import FieldChooser, sentinels
from edgeclust.formats.payloads import MAX_MAGNITUDE, read_number
from edgeclust.formats.private import is_private
from edgeclust.records import Reading, Skip

MAX_DEPTH = 16
MAX_VALUES = 1024
MAX_NAME_LENGTH = 200
MAX_ARRAY_LENGTH = 128
"""A longer array is a waveform or a history. It is passed over, and the fields beside it kept."""

VALUE_KEYS = ("value", "measurementValue")
LABEL_KEYS = ("name", "type", "variable", "measurementId")
"""Some objects say in one member what another holds."""
SENSECAP_LABELS = {"4197": "Longitude", "4198": "Latitude"}

SLOT_BYTES = 400
PLAN_BYTES = 300


class OversizedError(Exception):
    """The payload is past one of the limits above."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Slot:
    """One place in a payload."""

    name: str
    sentinels: frozenset[float]
    children: dict[str, Any]
    is_value: cython.bint
    is_private: cython.bint

    def __init__(self, name: str, step: str = "") -> None:
        self.name, self.sentinels, self.children = name, sentinels(name), {}
        self.is_value, self.is_private = step in VALUE_KEYS, is_private(step)


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Layout:
    """The places seen so far in one kind of payload. It is only a cache, and may be dropped.

    Nested names join with dots, after `prefix`. `charge` is told of each allocation's bytes.
    """

    chooser: Any
    charge: Any
    root: Slot
    plans: dict[tuple[str, ...], Any]
    names: list[str]
    values: list[float]
    visited: cython.Py_ssize_t
    saw_sentinel: cython.bint
    largest: float

    def __init__(self, prefix: str, chooser: FieldChooser, charge: Callable[[int], None]) -> None:
        self.chooser, self.charge, self.largest = chooser, charge, MAX_MAGNITUDE
        self.root, self.plans = Slot(prefix), {}

    def reading(self, body: object, source: Any, time: Any) -> Reading | Skip:
        """The body's features."""
        skip = self._collect(body)
        if skip is not None:
            return skip
        names = tuple(self.names)
        kept, positions = self.plans.get(names) or self._plan(names)
        if not kept:
            return skips.NO_FEATURES
        values: list[float] = self.values
        if len(kept) < len(names):
            values = [values[position] for position in positions]
        return Reading(source, time, kept, values)

    def numbers(self, body: object) -> dict[str, float]:
        """Every number in the body, feature or not."""
        self._collect(body)
        return dict(zip(self.names, self.values, strict=True))

    @cython.cfunc
    def _collect(self, body: object) -> Skip | None:
        self.names, self.values, self.visited, self.saw_sentinel = [], [], 0, False
        try:
            self._visit(self.root, body, 0)
        except OversizedError:
            return skips.OVERSIZED
        if self.values:
            return None
        return skips.SENTINEL if self.saw_sentinel else skips.NO_VALUE

    @cython.cfunc
    def _visit(self, slot: Slot, value: Any, depth: cython.Py_ssize_t) -> None:
        self.visited += 1
        if depth > MAX_DEPTH or self.visited > MAX_VALUES:
            raise OversizedError
        kind = type(value)
        if kind is dict:
            members: dict[Any, Any] = value
            for key, member in members.items():
                child: Slot = self._child(slot, key)
                if child.is_value:
                    child = self._labelled(slot, members, child)
                self._visit(child, member, depth + 1)
        elif kind is list:
            if len(value) <= MAX_ARRAY_LENGTH:
                for key, member in enumerate(value):
                    self._visit(self._child(slot, key), member, depth + 1)
        elif kind is float:
            self._keep(slot, value)
        elif (kind is int or kind is bool) and -MAX_MAGNITUDE < value < MAX_MAGNITUDE:
            self._keep(slot, float(value))
        elif kind is str and (number := read_number(value)) is not None:
            self._keep(slot, number)

    @cython.cfunc
    def _labelled(self, slot: Slot, members: dict[Any, Any], unlabelled: Slot) -> Slot:
        """`{"type": "Latitude", "value": 48.1}` is the field `Latitude`, for the screen to see."""
        for key in LABEL_KEYS:
            label = members.get(key)
            if type(label) is str and len(slot.name) + len(label) < MAX_NAME_LENGTH:
                labelled: Slot = self._child(slot, SENSECAP_LABELS.get(label, label))
                if labelled.is_private:
                    return labelled
        return unlabelled

    @cython.cfunc
    def _keep(self, slot: Slot, value: Any) -> None:
        number: float = value
        if slot.sentinels and value in slot.sentinels:
            self.saw_sentinel = True
        elif -self.largest < number < self.largest:
            self.names.append(slot.name)
            self.values.append(value)

    @cython.cfunc
    def _child(self, slot: Slot, key: Any) -> Slot:
        step = key if type(key) is str else str(key)
        child: Slot = slot.children.get(step)  # type: ignore[assignment]
        if child is None:
            name = f"{slot.name}.{step}" if slot.name else step
            if len(name) > MAX_NAME_LENGTH:
                raise OversizedError
            child = slot.children[step] = Slot(name, step)
            self.charge(SLOT_BYTES + 2 * len(name.encode()))
        return child

    @cython.cfunc
    def _plan(self, names: tuple[str, ...]) -> Any:
        # `{"a.b": 1, "a": {"b": 2}}` names one field twice; the last wins.
        positions = list({names[at]: at for at in self.chooser.choose(names)}.values())
        plan = self.plans[names] = tuple([names[at] for at in positions]), positions
        self.charge(PLAN_BYTES + 24 * len(names))
        return plan
