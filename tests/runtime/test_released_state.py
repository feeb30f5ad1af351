"""State files written by released versions open whole.

To add one for a new format: python -m tests.runtime.test_released_state
"""

import lzma
import tempfile
from pathlib import Path

import pytest

from edgeclust.runtime.status import read_status
from edgeclust.storage.schema import FORMAT
from tests.rig import ROOT
from tests.simulation import Node, site

FIXTURES = ROOT / "tests/fixtures"
STREAMS = 10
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
    status = read_status(path)
    assert len(status.streams) == STREAMS
    assert len(status.sources) == STREAMS - 1 + 6
    assert all(source.warm_up == 1 and not source.quarantined for source in status.sources)
    assert all(source.clusters for source in status.sources if source.stream != "dns")
    assert {source.records for source in status.sources} == {JOURNAL - 2, 0}

    node = Node(path)
    undelivered = len(node.waiting())
    node.deliver(TRAFFIC[JOURNAL * PER_MINUTE :])
    node.session.commit()
    alerts = [event for event in node.waiting()[undelivered:] if event.type == "anomaly"]
    assert len({event.stream for event in alerts}) == STREAMS - 1
    assert not node.session.ledger.faults


if __name__ == "__main__":
    write_fixture()
