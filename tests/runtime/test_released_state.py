"""State files written by released versions open whole.

To add one for a new format: python -m tests.runtime.test_released_state

`fixtures/incidents-1.db.xz` was written by 0.1.0, after `BEFORE` minutes of `troubled_home`. The
operator had then muted `home/muted` for a week, and named the running mode of `home/named`.
"""

import lzma
import tempfile
import tomllib
from pathlib import Path

import pytest

from edgeclust import config
from edgeclust.events import timestamp
from edgeclust.storage.schema import FORMAT
from tests.devices import START, TIMED, fridge, interleave
from tests.rig import ROOT
from tests.simulation import Node, read_status, site

FIXTURES = ROOT / "tests/fixtures"
STREAMS = {"state-1.db.xz": 10, "state-4.db.xz": 12}
"""One for each algorithm that there was, and one of browsing."""
SNAPSHOT, JOURNAL, FAULT = 1400, 1500, 1520
TRAFFIC = site(FAULT + 10, fault=range(FAULT, FAULT + 10))
PER_MINUTE = len(TRAFFIC) // (FAULT + 10)


def write_fixture():
    with tempfile.TemporaryDirectory() as folder:
        node = Node(path := Path(folder, "state.db"))
        node.deliver(TRAFFIC[: SNAPSHOT * PER_MINUTE])
        node.session.purge()
        node.deliver(TRAFFIC[SNAPSHOT * PER_MINUTE : JOURNAL * PER_MINUTE])
        node.session.commit()
        node.session.store.file.scrub()
        node.crash()
        (FIXTURES / f"state-{FORMAT}.db.xz").write_bytes(lzma.compress(path.read_bytes()))


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("state-*.db.xz")), ids=lambda f: f.name)
def test_a_released_state_file_opens_whole_and_goes_on_detecting(tmp_path, fixture):
    path = tmp_path / "state.db"
    path.write_bytes(lzma.decompress(fixture.read_bytes()))
    status, streams = read_status(path), STREAMS[fixture.name]
    assert len(status.streams) == streams
    assert len(status.sources) == streams - 1 + 6
    assert all(source.warm_up == 1 and not source.quarantined for source in status.sources)
    assert all(source.clusters for source in status.sources if source.stream != "dns")
    assert {source.records for source in status.sources} == {JOURNAL - 2, 0}

    node = Node(path)
    undelivered = len(node.waiting())
    node.deliver(TRAFFIC[JOURNAL * PER_MINUTE :])
    node.session.commit()
    alerts = [event for event in node.waiting()[undelivered:] if event.type == "anomaly"]
    assert len({event.stream for event in alerts}) == streams - 1
    assert not node.session.totals.faults


HOME = config.convert(tomllib.loads(TIMED), config.Config)
BEFORE = 3000


def troubled_home(minutes, **faults):
    """Each one's power is too high in the minutes given for it. Two have stopped for good."""
    faults = {"named": (), "muted": (), "high": range(BEFORE - 10, BEFORE + 10)} | faults
    devices = {
        name: list(fridge(minutes, fault=faults.get(name, ()), topic=f"home/{name}"))
        for name in (*faults, "stuck", "frozen")
    }
    for minute in range(BEFORE - 400, minutes):
        devices["stuck"][minute][1]["power"] = 88.0 + minute * 7 % 41 / 10
        devices["frozen"][minute][1]["volts"] = 230.0
    return interleave(*devices.values())


@pytest.fixture
def upgraded(tmp_path):
    path = tmp_path / "state.db"
    path.write_bytes(lzma.decompress((FIXTURES / "incidents-1.db.xz").read_bytes()))
    return path


def sources_in(path):
    return {each.source.removeprefix("home/"): each for each in read_status(path).sources}


def go_on(path, traffic, start=BEFORE):
    """The alerts and ends of the minutes from `start`."""
    node = Node(path, HOME)
    undelivered = len(node.waiting())
    node.deliver([pair for pair in traffic if pair[1]["ts"] >= START + 60 * start])
    node.session.commit()
    events = [event for event in node.waiting()[undelivered:] if event.type.startswith("anomaly")]
    assert not node.session.totals.faults
    node.session.snapshot()
    node.crash()
    return events


def test_names_mutes_and_open_incidents_survive_the_upgrade_and_the_next_save(upgraded):
    before = sources_in(upgraded)
    go_on(upgraded, troubled_home(BEFORE + 5))
    for sources in (before, sources_in(upgraded)):
        assert "cooling" in [cluster.name for cluster in sources["named"].clusters]
        assert sources["muted"].muted_until == timestamp(START + 60 * BEFORE + 7 * 86400)
        incidents = {name: each.incident.reason for name, each in sources.items() if each.incident}
        assert incidents == {"high": "novel", "stuck": "stuck", "frozen": "frozen"}


def test_modes_keep_their_digits_before_the_first_reading_after_the_upgrade(upgraded):
    values = [
        field.value for mode in sources_in(upgraded)["named"].clusters for field in mode.fields
    ]
    assert any(value % 1 for value in values)


def test_an_inherited_incident_is_not_told_again_and_ends_under_its_own_number(upgraded):
    number = sources_in(upgraded)["high"].incident.incident
    (end,) = go_on(upgraded, troubled_home(BEFORE + 200))
    assert (end.source, end.reason, end.incident) == ("home/high", "recovered", number)


def test_an_inherited_stop_stays_open_for_days(upgraded):
    go_on(upgraded, troubled_home(BEFORE + 5))
    traffic = troubled_home(BEFORE + 3 * 1440)
    stopped = [pair for pair in traffic if pair[0] in ("home/stuck", "home/frozen")]
    events = go_on(upgraded, stopped, start=BEFORE + 5)
    assert not {event.source for event in events} & {"home/stuck", "home/frozen"}
    sources = sources_in(upgraded)
    assert [sources[name].incident.reason for name in ("stuck", "frozen")] == ["stuck", "frozen"]


def test_a_gross_fault_alerts_at_once_after_the_upgrade_unless_it_is_muted(upgraded):
    fault = range(BEFORE, BEFORE + 3)
    (alert,) = go_on(upgraded, troubled_home(BEFORE + 3, named=fault, muted=fault, high=()))
    assert (alert.source, alert.reason, alert.fields[0].name) == ("home/named", "novel", "power")


if __name__ == "__main__":
    write_fixture()
