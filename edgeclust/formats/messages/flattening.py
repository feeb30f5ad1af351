# cython: boundscheck=False, wraparound=False
"""From a parsed payload to named numbers. What a name implies is worked out once, and kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cython

from edgeclust.formats.messages import skips
from edgeclust.formats.messages.fields import FieldChooser, is_quantity, reader
from edgeclust.formats.messages.payloads import MAX_INTEGER, MAX_MAGNITUDE
from edgeclust.formats.messages.private import is_private, may_be_private
from edgeclust.formats.messages.quantities import holds_number, names_quantity, says_nothing
from edgeclust.meaning.rules import sentinels
from edgeclust.records import Reading, Skip

MAX_DEPTH = 16
MAX_VALUES = 1024
MAX_NAME_LENGTH = 200
MAX_ARRAY_LENGTH = 128
"""A longer array is a waveform or a history. It is passed over, and the fields beside it kept."""

SENSECAP_LABELS = {"4197": "Longitude", "4198": "Latitude"}
"""SenseCAP numbers its quantities. These two need their names to be seen as private."""

LEAF_BYTES = 400
PLAN_BYTES = 300


class OversizedError(Exception):
    """The payload is past one of the limits above."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Leaf:
    """One path in a payload, with what its name implies."""

    name: str
    sentinels: frozenset[float]
    children: dict[str, Any]
    read: Any
    is_value: cython.bint
    is_label: cython.bint
    is_private: cython.bint
    is_vague: cython.bint
    keeps_name: cython.bint

    def __init__(self, name: str, step: str = "") -> None:
        self.name, self.sentinels, self.children = name, sentinels(name), {}
        self.is_value, self.is_label = holds_number(step), names_quantity(step)
        self.read, self.is_private = reader(name), is_private(step)
        self.is_vague, self.keeps_name = says_nothing(step), False


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Flattener:
    """The places seen so far in one kind of payload. It is only a cache, and may be dropped.

    Nested names join with dots, after `prefix`. `charge` is told of each allocation's bytes.
    Set `is_guarded` where the topic may be all that shows a value to be private.
    """

    chooser: Any
    charge: Any
    root: Leaf
    plans: dict[tuple[str, ...], Any]
    names: list[str]
    values: list[float]
    visited: cython.Py_ssize_t
    saw_sentinel: cython.bint
    largest: float
    is_guarded: cython.bint

    def __init__(
        self, prefix: str, chooser: FieldChooser, charge: Callable[[int], None], is_guarded: bool
    ) -> None:
        self.chooser, self.charge, self.largest = chooser, charge, MAX_MAGNITUDE
        self.root, self.plans = Leaf(prefix), {}
        self.is_guarded = is_guarded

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
            self._visit(self.root, self.root, body, 0)
        except OversizedError:
            return skips.OVERSIZED
        if self.values:
            return None
        return skips.SENTINEL if self.saw_sentinel else skips.NO_VALUE

    @cython.cfunc
    def _visit(self, leaf: Leaf, group: Leaf, value: Any, depth: cython.Py_ssize_t) -> None:
        """`group` is the leaf of the array that holds the value, or else the value's own."""
        self.visited += 1
        if depth > MAX_DEPTH or self.visited > MAX_VALUES:
            raise OversizedError
        kind = type(value)
        if kind is dict:
            members: dict[Any, Any] = value
            for key, member in members.items():
                child: Leaf = self._child(leaf, key)
                if child.is_value:
                    child = self._labelled(leaf, group, members, child)
                self._visit(child, child, member, depth + 1)
        elif kind is list:
            if len(value) <= MAX_ARRAY_LENGTH:
                for key, member in enumerate(value):
                    self._visit(self._child(leaf, key), leaf, member, depth + 1)
        elif kind is float:
            self._keep(leaf, value)
        elif (kind is int or kind is bool) and -MAX_INTEGER < value < MAX_INTEGER:
            self._keep(leaf, float(value))
        elif kind is str and (number := leaf.read(value)) is not None:
            self._keep(leaf, number)

    @cython.cfunc
    def _labelled(self, leaf: Leaf, group: Leaf, members: dict[Any, Any], plain: Leaf) -> Leaf:
        """`{"type": "pressure", "value": 2}` is the field `pressure`."""
        labels = []
        for key, text in members.items():
            if type(text) is str and self._child(leaf, key).is_label:
                if len(leaf.name) + len(text) >= MAX_NAME_LENGTH:
                    continue
                named: Leaf = self._child(leaf, SENSECAP_LABELS.get(text, text))
                if named.is_private:
                    return named
                if self._child(leaf, key).is_private and not is_quantity(text):
                    continue  # a `key` may be a password
                if not (named.is_vague or key in self.chooser.reserved):
                    labels.append((key, text))
        if not labels or plain.keeps_name:
            return plain
        step = ".".join([text for _, text in sorted(labels)])
        if len(leaf.name) + len(step) >= MAX_NAME_LENGTH:
            return plain
        # An item's index in its array may vary, so it is part of the name only if a label repeats.
        named = self._child(group, step)
        return self._child(leaf, step) if named.name in self.names else named

    @cython.cfunc
    def _keep(self, leaf: Leaf, value: Any) -> None:
        number: float = value
        if leaf.sentinels and value in leaf.sentinels:
            self.saw_sentinel = True
        elif -self.largest < number < self.largest:
            self.names.append(leaf.name)
            self.values.append(value)

    @cython.cfunc
    def _child(self, leaf: Leaf, key: Any) -> Leaf:
        step = key if type(key) is str else str(key)
        child: Leaf = leaf.children.get(step)  # type: ignore[assignment]
        if child is None:
            name = f"{leaf.name}.{step}" if leaf.name else step
            if len(name) > MAX_NAME_LENGTH:
                raise OversizedError
            child = leaf.children[step] = Leaf(name, step)
            if child.is_value:
                is_guarded = self.is_guarded or may_be_private(leaf.name)
                child.keeps_name = is_guarded or self.chooser.singles_out(name)
            self.charge(LEAF_BYTES + 2 * len(name.encode()))
        return child

    @cython.cfunc
    def _plan(self, names: tuple[str, ...]) -> Any:
        # `{"a.b": 1, "a": {"b": 2}}` names one field twice; the last wins.
        positions = list({names[at]: at for at in self.chooser.choose(names)}.values())
        plan = self.plans[names] = tuple([names[at] for at in positions]), positions
        self.charge(PLAN_BYTES + 24 * len(names))
        return plan
