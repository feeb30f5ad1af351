"""What is erased is gone from the file's bytes, from `status`, and from the broker.

`fixtures/private-1.db.xz` was written by 0.1.0 with `LEAKY`'s streams. It holds a fridge and a lock
with open incidents, a van that reports its power, PIN and latitude, a phone, a boat, and a client
whose alert was raised before `reveal` was turned off.
"""

import json
import lzma
import sqlite3
import struct
import tomllib
from contextlib import closing

import msgspec
import pytest

from edgeclust import config
from edgeclust.runtime import requests
from edgeclust.runtime.session import Session
from edgeclust.storage.store import Store
from tests.devices import START, TIMED, fridge
from tests.rig import PREFIX, ROOT, Peer, until
from tests.simulation import Node, read_status

CAMERA = "192.0.2.9"
DNS = '[streams.dns]\nkind = "browsing"\ntopics = ["dns"]\ntime = "ts"\n'
LEAKY = f"""
[streams.home]
topics = ["home/#", "owntracks/#"]
time = "ts"
[streams.asked]
topics = ["asked/#"]
time = "ts"
fields = ["lat"]
{DNS}"""
SECRETS = (738291, 914466, 48.1234, 11.4321, 519.25)
QUOTED = ("738291", "914466", "48.12", "11.43", "519.2", "rogue1")


def settings(text):
    return config.convert(tomllib.loads(text), config.Config)


def stored(path):
    return b"".join(part.read_bytes() for part in path.parent.glob(f"{path.name}*"))


def secrets_in(data):
    numbers = [struct.pack(f"{order}d", secret) for secret in SECRETS for order in "<>"]
    return [each for each in (*numbers, *map(str.encode, QUOTED)) if each in data]


def shown(path):
    return msgspec.json.encode(read_status(path))


def retained(broker):
    """The broker sends what it retains before anything that is published later."""
    with closing(Peer(broker.port, "#")) as reader:
        reader.publish(f"{PREFIX}/end", "")
        until(lambda: reader.payloads(f"{PREFIX}/end"))
        return b"\n".join(m.topic.encode() + m.payload for m in reader.messages if m.retain)


def browsing():
    """Three clients, of which the camera goes rogue at the end."""
    for turn in range(620):
        for client in (CAMERA, "192.0.2.31", "192.0.2.32"):
            site = (
                f"rogue{turn}.example" if client == CAMERA and turn >= 600 else f"{turn % 5}.test"
            )
            yield "dns", {"ts": START + turn, "client": client, "site": site}


def forget(node, source, **more):
    payload = json.dumps({"source": source} | more).encode()
    return requests.respond(node.session, "forget", payload, {})["status"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def leaky(path):
    path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/private-1.db.xz").read_bytes()))
    assert len(secrets_in(stored(path))) > len(SECRETS)
    return path


@pytest.fixture
def start(path, cleanup):
    def start(text):
        node = Node(path, settings(text))
        cleanup.callback(node.crash)
        return node

    return start


def test_status_hides_an_old_files_secrets_and_changes_nothing(leaky):
    before = leaky.read_bytes()
    assert not secrets_in(shown(leaky))
    assert CAMERA.encode() not in msgspec.json.encode(read_status(leaky).events)
    assert leaky.read_bytes() == before


def test_an_old_file_is_scrubbed_and_keeps_the_rest(leaky, start):
    node = start(LEAKY)
    assert not secrets_in(stored(leaky))
    assert b"lock" not in msgspec.json.encode(node.session.totals.decoders)
    sources = {source.source: source for source in read_status(leaky).sources}
    assert {name: source.fields for name, source in sources.items()} == {
        "home/van": ["power", "volts"],
        "home/fridge": ["power", "volts"],
        "asked/boat": ["lat"],
        "client-1": [],
    }
    assert all(source.warm_up == 1 for source in sources.values())
    alerted = {event.source for event in node.waiting() if event.type == "anomaly"}
    assert alerted == {name for name, source in sources.items() if source.incident}
    assert alerted == {"home/fridge", "client-1"}


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("commits", range(5))
def test_a_crash_during_the_scrub_does_not_skip_it(leaky, monkeypatch, commits):
    commit, left = Store.commit, iter(range(commits))

    def failing(*arguments):
        if next(left, None) is None:
            raise PowerCut
        commit(*arguments)

    with monkeypatch.context() as patch, pytest.raises(PowerCut):
        patch.setattr(Store, "commit", failing)
        Session(leaky)
    assert not secrets_in(shown(leaky))
    with Session(leaky):
        assert not secrets_in(stored(leaky))


def test_retained_secrets_are_cleared_after_an_upgrade(leaky, broker, daemon, peer):
    state = {"warm_up": 1, "cluster": 0, "incident": 1, "message": "pin is 914466"}
    sender = peer(broker)
    for source in ("home%2Flock", "home%2Fvan"):
        sender.publish(f"{PREFIX}/state/home/{source}", state, retain=True).wait_for_publish()
    running = daemon(broker, LEAKY)
    leaky.rename(running.state)
    running.start_listening()
    until(lambda: not secrets_in(retained(broker)))
    assert b"lock" not in retained(broker)
    assert b"van" in retained(broker)
    until(lambda: sender.events("anomaly"))
    assert not secrets_in(msgspec.json.encode(sender.events()))


@pytest.mark.parametrize(
    "after", [DNS, DNS.replace(".dns", ".renamed"), DNS + "params.window = 50"]
)
def test_turning_reveal_off_hides_what_was_saved_while_it_was_on(path, start, after):
    node = start(DNS + "reveal = true")
    node.deliver(browsing())
    node.session.commit()
    assert b"rogue" in shown(path)
    node.crash()
    node = start(after)
    status = read_status(path)
    told = msgspec.json.encode(
        [status.events, node.waiting(), [s.incident for s in status.sources]]
    )
    assert b"192.0.2" not in told
    assert b"rogue" not in told
    assert [event.type for event in node.waiting()].count("anomaly") == 1
    assert forget(node, CAMERA) == "ok"
    assert CAMERA.encode() not in stored(path)
    assert b"rogue" not in stored(path)


def test_a_clients_incident_and_freeze_follow_its_name(path, start):
    node = start(DNS + "reveal = true")
    node.deliver(browsing())
    requests.respond(node.session, "freeze", json.dumps({"source": CAMERA}).encode(), {})
    node.session.configure(settings(DNS + f'names = {{"{CAMERA}" = "porch"}}'))
    porch = next(source for source in read_status(path).sources if source.source == "porch")
    assert porch.frozen
    assert porch.incident.reason == "novel"


def test_forgetting_a_client_spares_the_rest_of_a_stream_that_is_set_aside(path, start):
    node = start(DNS)
    node.deliver(browsing())
    node.session.configure(settings(DNS + "params.window = 50"))
    node.deliver([("dns", {"ts": START, "client": "192.0.2.32", "site": "a.test"})])
    assert forget(node, "client-1") == "ok"  # in the old stream, that is the camera's alias
    assert b"192.0.2.32" not in stored(path)
    node.session.configure(settings(DNS))
    left = {source.identity: source.warm_up for source in read_status(path).sources}
    assert left == {CAMERA: 1, "192.0.2.31": 1}


@pytest.mark.parametrize("minutes", [1, 10, 1000])
def test_a_forgotten_sensors_name_leaves_the_file(path, start, minutes):
    node = start(TIMED)
    node.deliver(fridge(minutes, topic="home/freezer"))
    assert forget(node, "home/freezer") == "ok"
    assert [event.type for event in node.waiting()] == ["source_gone"] * (minutes == 1000)
    node.session.snapshot()
    assert b"freezer" not in stored(path)
    assert forget(node, "home/nothing") == "error"


def test_a_sensor_is_forgotten_after_its_stream_was_renamed(path, start):
    node = start(TIMED)
    node.deliver([*fridge(10), *fridge(10, topic="home/freezer")])
    node.session.configure(settings(TIMED.replace("streams.home", "streams.house")))
    assert forget(node, "home/freezer") == "ok"
    assert b"freezer" not in stored(path)
    node.session.configure(settings(TIMED))
    assert [source.source for source in read_status(path).sources] == ["home/fridge"]


def test_forgetting_a_device_does_not_rename_its_namesake(path, start):
    node = start('[streams.all]\ntopics = ["#"]')
    plug, tasmota = ("zigbee2mqtt/washer", {"power": 1}), ("tele/washer/SENSOR", {"power": 2})
    node.deliver([plug, tasmota] * 5)
    assert forget(node, "washer") == "ok"
    node.deliver([tasmota] * 5)
    assert list(node.session.engine.streams["all"].slots) == ["washer (tele)"]


def test_forget_owns_up_when_a_reader_keeps_the_old_bytes_and_finishes_later(path, start):
    node = start(TIMED)
    node.deliver(fridge(10))
    node.session.commit()
    node.session.store.file.db.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM journal").fetchall()
        assert forget(node, "home/fridge") == "error"
        node.crash()
    start(TIMED)
    assert b"fridge" not in stored(path)


@pytest.mark.parametrize("stopped", [False, True])
def test_forget_clears_the_broker(broker, daemon, peer, stopped):
    streams = "[homeassistant]\ndiscovery = true\n" + TIMED + DNS + "reveal = true"
    running, sender = daemon(broker, streams).start_listening(), peer(broker)
    sender.publish_all([*fridge(10), *browsing()])
    until(lambda: all(each in retained(broker) for each in (b"fridge", b"rogue", b"_192_0_2_9_")))
    if stopped:
        running.stop()
    running.cli("forget", "home/fridge")
    running.cli("forget", CAMERA)
    if stopped:
        running.start_listening()
    traces = (b"fridge", b"rogue", CAMERA.encode())
    until(lambda: not any(trace in retained(broker) for trace in traces), 5)
    assert b"192.0.2.31" in retained(broker)
    running.stop()
    assert not any(trace in stored(running.state) for trace in traces)


def test_turning_reveal_off_clears_the_broker(broker, daemon, peer):
    running = daemon(broker, DNS + "reveal = true").start_listening()
    peer(broker).publish_all(browsing())
    until(lambda: b"rogue" in retained(broker))
    running.stop()
    running.configure(DNS)
    running.start_listening()
    until(lambda: b"192.0.2" not in retained(broker), 5)
    assert b"rogue" not in retained(broker)
