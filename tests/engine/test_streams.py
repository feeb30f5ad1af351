"""Silence, outages, clocks, quarantine and the memory limit."""

import random
from collections import Counter

import pytest

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.events import timestamp
from edgeclust.records import Command, Reading, Resume, Tick
from edgeclust.storage.scratch import ScratchPages
from edgeclust.weighing import weigh
from tests.devices import START, fridge, interleave, readings
from tests.models import observe_with

HOUR, DAY = 3600, 86400


def engine_after(*inputs, memory="16MiB", time=None):
    engine = Engine(ScratchPages())
    engine.configure(
        {"s": config.StreamConfig(topics=("#",), time=time)}, config.Limits(memory=memory)
    )
    for each in inputs:
        for item in each:
            engine.feed("s", item)
    return engine


def alerts(engine):
    return [(e.type, e.reason) for e in engine.events if e.type.startswith("anomaly")]


def shifted(records, seconds):
    return [Reading(r.source, r.time + seconds, r.names, r.values) for r in records]


HEALTHY = list(readings(fridge(2000)))
LAST = HEALTHY[999].time


def test_silence_is_announced_at_its_deadline_however_we_tick():
    often = engine_after(HEALTHY[:1000], [Tick(LAST + second) for second in range(HOUR)])
    once = engine_after(HEALTHY[:1000], [Tick(LAST + HOUR)])
    assert often.events == once.events
    assert alerts(once) == [("anomaly", "silent")]
    assert once.events[-1].time == timestamp(LAST + 300)
    once.feed("s", HEALTHY[1060])
    assert alerts(once)[1:] == [("anomaly_end", "recovered")]


def test_no_source_is_silent_during_warm_up():
    assert alerts(engine_after(HEALTHY[:20], [Tick(START + DAY)])) == []


def test_a_device_that_is_off_every_night_soon_stops_alerting():
    by_day = [r for r in readings(fridge(20 * 1440)) if r.time % DAY < 14 * HOUR]
    silences = [e.time for e in engine_after(by_day).events if e.reason == "silent"]
    assert 1 <= len(silences) <= 3
    assert silences[-1] < timestamp(START + 4 * DAY)


def test_a_source_that_reports_only_changes_may_rest_overnight():
    rng, time, records = random.Random(1), float(START), []
    while time < START + 10 * DAY:
        time += rng.expovariate(1 / 40) if time % DAY < 16 * HOUR else 8 * HOUR
        records.append(Reading("door", time, ("open",), [float(len(records) % 2)]))
    assert ("anomaly", "silent") not in alerts(engine_after(records))


@pytest.mark.parametrize("jump", [6 * HOUR, 400 * DAY, -3 * DAY, -START])
def test_an_outage_or_a_jump_of_the_clock_raises_and_forgets_nothing(jump):
    resumed = [Resume(dated=jump != -START), Tick(LAST + jump)]
    engine = engine_after(HEALTHY[:1000], resumed, shifted(HEALTHY[1000:], jump))
    assert alerts(engine) == []
    assert engine.streams["s"].slots["home/fridge"].records == 1998
    engine.feed("s", Tick(HEALTHY[-1].time + jump + HOUR))
    assert alerts(engine) == [("anomaly", "silent")]


@pytest.mark.parametrize("skew", [HOUR, START])
def test_a_device_whose_clock_is_behind_is_neither_silent_nor_forgotten(skew):
    slow = shifted(readings(fridge(2000, topic="slow")), -skew)
    engine = engine_after(*zip(HEALTHY, slow[:1500], strict=False))
    assert alerts(engine) == []
    assert engine.streams["s"].slots["slow"].records == 1498
    for record in HEALTHY[1500:1510]:
        engine.feed("s", record)
    assert alerts(engine) == [("anomaly", "silent")]


@pytest.mark.parametrize("skew", [2 * HOUR, START])
def test_an_outage_is_measured_rightly_by_a_device_whose_clock_is_behind(skew):
    pairs = list(zip(shifted(readings(fridge(2000, topic="slow")), -skew), HEALTHY, strict=True))
    engine = engine_after(*pairs[:1000], [Resume()], *pairs[1500:], time="ts")
    assert not {"silent", "forgotten"} & {event.reason for event in engine.events}
    assert [slot.records for _, slot in engine.slots()] == [1498, 1498]


def test_passers_by_never_crowd_out_an_established_source():
    passing = (
        Reading(f"car{n}", LAST + 10 * n + repeat, ("kPa",), [230.0])
        for n in range(1500)
        for repeat in range(3)
    )
    engine = engine_after(HEALTHY[:1000], passing, memory="512KiB")
    assert all(engine.feed("s", record) for record in HEALTHY[1300:1400])


def test_a_silent_source_expires_with_all_its_memory_only_once_accepted():
    engine = engine_after(HEALTHY[:1000], [Tick(LAST + 40 * DAY)])
    assert alerts(engine) == [("anomaly", "silent")]
    engine.feed("s", Command("accept", "home/fridge", LAST + 40 * DAY))
    engine.feed("s", Tick(LAST + 42 * DAY))
    assert [event.type for event in engine.events[-3:]] == ["anomaly", "anomaly_end", "source_gone"]
    assert (engine.memory.used, engine.pages()) == (0, [])


def test_a_bug_quarantines_one_source_for_a_day(monkeypatch):
    observe = SensorModel.observe

    def buggy(self, record, context):
        if (record.source, record.time) == ("unlucky", LAST):
            raise ZeroDivisionError
        return observe(self, record, context)

    observe_with(monkeypatch, buggy)
    engine = engine_after(readings(interleave(fridge(3000), fridge(3000, topic="unlucky"))))
    news = [
        (event.type, event.source) for event in engine.events if event.type.startswith("source")
    ]
    assert news == [("source_quarantined", "unlucky"), ("source_gone", "unlucky")]
    slots = engine.streams["s"].slots
    assert slots["home/fridge"].records == 2998
    assert 0 < slots["unlucky"].records < 1000


def test_one_off_topics_disturb_no_one_and_earn_nothing():
    def flooded():
        for number, record in enumerate(HEALTHY):
            yield record
            for n in range(20):
                yield Reading(f"stranger{number}-{n}", record.time, ("rssi",), [1.0])

    engine = engine_after(flooded(), memory="256KiB")
    assert engine.events == engine_after(HEALTHY).events
    assert list(engine.streams["s"].slots) == ["home/fridge"]


def in_shifts(sources, busy, minutes, rounds):
    logs = [list(readings(fridge(minutes * rounds, seed=n, topic=f"d{n}"))) for n in range(sources)]
    time = float(START)
    for turn in range(rounds):
        for first in range(0, sources, busy):
            for minute in range(turn * minutes, (turn + 1) * minutes):
                time += 60
                for log in logs[first : first + busy]:
                    yield Reading(log[minute].source, time, log[minute].names, log[minute].values)


def test_idle_sources_move_to_pages_and_return_intact():
    records = list(in_shifts(sources=60, busy=4, minutes=200, rounds=3))
    tight, ample = engine_after(records, memory="600KiB"), engine_after(records)
    assert tight.events == ample.events != []
    assert tight.counts["pages_read"] > 60 > ample.counts["pages_written"] == 0
    assert tight.memory.used <= tight.memory.limit


def test_when_all_are_busy_newcomers_are_turned_away_without_thrashing():
    records = list(in_shifts(sources=100, busy=100, minutes=400, rounds=1))
    engine = engine_after(memory="256KiB")
    judged = Counter()
    for record in records:
        judged[record.source] += engine.feed("s", record) is not None
        assert engine.memory.used <= engine.memory.limit
    assert engine.counts["records_turned_away"]
    assert engine.counts["pages_written"] <= 100
    assert sum(count == 398 for count in judged.values()) >= 3
    assert ("anomaly", "silent") not in alerts(engine)


def test_a_model_that_gains_fields_is_soon_weighed_again():
    rng = random.Random(0)

    def rows(minutes, names):
        return [Reading("a", START + 60 * n, names, [rng.random() for _ in names]) for n in minutes]

    engine = engine_after(rows(range(1030), ("a",)), rows(range(1030, 1070), tuple("abcdefghijkl")))
    slot = engine.streams["s"].slots["a"]
    assert slot.nbytes == pytest.approx(weigh(slot.model), rel=0.2)
