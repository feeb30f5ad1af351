"""`incidents` and `explain`, as someone who has just had an alert would use them."""

import json
import signal
import tomllib

import pytest
from click.testing import CliRunner

from edgeclust import config
from edgeclust.cli import main
from edgeclust.engine.past import seconds
from edgeclust.formats.outputs.plot import EXPECTED, READINGS, TROUBLE
from tests.devices import START, TIMED, fridge, interleave
from tests.rig import json_lines
from tests.runtime.test_erasure import CAMERA, DNS, browsing
from tests.simulation import Node

ODD = "home/\x1b[2Jit's"
MINUTES = 700


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A command, on a home with an incident of each kind."""
    path = tmp_path_factory.mktemp("home") / "state.db"
    text = TIMED + DNS
    node = Node(path, config.convert(tomllib.loads(text), config.Config))
    home = interleave(
        fridge(MINUTES, fault=[*range(400, 410), *range(680, MINUTES)]),
        fridge(MINUTES, fault=range(500, 504), topic=ODD),
        fridge(MINUTES, topic="home/well"),
        fridge(450, topic="home/dead"),
        *(fridge(600, topic=f"home/shed{number}") for number in range(3)),
        fridge(1, topic="home/leak"),
        list(fridge(MINUTES, topic="home/new"))[-30:],
        [("home/leak", {"ts": START + 60 * 690, "water_leak": True})],
    )
    node.deliver([*home, *browsing()])
    node.session.snapshot()
    node.crash()

    def run(*arguments, expect=0):
        site = "--state", str(path), "--set", "timezone=Asia/Tokyo"
        done = CliRunner().invoke(main, [*arguments, *site], env={"COLUMNS": "80"})
        assert done.exit_code == expect, (done.output, done.exception)
        return done.output

    return run


def sources(run, *arguments):
    lines = run("incidents", "--json", *arguments).splitlines()
    return [json.loads(line)["source"] for line in lines]


def drawn(text):
    return [line[12:] for line in text.splitlines() if line[11:12] in ("│", "┤")]


def test_incidents_are_listed_in_order_by_the_sites_clock(run):
    _, first, *rest = run("incidents", "--stream", "home").splitlines()
    assert " ".join(first.split()).startswith("1 2026-01-05 15:41 JST 8 minutes recovered home/f")
    assert [line.count("OPEN") for line in rest] == [1, 0, 1, 1, 1]


def test_incidents_are_filtered(run):
    assert sources(run, "home/f*") == ["home/fridge"] * 2
    assert sources(run, "home/fridge", "--open") == ["home/fridge"]
    assert sources(run, "--reason", "silent") == ["home/dead", "home"]
    assert sources(run, "home/shed1") == ["home"]
    assert sources(run, "home/fridge", "--since", "2026-01-05 17:00") == ["home/fridge"]
    assert sources(run, ODD) == [ODD]
    assert len(sources(run, CAMERA)) == 1
    assert run("incidents", "home/well") == "No incidents.\n"


def test_an_open_incident_is_drawn_above_its_band(run):
    text = run("explain", "home/fridge")
    assert text.startswith("home/fridge: power is 4")
    assert "STILL GOING ON" in text
    assert "edgeclust mute home/fridge" in text
    top, *_, bottom = rows = drawn(text)
    assert (top[-1], bottom[-1]) == (READINGS, EXPECTED)
    assert all(len(row) <= 68 for row in rows)
    assert f"{TROUBLE}\n" in text


def test_an_incident_and_a_field_can_be_chosen(run):
    (odd,) = map(json.loads, run("incidents", ODD, "--json").splitlines())
    text = run("explain", ODD, str(odd["incident"]), "--field", "volts")
    assert "is closed (recovered), and lasted 2 minutes" in text
    assert "\nvolts" in text
    assert "\npower" not in text
    assert "\x1b" not in text + run("incidents")


@pytest.mark.parametrize("source", ["home/dead", "home/shed2"])
def test_a_silence_is_drawn_as_readings_that_stop(run, source):
    text = run("explain", source)
    assert "Check" in text
    assert any(row.startswith(READINGS) for row in drawn(text))
    assert all(len(row) < 60 for row in drawn(text))


@pytest.mark.parametrize("source", ["home/dead", "home"])
def test_a_silence_is_dated_from_the_last_report(run, source):
    (incident,) = json_lines(run("incidents", source, "--json"))
    assert 2 * 60 < seconds(incident["opened"]) - seconds(incident["began"]) < 60 * 60


def test_an_outage_names_its_members(run):
    assert "home/shed0, home/shed1, home/shed2" in run("explain", "home")


def test_an_alarm_says_that_the_device_raised_it(run):
    assert "The device itself raised this alarm" in run("explain", "home/leak")


def test_a_source_with_no_incident_shows_its_readings(run):
    well, new = run("explain", "home/well"), run("explain", "home/new")
    assert "no incident on record" in well
    assert "warming up" in new
    assert READINGS in "".join(drawn(well))
    assert EXPECTED not in "".join(drawn(new))


def test_a_client_is_explained_under_its_pseudonym(run):
    text = run("explain", CAMERA)
    assert "STILL GOING ON" in text
    assert CAMERA not in text
    assert "rogue" not in text


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("explain", "home/frige"), "did you mean 'home/fridge'"),
        (("incidents", "home/frige"), "did you mean 'home/fridge'"),
        (("explain", "home/fridge", "99"), "has no incident 99"),
        (("explain", "home/fridge", "--field", "powr"), "did you mean 'power'"),
        (("incidents", "--stream", "hom"), "did you mean 'home'"),
    ],
)
def test_a_mistake_is_named(run, arguments, error):
    assert error in run(*arguments, expect=2)


def test_a_daemon_that_is_killed_keeps_one_record(broker, daemon, peer):
    running, sender = daemon(broker, TIMED).start_listening(), peer(broker)
    sender.publish_all(fridge(420, fault=range(400, 420)))
    running.has_received(420)
    running.stop(signal.SIGKILL)
    running.start_listening()
    assert len(running.cli("incidents", "--json").stdout.splitlines()) == 1
    assert drawn(running.cli("explain", "home/fridge").stdout)[0].endswith(READINGS)
