"""The daemon's main job, through a real broker."""

import signal
import subprocess

import msgpack
import pytest

from tests.devices import TIMED, fridge
from tests.rig import COMMAND, ENVIRONMENT, PREFIX, json_lines, until
from tests.simulation import write_recording

BREAKING = list(fridge(2000, fault=range(1800, 1830)))


def replayed(daemon, pairs):
    """The events of an uninterrupted run."""
    log = write_recording(daemon.config.with_name("traffic.log"), pairs)
    return json_lines(daemon.cli("replay", log).stdout)


def test_a_fault_gives_one_alert_and_one_end(any_broker, daemon, peer):
    listener = peer(any_broker)
    running = daemon(any_broker, TIMED).start_listening()
    until(lambda: listener.last(f"{PREFIX}/status") == b"online")
    listener.publish_all(BREAKING)
    until(lambda: listener.events("anomaly_end"))
    alert, end = listener.events("anomaly", "anomaly_end")
    assert alert["time"] == "2026-01-06T06:01:00Z"  # at the second odd reading
    assert alert["fields"][0]["name"] == "power"
    assert alert["incident"] == end["incident"]
    assert listener.payloads(f"{PREFIX}/anomaly/home/home%2Ffridge")
    assert listener.events("cluster_new")
    assert running.stop() == 0
    until(lambda: listener.last(f"{PREFIX}/status") == b"offline")


def test_replaying_a_recording_gives_the_same_events(broker, daemon, peer, tmp_path):
    listener, running = peer(broker), daemon(broker, TIMED).start_listening()
    recording = tmp_path / "traffic.log"
    command = [*COMMAND, "record", recording, "--config", running.config]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert "recording" in recorder.stderr.readline()
            listener.publish_all(BREAKING)
            until(lambda: recording.read_bytes().count(b"\n") > len(BREAKING))
        finally:
            recorder.terminate()
    expected = json_lines(running.cli("replay", recording).stdout)
    until(lambda: len(listener.events()) >= len(expected))
    assert listener.events() == expected != []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_restarts_change_no_event(broker, daemon, peer, how):
    listener, running = peer(broker), daemon(broker, TIMED).start_listening()
    for start, end in ((0, 50), (50, 900), (900, 1810), (1810, 2000)):
        listener.publish_all(BREAKING[start:end])
        running.stop(how)
        running.start_listening()
    assert running.has_received(2000)["messages"]["received"] == 2000
    expected = replayed(running, BREAKING)
    until(lambda: len(listener.events()) >= len(expected))
    assert listener.events() == expected


def test_the_will_says_offline(broker, daemon, peer):
    listener, running = peer(broker), daemon(broker).start_listening()
    until(lambda: listener.last(f"{PREFIX}/status") == b"online")
    running.stop(signal.SIGKILL)
    until(lambda: listener.last(f"{PREFIX}/status") == b"offline")


def test_bad_retained_and_own_messages_are_never_learned(broker, daemon, peer):
    listener = peer(broker)
    listener.publish("old/news", {"a": 1}, retain=True).wait_for_publish()
    running = daemon(broker).start_listening()
    bad = ['{"a": ', "[" * 5000, b"\xff\xfe\xc1", "NaN", b" " * 3_000_000]
    good = ['{"a": {"b": 1}}', msgpack.packb({"a": {"b": 2}}), '{"a": {"b": 3}}'] * 2
    listener.publish_all([("bad", each) for each in bad] + [("edgeclust/other/stats", {"a": 1})])
    listener.publish_all([("good", each) for each in good] + [("bare", "21.5")] * 3)
    status = running.has_received(15)
    assert status["messages"]["received"] == 15
    assert status["messages"]["skipped"]["retained"] == 1
    assert sum(status["messages"]["skipped"].values()) == 6
    assert {source["source"] for source in status["sources"]} == {"good", "bare"}
    assert running.log.count("skipping malformed") == 1


def test_state_is_retained_and_events_can_be_msgpack(broker, daemon, peer):
    running = daemon(broker, TIMED, mqtt='encoding = "msgpack"').start_listening()
    listener = peer(broker)
    listener.publish_all(BREAKING[:1815])
    alert = msgpack.unpackb(until(lambda: listener.last(f"{PREFIX}/anomaly/")))
    until(lambda: msgpack.unpackb(listener.last(f"{PREFIX}/state/") or b"\x80").get("incident"))
    latecomer = peer(broker)
    state = msgpack.unpackb(until(lambda: latecomer.last(f"{PREFIX}/state/home/home%2Ffridge")))
    assert (state["warm_up"], state["incident"]) == (1, alert["incident"])
    assert "ALERT" in running.cli("status").stdout


def test_overlapping_filters_deliver_once(broker, daemon, peer):
    config = '[streams.a]\ntopics = ["x/+/t", "x/y/#", "x/y/t"]'
    running = daemon(broker, config).start_listening()
    peer(broker).publish_all([("x/y/t", "1")] * 5 + [("x/z/t", "1")])
    assert running.has_received(6)["messages"]["received"] == 6


def test_check_tries_the_broker(any_broker, daemon):
    unstarted = daemon(any_broker)
    assert "broker: ok" in unstarted.cli("check").stdout
    any_broker.stop()
    assert "cannot reach the broker" in unstarted.cli("check", expect=1).stderr
    assert not unstarted.state.exists()


def test_history_seeds_the_daemon_and_is_never_published(broker, daemon, peer, tmp_path):
    rows = [f"{p['ts']},Fridge,{p['power']},{p['volts']}\n" for _, p in BREAKING[:1790]]
    history = tmp_path / "history.csv"
    history.write_text("time,name,power,volts\n" + "".join(rows))
    running = daemon(broker, '[streams.home]\ntopics = ["home/#"]\nrename.Fridge = "home/fridge"')
    assert running.cli("replay", history, "--key", "name", "--state", running.state).stdout
    listener = peer(broker)
    running.start_listening()
    listener.publish_all(BREAKING[1800:1803])
    assert until(lambda: listener.events())[0]["type"] == "anomaly"
    assert running.has_received(1793)["messages"]["received"] == 1793
