"""What is printed cannot steer a terminal, and a closed stream is no crash."""

import json
import logging
import os
import tomllib

import pytest

from edgeclust import config
from edgeclust.evaluation.tuning import as_toml
from edgeclust.formats.outputs.encoding import ENCODERS
from edgeclust.runtime.logs import JournalFormatter
from tests.rig import cli, json_lines

CONTROLS = "\x7f\x9b\u202e\u2028\U000e0041"
NAME = f"kühl{CONTROLS}schrank"


def is_harmless(text):
    return not set(text) & set(CONTROLS)


@pytest.fixture
def table(tmp_path):
    """A week of one device, which then goes wrong."""
    levels = [20 + row % 3 for row in range(1000)] + [900] * 20
    rows = (f"{1767225600 + 600 * row},{NAME},{level}\n" for row, level in enumerate(levels))
    (path := tmp_path / "table.csv").write_text("time,device,level\n" + "".join(rows))
    return path


def test_names_are_escaped_and_still_read_back_whole(tmp_path, table):
    state, report = tmp_path / "state.db", tmp_path / "report.html"
    events = cli("replay", table, "--key", "device", "--state", state, "--report", report).stdout
    rows = cli("decode", table, "--key", "device").stdout
    status = cli("status", "--json", "--state", state).stdout
    assert is_harmless(events + rows + status)
    named = [*json_lines(events), *json_lines(rows), *json.loads(status)["sources"]]
    assert {each["source"] for each in named} == {NAME}
    assert "kühl" in events
    assert "kühl" in report.read_text()
    assert "kühl\x7f" not in report.read_text()


def test_payloads_configurations_and_usage_errors_are_escaped():
    payload = ENCODERS["json"]({"source": NAME}).decode()
    section = as_toml("home", config.StreamConfig(topics=(NAME,)))
    assert is_harmless(payload + section + cli("status", NAME, expect=2).stderr)
    assert json.loads(payload) == {"source": NAME}
    assert tomllib.loads(section)["streams"]["home"]["topics"] == [NAME]


def test_a_name_cannot_forge_a_log_entry():
    record = logging.makeLogRecord({"msg": f"{NAME}\nstopped", "levelno": logging.INFO})
    first, second = JournalFormatter(journal=False).format(record).splitlines()
    assert is_harmless(first)
    assert second == "  stopped"


def test_closed_input_is_a_mistake():
    done = cli("replay", "-", preexec_fn=lambda: os.close(0), expect=2)
    assert "standard input holds no rows" in done.stderr


@pytest.mark.parametrize(
    "spoil",
    [lambda: os.close(1), lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 1)],
    ids=["closed", "full"],
)
def test_output_that_cannot_be_written_is_a_failure(table, spoil):
    for command in (["replay", table], ["--help"]):
        said = cli(*command, preexec_fn=spoil, expect=1).stderr
        assert said.splitlines()[-1].startswith("Error: ")


def test_closed_stderr_loses_only_the_remarks(table):
    events = json_lines(cli("replay", table, preexec_fn=lambda: os.close(2)).stdout)
    assert "anomaly" in {event["type"] for event in events}
