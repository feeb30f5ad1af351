"""What a source costs in memory, and that the short cuts taken for speed change nothing."""

import gc
import tracemalloc

import numpy as np
import pytest

from edgeclust import algorithms
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from edgeclust.weighing import weigh
from tests.sensors import Bench, noise, room, running, watts

COPIES = 10


def test_a_plug_takes_under_50_kb_and_knows_its_size():
    bench = Bench()
    bench.feed(power=watts(running(8000)), volts=noise(8000, 230).round(1), c=room(8000, 60))
    state, settings = pack(bench.sensor.save()), bench.sensor.modes.settings
    pages = ScratchPages()
    tracemalloc.start()
    copies = [SensorModel(settings, pages, 0) for _ in range(COPIES)]
    for copy in copies:
        copy.restore(unpack(state))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0] / COPIES
    tracemalloc.stop()
    assert held < 50_000
    assert weigh(bench.sensor) == pytest.approx(held, rel=0.1)


@pytest.mark.parametrize("name", algorithms.CLUSTERERS)
def test_judging_and_learning_at_once_is_the_same_as_in_turn(name):
    at_once, in_turn = (algorithms.create(name, {}, ScratchPages()) for _ in range(2))
    for point in np.c_[watts(running(600)), noise(600, 230)].tolist():
        assert at_once.judge_and_learn(point) == in_turn.judge_one(point)
        in_turn.learn_one(point)
    assert pack(at_once.save()) == pack(in_turn.save())
