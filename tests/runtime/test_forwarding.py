"""The forwarding unit's own command, run against a real broker."""

import os
import shlex
import signal
import subprocess
from itertools import count

import pytest

from tests.rig import ROOT, until

UNIT = ROOT / "systemd" / "edgeclust-forward@.service"
TOPIC = "dns/pihole"


def append(log, line):
    with log.open("a") as file:
        print(line, file=file)


@pytest.fixture
def log(tmp_path, broker, cleanup):
    """A log with an old line in it, being forwarded."""
    log = tmp_path / "pi hole.log"
    append(log, "old")
    (tmp_path / "mosquitto_pub").write_text(f"-h 127.0.0.1\n-p {broker.port}\n-t {TOPIC}\n")
    start = next(line for line in UNIT.read_text().splitlines() if line.startswith("ExecStart="))
    words = shlex.split(start.removeprefix("ExecStart=").replace("$$", "$"))
    command = [word.replace("%f", str(log)) for word in words]
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    forwarder = subprocess.Popen(command, env=environment, start_new_session=True)
    cleanup.callback(forwarder.wait)
    cleanup.callback(os.killpg, forwarder.pid, signal.SIGTERM)
    return log


def test_each_new_line_arrives_once_across_both_kinds_of_rotation(log, broker, peer):
    listener, probes = peer(broker, TOPIC), count()
    until(lambda: append(log, f"probe {next(probes)}") or listener.messages)

    def write(line):
        append(log, line)
        until(lambda: listener.last(TOPIC) == line.encode())

    write("before rotation")
    log.rename(log.with_suffix(".1"))
    write("in a new file of the same name")
    log.write_text("")
    write("after truncation")
    lines = [line for line in listener.payloads(TOPIC) if not line.startswith(b"probe")]
    assert lines == [b"before rotation", b"in a new file of the same name", b"after truncation"]


def test_forwarding_goes_on_after_the_broker_restarts(log, broker, peer):
    listener = peer(broker, TOPIC)
    until(lambda: append(log, "before") or listener.messages)
    broker.stop()
    broker.start()
    until(lambda: append(log, "after") or listener.last(TOPIC) == b"after")
