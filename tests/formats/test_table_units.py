"""Units in a table, and the file's end when reading stops early."""

from pathlib import Path

import pytest

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.recordings import ReadOptions, Recording
from edgeclust.runtime.replay.checked_recording import CheckedRecording


@pytest.mark.parametrize(
    ("head", "rows", "units"),
    [
        (
            "power,temp",
            ["a,5 kW,20°C", "b,5 W,20"],
            [{"power": "kW", "temp": "°C"}, {"power": "W"}],
        ),
        ("power,temp\n,,[kW],Deg C\n,,Avg,Min", ["a,5,20"], [{"power": "kW", "temp": "°C"}]),
        ("power,temp\n,,Avg,Min", ["a,5,20"], [None]),
        ("quantity,value", ["a,power,5 W", "a,temp,20 °C"], [{"power": "W", "temp": "°C"}]),
    ],
)
def test_units_come_from_cells_or_the_row_under_the_header(tmp_path, head, rows, units):
    lines = (f"2026-01-01 00:{minute:02},{row}\n" for minute in range(20) for row in rows)
    (path := tmp_path / "table.csv").write_text(f"time,device,{head}\n{''.join(lines)}")
    recording = Recording([path], config.StreamConfig(topics=("#",), key="device"), ReadOptions())
    assert [*{reading.source: reading.units for _, reading, _ in recording}.values()] == units


def test_a_refused_option_closes_the_file_at_once(tmp_path):
    (path := tmp_path / "table.csv").write_text("level\n" + "1\n" * 5)
    recording = CheckedRecording(
        [path], config.StreamConfig(topics=("#",)), ReadOptions(), {"topic"}
    )
    with pytest.raises(UserError, match="--topic needs") as error:
        list(recording)
    assert error.traceback  # which holds the reader, until some later collection
    assert path not in {link.resolve() for link in Path("/proc/self/fd").iterdir()}
