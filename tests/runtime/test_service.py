"""The daemon as a process: reloads, systemd, clocks and disks."""

import json
import resource
import signal
import socket
import time
import urllib.request
from types import SimpleNamespace

import pytest

from edgeclust.runtime.demo.broker import HOST, free_port
from edgeclust.runtime.live import clock
from tests.devices import START, TIMED, fridge
from tests.rig import PREFIX, until

BREAKING = list(fridge(1900, fault=range(1800, 1830)))


def reload(running, config, says):
    before = running.log.count(says)
    running.configure(config)
    running.process.send_signal(signal.SIGHUP)
    until(lambda: running.log.count(says) > before)


def records(running):
    return {source["source"]: source["records"] for source in running.status()["sources"]}


def test_a_reload_keeps_what_fits_and_sets_aside_the_rest(broker, daemon, peer):
    shed = '[streams.shed]\ntopics = ["shed/#"]\n'
    running, sender = daemon(broker, TIMED + shed).start_listening(), peer(broker)
    sender.publish_all(BREAKING[:50] + [("shed/t", "1")] * 20)
    running.has_received(70)
    before = records(running)

    reload(running, TIMED + "sensitivity = 2\n" + shed + 'algorithm = "dbstream"', "listening to")
    assert records(running) == {"home/fridge": before["home/fridge"]}
    assert "set aside" in running.log

    reload(running, TIMED, "listening to")
    sender.publish_all([("shed/t", "1"), BREAKING[50]])
    assert running.has_received(71)["messages"]["received"] == 71

    reload(running, TIMED + shed, "listening to")
    assert records(running) == before | {"home/fridge": before["home/fridge"] + 1}


def test_a_bad_file_leaves_the_old_configuration_running(broker, daemon, peer):
    running = daemon(broker, TIMED).start_listening()
    reload(running, TIMED + "algoritm = 1", "did you mean 'algorithm'")
    running.configure(TIMED)
    peer(broker).publish_all(BREAKING[:5])
    assert running.has_received(5)["counters"]["reloads_refused"] == 1


def test_systemd_hears_readiness_watchdog_and_health(broker, daemon, tmp_path):
    broker.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        address = f"edgeclust-test-{broker.port}"
        manager.bind(f"\0{address}")
        manager.settimeout(20)
        env = {"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "400000"}
        running = daemon(broker, env=env).start()

        def hears(start):
            while not manager.recv(4096).decode().startswith(start):
                pass

        assert manager.recv(4096) == b"READY=1"
        hears("STATUS=cannot reach the broker")
        broker.start()
        hears("STATUS=listening")
        hears("WATCHDOG=1")
        running.process.send_signal(signal.SIGHUP)
        hears("RELOADING=1")
        hears("READY=1")
        assert running.stop() == 0
        hears("STOPPING=1")


def test_it_alerts_while_the_disk_is_full_and_saves_again_by_itself(broker, daemon, peer):
    running, listener = daemon(broker, TIMED), peer(broker)
    running.start_listening()
    log_size = running.log_file.stat().st_size
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (log_size + 2000, unlimited))
    listener.publish_all(BREAKING)
    until(lambda: listener.events("anomaly_end"))
    assert running.log.count("not saving") == 1
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    until(lambda: "again" in running.log)
    running.has_received(len(BREAKING))
    running.stop(signal.SIGKILL)
    status = running.status()
    assert status["messages"]["received"] == len(BREAKING)
    assert status["counters"]["commits_failed"] == 1


def test_an_idle_daemon_writes_nothing(broker, daemon):
    running = daemon(broker).start_listening()
    running.status()  # it answers only when the turn that subscribed is over
    files = list(running.state.parent.glob("state.db*"))
    before = [path.stat().st_mtime_ns for path in files]
    time.sleep(2.5)
    assert [path.stat().st_mtime_ns for path in files] == before


def test_the_state_is_private_to_its_owner(broker, daemon):
    running = daemon(broker).start_listening()
    ours = [p for p in running.state.parent.iterdir() if p.name.startswith(("state", ".control"))]
    assert len(ours) == 5
    assert {path.stat().st_mode & 0o777 for path in ours} == {0o600}


def test_metrics_and_stats_name_no_topic(broker, daemon, peer):
    port, listener = free_port(), peer(broker)
    running = daemon(broker, f"[metrics]\nport = {port}").start_listening()
    listener.publish_all([("private/topic", "{")] + [("private/topic", "1")] * 3)
    running.has_received(4)
    running.stop()
    running.start_listening()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"http://{HOST}:{port}/metrics").read().decode()
    assert "edgeclust_messages_total 4.0" in text
    assert 'edgeclust_skipped_total{reason="malformed"} 1.0' in text
    until(lambda: json.loads(listener.last(f"{PREFIX}/stats"))["received"] == 4)
    assert "private" not in text + listener.last(f"{PREFIX}/stats").decode()


@pytest.mark.parametrize(
    ("wall", "steady", "jump"), [(5, 5, 0), (START, 5, START - 5), (-95, 5, -100), (900, 900, 900)]
)
def test_the_clock_notices_jumps_and_pauses(monkeypatch, wall, steady, jump):
    def set_time(wall, steady):
        times = SimpleNamespace(time=lambda: 1000 + wall, monotonic=lambda: steady)
        monkeypatch.setattr(clock, "time", times)

    set_time(0, 0)
    ours = clock.LiveClock()
    set_time(wall, steady)
    assert ours.now() == 1000 + steady
    assert (ours.catch_up(), ours.catch_up()) == (jump, 0)
    assert (ours.now(), ours.is_dated) == (1000 + wall, wall == START)
