"""A small version of each fault: it is caught in time, once, and for the right reason."""

import numpy as np
import pytest

from tests.sensors import DAY, HOUR, MINUTE, Bench, freezer, noise, reasons, room, running, watts


def fridge(minutes=3000):
    bench = Bench()
    assert not bench.feed(power=watts(running(minutes)))
    return bench


@pytest.mark.parametrize("history", [300, 3000])
def test_a_plug_that_draws_four_times_its_power_is_one_incident(history):
    bench = fridge(history)
    (alert,) = bench.feed(power=watts(running(600), power=360))
    assert (alert.reason, bench.delay(alert)) == ("novel", 0)
    (field,) = alert.fields
    assert field.name == "power"
    assert field.value == pytest.approx(360, abs=10)
    assert field.usual == pytest.approx((1, 97), abs=5)
    assert alert.message == "power is {:g}; it is usually {:g} to {:g}".format(
        field.value, *field.usual
    )
    (end,) = bench.feed(power=watts(running(600)))
    assert (end.type, end.reason, end.incident) == ("anomaly_end", "recovered", alert.incident)


@pytest.mark.parametrize(("every", "history"), [(60, 300), (10, 1000), (1, 20_000), (900, 300)])
def test_a_warming_freezer_is_caught_before_it_thaws(every, history):
    bench = Bench(every)
    bench.feed(celsius=freezer(history, 2700 / every + 0.3))
    assert not bench.incidents.open
    hours = np.arange(0, 5 * HOUR, every) / HOUR
    alert, *worse = bench.feed(celsius=(-18 + 3 * hours + noise(len(hours), 0, 0.1)).round(1))
    assert alert.fields[0].value < -10
    assert {event.type for event in worse} <= {"anomaly"}


def test_a_leap_is_caught_in_a_field_that_has_crossed_its_range_only_once():
    bench, volts = Bench(10), noise(300, 230)
    assert not bench.feed(power=watts(np.arange(300) < 120), volts=volts)
    (alert,) = bench.feed(power=noise(300, 360), volts=volts)
    assert bench.delay(alert) == 0


def test_a_door_left_open():
    bench = Bench()
    assert not bench.feed(open=running(500, on=(1, 3), off=(20, 90)))
    (alert,) = bench.feed(open=np.ones(120))
    assert bench.delay(alert) <= 15 * MINUTE


def test_a_level_between_the_known_modes():
    (alert,) = fridge().feed(power=noise(20, 45))
    assert alert.reason == "novel"
    assert not alert.fields[0].usual[0] <= 45 <= alert.fields[0].usual[1]


def test_a_lost_relation():
    load = 5 + 3 * np.sin(np.arange(3000) / 40) + noise(3000, 0, 0.4)
    bench = Bench()
    assert not bench.feed(current=load, flow=10 * load + noise(3000, seed=1))
    alert, *_ = bench.feed(current=load[:60], flow=100 - 10 * load[:60])
    assert alert.reason == "novel"


def test_a_shift_smaller_than_the_noise_of_single_readings():
    bench = Bench()
    assert not bench.feed(flow=noise(3000, 30))
    (alert,) = bench.feed(flow=noise(100, 28))
    assert alert.reason == "shift"


def test_a_stuck_compressor():
    bench = fridge()
    (alert,) = bench.feed(power=watts(np.ones(600, bool)))
    assert alert.reason == "stuck"
    assert bench.delay(alert) <= 2 * HOUR
    assert alert.fields[0].usual[0] > 70
    assert reasons(bench.feed(power=watts(running(600)))) == ["recovered"]


def test_short_cycling():
    bench = fridge(6000)
    (alert,) = bench.feed(power=watts(running(600, on=(2, 4), off=(2, 4))))
    assert alert.reason == "cycling"
    assert bench.delay(alert) <= 90 * MINUTE
    assert reasons(bench.feed(power=watts(running(600)))) == ["recovered"]


def shifts(days, start=8):
    hours = np.arange(days * 96) / 4 % 24
    return (hours >= start) & (hours < start + 10)


def test_a_normal_mode_at_the_wrong_hour():
    bench = Bench(15 * MINUTE)
    assert not bench.feed(power=watts(shifts(12)))
    alert, end = bench.feed(power=watts(shifts(1) | shifts(1, start=2)))
    assert (alert.reason, end.reason) == ("wrong_time", "recovered")
    assert "from 08:00 to 18:00" in alert.message


@pytest.mark.parametrize("start", [7, 9])
def test_daylight_saving_is_no_wrong_hour(start):
    assert not Bench(15 * MINUTE).feed(power=watts(np.r_[shifts(12), shifts(3, start)]))


def test_hours_are_not_judged_by_a_clock_known_to_be_wrong():
    bench = Bench(15 * MINUTE)
    bench.feed(power=watts(shifts(12)))
    bench.context.dated = False
    assert not bench.feed(power=watts(shifts(1, start=2)))


def test_a_frozen_field():
    bench = Bench(5 * MINUTE)
    assert not bench.feed(celsius=room(1500, bench.every))
    (alert,) = bench.feed(celsius=np.full(200, 20.3))
    assert alert.reason == "frozen"
    assert bench.delay(alert) <= 6 * HOUR


def test_wear_too_slow_for_the_ranges_is_drift():
    bench = Bench(30 * MINUTE)
    assert not bench.feed(celsius=room(48 * 20, bench.every))
    alert, *_ = bench.feed(celsius=room(48 * 120, bench.every) + np.arange(48 * 120) / 48 * 0.015)
    assert alert.reason == "drift"
    assert alert.fields[0].usual == pytest.approx((20, 20), abs=0.2)


@pytest.mark.parametrize("hours", [1, 60])
def test_last_months_fault_is_caught_again(hours):
    bench, month = Bench(10 * MINUTE), freezer(30 * DAY // 600, period=5.3)
    for _ in range(3):
        assert "anomaly" not in [event.type for event in bench.feed(celsius=month)]
        alert, *_ = bench.feed(celsius=noise(6 * hours, -5, 0.1))
        assert (alert.reason, bench.delay(alert)) == ("novel", 0)


@pytest.mark.parametrize("seed", range(3))
def test_slow_wear_is_called_drift_and_then_stays_one_incident(seed):
    bench = Bench()
    bench.feed(vibration=noise(5000, 2, 0.1, seed))
    events = bench.feed(vibration=noise(4320, 2, 0.1, seed) + np.linspace(0, 1, 4320))
    wear = events[reasons(events).index("drift") :]
    assert bench.delay(wear[0]) < DAY
    assert {(event.type, event.incident) for event in wear} == {("anomaly", wear[0].incident)}


@pytest.mark.parametrize(("every", "history"), [(10, 1000), (60, 300), (60, 2000), (300, 600)])
def test_a_slow_thaw_is_not_learned(every, history):
    bench = Bench(every)
    bench.feed(celsius=freezer(history, 2700 / every + 0.3))
    hours = np.arange(0, 10 * HOUR, every) / HOUR
    alert, *_ = bench.feed(celsius=(-18 + 1.5 * hours + noise(len(hours), 0, 0.1)).round(1))
    assert alert.fields[0].value < -10
