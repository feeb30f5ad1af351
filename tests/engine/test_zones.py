"""The site's zone: where it comes from, and timetables through daylight saving and a move."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from msgspec.structs import replace

from edgeclust import config
from edgeclust.cli.options import Options
from edgeclust.engine.browsing.browsing_model import BrowsingModel
from edgeclust.engine.context import Context
from edgeclust.engine.engine import Engine
from edgeclust.engine.engine_status import describe
from edgeclust.errors import UserError
from edgeclust.events import timestamp
from edgeclust.formats import recordings
from edgeclust.records import Reading, Tick, Visit
from edgeclust.runtime import site
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from edgeclust.zones import local, local_time, short_time
from tests.plant import Live, settings, steady
from tests.sensors import DAY, HOUR, MINUTE, Bench, reasons, shifts, watts

BERLIN = ZoneInfo("Europe/Berlin")


def loaded(*assignments):
    return Options({"path": None, "set": list(assignments)}).load()


def test_streams_take_the_site_s_zone_and_the_site_takes_the_machine_s(monkeypatch):
    monkeypatch.setenv("TZ", ":/usr/share/zoneinfo/Asia/Tokyo")
    assert loaded().streams["default"].timezone == "Asia/Tokyo"
    own = ("streams.a", {"topics": ["a"], "timezone": "UTC"}), ("streams.b", {"topics": ["b"]})
    site_wide = loaded(("timezone", "Europe/Berlin"), *own)
    assert [stream.timezone for stream in site_wide.streams.values()] == ["UTC", "Europe/Berlin"]
    with pytest.raises(UserError, match="Europe/Berlin"):
        loaded(("timezone", "Berlin"))


@pytest.mark.parametrize(
    ("target", "name"),
    [("zoneinfo/Europe/Paris", "Europe/Paris"), ("zoneinfo/Etc/UTC", "UTC"), ("copy", "UTC")],
)
def test_the_machine_s_zone_is_where_localtime_points(monkeypatch, tmp_path, target, name):
    monkeypatch.delenv("TZ")
    monkeypatch.setattr(site, "LOCALTIME", tmp_path / "localtime")
    site.LOCALTIME.symlink_to(tmp_path / target)
    assert site.machine_zone() == name


def test_times_are_told_by_the_site_s_clocks():
    assert local_time("2026-07-01T01:00:00Z", BERLIN) == "2026-07-01 03:00 CEST"
    now = "2026-01-05T22:00:00Z"
    times = "2026-01-05T02:00:00Z", "2026-01-05T23:30:00Z", "2026-02-01T12:00:00Z"
    assert [short_time(time, BERLIN, now) for time in times] == ["03:00", "Tue 00:30", "2026-02-01"]


def rows_of(tmp_path, cells):
    path = tmp_path / "log.csv"
    path.write_text("time,x\n" + "".join(f"{cell},1\n" for cell in cells))
    stream = config.StreamConfig(topics=("#",), timezone="Europe/Berlin")
    recording = recordings.Recording([path], stream, recordings.ReadOptions(zone_is_guess=True))
    return [item.time for _, item, _ in recording], recording.notes


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC"])
def test_a_table_keeps_its_pace_whether_or_not_its_clock_changes(tmp_path, day, minutes, zone):
    start = datetime.fromisoformat(f"{day}T00:00Z") - timedelta(hours=6)
    moments = (start + timedelta(minutes=minutes * n) for n in range(100))
    times, notes = rows_of(tmp_path, [f"{m.astimezone(ZoneInfo(zone)):%F %T}" for m in moments])
    assert {*np.diff(times)} == {minutes * MINUTE}
    assert ["--timezone UTC" in note for note in notes] == [True] * (zone == "UTC")


def test_the_machine_s_zone_does_not_stand_in_for_another_that_a_table_names(tmp_path):
    assert rows_of(tmp_path, ["1970-01-02 01:00 CET"])[0] == [DAY]
    with pytest.raises(UserError, match="EDT is ambiguous"):
        rows_of(tmp_path, ["2026-07-01 10:00 EDT"])


@pytest.mark.parametrize("times_move_too", [False, True])
def test_a_timetable_learned_in_utc_goes_on_in_another_zone(times_move_too):
    bench = Bench(15 * MINUTE)
    assert not bench.feed(power=watts(shifts(28)))
    bench.settings = replace(bench.settings, timezone="Asia/Tokyo")
    bench.restart()
    bench.context.time -= 9 * HOUR * times_move_too  # as those that name no zone do
    assert not bench.feed(power=watts(shifts(16 if times_move_too else 3)))
    night = shifts(1)
    night[4:12] = True
    alerts = bench.feed(power=watts(night))
    assert reasons(alerts)[0] == "wrong_time"
    assert f"from {'01' if times_move_too else '10'}:00" in alerts[0].message


def test_a_client_s_usual_hours_outlive_a_change_of_zone():
    def crowd(zone):
        stream = config.StreamConfig(topics=("#",), kind="browsing", timezone=zone)
        return BrowsingModel(stream, ScratchPages(), 2**22)

    old, context = crowd(None), Context("dns", [])
    for step in range(6):
        context.time = context.now = 100 * DAY + 9 * HOUR + step * 10 * MINUTE
        old.observe(Visit("pc", context.time, "example.org"), context)
    for zone, hours in ((None, [9]), ("Asia/Tokyo", [9, 18])):
        (new := crowd(zone)).restore(unpack(pack(old.save())))
        assert np.flatnonzero(new.clients["pc"].volume.peaks).tolist() == hours


class Office:
    """A device that reports from 08:00 to 18:00 in Berlin."""

    def __init__(self, zone):
        self.pages = ScratchPages()
        self.engine = Engine(self.pages)
        self.move(zone)

    def move(self, zone):
        stream = config.StreamConfig(topics=("#",), timezone=zone)
        self.engine.configure({"home": stream}, config.Limits())

    def restart(self):
        state = pack(self.engine.save())
        while self.engine.memory.write_one():
            pass
        self.engine = Engine(self.pages)
        self.engine.restore(unpack(state))

    def work(self, first, days):
        for day in range(days):
            start = datetime.fromisoformat(f"{first} 08:00") + timedelta(days=day)
            for step in range(61):
                time = start.replace(tzinfo=BERLIN).timestamp() + 10 * MINUTE * step
                self.engine.feed("home", Reading("desk", time, ("x",), [1.0]))
        return time

    def missed(self, time):
        self.engine.feed("home", Tick(time + 2 * DAY))
        [alert] = [event for event in self.engine.events if event.type == "anomaly"]
        return local_time(alert.time, BERLIN)[11:16]


def missed_on(zone, days):
    office = Office(zone)
    return office.missed(office.work("2026-03-08", days))


def test_silence_is_noticed_at_the_same_local_time_after_the_clocks_change():
    assert missed_on("Europe/Berlin", 21) == missed_on("Europe/Berlin", 20)
    assert missed_on(None, 21) > missed_on(None, 20)


def test_the_hours_in_which_a_source_rests_outlive_a_change_of_zone():
    office = Office(None)
    office.work("2026-03-08", 18)
    office.move("Pacific/Auckland")
    office.restart()
    assert office.missed(office.work("2026-03-26", 2)) == missed_on(None, 20)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles"])
def test_payload_times_that_name_no_zone_raise_nothing_when_the_site_gets_one(tmp_path, zone):
    def hear(live, start, end):
        for reading in steady(["a", "b"], start, end):
            live.wait(reading.time)
            wall = f"{local(reading.time, ZoneInfo(zone)):%F %T}"
            live.deliver([(reading.source, {"at": wall, "temperature": reading.values[0]})])
        return [event for event in live.events if event.type.startswith(("anomaly", "source"))]

    live = Live(tmp_path / "state.db", settings(time="at"))
    assert not hear(live, 0, 3 * DAY)
    live.stop()
    live = Live(tmp_path / "state.db", settings(time="at", timezone=zone), live.time)
    assert not hear(live, 3 * DAY, 4 * DAY)
    sources = describe(live.session.engine).sources
    assert {(each.warm_up, each.last_message) for each in sources} == {(1, timestamp(live.time))}
    live.crash()
