"""The guides' own commands, but for installing, give what the guides say."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.rig import ENVIRONMENT, ROOT, until
from tests.test_docs import blocks, read


def shell(script, folder, **env):
    start = f'edgeclust() {{ {shlex.quote(sys.executable)} -m edgeclust "$@"; }}\n'
    command = ["bash", "-ec", start + script]
    return subprocess.check_output(
        command, cwd=folder, env=ENVIRONMENT | env, stderr=subprocess.STDOUT, text=True
    )


def test_a_csv_becomes_a_report(tmp_path):
    guide = read("first-report")
    _install, *steps = blocks("sh", guide)
    output = shell("".join(steps), tmp_path)
    for shown in blocks("text", guide):
        assert shown.strip() in output
    assert "T17:18:00Z" in output
    assert "What went wrong" in (tmp_path / "report.html").read_text()


@pytest.fixture
def phone(cleanup):
    """Stands in for ntfy, and refuses the first message that it is sent."""

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if server.is_up:
                server.shown.append(text)
            self.send_response(200 if server.is_up else 503)
            self.end_headers()
            server.is_up = True

    server = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Ntfy))
    server.shown, server.is_up = [], False
    Thread(target=server.serve_forever, args=[0.02]).start()
    cleanup.callback(server.shutdown)
    return server


def start_ntfy_unit(credentials, cleanup):
    unit = (ROOT / "systemd/edgeclust-ntfy.service").read_text().replace("\\\n", " ")
    start = next(line for line in unit.splitlines() if line.startswith("ExecStart="))
    command = shlex.split(start.removeprefix("ExecStart=").replace("$$", "$"))
    env = os.environ | {"XDG_CONFIG_HOME": str(credentials), "no_proxy": "*"}
    process = subprocess.Popen(command, env=env, start_new_session=True)
    cleanup.callback(process.wait)
    cleanup.callback(os.killpg, process.pid, signal.SIGTERM)


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="needs jq and curl")
def test_alerts_reach_a_phone(tmp_path, broker, daemon, phone, cleanup):
    running = daemon(broker).start_listening()
    here = {
        "sudo ": "",
        "systemctl": "true",
        "/etc/edgeclust/ntfy": str(tmp_path),
        "https://ntfy.sh": f"http://127.0.0.1:{phone.server_port}",
        "-h localhost": f"-h 127.0.0.1 -p {broker.port}",
        '"-h 127.0.0.1 -p': '"-h 127.0.0.1\n-p',  # an option file has one to a line
        "sleep 0.2": "sleep 0.01",
    }

    def follow(step):
        for there, ours in here.items():
            step = step.replace(there, ours)
        return shell(step, tmp_path, EDGECLUST_CONFIG=str(running.config))

    guide = read("first-alert")
    _install, connect, leak, thaw, tidy = blocks("sh", guide)
    follow(connect)
    start_ntfy_unit(tmp_path, cleanup)
    until(lambda: "edgeclust-ntfy" in (broker.folder / "broker.log").read_text())

    follow(leak)
    assert until(lambda: phone.shown) == [blocks("text", guide)[0].strip()]
    follow(thaw)
    until(lambda: len(phone.shown) > 1)
    assert phone.shown[1].startswith("trial/freezer: temperature is -5")
    assert "STILL GOING ON" in follow(tidy)
    assert len(phone.shown) == 2
