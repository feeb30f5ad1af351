"""No command destroys a file: not its input, not an earlier output, not a stranger's."""

import json
import lzma
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from edgeclust.errors import UserError
from edgeclust.runtime.session import Session
from tests.rig import COMMAND, ENVIRONMENT, ROOT, cli
from tests.simulation import read_status

ROWS = "".join(f"{1767225600 + 60 * row},{20 + row % 3}\n" for row in range(50))
HISTORY = f"time,level\n{ROWS}"
HEADING = "row,time,source"


@pytest.fixture
def history(tmp_path):
    (path := tmp_path / "history.csv").write_text(HISTORY)
    return path


@pytest.fixture
def state(tmp_path):
    (path := tmp_path / "state.db").write_bytes(
        lzma.decompress((ROOT / "tests/fixtures/state-1.db.xz").read_bytes())
    )
    return path


def contents(folder):
    """Of all but lock files. A folder counts, as None."""
    paths = (path for path in folder.iterdir() if path.suffix != ".lock")
    return {path.name: path.read_bytes() if path.is_file() else None for path in paths}


@pytest.mark.parametrize("failure", ["bad input", "other events"])
def test_a_failed_replay_changes_nothing(tmp_path, history, state, failure):
    (scores := tmp_path / "scores.csv").write_text("earlier scores")
    (report := tmp_path / "report.html").write_text("an earlier report")
    gone = {"id": "", "type": "source_gone", "time": "", "stream": "", "source": "", "message": ""}
    (other := tmp_path / "other").write_text("just words\n" * 2)
    more, status = [other], 2
    if failure == "other events":
        other.write_text(json.dumps(gone))
        more, status = ["--expect", other], 1
    before = contents(tmp_path)
    outputs = ["--scores", scores, "--report", report, "--state", state]
    cli("replay", history, *more, *outputs, expect=status)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_replay_leaves_the_state_and_no_copy_of_it(tmp_path, state, how):
    before = contents(tmp_path)
    command = [*COMMAND, "replay", "-", "--state", state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=ENVIRONMENT) as replay:
        # More than a pipe holds, so the replay has begun by the time that this returns.
        replay.stdin.write(b"level\n" + b"1.00000000000000000\n" * 8000)
        replay.stdin.flush()
        replay.send_signal(how)
        replay.wait(30)
    assert state.read_bytes() == before[state.name]
    if how == signal.SIGKILL:
        with Session(state):
            pass
    assert contents(tmp_path).keys() == before.keys()


def test_a_replay_adds_to_a_state_file_by_way_of_a_link(tmp_path, history):
    state, link = tmp_path / "state.db", tmp_path / "link.db"
    cli("replay", history, "--state", state, "--source", "one")
    link.symlink_to(state)
    cli("replay", history, "--set", f"state.path={link}", "--source", "two")
    assert {source.source for source in read_status(state).sources} == {"one", "two"}
    assert link.is_symlink()
    assert state.stat().st_mode & 0o777 == 0o600


def test_a_replay_leaves_a_damaged_state_file_where_it_is(tmp_path, history, state):
    state.write_bytes(state.read_bytes()[:20_000])
    before = contents(tmp_path)
    assert "is damaged" in cli("replay", history, "--state", state, expect=2).stderr
    assert contents(tmp_path) == before


def test_an_output_never_takes_the_place_of_another_file(tmp_path, history, state):
    (secret := tmp_path / "password").write_text("hunter2")
    (settings := tmp_path / "edgeclust.toml").write_text(
        f'[mqtt]\nusername = "me"\npassword_file = "{secret}"\n[state]\npath = "{state}"'
    )
    before = contents(tmp_path)
    for command in (
        ["replay", "-", "--scores", history],
        ["replay", history, "--scores", secret],
        ["replay", history, "--scores", tmp_path / "new", "--report", tmp_path / "new"],
        ["replay", history, "--scores", f"{state}-wal"],
    ):
        with history.open() as piped:
            assert "also an" in cli(*command, "--config", settings, stdin=piped, expect=2).stderr
        assert contents(tmp_path) == before


def test_output_is_never_added_to_its_own_input(history):
    with history.open("a") as added:
        command = [*COMMAND, "decode", history]
        assert subprocess.run(command, stdout=added, env=ENVIRONMENT, timeout=20).returncode == 2
    assert history.read_text() == HISTORY


def test_record_adds_only_to_a_recording(tmp_path, history, broker):
    options = ["--broker", broker.url, "--seconds", 0]
    assert "other than a recording" in cli("record", history, *options, expect=2).stderr
    assert history.read_text() == HISTORY
    (cut := tmp_path / "cut.log").write_text('{"resu')
    cli("record", cut, *options)
    assert cut.read_text().startswith('{"resu\n')


def test_record_sends_a_pipe_only_the_topics_asked_for(broker, peer):
    command = [*COMMAND, "record", "/dev/stdout", "--broker", broker.url, "--seconds", "20"]
    command += ["--topic", "home/+/power", "--topic", "home/pump/#"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes) as recorder:
        assert any("recording" in line for line in recorder.stderr)
        peer(broker).publish_all([("home/lock/pin", "738291"), ("home/pump/flow", "1")])
        first = next(line for line in recorder.stdout if "topic" in line)
        recorder.terminate()
    assert json.loads(first)["topic"] == "home/pump/flow"


def test_an_output_keeps_its_link_and_its_permissions(tmp_path, history):
    (scores := tmp_path / "scores.csv").touch(0o600)
    (link := tmp_path / "link").symlink_to(scores)
    cli("replay", history, "--scores", link)
    assert link.is_symlink()
    assert scores.read_text().startswith(HEADING)
    assert scores.stat().st_mode & 0o777 == 0o600


def test_an_output_may_be_a_pipe_or_the_end_of_a_log(tmp_path, history):
    assert cli("replay", history, "--scores", "/dev/stdout").stdout.startswith(HEADING)
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as added:
        command = [*COMMAND, "replay", history, "--scores", "/dev/stdout"]
        subprocess.run(command, stdout=added, env=ENVIRONMENT, check=True)
    assert log.read_text().startswith(f"earlier\n{HEADING}")


def test_a_strangers_file_at_the_state_path_is_refused(tmp_path, history, broker, daemon):
    running = daemon(broker)
    running.state.write_text("[mqtt]\n")
    before = contents(running.state.parent)
    for command in (
        ["check"],
        ["run"],
        ["replay", history, "--state", running.state],
        ["snapshot"],
    ):
        assert "not a state file" in running.cli(*command, expect=2, timeout=10).stderr
    assert contents(running.state.parent) == before


@pytest.mark.parametrize("kind", ["one byte", "database", "damaged database"])
def test_nothing_is_made_beside_a_strangers_file(tmp_path, kind):
    with closing(sqlite3.connect(path := tmp_path / "theirs")) as db:
        db.executescript("CREATE TABLE a (b); INSERT INTO a VALUES (zeroblob(50000))")
    whole = path.read_bytes()
    theirs = {"one byte": b"x", "database": whole, "damaged database": whole[:5000]}[kind]
    path.write_bytes(theirs)
    with pytest.raises(UserError, match="choose another path"):
        Session(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [theirs]


def test_the_daemon_comes_up_on_a_state_file_that_lost_its_header(broker, daemon):
    running = daemon(broker).start_listening()
    running.stop()
    running.state.write_bytes(wiped := bytes(running.state.stat().st_size))
    running.start_listening()
    assert running.state.with_name("state.db.damaged-1").read_bytes() == wiped
