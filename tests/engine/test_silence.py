"""Silence follows a source's habits, and sources that stop together share one alert."""

import random
from datetime import datetime

import pytest

from edgeclust.engine.engine import Engine
from edgeclust.engine.model import Verdict
from edgeclust.records import Command, Reading, Resume, Tick
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.models import observe_with
from tests.plant import DAY, HOUR, MINUTE, settings

MONDAY = 1_767_571_200
PACES = {f"d{n:02}": (2, 5, 10, 30, 60)[n % 5] * MINUTE for n in range(15)}
CUT = 5 * DAY


@pytest.fixture(autouse=True)
def warm_after_a_day(monkeypatch):
    """Only the times of readings matter here."""

    def observe(self, record, context):
        return Verdict(record.source, progress=float(context.now >= DAY))

    observe_with(monkeypatch, observe)


def play(times, until, engine=None):
    """`times` has each source's reports, in seconds from a Monday."""
    if engine is None:
        engine = Engine(ScratchPages())
        engine.configure(settings().streams, settings().limits)
    for time, source in sorted((t, source) for source, each in times.items() for t in each):
        engine.feed("home", Reading(source, float(MONDAY + time), ("level",), [1.0]))
    engine.feed("home", Tick(float(MONDAY + until)))
    return engine


def told(engine, kind="anomaly"):
    return [event for event in engine.events if event.type == kind]


def when(event):
    return datetime.fromisoformat(event.time).timestamp() - MONDAY


def alert_times(times, until):
    return [when(event) for event in told(play({"a": times}, until))]


@pytest.mark.parametrize("change", [-HOUR, HOUR])
@pytest.mark.parametrize("zone", [0, 11 * HOUR])
def test_an_inverter_sleeps_through_autumn_and_is_missed_at_noon(change, zone):
    def is_light(time):
        noon = 12 * HOUR + change * (time > 30 * DAY)
        return abs(time % DAY - noon) < 7 * HOUR - 3 * MINUTE * (time // DAY)

    death = 50 * DAY + 12 * HOUR
    times = [t + zone for t in range(0, death, 5 * MINUTE) if is_light(t)]
    [missed] = alert_times(times, death + 2 * DAY)[-1:]
    assert 0 < missed - zone - death <= 2 * HOUR
    assert len(alert_times(times, death + zone)) <= 1


def test_a_restart_that_spans_the_day_does_not_wake_a_sleeper():
    times = [t for t in range(0, 10 * DAY, 5 * MINUTE) if 7 <= t % DAY / HOUR < 18]
    engine = play({"a": times}, 10 * DAY + 5 * HOUR)
    engine.events.clear()
    for item in (Resume(), Tick(MONDAY + 11.0 * DAY - HOUR), Tick(MONDAY + 11.0 * DAY + 8 * HOUR)):
        engine.feed("home", item)
    assert told(engine) == []
    assert len(told(play({}, 11 * DAY + 12 * HOUR, engine))) == 1


@pytest.mark.parametrize("hours", [(8, 18), (0, 24)])
def test_a_weekday_machine_is_excused_its_weekends(hours):
    death = 29 * DAY + 11 * HOUR
    times = range(0, death, 10 * MINUTE)
    times = [t for t in times if t // DAY % 7 < 5 and hours[0] <= t % DAY / HOUR < hours[1]]
    [missed] = [time for time in alert_times(times, death + DAY) if time > 7 * DAY]
    assert 0 < missed - death <= 2 * HOUR


@pytest.mark.parametrize("uses", [2, 8, 30])
def test_a_door_may_stay_shut_for_a_long_weekend(uses):
    rng = random.Random(uses)
    days = [day for day in range(40) if not 25 <= day < 29]
    times = [day * DAY + rng.uniform(7, 23) * HOUR for day in days for _ in range(uses)]
    [missed] = alert_times(times, 70 * DAY)
    assert missed > 40 * DAY


@pytest.mark.parametrize("death", [13.5 * DAY, 15.5 * DAY])
def test_past_outages_teach_no_patience(death):
    outages = [(6 * DAY + 2 * HOUR, 14 * HOUR), (8 * DAY, 3 * DAY), (12 * DAY, 9 * HOUR)]
    times = range(0, int(death), 10 * MINUTE)
    times = [t for t in times if not any(0 < t - start < length for start, length in outages)]
    *earlier, missed = alert_times(times, death + DAY)
    assert len(earlier) == 3
    assert 0 < missed - death < HOUR


def test_a_slower_pace_is_soon_learned():
    times = [*range(0, 10 * DAY, 2 * MINUTE), *range(10 * DAY, 20 * DAY, HOUR)]
    assert len(alert_times(times, 20 * DAY)) <= 4


def reports(start, end, but=()):
    rng = random.Random(start)
    paces = {source: pace for source, pace in PACES.items() if source not in but}
    return {s: range(start + rng.randrange(pace), end, pace) for s, pace in paces.items()}


def showing(engine):
    return sorted(source for source in PACES if engine.streams["home"].incident_of(source))


@pytest.mark.parametrize("lasts", [20 * MINUTE, 3 * HOUR + 30 * MINUTE, 2 * DAY])
def test_one_cause_is_one_alert_and_one_end(lasts):
    engine = play(reports(0, CUT), CUT + lasts)
    play(reports(CUT + lasts, CUT + lasts + DAY), CUT + lasts + DAY, engine)
    [alert], [end] = told(engine), told(engine, "anomaly_end")
    assert (alert.source, alert.reason, end.reason) == ("home", "silent", "recovered")
    assert when(alert) < CUT + 10 * MINUTE < when(end)
    assert {"d00", "d05", "d10"} <= set(alert.members) <= set(end.members)
    assert showing(engine) == []


def test_a_member_that_stays_away_gets_its_own_alert_even_after_a_restart():
    engine = play(reports(0, CUT), CUT + DAY)
    assert showing(engine) == sorted(PACES)
    restored = Engine(engine.memory.pages)
    saved = pack(engine.save())
    while engine.memory.write_one():
        pass
    restored.restore(unpack(saved))
    engine.events.clear()
    for each in (restored, engine):
        play(reports(CUT + DAY, CUT + 2 * DAY, but=["d03"]), CUT + 2 * DAY, each)
    assert restored.events == engine.events
    assert [(e.type, e.source) for e in engine.events] == [
        ("anomaly_end", "home"),
        ("anomaly", "d03"),
    ]
    assert showing(engine) == ["d03"]


def test_sources_that_die_apart_alert_apart_and_on_time():
    deaths = {f"d{n}": CUT + n * HOUR for n in range(4)}
    engine = play({s: range(0, end + 1, 5 * MINUTE) for s, end in deaths.items()}, 6 * DAY)
    assert [event.source for event in told(engine)] == list(deaths)
    assert all(when(event) - deaths[event.source] < 25 * MINUTE for event in told(engine))


def test_a_large_outage_has_a_small_event():
    engine = play({f"d{n}": range(0, CUT, 3 * HOUR) for n in range(150)}, CUT + DAY)
    [alert] = told(engine)
    assert len(alert.members) == 100
    assert alert.message.startswith("150 ")


def test_a_muted_outage_returns_as_one_and_an_accepted_one_does_not():
    now = CUT + 20 * MINUTE
    engine = play(reports(0, CUT), now)
    engine.feed("home", Command("mute", "home", MONDAY + now, {"seconds": DAY}))
    assert len(told(play({}, now + DAY - 1, engine))) == 1
    assert showing(engine) == []
    [_, again] = told(play({}, now + DAY + HOUR, engine))
    assert again.members == sorted(PACES)
    engine.feed("home", Command("accept", "home", MONDAY + now + DAY + HOUR))
    play({}, 50 * DAY, engine)
    assert [event.reason for event in told(engine, "anomaly_end")] == ["muted", "accepted"]
    assert (len(told(engine)), len(told(engine, "source_gone"))) == (2, len(PACES))
