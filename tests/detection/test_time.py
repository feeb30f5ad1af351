"""Behaviour is measured in hours, however a device reports it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgeclust.records import Reading
from tests.devices import START
from tests.sensors import DAY, HOUR, MINUTE, Bench, noise, running, watts

HEALTHY = 5000


def polled(power):
    return [(MINUTE * minute, "power", value) for minute, value in enumerate(power)]


def on_change(power):
    """With a report every ten minutes besides, as plugs make."""
    changed = np.abs(np.diff(power, prepend=np.inf)) > 10
    return [each for minute, each in enumerate(polled(power)) if changed[minute] or not minute % 10]


def repeated(power):
    return [(time + lag, name, value) for time, name, value in polled(power) for lag in (0, 0.1, 1)]


def running_total(power):
    kwh = (100 + np.cumsum(power) / 60_000).round(6)
    return [(time, "energy", total) for time, _, total in polled(kwh)]


def heard(reports):
    bench = Bench()
    for time, name, value in reports:
        bench.wait(START + time - bench.context.time)
        bench.hear(Reading("device", bench.context.time, (name,), [float(value)]))
    return bench


def story(bench):
    """Each alert and end, with its minutes since the fridge was last healthy."""
    return [
        (event.reason, (datetime.fromisoformat(event.time).timestamp() - START) / MINUTE - HEALTHY)
        for event in bench.events
        if event.incident
    ]


@pytest.mark.parametrize("manner", [on_change, repeated, running_total])
@pytest.mark.parametrize("stuck_on", [False, True])
def test_a_fridge_gives_the_same_alerts_however_it_reports(manner, stuck_on):
    power = watts(np.r_[running(HEALTHY), np.full(400, stuck_on), running(600)])
    expected, told = story(heard(polled(power))), story(heard(manner(power)))
    assert [reason for reason, _ in expected] == ["stuck", "recovered"]
    assert [reason for reason, _ in told] == ["stuck", "recovered"]
    assert told[0][1] == pytest.approx(expected[0][1], abs=60)


@pytest.mark.parametrize("manner", [polled, on_change, repeated])
def test_a_modes_weight_is_its_time(manner):
    """It reports on change far more often while it runs, since its power then varies."""
    is_on = running(HEALTHY, on=(20, 30), off=(70, 80))
    power = np.where(is_on, 900 + noise(HEALTHY, 0, 30), 1.0)
    modes = heard(manner(power)).sensor.describe().clusters
    off = sum(mode.share for mode in modes if mode.fields[0].value < 100)
    assert off == pytest.approx(1 - is_on.mean(), abs=0.08)


@pytest.mark.parametrize("change", ["2026-03-29", "2026-10-25"])
def test_hours_are_those_of_the_site_across_a_change_of_its_clocks(change):
    bench, zone = Bench(15 * MINUTE, timezone="Europe/Berlin"), ZoneInfo("Europe/Berlin")
    bench.context.time = datetime.fromisoformat(change).replace(tzinfo=zone).timestamp() - 21 * DAY
    times = bench.context.time + np.arange(0, 25 * DAY, bench.every)
    hours = np.array([datetime.fromtimestamp(time, zone).hour for time in times])
    is_last_day = times >= times[-1] - DAY + HOUR
    power = watts((hours >= 8) & (hours < 18) | is_last_day & (hours >= 2) & (hours < 5))
    assert not bench.feed(power=power[~is_last_day])
    alert, *_ = bench.feed(power=power[is_last_day])
    assert alert.reason == "wrong_time"
    assert "in the hour from 02:00" in alert.message


def test_work_that_was_expected_and_did_not_come_is_missed():
    bench, hours = Bench(15 * MINUTE), np.arange(22 * 96) / 4
    power = watts((hours % 24 >= 8) & (hours % 24 < 18) & (hours < 21 * 24))
    assert not bench.feed(power=power[:-96])
    alert, *_ = bench.feed(power=power[-96:])
    assert alert.reason == "missed"
    assert 8 * HOUR < bench.delay(alert) <= 12 * HOUR
