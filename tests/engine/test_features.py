import random
from math import isnan, sin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeclust.engine.context import Context
from edgeclust.engine.sensors.features import MAX_FIELDS, Features
from edgeclust.records import Reading
from edgeclust.state import pack, unpack

RATE = "energy per hour"


def send(features, now, *, resumed=False, source="device", **fields):
    """The point, as a dict of what is known."""
    context = Context("home", [])
    context.now, context.resumed = float(now), resumed
    reading = Reading(source, now, tuple(fields), [float(value) for value in fields.values()])
    point = features.update(reading, context)
    if point is None:
        return None
    return {name: x for name, x in zip(features.names, point, strict=True) if not isnan(x)}


def steady_meter():
    """It has counted one a minute for twenty minutes."""
    features = Features()
    for minute in range(21):
        point = send(features, 60 * minute, energy=1000 + minute)
    assert point == {RATE: 60}
    return features


def test_a_partial_report_holds_the_rest_until_it_is_too_old():
    features = Features()
    for minute in range(3):
        send(features, 60 * minute, a=minute, b=10 * minute)
    assert send(features, 180, a=3) == {"a": 3, "b": 20}
    assert send(features, 3800, a=4) == {"a": 4}
    assert send(features, 3860, b=5, a=6) == {"a": 6, "b": 5}


def test_a_slow_field_is_held_for_longer():
    features = Features()
    for hour in (0, 2, 4):
        send(features, 3600 * hour, a=1, b=2)
    assert send(features, 3600 * 9, a=3) == {"a": 3, "b": 2}
    assert send(features, 3600 * 11, a=3) == {"a": 3}


def test_a_new_field_is_appended():
    features = Features()
    send(features, 0, b=1)
    assert send(features, 1, a=2, b=3) == {"b": 3, "a": 2}
    assert features.names == ("b", "a")


@pytest.mark.parametrize(("period", "spacing"), [(60, 0), (60, 0.01), (60, 7), (2, 0.1)])
@pytest.mark.parametrize("joined_at", [0, 1, 2])
def test_a_round_of_sibling_topics_gives_one_point(period, spacing, joined_at):
    features = Features()
    messages = [(turn, place) for turn in range(20) for place in range(3)][joined_at:]
    points = [
        (turn, point)
        for turn, place in messages
        if (point := send(features, turn * period + place * spacing, **{"abc"[place]: turn}))
    ]
    settled = [(turn, point) for turn, point in points if turn >= 3]
    assert settled == [(turn, dict.fromkeys("abc", turn)) for turn in range(3, 20)]


def test_rounds_stay_whole_in_a_flood_that_stalls():
    features, rng, now, points = Features(), random.Random(1), 0.0, []
    for turn in range(200):
        for name in "abc":
            now += 3 if (turn, name) == (50, "b") else rng.choice([0, 0, 0.001, 0.05])
            points.append(send(features, now, **{name: turn}))
    mixed = [point for point in points if point and len(set(point.values())) > 1]
    assert {point["a"] for point in mixed} <= {50, 51}


def test_rapid_rounds_joined_midway_are_found():
    features = Features()
    messages = [(turn, place) for turn in range(40) for place in range(3)][2:]
    points = [send(features, turn / 50 + at / 1000, **{"abc"[at]: turn}) for turn, at in messages]
    assert [point for point in points if point][-20:] == [
        dict.fromkeys("abc", turn) for turn in range(20, 40)
    ]


def test_rounds_may_be_shuffled_and_lose_messages():
    features, rng, points = Features(), random.Random(1), []
    for turn in range(100):
        names = rng.sample("abc", 2 if turn % 10 == 5 else 3)
        for place, name in enumerate(names):
            points.append(send(features, 30 * turn + place / 10, **{name: turn}))
    points = [sorted(point.values()) for point in points if point and max(point.values()) >= 3]
    assert points == [[turn - (turn % 10 == 5), turn, turn] for turn in range(3, 100)]


def test_a_switch_and_its_power_change_together():
    features, points = Features(), []
    for minute in range(60):
        on = minute // 10 % 2
        if minute % 10 == 0:
            points.append(send(features, 60 * minute - 20, relay=on))
            points.append(send(features, 60 * minute - 19.9, power=100 * on))
        points.append(send(features, 60 * minute, power=100 * on))
    assert {(p["relay"], p["power"]) for p in points[5:] if p} == {(0, 0), (1, 100)}


@pytest.mark.parametrize(
    "totals", [(1021, 0, 1, 2, 3), (1021, 0, 1023, 1024, 1025), (1021, 900, 901, 902, 903)]
)
def test_a_rate_holds_through_a_reset_or_a_glitch(totals):
    features = steady_meter()
    for minute, total in enumerate(totals, 21):
        assert send(features, 60 * minute, energy=total) == {RATE: 60}


def test_a_short_burst_does_not_change_the_rate():
    features, start = steady_meter(), 1200 + 30 * 60
    for late in range(30):
        assert send(features, start + late / 500, energy=1021 + late) == {RATE: 60}
    for minute in range(5):
        assert send(features, start + 5 + 60 * minute, energy=1051 + minute) == {RATE: 60}


def test_what_was_counted_during_an_outage_is_no_spike():
    features = steady_meter()
    assert send(features, 1260, energy=5000, resumed=True) is None
    assert send(features, 1320, energy=5002) is None
    assert send(features, 1380, energy=5004) == {RATE: 120}


def test_a_rate_follows_a_leak_and_a_stop():
    features = steady_meter()
    assert send(features, 1260, energy=1030) == {RATE: 600}
    points = [send(features, 1320 + 60 * minute, energy=1030) for minute in range(3)]
    assert points[-1] == {RATE: 0}


def test_a_counter_that_speeds_up_for_good_is_not_a_backlog():
    features = steady_meter()
    points = [send(features, 1200 + tick / 2, energy=1020 + tick) for tick in range(1, 200)]
    assert points[-1] == {RATE: 7200}


def test_jitter_does_not_reach_a_rapid_counter_s_rate():
    features, rng = Features(), random.Random(1)
    points = [send(features, n / 10 + rng.uniform(0, 0.09), energy=n) for n in range(300)]
    [rate] = {point[RATE] for point in points if point}
    assert rate == pytest.approx(36_000, rel=0.5)


def test_a_counter_first_heard_in_a_backlog_finds_its_true_rate():
    features = Features()
    for late in range(30):
        send(features, late / 500, energy=late)
    points = [send(features, 60 * minute, energy=29 + minute) for minute in range(1, 9)]
    assert points[-1] == {RATE: 60}


def test_a_coarse_counter_gives_a_level_rate():
    features = Features()
    points = [send(features, 10 * tick, energy=tick // 30) for tick in range(600)]
    assert {point[RATE] for point in points if point} == {12}


@pytest.mark.parametrize("name", ["temperature", "x", "total_power", "ENERGY.Voltage", "value"])
def test_a_rising_measurement_is_no_counter(name):
    features = Features()
    assert all(send(features, tick, **{name: tick}) == {name: tick} for tick in range(500))


def test_a_bare_value_goes_by_its_source():
    features = Features()
    points = [send(features, 60 * n, source="sensor.gas_meter", value=n) for n in range(9)]
    assert points[-1] == {"value per hour": 60}


@pytest.mark.parametrize(
    "level", [lambda n: 100 + n * 7 % 5, lambda n: n % 2 * 50, lambda n: 100 + sin(n / 20)]
)
def test_a_column_that_only_sounds_like_a_counter_is_left_alone(level):
    features = Features()
    points = [send(features, row, total=level(row)) for row in range(200)]
    assert points[40:] == [{"total": level(row)} for row in range(40, 200)]


def test_fields_past_the_limit_are_dropped():
    features = Features()
    for tick in range(2 * MAX_FIELDS):
        point = send(features, tick, power=tick, **{f"key{tick}": 1})
    assert point["power"] == tick
    assert len(features.names) == MAX_FIELDS


STEPS = st.tuples(
    st.sampled_from([0, 0.01, 1, 60, 5000]),
    st.dictionaries(st.sampled_from(["a", "b", "energy"]), st.integers(0, 3), min_size=1),
    st.booleans(),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(STEPS, min_size=10, max_size=40))
def test_restored_features_continue_exactly(steps):
    original, restored, now, totals = Features(), Features(), 0.0, {}
    for pause, rises, resumed in steps:
        now += pause
        totals |= {name: totals.get(name, 0) + rise for name, rise in rises.items()}
        fields = {name: totals[name] for name in rises}
        saved, restored = pack(restored.save()), Features()
        restored.restore(unpack(saved))
        expected = send(original, now, resumed=resumed, **fields)
        assert send(restored, now, resumed=resumed, **fields) == expected
    assert pack(restored.save()) == pack(original.save())
