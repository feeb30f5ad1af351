"""Past incidents and readings: kept through crashes, bounded, and erased with their source."""

import gc
import lzma
import struct
import tomllib
import tracemalloc
from itertools import pairwise

import msgspec
import pytest

from edgeclust import config
from edgeclust.engine.past import seconds
from edgeclust.engine.sensors.reading_history import MOST_EXCERPTS, MOST_ROWS, ReadingHistory
from edgeclust.events import timestamp
from edgeclust.records import Reading, Tick
from edgeclust.runtime import archive, disk, requests
from edgeclust.runtime.session import Session
from edgeclust.state import pack, unpack
from edgeclust.storage.incident_log import MOST_OF_A_SOURCE
from tests.devices import START, TIMED, fridge, interleave, readings
from tests.rig import ROOT
from tests.runtime.test_erasure import CAMERA, DNS, SECRETS, browsing, secrets_in, stored
from tests.simulation import Node

HOUR, DAY = 3600, 86400
FAULT = range(1500, 1507)
FRIDGE = list(fridge(1700, fault=FAULT))


def settings(more=""):
    return config.convert(tomllib.loads(TIMED + more), config.Config)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def node(path):
    node = Node(path, settings())
    yield node
    node.session.store.file.close()


def feed(node, pairs):
    for reading in readings(pairs):
        node.session.feed("home", reading)
    node.session.commit()


def past(path, source="home/fridge"):
    with Session(path, read_only=True) as session:
        return archive.incidents(session), archive.readings(session, "home", source)


def ask(node, command, **arguments):
    payload = msgspec.json.encode(arguments)
    response = requests.respond(node.session, command, payload, {})
    assert response["status"] == "ok", response


def minute(number):
    return timestamp(START + 60 * number)


def stored_readings(node):
    """Every page of readings in the file, whether or not anything refers to it."""
    pages = [blob[4:] for (blob,) in node.session.store.file.db.execute("SELECT data FROM pages")]
    return [page for page in pages if page[0] < 0x80]  # a model's page starts as a msgpack map


def test_a_record_tells_when_the_trouble_ended_apart_from_when_it_closed(node, path):
    feed(node, FRIDGE[:1520])
    ((waiting,), _) = past(path)
    assert (waiting.opened, waiting.ended, waiting.closed) == (minute(1501), minute(1506), None)
    feed(node, FRIDGE[1520:])
    ((incident,), _) = past(path)
    assert (incident.ended, incident.closed) == (minute(1506), minute(1566))
    assert (incident.outcome, incident.alerts[0].fields[0].name) == ("recovered", "power")


def test_accepting_an_incident_that_was_waiting_keeps_the_time_that_it_ended(node, path):
    feed(node, FRIDGE[:1520])
    ask(node, "accept", source="home/fridge")
    ((incident,), _) = past(path)
    assert (incident.outcome, incident.ended) == ("accepted", minute(1506))


def test_an_alarm_lasts_until_its_flag_is_lowered(node, path):
    leak = [("home/leak", {"ts": START + HOUR * n, "water_leak": n == 0}) for n in (0, 3)]
    node.deliver(leak)
    node.session.commit()
    ((incident,), _) = past(path)
    assert seconds(incident.ended) - seconds(incident.opened) == 3 * HOUR


def test_every_reading_lies_in_an_interval_and_the_fault_outside_its_band(node, path):
    feed(node, FRIDGE)
    power = past(path)[1]["power"]
    assert all(one.end <= other.start for one, other in pairwise(power))
    for _, payload in FRIDGE[3:]:
        holders = [each for each in power if each.start <= payload["ts"] <= each.end]
        assert any(each.low <= payload["power"] <= each.high for each in holders)
    high = [each for each in power if each.high > 300]
    assert (timestamp(high[0].start), timestamp(high[-1].end)) == (minute(1500), minute(1506))
    assert all(each.expected[1] < 110 for each in high)


@pytest.mark.parametrize("crash_at", [1501, 1502, 1567])
def test_a_crash_neither_loses_nor_doubles_anything(node, path, tmp_path, crash_at):
    feed(node, FRIDGE)
    crashing = Node(other := tmp_path / "other.db", settings())
    feed(crashing, FRIDGE[: crash_at - 200])
    crashing.session.snapshot()
    feed(crashing, FRIDGE[crash_at - 200 : crash_at - 3])
    crashing.session.snapshot() if crash_at % 2 else None
    feed(crashing, FRIDGE[crash_at - 3 : crash_at])
    for reading in readings(FRIDGE[crash_at : crash_at + 80]):
        crashing.session.feed("home", reading)  # never committed, so the broker sends them again
    crashing.crash()
    crashing.session = Session(other)
    feed(crashing, FRIDGE[crash_at:])
    crashing.crash()
    assert past(other) == past(path)


def quarterly(days, fault=()):
    """A reading each quarter of an hour."""
    for number, (topic, payload) in enumerate(fridge(96 * days, fault=fault)):
        yield topic, payload | {"ts": START + 900 * number}


def test_the_history_is_about_a_week_and_an_older_incident_keeps_its_readings(node, path):
    feed(node, quarterly(30, fault=range(1000, 1004)))
    (incident, *_), fields = past(path)
    age = [(START + 30 * DAY - each.start) / DAY for each in fields["power"]]
    assert 7 <= max(days for days in age if days < 15) < 10.5
    opened = seconds(incident.opened)
    old = [each for each in fields["power"] if each.start < opened + DAY]
    assert opened - DAY < old[0].start < opened - 6 * HOUR
    assert max(each.high for each in old) > 400


def test_endless_trouble_stays_within_bounds(node):
    for number in range(5000):
        # Fitful at first, then raised for good, on a clock that sometimes leaps back.
        raised = number % 25 < 3 if number < 4000 else number % 7 > 0
        time = START + 900 * number - 3 * DAY * (number % 1000 == 999)
        values = [20.0 + number * 7 % 11, float(raised)]
        node.session.feed("home", Reading("home/hall", time, ("level", "smoke"), values, None, ""))
    node.session.purge()
    logbook = node.session.engine.streams["home"].slots["home/hall"].model.history
    assert 1 < len(logbook.excerpts()) <= MOST_EXCERPTS
    assert all(len(each.rows()) <= MOST_ROWS for each in logbook.excerpts())
    assert len(stored_readings(node)) <= MOST_EXCERPTS + 4
    assert len(node.session.store.incidents.events()) == MOST_OF_A_SOURCE


def test_forget_leaves_nothing(node, path):
    feed(node, FRIDGE)
    node.session.snapshot()
    assert stored_readings(node)
    ask(node, "forget", source="home/fridge")
    assert past(path) == ([], {})
    assert not stored_readings(node)
    assert b"home/fridge" not in stored(path)


def test_a_source_that_expires_takes_its_past_with_it(node, path):
    feed(node, interleave(FRIDGE, fridge(1700, fault=FAULT, topic="home/other")))
    ask(node, "mute", source="home/fridge", seconds=1.0)
    node.session.feed("home", Tick(START + 3 * DAY))
    ask(node, "accept", source="home/fridge")  # its silence
    node.session.feed("home", Tick(START + 400 * DAY))
    node.session.commit()
    incidents, fields = past(path)
    assert ({each.source for each in incidents}, fields) == ({"home/other"}, {})


def test_a_source_that_is_reset_leaves_the_record_of_an_outage(node, path):
    feed(node, interleave(*(fridge(400, topic=f"home/{name}") for name in "abcd")))
    node.session.feed("home", Tick(START + DAY))
    ask(node, "reset", source="home/b")
    (event,) = node.session.store.incidents.events()
    assert event.members == ["home/a", "home/c", "home/d"]
    assert "home/b" not in event.message


def test_a_field_that_is_dropped_leaves_every_page(node, path):
    feed(node, FRIDGE)
    before, stream = past(path)[1], node.session.engine.streams["home"]
    peak = struct.pack("f", max(each.high for each in before["power"]))
    assert peak in stored(path)
    stream.memory.open(stream.slots["home/fridge"], stream).drop_fields("power".__eq__)
    node.session.rewrite()
    assert past(path)[1] == {"volts": before["volts"]}
    assert peak not in stored(path)


def test_a_field_that_comes_later_has_only_its_own_past(node, path):
    feed(node, [(t, p | {"amps": 1.0} if n >= 1600 else p) for n, (t, p) in enumerate(FRIDGE)])
    fields = past(path)[1]
    assert minute(1540) < timestamp(fields["amps"][0].start) <= minute(1600)
    assert fields["power"][0].start < START + HOUR


def test_readings_go_before_any_model_when_the_disk_is_short(node, path, monkeypatch):
    feed(node, quarterly(10))
    session = node.session
    session.purge()
    used, limit = session.store.file.used_bytes, session.engine.limits.disk_bytes
    monkeypatch.setattr(disk, "HIGH_WATER", used / limit)
    monkeypatch.setattr(disk, "LOW_WATER", (used - 1) / limit)
    disk.enforce_limit(session)
    assert not stored_readings(node)
    assert session.engine.streams["home"].slots["home/fridge"].established


def test_many_sources_share_a_part_of_the_disk(path):
    node = Node(path, settings('[limits]\ndisk = "1MiB"\n'))
    rows = [payload for _, payload in quarterly(20)][::8]
    feed(node, [(f"home/{number}", row) for row in rows for number in range(12)])
    node.session.purge()
    assert 0 < sum(map(len, stored_readings(node))) < 2**20 / 8


def test_an_older_file_shows_the_incidents_that_it_knew_before_and_after_its_upgrade(path):
    path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/incidents-1.db.xz").read_bytes()))
    before, _ = past(path)
    Session(path).store.file.close()
    assert past(path)[0] == before
    still_open = {each.source for each in before if not each.closed and each.alerts[0].fields}
    assert still_open == {"home/high", "home/stuck", "home/frozen"}


def test_an_old_files_secrets_reach_neither_its_readings_nor_its_incidents(path):
    path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/private-1.db.xz").read_bytes()))
    before = msgspec.json.encode(past(path)[0])
    Session(path).store.file.close()
    for shown in (before, msgspec.json.encode(past(path)[0])):
        assert b"home/fridge" in shown
        assert not secrets_in(shown)
        assert CAMERA.encode() not in shown
    assert not [secret for secret in SECRETS if struct.pack("f", secret) in stored(path)]


def test_a_clients_record_follows_its_pseudonym_after_the_outbox_has_let_go(path, monkeypatch):
    monkeypatch.setattr("edgeclust.storage.outbox.HISTORY", 0)
    node = Node(path, settings(DNS + "reveal = true\n"))
    node.deliver(browsing())
    node.session.commit()
    for number in list(node.session.store.outbox.waiting):
        node.session.store.outbox.done(number)
    assert [each.source for each in past(path)[0]] == [CAMERA]
    node.session.configure(settings(DNS))
    (incident,), _ = past(path)
    assert incident.source != CAMERA
    assert [each.source for each in node.session.store.incidents.events()] == [incident.source]
    assert b"rogue6" not in stored(path)
    ask(node, "forget", source=CAMERA)
    assert past(path)[0] == []
    node.crash()


def test_a_logbook_takes_about_a_kilobyte_of_memory(node):
    names = tuple("abcdefgh")
    for number in range(4 * 24 * 9):
        values = [float(number * prime % 23) for prime in range(1, 9)]
        node.session.feed("home", Reading("home/wide", START + 900.0 * number, names, values))
    state = pack(node.session.engine.streams["home"].slots["home/wide"].model.history)
    tracemalloc.start()
    copies = [ReadingHistory(None) for _ in range(100)]
    for copy in copies:
        copy.restore(unpack(state))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0] / len(copies)
    tracemalloc.stop()
    assert held < 1400
