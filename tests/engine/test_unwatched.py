"""Who is watched when room is short, and how the others are named."""

from edgeclust.engine.engine import Engine
from edgeclust.engine.engine_status import describe
from edgeclust.engine.residency.memory import REFUSALS_PER_SEARCH
from edgeclust.engine.residency.slot import Slot
from edgeclust.formats.outputs.status_text import render
from edgeclust.records import Command, Reading, Resume, Tick
from edgeclust.runtime import disk
from edgeclust.state import pack, restore, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START, fridge, readings
from tests.plant import DAY, HOUR, MINUTE, Live, broken, named, settings, steady
from tests.rig import cli
from tests.simulation import read_status


def engine_with(**limits):
    engine, chosen = Engine(ScratchPages()), settings(limits)
    engine.configure(chosen.streams, chosen.limits)
    return engine


def feed(engine, *inputs):
    for each in inputs:
        for item in each:
            engine.feed("home", item)


def first_line(engine):
    status = describe(engine)
    status.disk = {"used": 0, "limit": 0}
    return render(status).splitlines()[0]


def test_a_thousand_sources_all_alert_under_the_default_limit():
    """One is learned, and the rest are paged in as its copies, which is quicker."""
    engine, sources = engine_with(), [f"d{n}" for n in range(1000)]
    history = [(t, p | {"amps": round(p["power"] / 230, 2)}) for t, p in fridge(4320, topic="d0")]
    feed(engine, readings(history))
    stream, pages = engine.streams["home"], engine.memory.pages
    engine.memory.page_out(learned := stream.slots["d0"])
    for source in sources[1:]:
        pages.write(page := pages.reserve(), pages.read(learned.page))
        stream.slots[source] = slot = Slot(source)
        restore(slot, unpack(pack(learned)))
        slot.key, slot.page, slot.expected = source, page, False
        engine.memory.register(slot, stream)
    fault = {"power": 2300, "volts": 230, "amps": 10}
    times = range(START + 3 * DAY, START + 3 * DAY + 3 * MINUTE, MINUTE)
    feed(engine, readings((source, {"ts": time} | fault) for time in times for source in sources))
    assert set(named(engine.events, "anomaly")) == set(sources)
    assert len(engine.memory.residents) == len(sources)


def test_a_learned_source_outranks_those_that_came_while_it_was_away():
    engine, others = engine_with(memory="256KiB"), [f"new{n}" for n in range(30)]
    feed(engine, steady(["freezer"], 0, 10 * DAY))
    feed(engine, steady(others, 10 * DAY, 10 * DAY + 8 * HOUR, every=30))
    assert named(engine.events, "anomaly", "silent") == ["freezer"]
    engine.events.clear()
    feed(engine, (broken("freezer", 10 * DAY + 8 * HOUR + n) for n in range(3)))
    assert named(engine.events, "anomaly") == ["freezer"]


def test_each_device_without_room_is_named_and_no_passer_by_is():
    engine, sources = engine_with(memory="256KiB"), [f"d{n:02}" for n in range(60)]
    refused, latest = set(), {}
    for count, reading in enumerate(steady(sources, 0, 3 * DAY)):
        verdict = latest[reading.source] = engine.feed("home", reading)
        if verdict is None and reading.time > START + DAY:
            refused.add(reading.source)
        if not count % 10:
            feed(engine, [Reading(f"car{count}", reading.time, ("kPa",), [230.0])] * 3)
    announced = named(engine.events, "source_unwatched")
    assert set(announced) == refused != set()
    assert max(map(announced.count, sources)) <= 3  # once a day, if it comes and goes
    # If the devices leave a gap, each search for room may change the passer-by that fills it.
    assert engine.counts["pages_written"] < len(sources) + count // REFUSALS_PER_SEARCH
    assert not named(engine.events, "source_gone") + named(engine.events, "anomaly", "silent")
    still_refused = {source for source, verdict in latest.items() if verdict is None}
    assert {each.source for each in describe(engine).unwatched} == still_refused
    assert first_line(engine).startswith("NOT WATCHED: d")

    roomy = settings()
    engine.configure(roomy.streams, roomy.limits)
    feed(engine, steady(sources, 3 * DAY, 3 * DAY + HOUR))
    assert describe(engine).unwatched == []


def test_a_quarantined_source_heads_the_status():
    engine = engine_with()
    feed(engine, steady(["pump"], 0, HOUR), [Reading("pump", START + HOUR, ("a", "b"), [1.0])])
    assert named(engine.events, "source_quarantined") == ["pump"]
    assert first_line(engine).startswith("NOT WATCHED: pump")


def test_a_source_dropped_for_disk_is_named(tmp_path):
    live = Live(tmp_path / "state.db", settings({"disk": "1MiB"}))
    sources = {f"d{n}" for n in range(200)}
    for reading in steady(sorted(sources), 0, DAY):
        live.session.feed("home", reading)
    live.session.snapshot()
    disk.enforce_limit(live.session)
    announced = set(named(live.waiting(), "source_unwatched"))
    live.stop()
    status = read_status(tmp_path / "state.db")
    dropped = sources - {source.source for source in status.sources if source.records}
    assert dropped >= announced != set()
    assert {each.source for each in status.unwatched} == dropped
    assert "limits.disk" in render(status).splitlines()[0]


def test_fields_past_the_limit_are_shown(tmp_path):
    names = [f"probe{n}" for n in range(130)]
    rows = "".join(f"{START + n},{','.join(['1.5'] * 130)}\n" for n in range(5))
    (wide := tmp_path / "wide.csv").write_text(f"time,{','.join(names)}\n{rows}")
    summary = cli("replay", wide, "--source", "rig\u202e\x9b", "--state", tmp_path / "s.db").stderr
    for line in (summary.splitlines()[0], render(read_status(tmp_path / "s.db")).splitlines()[0]):
        assert line.startswith(r"NOT WATCHED: rig\u202e\x9b")
        assert "probe128, probe129" in line


def test_a_stream_set_aside_and_back_keeps_its_mutes_and_freezes():
    engine, now = engine_with(), START + 3.0 * DAY
    feed(engine, steady(["a", "b"], 0, 3 * DAY))
    feed(engine, [Command("mute", "a", now, {"seconds": DAY}), Command("freeze", "b", now)])
    for each in (settings(fields=["temperature"]), settings()):
        engine.configure(each.streams, each.limits)
    feed(engine, [Resume(), Tick(now)], (broken(s, 3 * DAY + n) for n in range(3) for s in "ab"))
    assert named(engine.events, "anomaly") == ["b"]
    assert [source.frozen for source in describe(engine).sources] == [False, True]


def test_a_silence_that_outlasts_its_mute_alerts():
    engine, now = engine_with(), START + 3.0 * DAY
    feed(engine, steady(["a"], 0, 3 * DAY), [Command("mute", "a", now, {"seconds": 2 * HOUR})])
    feed(engine, [Tick(now + 2 * HOUR - 1)])
    assert named(engine.events, "anomaly", "silent") == []
    feed(engine, [Tick(now + 3 * HOUR)])
    assert named(engine.events, "anomaly", "silent") == ["a"]
