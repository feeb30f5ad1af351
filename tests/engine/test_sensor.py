"""What must not upset a sensor's model."""

import math
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from edgeclust import algorithms
from edgeclust.detection.constants import LASTING, WARM_UP
from edgeclust.state import pack
from tests.sensors import DAY, HOUR, Bench, freezer, noise, reasons, room, running, watts


def test_nothing_alerts_during_warm_up():
    bench = Bench()
    assert not bench.feed(power=np.r_[noise(WARM_UP - 20), noise(20, 500)])
    assert {verdict.score for verdict in bench.verdicts[:-1]} == {0}
    assert [verdict.progress == 1 for verdict in bench.verdicts[-2:]] == [False, True]


@pytest.mark.parametrize(("every", "needed"), [(600, 250), (1800, 145), (HOUR, 100), (DAY, 100)])
def test_a_slow_source_warms_up_on_fewer_readings(every, needed):
    bench = Bench(every)
    assert not bench.feed(celsius=room(needed + 1, every))
    assert [verdict.progress == 1 for verdict in bench.verdicts].index(True) == needed - 1
    assert reasons(bench.feed(celsius=[45])) == ["novel"]


def test_a_room_is_quiet_whatever_the_hour_of_its_first_reading():
    assert not any(Bench().feed(celsius=room(1800 + late, 60)[late:]) for late in range(0, 720, 90))


def test_smooth_noise_seldom_alerts():
    signals = [np.convolve(noise(3000, seed=n), 0.9 ** np.arange(60), "same") for n in range(12)]
    events = [event for signal in signals for event in Bench().feed(flow=signal)]
    assert sum(event.type == "anomaly" for event in events) <= len(signals) / 2


@pytest.mark.parametrize("absurd", [1e300, -1e300, 65535])
@pytest.mark.parametrize("at", [0, 5, 12, 100, 500])
def test_one_absurd_value_does_not_spoil_the_scale(absurd, at):
    bench, healthy = Bench(), noise(900, 20)
    healthy[at] = absurd
    assert not bench.feed(celsius=healthy)
    assert at < WARM_UP or "novel" in reasons(bench.notices)
    assert reasons(bench.feed(celsius=noise(60, 23))) in (["shift"], ["novel"])
    assert b"null" not in msgspec.json.encode(bench.events)


@pytest.mark.parametrize(("name", "every"), [("celsius", 60), ("power", 60), ("power", 600)])
def test_a_lone_odd_reading_is_a_notice_and_a_second_alerts(name, every):
    bench = Bench(every)
    bench.feed(**{name: noise(2000, 50)})
    bench.events.clear()
    assert not bench.feed(**{name: np.r_[80, noise(20, 50)]})
    (notice,) = bench.notices
    assert (notice.reason, notice.incident, notice.fields[0].value) == ("novel", None, 80)
    assert reasons(bench.feed(**{name: [80, 80]})) == ["novel"]


def test_an_appliances_first_use_is_a_notice():
    bench = Bench()
    assert not bench.feed(power=watts(np.r_[np.zeros(2000), np.ones(40), np.zeros(200)], 2000))
    assert bench.notices[-1].fields[0].value == pytest.approx(2000, abs=20)


def test_a_glitch_that_recurs_does_not_hide_a_fault():
    bench, healthy = Bench(), freezer(4000)
    healthy[::300] = 85
    bench.feed(celsius=healthy)
    assert "anomaly" in [event.type for event in bench.feed(celsius=noise(90, -8, 0.1))]


def test_scores_stay_finite_at_the_limits_of_floating_point():
    bench = Bench()
    bench.feed(a=noise(400, 0, 1e-300), b=noise(400, 0, 1e299))
    assert bench.feed(a=np.full(100, -1e300), b=np.tile([-1e300, 1e300], 50))
    assert all(math.isfinite(verdict.score) for verdict in bench.verdicts)
    assert b"null" not in msgspec.json.encode(bench.events)


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1.8, 32), (1, 1e7), (-1e12, 0)])
def test_units_and_offset_do_not_matter(unit, offset):
    values = np.r_[noise(1000), noise(40, 3), noise(2500), 30, 30, noise(200)]
    plain, converted = Bench(), Bench()
    expected = plain.feed(value=values)
    events = converted.feed(value=values * unit + offset)
    assert len(expected) == 4
    assert reasons(events) == reasons(expected)
    # A field may rest at its low end but not at its high, so a mirrored one differs a little.
    delays = [plain.delay(event) for event in expected]
    assert [*map(converted.delay, events)] == pytest.approx(delays, abs=60 * (unit < 0))
    field = events[2].fields[0]
    assert not field.usual[0] <= field.value <= field.usual[1]


def test_a_flat_signal_alerts_once_when_it_steps_and_then_is_the_new_normal():
    bench = Bench(600)
    assert not bench.feed(level=np.full(2000, 5))
    _, end = events = bench.feed(level=np.full(5000, 9))
    assert reasons(events) == ["novel", "new_normal"]
    assert bench.delay(end) == pytest.approx(LASTING / 2, rel=0.05)


def test_a_lasting_change_is_accepted_and_its_undoing_is_no_fault():
    bench = Bench()
    bench.feed(power=watts(running(6000)))
    assert reasons(bench.feed(power=watts(running(6000), power=360))) == ["novel", "new_normal"]
    assert not bench.feed(power=watts(running(1000)))


def test_a_field_that_was_constant_in_warm_up_comes_to_be_judged():
    bench = Bench(600)
    bench.feed(volts=noise(400, 230), amps=np.zeros(400))
    bench.feed(volts=noise(1000, 230), amps=noise(1000, 2, 0.1))
    assert not bench.incidents.open
    (alert,) = bench.feed(volts=noise(10, 230), amps=noise(10, 8, 0.1))
    assert alert.fields[0].name == "amps"


def test_a_coarse_sensor_may_take_one_more_step():
    bench = Bench()
    assert not bench.feed(celsius=np.r_[noise(1000, 20, 0.6).round().clip(19, 21), 22, 20, 20])


def test_what_happens_every_week_is_at_most_a_notice():
    bench, week = Bench(600), np.zeros(7 * 144, bool)
    week[700:706] = True
    alerts = [
        len(bench.feed(power=watts(week, 2000) + noise(len(week), 0, 0.1, n))) for n in range(9)
    ]
    assert not any(alerts)
    assert "notice" in [event.type for event in bench.events]


def test_the_weather_grows_less_alarming():
    hours = np.arange(2 * 365 * 24)
    weather = np.convolve(noise(len(hours)), 0.5 * 0.986 ** np.arange(400), "same")
    celsius = 9 * np.sin(hours * 2 * np.pi / 8760) + 4 * np.sin(hours * 2 * np.pi / 24) + weather
    bench = Bench(HOUR)
    bench.feed(celsius=celsius[:8760])
    assert sum(event.type == "anomaly" for event in bench.feed(celsius=celsius[8760:])) <= 5
    assert bench.feed(celsius=[70, 70])


def test_a_late_field_raises_nothing_and_comes_to_be_watched():
    bench = Bench()
    bench.feed(power=watts(running(1000)))
    assert not bench.feed(power=watts(running(400)), celsius=freezer(400))
    (alert,) = bench.feed(power=watts(running(10)), celsius=np.full(10, 5))
    assert alert.fields[0].name == "celsius"


def test_a_vanished_field_raises_nothing_and_costs_nothing():
    bench = Bench()
    bench.feed(power=watts(running(1000)), celsius=freezer(1000))
    assert not bench.feed(power=watts(running(3000)))
    assert bench.verdicts[-1].cluster >= 0
    (alert,) = bench.feed(power=watts(running(10)), celsius=np.full(10, 5))
    assert alert.fields[0].name == "celsius"


def test_a_backlog_after_an_outage_raises_nothing():
    bench, power = Bench(), watts(running(9000))
    bench.feed(power=power[:6000])
    bench.context.time += 2000 * 60
    for reading in power[6000:8000]:
        bench.context.resumed = True
        assert not bench.feed(power=[reading], every=0.001)
    bench.context.resumed = True
    assert not bench.feed(power=power[8000:])


def test_a_gap_in_reports_is_not_a_long_stay():
    bench = Bench()
    bench.feed(power=watts(running(3000)))
    assert not bench.feed(power=watts(np.ones(1, bool)), every=5 * HOUR)
    assert not bench.feed(power=watts(running(200)))


def test_a_frozen_source_is_judged_but_not_learned():
    bench = Bench()
    bench.feed(power=watts(running(1000)))
    bench.context.frozen.add("device")
    learned = bench.sensor.modes.clusterer.count
    for _ in range(3):
        events = bench.feed(power=np.r_[noise(10, 360), watts(running(3000))])
        assert reasons(events) == ["novel", "recovered"]
    assert bench.sensor.modes.clusterer.count == learned


def test_an_operator_can_accept_a_change_at_once():
    bench = Bench()
    bench.feed(flow=noise(1000, 30))
    assert bench.feed(flow=noise(60, 60))
    bench.sensor.accept("device")
    bench.incidents.end("device", "accepted", "")
    assert not bench.feed(flow=noise(1000, 60))


def test_sensitivity_moves_the_threshold():
    def least_alarming(sensitivity):
        bench = Bench(sensitivity=sensitivity)
        bench.feed(celsius=noise(3000, -18, 0.5))
        return bench.delay(bench.feed(celsius=noise(200, -18, 0.5) + np.arange(200) / 20)[0])

    assert least_alarming(2) < least_alarming(1) < least_alarming(0.3)


@pytest.mark.parametrize("fields", [1, 8, 64])
def test_noise_is_quiet_and_one_bad_field_among_many_is_named(fields):
    bench = Bench()
    assert not bench.feed(**{f"f{n}": noise(2000, seed=n) for n in range(fields)})
    (alert,) = bench.feed(**{f"f{n}": noise(20, 12 * (n == 0), seed=n) for n in range(fields)})
    assert [field.name for field in alert.fields] == ["f0"]


@pytest.mark.parametrize("algorithm", algorithms.CLUSTERERS)
def test_a_gross_fault_is_caught_whatever_finds_the_modes(algorithm):
    power = np.r_[watts(running(400)), noise(30, 400), watts(running(100))]
    assert reasons(Bench(algorithm=algorithm).feed(power=power)) == ["novel", "recovered"]


def test_a_restored_model_continues_exactly():
    days = np.tile(np.arange(96) < 40, 12)
    power = np.r_[watts(days), watts(running(300), 400), watts(running(2500, (1, 3), (1, 3)))]
    celsius = room(len(power), 900)
    steady, restarted = Bench(900), Bench(900)
    for start in range(0, len(power), 97):
        for bench in (steady, restarted):
            bench.feed(power=power[start : start + 97], celsius=celsius[start : start + 97])
        restarted.restart()
    assert len(steady.events) > 4
    assert (restarted.events, restarted.verdicts) == (steady.events, steady.verdicts)
    assert pack(restarted.sensor.save()) == pack(steady.sensor.save())


def test_modes_are_told_in_the_devices_units_and_by_their_given_names():
    bench = Bench()
    bench.feed(volts=noise(3000, 230), power=watts(running(3000)))
    clusters = bench.sensor.describe().clusters
    off, on = sorted(clusters, key=lambda cluster: cluster.fields[1].value)
    assert (off.share, on.share) == pytest.approx((0.62, 0.38), abs=0.05)
    assert on.fields[1].usual == pytest.approx((84, 96), abs=5)
    news = {event.cluster: event for event in bench.events}
    assert f"mode {on.id} (power " in news[on.id].message
    assert [field.name for field in news[on.id].fields] == ["volts", "power"]

    bench.sensor.tracker.tracks[on.id].name = "cooling {fast}"
    (alert,) = bench.feed(volts=noise(200, 230), power=watts(np.ones(200, bool)))
    assert alert.message.startswith("in cooling {fast}, power ")


# Compiled code can only print some of the errors that interpreted code would raise.
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("seed", range(8))
def test_any_history_gives_finite_events_that_open_and_end_in_turn(seed):
    rng, bench = np.random.default_rng(seed), Bench(sensitivity=[1, 10, 0.1, 3][seed % 4])
    for _ in range(40):
        count, size = rng.integers(1, 200), rng.choice([1, 1, 1, 5, 1e-300, 1e299])
        shapes = [rng.normal(size=count), rng.integers(0, 2, count), np.ones(count)]
        names = rng.choice(list("abcd"), rng.integers(1, 5), replace=False).tolist()
        bench.context.resumed, bench.context.dated = (rng.random(2) < (0.1, 0.9)).tolist()
        bench.context.time += float(rng.choice([0, 0, 0, -HOUR, 30 * DAY]))
        bench.context.frozen = {"device"} if rng.random() < 0.1 else set()
        columns = {name: size * shapes[rng.integers(3)] for name in names}
        bench.feed(every=float(rng.choice([0.01, 60, 60, 900, DAY])), **columns)
    assert all(0 <= verdict.score < math.inf for verdict in bench.verdicts)
    assert b"null" not in msgspec.json.encode(bench.events)
    story = [(event.incident, event.type) for event in bench.events if event.incident]
    assert story
    assert story[0] == (1, "anomaly")
    for (number, kind), following in pairwise(story):
        if kind == "anomaly":
            assert following[0] == number
        else:
            assert following in ((number, "anomaly"), (number + 1, "anomaly"))
