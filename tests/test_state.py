"""One declaration gives saving, restoring and weighing."""

import gc
import tracemalloc
from array import array

import numpy as np
import pytest
from msgspec import Struct

from edgeclust.state import Stateful, from_columns, pack, to_columns, unpack
from edgeclust.weighing import weigh


class Span(Struct):
    low: float
    high: float


class Part(Stateful):
    SAVED = ("count",)

    def __init__(self, count=0):
        self.count = count


class Whole(Stateful):
    SAVED = ("part", "table", ("names", tuple), ("seen", set), ("spans", dict[int, Span]))

    def __init__(self):
        self.part, self.table, self.names, self.seen, self.spans = Part(), None, (), set(), {}


class Larger(Whole):
    SAVED = (("latest", array), ("parts", dict[str, Part]))

    def __init__(self):
        super().__init__()
        self.latest, self.parts = array("f"), {}


def filled(size):
    whole = Larger()
    whole.part.count, whole.table = 3, np.arange(size * 2.0).reshape(2, -1)
    whole.names, whole.seen = ("a", "b"), {"x", "y"}
    whole.spans = {1000 + n: Span(n / 3, np.inf) for n in range(size)}
    whole.latest, whole.parts = array("f", range(size)), {"p": Part(7)}
    return whole


def restored(data):
    twin = Larger()
    twin.restore(unpack(data))
    return twin


def test_every_declared_attribute_comes_back_as_it_was():
    whole = filled(5)
    twin = restored(pack(whole))
    assert (twin.names, twin.seen, twin.spans) == (whole.names, whole.seen, whole.spans)
    assert (twin.latest, twin.part.count, twin.parts["p"].count) == (whole.latest, 3, 7)
    assert twin.table.tolist() == whole.table.tolist()
    assert pack(twin) == pack(whole)


def test_a_part_is_restored_in_place_and_what_the_state_lacks_is_left():
    twin = filled(5)
    part = twin.part
    twin.restore({"part": {"count": 9}, "no longer declared": 1})
    assert (twin.part is part, part.count, twin.names) == (True, 9, ("a", "b"))


def test_many_objects_go_through_columns():
    wholes, twins = [Whole(), Whole()], [Whole(), Whole()]
    wholes[1].part.count, wholes[1].spans = 4, {1: Span(2.0, 3.0)}
    from_columns(twins, unpack(pack(to_columns(wholes))))
    assert pack(twins) == pack(wholes)
    assert twins[1].spans[1] == Span(2.0, 3.0)


@pytest.mark.parametrize("size", [100, 10_000])
def test_the_weight_is_near_the_memory_held_and_survives_a_restore(size):
    data = pack(whole := filled(size))
    restored(data)  # so that caches are full
    gc.collect()
    tracemalloc.start()
    twin = restored(data)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert weigh(twin) == weigh(whole) == pytest.approx(held, rel=0.25)
