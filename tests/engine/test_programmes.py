"""A machine that runs programmes tells of the end of each, and nothing else does."""

from datetime import datetime
from math import pi, sin

import pytest

from edgeclust.engine.engine import Engine
from edgeclust.records import Reading, Tick
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START
from tests.plant import HOUR, MINUTE, Live, settings

DRUM = [40, 110, 60, 90] * 5
WASH = [20] * 5 + [2000] * 15 + DRUM + [2] * 6 + DRUM + [400] * 4
"""Watts for each of its 70 minutes, with a pause before the rinse."""
IDLE = [1] * 120


def polled(watts, field="power", source="washer"):
    for minute, each in enumerate(watts):
        yield Reading(source, float(START + minute * MINUTE), (field,), [float(each)])


def on_change(watts):
    """It reports for a few minutes when it is plugged in, and then only on a change."""
    return (each for n, each in enumerate(polled(watts)) if n < 5 or watts[n] != watts[n - 1])


def play(inputs, engine=None):
    if engine is None:
        engine = Engine(ScratchPages())
        engine.configure(settings().streams, settings().limits)
    for item in inputs:
        engine.feed("home", item)
    return engine


def runs(events):
    return [event for event in events if event.type == "run_finished"]


def minute(time):
    return (datetime.fromisoformat(time).timestamp() - START) / MINUTE


def ends(watts):
    return [minute(event.stopped) for event in runs(play(polled(watts)).events)]


@pytest.mark.parametrize("reported", [polled, on_change])
def test_the_first_programme_gives_one_event_with_its_length_and_energy(reported):
    engine = play([*reported(IDLE + WASH + IDLE), Tick(START + 6.0 * HOUR)])
    (event,) = runs(engine.events)
    assert (minute(event.stopped), minute(event.time), event.seconds) == (190, 200, 70 * MINUTE)
    assert event.kwh == pytest.approx(sum(WASH) / 60_000, rel=0.01)


@pytest.mark.parametrize(
    ("field", "source", "count"),
    [
        ("ENERGY.Power", "washer", 1),
        ("switch:0.apower", "washer", 1),
        ("value", "sensor.washer_power", 1),
        ("ENERGY.ReactivePower", "washer", 0),
        ("co2", "washer", 0),
    ],
)
def test_only_a_power_is_followed(field, source, count):
    assert len(runs(play(polled(IDLE + WASH + IDLE, field, source)).events)) == count


def test_a_long_pause_that_every_programme_has_is_learned():
    soaking = WASH + [1] * 25 + DRUM + IDLE
    assert [end for end in ends(IDLE + soaking * 4) if end > 120 + 2 * 235] == [705, 940]


def test_a_known_machine_tells_of_a_cold_wash():
    assert ends(IDLE + WASH + IDLE + DRUM * 2 + IDLE) == [190, 350]


def test_a_high_standby_is_learned():
    assert ends([15] * 400 + WASH[5:40] + [15] * 30) == [435]


@pytest.mark.parametrize(
    "watts",
    [
        ([1500] + [80] * 25 + [1] * 30) * 8 + [900] * 15 + [80] * 40,
        ([2600] * 3 + [1] * 6) * 5,
        [max(2500 * sin(pi * n / 540), 0) * (1 if n // 20 % 2 else 0.1) for n in range(600)],
        ([1980] * 12 + [12, 16, 9, 14] * 7) * 15,
        [900] * 90,
    ],
    ids=["fridge that defrosts", "kettle", "solar array", "water heater", "fan heater"],
)
def test_other_things_tell_of_nothing(watts):
    assert ends(IDLE + watts + IDLE) == []


def test_the_end_is_told_at_its_own_time_by_a_restored_engine_whose_model_is_paged_out():
    readings, later = list(on_change(IDLE + WASH + IDLE)), Tick(START + 4.0 * HOUR)
    first = play(readings)
    first.memory.page_out(first.streams["home"].slots["washer"])
    second = Engine(first.memory.pages)
    second.restore(unpack(pack(first.save())))
    told = runs(play([later], second).events)
    assert len(told) == 1
    assert told == runs(play([*readings, later]).events)


@pytest.mark.parametrize(("away", "count"), [(MINUTE, 1), (48 * HOUR, 0)])
def test_the_daemon_tells_of_the_end_after_a_restart_unless_it_is_old_news(tmp_path, away, count):
    node = Live(tmp_path / "state.db", settings())
    node.hear(on_change(IDLE + WASH + IDLE))
    node.stop()
    node = Live(tmp_path / "state.db", settings(), node.time + away)
    node.wait(node.time)
    node.wait(node.time + 11 * MINUTE)
    node.session.commit()
    assert len(runs(node.session.store.outbox.history())) == count
    node.crash()
