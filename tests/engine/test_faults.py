"""A small version of each fault: it is caught in time, once, and for the right reason."""

import numpy as np
import pytest

from tests.sensors import (
    DAY,
    HOUR,
    MINUTE,
    Bench,
    freezer,
    noise,
    reasons,
    room,
    running,
    shifts,
    watts,
)


def fridge(minutes=3000):
    bench = Bench()
    assert not bench.feed(power=watts(running(minutes)))
    return bench


@pytest.mark.parametrize(("history", "minutes"), [(300, 200), (3000, 600)])
def test_a_plug_that_draws_four_times_its_power_is_one_incident(history, minutes):
    bench = fridge(history)
    (alert,) = bench.feed(power=watts(running(minutes), power=360))
    assert alert.reason == "novel"
    assert bench.delay(alert) <= 5 * MINUTE
    (field,) = alert.fields
    assert field.name == "power"
    assert field.value == pytest.approx(360, abs=10)
    assert field.usual == pytest.approx((1, 97), abs=5)
    assert alert.message == "power is {:g}; it is usually {:g} to {:g}".format(
        field.value, *field.usual
    )
    (end,) = bench.feed(power=watts(running(600)))
    assert (end.type, end.reason, end.incident) == ("anomaly_end", "recovered", alert.incident)


def thaw(every, history, rate):
    """The alerts and ends while a freezer, still cycling, warms by 15 degrees."""
    bench, rise = Bench(every), np.arange(0, 15, rate * every / HOUR)
    celsius = freezer(history + len(rise), 2700 / every + 0.3)
    bench.feed(celsius=celsius[:history])
    assert not bench.incidents.open
    return bench.feed(celsius=(celsius[history:] + rise).round(1))


@pytest.mark.parametrize(("every", "history"), [(60, 300), (10, 1000), (1, 20_000), (900, 300)])
def test_a_warming_freezer_is_caught_before_it_thaws(every, history):
    events = thaw(every, history, rate=3)
    assert {event.type for event in events} == {"anomaly"}
    assert events[0].fields[0].value < -10


def test_a_leap_is_caught_in_a_field_that_has_crossed_its_range_only_once():
    bench, volts = Bench(10), noise(300, 230)
    assert not bench.feed(power=watts(np.arange(300) < 120), volts=volts)
    (alert,) = bench.feed(power=noise(300, 360), volts=volts)
    assert bench.delay(alert) <= 2 * bench.every


def test_a_door_left_open():
    bench = Bench()
    assert not bench.feed(open=running(3000, on=(1, 3), off=(20, 90)))
    (alert,) = bench.feed(open=np.ones(120))
    assert bench.delay(alert) <= 25 * MINUTE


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
    bench.feed(flow=noise(3000, 30))
    assert not bench.incidents.open
    (alert,) = bench.feed(flow=noise(100, 28))
    assert alert.reason == "shift"


def test_a_stuck_compressor():
    bench = fridge()
    (alert,) = bench.feed(power=watts(np.ones(600, bool)))
    assert alert.reason == "stuck"
    assert bench.delay(alert) <= 2 * HOUR
    assert "it usually stops within" in alert.message
    assert reasons(bench.feed(power=watts(running(600)))) == ["recovered"]


def test_short_cycling():
    bench = fridge(6000)
    (alert,) = bench.feed(power=watts(running(600, on=(2, 4), off=(2, 4))))
    assert alert.reason == "cycling"
    assert bench.delay(alert) <= 90 * MINUTE
    assert reasons(bench.feed(power=watts(running(600)))) == ["recovered"]


def test_a_normal_mode_at_the_wrong_hour():
    bench = Bench(15 * MINUTE)
    assert not bench.feed(power=watts(shifts(12)))
    alert, end = bench.feed(power=watts(shifts(1) | shifts(1, start=2)))
    assert (alert.reason, end.reason) == ("wrong_time", "recovered")
    assert "in the hour from 02:00" in alert.message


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
    celsius = room(1500, bench.every)
    assert not bench.feed(celsius=celsius)
    *_, alert = bench.feed(celsius=np.full(200, celsius[-1]))
    assert alert.reason == "frozen"
    assert bench.delay(alert) <= 7 * HOUR


def test_wear_too_slow_for_the_ranges_is_drift():
    bench = Bench(30 * MINUTE)
    assert not bench.feed(celsius=room(48 * 20, bench.every))
    alert, *_ = bench.feed(celsius=room(48 * 120, bench.every) + np.arange(48 * 120) / 48 * 0.015)
    assert alert.reason == "drift"
    assert alert.fields[0].usual == pytest.approx((20, 20), abs=0.5)


@pytest.mark.parametrize(("hours", "days"), [(1, 30), (60, 42)])
def test_last_months_fault_is_caught_again(hours, days):
    """One that became the new normal must first be forgotten, and its undoing is a change too."""
    bench, month = Bench(10 * MINUTE), freezer(days * DAY // 600, period=5.3)
    for turn in range(3):
        alerts = [event for event in bench.feed(celsius=month) if event.type == "anomaly"]
        assert [*map(bench.delay, alerts)] == ([0] if turn and hours > 18 else [])
        alert, *_ = bench.feed(celsius=noise(6 * hours, -5, 0.1).round(1))
        assert (alert.reason, bench.delay(alert)) == ("novel", 0)


@pytest.mark.parametrize("seed", range(3))
def test_slow_wear_is_called_drift_and_then_stays_one_incident(seed):
    bench = Bench()
    bench.feed(vibration=noise(5000, 2, 0.1, seed))
    wearing = noise(4320, 2, 0.1, seed) + np.linspace(0, 1, 4320)
    events = bench.feed(vibration=wearing[: 24 * 60])
    wear = events[reasons(events).index("drift") :]
    assert {(event.type, event.incident) for event in wear} == {("anomaly", wear[0].incident)}


@pytest.mark.parametrize(("every", "history"), [(10, 1000), (60, 300), (60, 2000), (300, 600)])
def test_a_slow_thaw_is_not_learned(every, history):
    events = thaw(every, history, rate=1.5)
    assert events
    assert events[0].fields[0].value < -10


def test_a_dead_fridge_stays_an_open_incident_until_it_runs_again():
    bench = Bench(5 * MINUTE)
    assert not bench.feed(power=watts(running(2000, on=(4, 6), off=(6, 9))))
    events = bench.feed(power=watts(np.zeros(5000, bool)))
    assert events[0].reason == "stuck"
    assert {(event.type, event.incident) for event in events} == {("anomaly", 1)}
    assert reasons(bench.feed(power=watts(running(600, on=(4, 6), off=(6, 9))))) == ["recovered"]


def test_a_running_leak_does_not_end_by_time():
    bench = Bench(5 * MINUTE)
    bench.feed(flow=8.0 * running(4000, on=(2, 5), off=(5, 100)))
    events = bench.feed(flow=0.5 + 8.0 * running(3000, on=(2, 5), off=(5, 100)))
    assert {event.type for event in events} == {"anomaly"}


def test_an_open_incident_does_not_hide_a_fault_in_another_field():
    bench = Bench()
    bench.feed(bar=noise(2000, 30), hertz=noise(2000, 50, seed=1))
    (first,) = bench.feed(bar=noise(200, 60), hertz=noise(200, 50, seed=1))
    (second,) = bench.feed(bar=noise(20, 60), hertz=noise(20, 70, seed=1))
    assert (first.fields[0].name, second.fields[0].name) == ("bar", "hertz")


@pytest.mark.parametrize("hours", [12, 100])
def test_a_rise_is_caught_after_a_change_to_fahrenheit(hours):
    bench, celsius = Bench(5 * MINUTE), room(2000 + 12 * hours + 24, 5 * MINUTE)
    celsius[-24:] += 8
    bench.feed(temperature=celsius[:2000])
    assert bench.feed(temperature=celsius[2000:-24] * 1.8 + 32)
    assert "anomaly" in [event.type for event in bench.feed(temperature=celsius[-24:] * 1.8 + 32)]
