"""The daily digest, and what a new user sees in the first hour."""

import json
import signal
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from edgeclust.engine.engine_status import IncidentReport, SourceReport, Unwatched, describe
from edgeclust.events import timestamp
from edgeclust.formats.outputs.digest import Digest, summary
from edgeclust.formats.outputs.encoding import json_bytes
from edgeclust.formats.outputs.overview import overview
from edgeclust.runtime import requests
from edgeclust.runtime.live.digest_writer import DigestWriter
from edgeclust.runtime.session import Session
from edgeclust.text import width
from edgeclust.zones import local_time
from tests.devices import START
from tests.plant import DAY, HOUR, MINUTE, Live, broken, settings, steady
from tests.rig import PREFIX, until

ZONE = "Europe/Berlin"


class Site(Live):
    def __init__(self, path, time=START):
        super().__init__(path, settings(), time)
        self.digest_writer, self.digests = DigestWriter(self.session, ZONE), []
        self.digest_writer.step(self.time)

    def wait(self, until):
        super().wait(until)
        for event in self.events:
            self.digest_writer.note(event)
        self.events.clear()
        self.digest_writer.step(self.time)
        if digest := self.digest_writer.undelivered:
            self.digests.append(digest)
            self.digest_writer.delivered()


def test_it_comes_at_eight_each_day_through_restarts_and_a_change_of_the_clocks(tmp_path):
    start, digests = datetime(2026, 3, 27, 12, tzinfo=UTC).timestamp(), []
    for hour in (*range(60), *range(70, 80)):
        site = Site(tmp_path / "state.db", start + hour * HOUR)
        site.wait(site.time)
        digests += site.digests
        site.crash()
    times = [local_time(digest.time, ZoneInfo(ZONE))[8:] for digest in digests]
    assert times == ["28 08:00 CET", "29 08:00 CEST", "30 12:00 CEST"]


def test_it_tells_what_is_wrong_new_and_gone_and_forget_leaves_no_name(tmp_path):
    site = Site(path := tmp_path / "state.db")
    site.hear(steady(["freezer", "hall"], 0, 3 * DAY))
    assert site.digests[0].new.count == 2
    assert site.digests[-1].message == "All is well. Watching 2 sources."
    for minute in range(0, 30, 10):
        site.hear([broken("freezer", 3 * DAY + minute * MINUTE)])
        site.deliver([("zigbee2mqtt/door", {"battery": 5, "contact": True})])
    context = site.session.engine.streams["home"].context
    for _ in range(2):
        context.emit("notice", "hall", "odd", reason="novel")
        context.emit("source_gone", "cellar", "forgotten after 30 days")
    site.wait(site.time)
    site.session.commit()
    site.crash()
    site = Site(path, site.time + 23 * HOUR - 30 * MINUTE)
    site.wait(site.time)
    [digest] = site.digests
    assert digest.message == (
        "1 open incident: freezer. 1 low battery: door. 1 with a notice: hall. 1 gone: cellar. "
        "1 new: door. Watching 3 sources, 1 still warming up."
    )
    assert digest.low_batteries.items[0].message == "battery is 5%"
    for name in ("freezer", "door", "cellar"):
        request = json.dumps({"source": name}).encode()
        assert requests.respond(site.session, "forget", request, {})["status"] == "ok"
        assert name.encode() not in json_bytes(site.digest_writer.undelivered)
        assert not any(name.encode() in file.read_bytes() for file in tmp_path.iterdir())
    site.crash()


def test_it_is_bounded_for_a_thousand_sources():
    digest = Digest(date="2026-03-14", time=timestamp(START), sources=1000)
    for listing, _, _ in digest.listings:
        for n in range(1000):
            listing.add("home", f"{n}\n{'x' * 110}", "y" * 1000)
    digest.message = summary(digest)
    assert digest.message.isprintable()
    assert len(digest.message) < 800
    assert "and 997 more." in digest.message
    assert len(json_bytes(digest)) < 50_000


def test_the_daemon_retains_one_digest_and_tells_what_it_finds(broker, peer, daemon):
    # The zone in which it is now about noon.
    zone = f"Etc/GMT{time.gmtime().tm_hour - 12:+}"
    running, listener = daemon(broker, env={"TZ": zone}), peer(broker)
    with Session(running.state) as session:
        DigestWriter(session, zone).step(time.time() - DAY)
        session.commit()
    running.start_listening()
    until(lambda: listener.payloads(f"{PREFIX}/digest"))
    for n in range(8):
        listener.publish_all([("shed", {"temp": n})])
        time.sleep(0.02)
    until(lambda: json.loads(listener.last(f"{PREFIX}/state/") or "{}").get("ready_at"))
    assert "found 'shed'; it will be ready at about 1" in running.log
    running.stop(signal.SIGKILL)
    running.start_listening()
    assert "ready about" in running.cli("status", "shed").stdout
    assert len(listener.payloads(f"{PREFIX}/digest")) == 1
    late = peer(broker, f"{PREFIX}/digest")
    assert json.loads(until(lambda: late.last(PREFIX)))["message"].startswith("Nothing to report")


def test_discovery_that_an_old_session_has_already_had_is_asked_for(broker, peer, daemon):
    running, listener = daemon(broker).start_listening(), peer(broker)
    entity = {"stat_t": "shed", "unit_of_meas": "°F"}
    listener.publish("homeassistant/sensor/shed/config", entity, retain=True)
    running.has_received(1)
    running.stop()
    with Session(running.state) as session:
        session.totals.decoders.clear()  # as a version that read no units left it
        session.snapshot()
    running.start_listening().has_received(2)
    listener.publish_all(("shed", str(n)) for n in range(5))
    assert running.has_received(7)["sources"][0]["notation"]["value"]["unit"] == "°F"


@pytest.mark.parametrize("every", [MINUTE, 20 * MINUTE, 2 * HOUR])
def test_a_source_is_ready_when_it_was_said_to_be(tmp_path, every):
    live, readings = Live(tmp_path / "state.db", settings()), steady(["a"], 0, 300 * every, every)
    live.hear(next(readings) for _ in range(5))
    promised = datetime.fromisoformat(describe(live.session.engine).sources[0].ready_at)
    while not live.session.engine.streams["home"].slots["a"].established:
        live.hear([next(readings)])
    assert abs(live.time - promised.timestamp()) <= every
    live.crash()


def test_status_fits_one_screen_with_the_worst_first(tmp_path):
    live, now = Live(tmp_path / "state.db", settings()), timestamp(START)
    status = describe(live.session.engine)
    live.crash()
    names = [f"{'冷蔵庫' * 20}\x1b/{n}" for n in range(1000)]
    status.sources = [
        SourceReport(stream="home", source=name, last_message=now, warm_up=1, fields=["f" * 200])
        for name in names
    ]
    status.sources[999].incident = IncidentReport(1, "novel", "it is warm " * 30, now)
    status.sources[998].unwatched, status.unwatched = True, [Unwatched("home", names[998], "full")]
    status.sources[997].low_battery = "battery is 5%"
    status.sources[996].warm_up, status.sources[996].ready_at = 0.5, timestamp(START + HOUR)
    lines = overview(status, UTC, START).splitlines()
    assert len(lines) < 24
    assert all(width(line) <= 80 and line.isprintable() for line in lines)
    for line, state, n in zip(
        lines[3:], ("ALERT", "NOT", "low", "warming"), range(999, 0, -1), strict=False
    ):
        assert line.startswith(state)
        assert f"/{n} " in line
    assert "and 983 more: 983 ok" in lines
