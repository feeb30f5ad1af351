"""Tables from data loggers, workbooks, and tables with a row for each quantity."""

import io
import json
import random
import zipfile
from datetime import UTC, date, datetime, time

import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from edgeclust.cli.decode import command
from edgeclust.errors import UserError
from edgeclust.formats.messages import sparkplug
from edgeclust.formats.recordings import line
from edgeclust.records import Message
from tests.recorded import read
from tests.rig import cli, json_lines

T = datetime(2026, 3, 14, 9, 20, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ('"Date Time, GMT-04:00"', "03/14/26 05:20:00 AM"),
        ('Date,"Time, GMT+05:30"', "03/14/26,14:50:00"),
        ("Date Time - GMT -03:30", "2026-03-14 05:50:00"),
        ("Time (UTC+1)", "14.03.2026 10:20"),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_an_offset_in_the_heading_is_applied(heading, cell, zone):
    rows = "".join(f"{n},{cell},70.5\n" for n in range(1, 12))
    found = read(f'"Plot Title: Creek"\n"#",{heading},Temp\n{rows}', timezone=zone)
    assert (found.rows, found.notes) == ([("table", T, {"temp": 70.5})] * 11, "")


def test_an_abbreviation_in_the_heading_needs_the_zone():
    table = "Date-Time (EST/EDT),x\n" + "2026-03-14 05:20:00,1\n" * 10
    with pytest.raises(UserError, match=r"line 2.*--timezone"):
        read(table)
    assert read(table, timezone="America/New_York").items[0].time == T


def test_toa5_reads_without_remark():
    found = read(
        '"TOA5","Mast","CR1000","5498","CR1000.Std.11","CPU:mast.CR1","1554","Hourly"\n'
        '"TIMESTAMP","RECORD","AirT","Rain"\n"TS","RN","Deg C","mm"\n"","","Avg","Tot"\n'
        '"2026-03-14 09:20:00",3066,4.5,0\n"2026-03-14 24:00:00",0,"NAN",2\n'
    )
    rows = [("table", T, {"airt": 4.5, "rain": 0}), ("table", T + 52800, {"rain": 2})]
    assert (found.rows, found.notes) == (rows, "")


@pytest.mark.parametrize("text", ["118,118,118,118,118", "8,118,118,118,118", "192.168.100.200"])
def test_a_list_is_no_number(text):
    found = read(f'x,y,z\n"{text}","1,234,567,890","123,456,789,012.5"\n')
    assert found.rows == [("table", 0, {"y": 1234567890, "z": 123456789012.5})]


@pytest.mark.parametrize("text", ["1.2.3", "03.14.2026", "31/02/2026", "45/03/14", "May", "1 2 3"])
def test_what_only_resembles_a_date_is_a_bad_time(text):
    assert read(f"time;x\n2026-03-14 09:20;1\n{text};2\n").rows[1] == "bad-time"


LONG = [(T, "pump", "pressure", 2.1), (T, "fan", "flow", 7), (T + 60, "pump", "flow", 41)]
LONG += [(T, "pump", "flow", 40), (T, "pump", "rssi", -70), (T, "pump", "latitude", 51.5)]
NAMES = ("time", "device", "sensor_type", "value")
LONG_CSV = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *LONG])
LONG_JSON = "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in LONG)


@pytest.mark.parametrize("table", [LONG_CSV, LONG_JSON], ids=["csv", "json"])
def test_a_row_for_each_quantity_gives_a_field_for_each(table):
    assert read(table, key="device").rows == [
        ("pump", T, {"pressure": 2.1, "flow": 40}),
        ("fan", T, {"flow": 7}),
        ("pump", T + 60, {"flow": 41}),
    ]
    assert read(table, key="device", fields=("flow",)).rows[0] == ("pump", T, {"flow": 40})
    assert read(table, key=("device", "sensor_type")).items[0].source == "pump/pressure"


def test_other_columns_stay_with_their_quantity_and_no_value_is_overwritten():
    found = read("time,metric,value,max\n1,flow,2 l,3\n1,level,4 m,5\n1,level,6 m,7\n")
    assert [fields for _, _, fields in found.rows] == [
        {"flow": 2, "flow.max": 3, "level": 4, "level.max": 5},
        {"level": 6, "level.max": 7},
    ]


def test_a_wide_table_that_names_its_sensor_type_stays_wide():
    assert read("time,sensor_type,temp\n1,DHT22,20\n").rows == [("table", 1, {"temp": 20})]


@pytest.mark.parametrize("stamp", ["{:.0f}", "{:.0f}000", "iso"])
def test_rows_read_together_are_as_those_read_one_by_one(stamp, monkeypatch):
    rng = random.Random(1)
    odd = ["", "NaN", "-127", "+1.5", " 7 ", "null", "1e400", "ON", "oops", "1,2"]
    rows = ["time,k,temp,y,truth"]
    for n in range(1500):
        moment = datetime.fromtimestamp(T + n, UTC)
        when = moment.isoformat() if stamp == "iso" else stamp.format(T + n)
        cells = [when, rng.choice("ab"), repr(rng.random()), str(n), rng.choice("pq")]
        if rng.random() < 0.03:
            cells[rng.randrange(5)] = rng.choice(odd)
        rows.append(",".join(cells) if n % 400 < 399 else rng.choice([rows[0], ",,,,"]))
    together = read("\n".join(rows), key="k", label="truth")
    monkeypatch.setattr("edgeclust.formats.recordings.table_reader.SMALLEST_BLOCK", 10**6)
    assert together[:4] == read("\n".join(rows), key="k", label="truth")[:4]


def workbook(*rows, sheets=()):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for name in sheets:
        book.create_sheet(name, 0)
    book.save(file)
    return file.getvalue()


def edited(content, old, new):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def test_a_workbook_reads_as_its_table():
    content = workbook(
        ["Kitchen, March"],
        [],
        ["Date", "Time", "Device", "Temp", "Door"],
        [date(2026, 3, 14), time(9, 20), "Küche,\nback", 1.234, True],
        [datetime(2026, 3, 14), time(9, 21), "oven", "#DIV/0!", False],
        [date(2026, 3, 14), time(9, 22), "oven", -4],
        sheets=["Cover"],
    )
    found = read(edited(content, b'ref="A1:E6"', b'ref="A1:A2"'), key="device")
    assert found.rows == [
        ("Küche, back", T, {"temp": 1.234, "door": 1}),
        ("oven", T + 60, {"door": 0}),
        ("oven", T + 120, {"temp": -4}),
    ]
    assert found.places[0] == "log0.csv line 4" and "only the longest" in found.notes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</sheetData>", b"<row/>" * 10**6 + b"</sheetData>", "unzips to more"),
        (b"</sheetData>", b'<row r="9"><c r="XFD9"/></row><row r="999999999"/></sheetData>', "too"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "cannot read"),
        (b"</sheetData>", b"", "cannot read"),
    ],
    ids=["zip", "gaps", "entities", "damaged"],
)
def test_a_workbook_that_expands_or_is_damaged_is_refused(old, new, message, monkeypatch):
    monkeypatch.setattr("edgeclust.formats.recordings.workbook.MAX_BYTES", 40_000)
    with pytest.raises(UserError, match=message):
        read(edited(workbook(["x"], [1]), old, new))


def test_decode_uses_the_births_in_a_state_file(tmp_path):
    def recording(file, kind, **metric):
        body = sparkplug.payload_class()(metrics=[{"alias": 1, "float_value": 2, **metric}])
        message = Message(T, f"spBv1.0/plant/{kind}/edge", body.SerializeToString())
        (tmp_path / file).write_bytes(line(message))
        return str(tmp_path / file)

    state, data = tmp_path / "state.db", recording("data", "NDATA")
    cli("replay", recording("birth", "NBIRTH", name=b"level", datatype=9), "--state", state)
    before = state.read_bytes()
    (shown,) = json_lines(CliRunner().invoke(command, [data, "--state", str(state)]).stdout)
    assert shown["numbers"] == {"level": 2} and state.read_bytes() == before
    assert "unknown-alias" in CliRunner().invoke(command, [data]).stdout
