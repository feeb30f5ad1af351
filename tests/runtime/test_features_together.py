"""Where rules and answers meet `incidents`, `explain`, `status`, the digest and the report."""

import json
import lzma
import re
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from edgeclust import config
from edgeclust.cli import main
from edgeclust.engine.past import seconds
from edgeclust.runtime import requests
from edgeclust.runtime.live.digest_writer import DigestWriter
from tests.devices import START, TIMED, fridge, interleave
from tests.simulation import Node

MINUTES, DAY = 480, 86400
RULES = """
[rules."home/*er"]
limits = [{ field = "temperature", above = -12, for = "30m" }]
[rules."home/cellar"]
limits = [{ field = "temperature", above = -12 }]
ignore_fields = ["temperature"]
[rules."home/*zer"]
ignore_fields = ["humidity"]
[rules."home/frezer"]
ignore = true
"""
IGNORING = '[rules."*lights"]\nignore = true\n'


def settings(rules):
    return config.convert(tomllib.loads(TIMED + rules), config.Config)


def thermometer(name, readings):
    """From pairs of a minute and a temperature."""
    return [
        (f"home/{name}", {"ts": START + 60 * minute, "temperature": value, "temperature_unit": "C"})
        for minute, value in readings
    ]


def command(path, *arguments, expect=0):
    done = CliRunner().invoke(main, [*map(str, arguments), "--state", str(path)])
    assert done.exit_code == expect, (done.output, done.exception)
    return done.output


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    node = Node(path := tmp_path_factory.mktemp("home") / "state.db", settings(RULES))
    node.deliver(
        interleave(
            thermometer("freezer", [(0, -18), (60, -5), (240, -18)]),
            thermometer("cooler", [(300, -5)]),
            thermometer("cellar", [(m, -5 if m > 470 else -18) for m in range(MINUTES)]),
            fridge(MINUTES, topic="home/lights"),
            fridge(MINUTES, topic="home/plug[1]", fault=range(420, MINUTES)),
            fridge(410, topic="home/dead", fault=range(400, 410)),
        )
    )
    answer = requests.respond(node.session, "false-alarm", b'{"source": "home/plug[1]"}', {})
    assert answer["status"] == "ok"
    node.session.configure(settings(RULES + IGNORING))
    node.deliver(list(fridge(MINUTES + 3, topic="home/plug[1]", fault=range(420, 600)))[MINUTES:])
    node.session.commit()
    node.crash()
    return path


@pytest.fixture(scope="module")
def report(home):
    command(home, "status", "--report", page := home.with_name("report.html"))
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])


def minutes(home, source):
    first = json.loads(command(home, "incidents", source, "--json").splitlines()[0])
    return [(seconds(first[key]) - START) / 60 for key in ("began", "opened", "ended")]


def test_a_breach_lasts_from_the_reading_beyond_the_limit_to_the_one_within(home, report):
    assert minutes(home, "home/freezer") == [60, 90, 240]
    lasted = {each["source"]: each["lasted"] / 60 for each in report["incidents"]}
    assert lasted["home/freezer"] == 180
    assert lasted["home/cooler"] == pytest.approx(MINUTES + 3 - 300, abs=1)


def test_an_answered_incident_lasts_as_long_in_the_report_as_in_the_list(home, report):
    began, _, ended = minutes(home, "home/plug[1]")
    (plug,) = (each for each in report["incidents"] if each["source"] == "home/plug[1]")
    assert plug["lasted"] / 60 == pytest.approx(ended - began)


def test_trouble_that_ends_in_silence_does_not_last_through_the_wait(home):
    assert minutes(home, "home/dead")[-1] == 409


def test_a_limit_on_an_ignored_field_is_explained_and_its_source_warms_up(home):
    text = command(home, "explain", "home/cellar")
    assert "No readings of temperature are kept" in text
    assert "new normal" not in text
    assert "warming up" not in command(home, "status", "home/cellar")


def test_an_ignored_source_comes_last_and_a_false_alarm_is_no_recovery(home, report):
    assert re.search(r"\nok .*\nignored +home/lights +by a rule\n\n", command(home, "status"))
    states = {each["name"]: each["state"] for each in report["sources"]}
    assert (states["home/lights"], states["home/plug[1]"]) == ("ignored", "normal")


@pytest.mark.parametrize("name", ["explain", "incidents", "mute"])
def test_a_source_that_was_always_ignored_is_not_taken_for_a_misspelling(home, name):
    assert "a rule ignores" in command(home, name, "home/nightlights", expect=2)


def test_a_bracket_in_a_wildcard_stands_for_itself(home):
    assert "home/plug[1]" in command(home, "incidents", "*[1]")
    assert "unknown source" in command(home, "incidents", "home/dea[d]", expect=2)


def test_the_report_numbers_incidents_as_the_list_does(home, report):
    listed = map(json.loads, command(home, "incidents", "--json").splitlines())
    numbers = {(each["source"], str(each["incident"])) for each in listed}
    assert {(each["source"], each["label"]) for each in report["incidents"]} == numbers


def test_the_report_has_each_fields_unit(report):
    (freezer,) = (each for each in report["sources"] if each["name"] == "home/freezer")
    assert [panel["notation"]["unit"] for panel in freezer["panels"]] == ["°C"]


def test_history_is_not_counted_as_a_want_of_memory(home):
    assert json.loads(command(home, "status", "--json"))["pages"]["written"] == 0


def test_a_state_from_before_time_zones_is_shown_in_the_sites(tmp_path):
    packed = Path(__file__).parent.parent / "fixtures" / "incidents-1.db.xz"
    (path := tmp_path / "state.db").write_bytes(lzma.decompress(packed.read_bytes()))
    zone, page = "--set=timezone=America/New_York", tmp_path / "report.html"
    assert "2026-01-06 20:50 EST" in command(path, "incidents", zone)
    assert "2026-01-06 20:50 EST" in command(path, "explain", "home/high", zone)
    command(path, "status", "--report", page, zone)
    assert "Tue 6 Jan 2026, 20:50" in page.read_text()


def test_the_digest_has_nothing_of_an_ignored_or_a_forgotten_source(tmp_path):
    node = Node(tmp_path / "state.db", settings(RULES))
    session, digest_writer = node.session, DigestWriter(node.session, None)
    digest_writer.step(START)
    node.deliver([*thermometer("freezer", [(0, -5), (60, -5)]), *fridge(300, topic="home/lights")])
    node.deliver([("home/freezer", {"ts": START + 300 * 60, "freezer_load": 1})])
    session.configure(settings(RULES + IGNORING))
    for event in node.waiting():
        digest_writer.note(event)
    digest_writer.step(START + DAY + DAY / 2)
    assert "open incident: home/freezer" in digest_writer.undelivered.message
    assert requests.respond(session, "forget", b'{"source": "home/freezer"}', {})["status"] == "ok"
    assert not re.search("lights|freezer", repr(digest_writer.undelivered))
    assert not digest_writer.state.known
    node.crash()
    assert not any(b"freezer" in file.read_bytes() for file in tmp_path.iterdir())
