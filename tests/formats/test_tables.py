import gzip
import json
import math
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.recordings import ReadOptions, Recording
from edgeclust.formats.recordings.lines import MAX_LINE
from edgeclust.records import Visit
from tests.recorded import read

T = datetime(2026, 3, 14, 9, 20, tzinfo=UTC).timestamp()
CLEAN = (
    "time,device,temp,power\n"
    "2026-03-14T09:20:00Z,fridge,4.5,1200.5\n"
    "2026-03-14T09:21:00Z,oven,-4.25,90\n"
    "2026-03-14T09:22:00Z,fridge,4.75,91.5\n"
)
ROWS = [
    ("fridge", T, {"temp": 4.5, "power": 1200.5}),
    ("oven", T + 60, {"temp": -4.25, "power": 90}),
    ("fridge", T + 120, {"temp": 4.75, "power": 91.5}),
]
HEADER, *BODY = CLEAN.splitlines(keepends=True)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "separator hint": "sep=;\n" + EUROPEAN,
    "capitals": HEADER.upper() + "".join(BODY),
    "title": "Kitchen, March\n\n" + CLEAN,
    "padded title": "Kitchen, March;;;\n;;;\n" + EUROPEAN,
    "export details": "Date,2026-03-15,,\nRows,3,,\n" + CLEAN,
    "group names": ",,Readings,Readings\n" + CLEAN,
    "units": HEADER + "UTC,,°C,W\n" + "".join(BODY),
    "dashes for units": HEADER + ",,-,-\n" + "".join(BODY),
    "empty rows": "\n,,,\n  \n".join(CLEAN.splitlines()) + "\n,,,\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "row numbers": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(BODY)),
    "header again": HEADER + HEADER.join(BODY),
    "typographic minus": CLEAN.replace("-4.25", "\N{MINUS SIGN}4.25"),
    "accountant's minus": CLEAN.replace("-4.25", "(4.25)"),
    "units in cells": CLEAN.replace("4.5", "4.5 °C").replace(",90", ",90 W"),
    "date and time": CLEAN.replace("time", "Date,Time").replace("T09", ",09").replace("Z", ""),
    "compact date and time": CLEAN.replace("time", "date,time").replace("2026-03-14T", "20260314,"),
    "unknown name for the time": CLEAN.replace("time", "horodatage"),
    "notes over two lines": HEADER.strip()
    + ",note\n"
    + '"a;\nb, c"\n'.join([*(row.strip() + "," for row in BODY), ""]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form):
    found = read(SAVED[form], key="Device")
    assert (found.rows, found.numbers) == (ROWS, [1, 2, 3])


@pytest.mark.parametrize(
    "spelling",
    [
        *("1773480000", "1773480000000", "1773480000000000000", "1773480000,0", "20260314092000"),
        *("2026-03-14 09:20", "2026-03-14T10:20:00+0100", "2026/3/14 9:20:00", "46095.388888889"),
        *("14.03.2026 09:20", "14/03/26 9:20", "3/14/2026 9:20:00 AM", "14-Mar-2026 09:20"),
        *("March 14, 2026 at 9:20 a.m.", "Sat, 14 Mar 2026 09:20:00 GMT"),
        *("14/Mar/2026:04:20:00 -0500", "2026-03-14 09:20:00,000 UTC"),
    ],
)
def test_spellings_of_a_time(spelling):
    assert read(f"when;x\n{spelling};1\n", time="when").items[0].time == T


def minutes(count, spelling, start=datetime(2026, 3, 4), step=1):
    return "time,x\n" + "".join(
        f"{start + timedelta(minutes=n * step):{spelling}},{n}\n" for n in range(count)
    )


def test_an_ambiguous_date_order_names_its_option():
    table = minutes(3, "%d/%m/%Y %H:%M")
    with pytest.raises(UserError, match=r"line 2: '04/03/2026 00:00'.*--date-order"):
        read(table)
    assert read(table, date_order="dmy").rows == read(minutes(3, "%F %T")).rows


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"])
def test_a_date_far_down_the_file_settles_the_order(spelling):
    assert read(minutes(1500, spelling, step=10)).rows == read(minutes(1500, "%F %T", step=10)).rows


@pytest.mark.parametrize("step", [10, 30, 60])
def test_the_hour_that_repeats_in_autumn_is_told_apart(step):
    clock = [*range(0, 180, step), *range(120, 300, step)]
    table = "time,x\n" + "".join(f"2026-10-25 {m // 60:02}:{m % 60:02},1\n" for m in clock)
    times = [item.time for item in read(table, timezone="Europe/Berlin").items]
    start = datetime(2026, 10, 24, 22, tzinfo=UTC).timestamp()
    assert times == [start + 60 * step * n for n in range(len(clock))]


def test_a_zone_abbreviation_needs_the_zone():
    table = "time,x\n2026-03-14 10:20 CET,1\n"
    with pytest.raises(UserError, match="--timezone"):
        read(table)
    assert read(table, timezone="Europe/Paris").items[0].time == T


@pytest.mark.parametrize(
    ("table", "times"),
    [
        ("x\n5\n6\n", [0, 1]),
        ("time,x\n0.1,5\n0.1,6\n", [0.1, 0.1]),
        ("Time (ms),x\n500,5\n1500,6\n", [0.5, 1.5]),
        ("time (s),x\n40000.00001,5\n", [40000.00001]),
        ("time,x\n23:59:00,5\n00:01:00,6\n00:02:00,7\n", [86340, 86460, 86520]),
        ("time,x\n17:00,5\n08:00,6\n21:00,7\n", [61200, 115200, 162000]),
        ("1773480000,5\n1773480001,6\n", [T, T + 1]),
    ],
)
def test_times_without_dates_or_names(table, times):
    assert [item.time for item in read(table).items] == times


def test_an_ambiguous_number_names_its_option():
    table = "x\ty\n1,234\t5\n"
    with pytest.raises(UserError, match=r"line 2: '1,234'.*--decimal"):
        read(table)
    assert read(table, decimal=",").items[0].values == [1.234, 5]
    assert read(table, decimal=".").items[0].values == [1234, 5]
    assert read(table + "2\t0,5\n").items[0].values == [1.234, 5]


def test_one_column_of_decimal_commas():
    assert [item.values for item in read("Level\n4,5\n4,75\n").items] == [[4.5], [4.75]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_wrong_encoding_names_its_option(encoding):
    content = CLEAN.replace("oven", "Küche").encode(encoding)
    with pytest.raises(UserError, match=r"line \d.*--encoding"):
        read(content, key="device")
    assert read(content, key="device", encoding=encoding).items[1].source == "Küche"


def test_a_bad_byte_far_down_costs_one_row():
    found = read(b"k,x\n" + b"a,1\nb,1\n" * 200 + b"\xfc,2\na,3\n", key="k")
    assert found.rows[-2:] == ["bad-encoding", ("a", 401, {"x": 3})]
    assert "--encoding" in found.notes


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Total,,5,1382", "bad-time"),
        ("2026,oven,1,2", "bad-time"),
        ("nan,oven,1,2", "bad-time"),
        ("2026-03-14T09:20:30Z,,1,2", "no-key"),
        ("2026-03-14T09:20:30Z,oven,,n/a", "no-value"),
        ("2026-03-14T09:20:30Z,oven,4,5,90", "malformed"),
        ('"2026-03-14T09:2', "bad-time"),
        pytest.param("9" * (2 * MAX_LINE + 9), "oversized", id="long"),
    ],
)
def test_a_bad_row_is_counted_and_costs_no_other(row, reason):
    found = read(HEADER + BODY[0] + row + "\n" + "".join(BODY[1:]), key="device")
    assert found.rows == [ROWS[0], reason, *ROWS[1:]]
    assert found.places == [f"log0.csv line {line}" for line in (2, 3, 4, 5)]


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "#DIV/0!", "-127", "3.4e38"])
def test_a_cell_with_no_reading_is_left_out(cell):
    assert read(CLEAN.replace("4.5", cell), key="device").rows[0][2] == {"power": 1200.5}


def test_words_in_a_column_of_numbers_are_mentioned():
    assert "line 2: 'about 4' in 'temp'" in read(CLEAN.replace("4.5", "about 4")).notes


def test_a_column_that_starts_empty_is_still_read():
    assert read("x,y\n" + "1,\n" * 500 + "2,3\n").rows[-1][2] == {"x": 2, "y": 3}


def test_features_are_those_of_live_messages_but_never_none():
    found = read("id,rssi,state,power,truth,room\n7,90,ON,5,a,hall\n", label="truth")
    assert (found.rows, found.labels) == ([("table", 0, {"state": 1, "power": 5})], ["a"])
    assert "'room'" in found.notes and "'rssi'" in found.notes
    assert read("time,rssi\n1,90\n").rows == [("table", 1, {"rssi": 90})]


def test_settings_choose_and_name():
    found = read(CLEAN, source="old", rename={"old": "new"}, fields=("Power",))
    assert found.rows[0] == ("new", T, {"Power": 1200.5})
    assert read(CLEAN, ignore=("TEMP",)).items[0].names == ("power",)
    assert read("x,X,ENERGY.Power\n1,2,3\n").items[0].names == ("x", "x 2", "ENERGY.Power")


def test_row_numbers_are_told_from_measurements_of_the_same_name():
    assert read("Index,NO\n1,12\n2,15\n3,11\n").items[0].names == ("no",)


def test_a_first_column_of_topics_is_still_a_table():
    found = read("topic,x\n" + "home/Back room,1\n" * 3, key="topic")
    assert found.rows[0] == ("home/Back room", 0, {"x": 1})


def test_a_cell_that_reads_time_is_not_the_header():
    assert read("service,x\ntime,1\nhttp,2\ntime,3\n").numbers == [1, 2, 3]


@pytest.mark.parametrize(
    "given", [{"key": "tmp"}, {"time": "tmp"}, {"label": "tmp"}, {"ignore": ("tmp",)}], ids=str
)
def test_a_wrong_column_suggests_the_nearest(given):
    with pytest.raises(UserError, match="did you mean 'temp'"):
        read(CLEAN, **given)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        (HEADER, "no rows"),
        ("time,a,b\n1,x,y\n", "no column of numbers.*--entity"),
        ("a," * 2000 + "\n" + "1," * 2000, "limit of 1,024"),
        (json.dumps([{"x": 1}, {"x": 2}], indent=2), "one object on each line"),
    ],
    ids=range(5),
)
def test_an_unusable_file_says_why(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_newest_first_reads_as_oldest_first():
    found = read(HEADER + "".join(reversed(BODY)), key="device")
    assert (found.rows, found.numbers) == (ROWS, [3, 2, 1])
    assert found.places[0] == "log0.csv line 4"


@pytest.mark.parametrize("each", [3, 400])
def test_rows_grouped_by_source_are_interleaved(each):
    table = "time,k,x\n" + "".join(f"{t},{k},1\n" for k in "ab" for t in range(each))
    found = [(item.time, item.source) for item in read(table, key="k").items]
    assert found == [(t, k) for t in range(each) for k in "ab"]


def test_rows_run_on_across_files_past_an_empty_one():
    found = read("x\n5\n", "", "X;y\n6;7\n")
    assert found.rows == [("table", 0, {"x": 5}), ("table", 1, {"x": 6, "y": 7})]
    assert "log1.csv holds no rows" in found.notes


def test_a_cut_gzip_gives_what_came_before():
    found = read(gzip.compress(minutes(5000, "%F %T").encode())[:-5000])
    assert 1000 < len(found.items) < 5000 and "cut off" in found.notes


def test_browsing_tables():
    table = "Who;Site;truth\npc;https://a.example/x?q;home\ntv;b.example;\nKüche;time;\n;c;\n"
    found = read(table, kind="browsing", entity="who", value="site", label="truth", exclude=("tv",))
    assert found.items[::2] == [Visit("pc", 0, "a.example"), Visit("Küche", 2, "time")]
    assert [item.reason for item in found.items[1::2]] == ["excluded", "empty"]
    assert found.labels[:2] == ["home", None]
    assert read("client,domain\npc,a\npc,7\ntv,b\n", kind="browsing").items[0] == Visit(
        "pc", 0, "a"
    )
    with pytest.raises(UserError, match="--entity column 'woh'; did you mean 'who'"):
        read(table, kind="browsing", entity="woh", value="site")


def test_json_lines():
    lines = (
        '{"Time":"2026-03-14T09:20:00","id":"a","ENERGY":{"Power":[5,6]},"rssi":-70,"y":1}\n'
        "not json\n"
        '{"Time":"2026-03-14T09:21:00","id":"b","late":"ON","gone":null,"y":0}\n'
    )
    found = read(lines, key="id", label="y")
    first = ("a", T, {"ENERGY.Power.0": 5, "ENERGY.Power.1": 6})
    assert found.rows == [first, "malformed", ("b", T + 60, {"late": 1})]
    assert found.labels == ["1", None, "0"]


HOME_ASSISTANT = """entity_id,state,last_changed,current_temperature
sensor.plug_power,88,2026-03-14T09:20:00.000Z
sensor.plug_power,unavailable,2026-03-14T09:21:00.000Z
sensor.plug_power,90,2026-03-14T09:22:00.000Z
sensor.plug_current,0.4,2026-03-14T09:20:00.000Z
climate.hall,heat,2026-03-14T09:21:00.000Z,19.5
"""


def test_home_assistant_history_is_sorted_by_time():
    assert read(HOME_ASSISTANT).rows == [
        "no-value",
        ("sensor.plug_power", T, {"value": 88}),
        ("sensor.plug_current", T, {"value": 0.4}),
        ("climate.hall", T + 60, {"current_temperature": 19.5}),
        ("sensor.plug_power", T + 120, {"value": 90}),
    ]


def test_exports_are_known_by_retyped_headers():
    retyped = HOME_ASSISTANT.replace("entity_id,state,last_changed", "Entity ID,STATE,Last Changed")
    assert read(retyped).rows == read(HOME_ASSISTANT).rows
    retyped = INFLUX_2.replace("_time,_value,_field,_measurement", "Time,Value,Field,Measurement")
    assert read(retyped).rows == read(INFLUX_2).rows


def test_entities_can_be_mapped_to_a_live_device_and_its_fields():
    rename = {"sensor.plug_power": "plug#power", "sensor.plug_current": "plug#current"}
    assert read(HOME_ASSISTANT, rename=rename).rows[1] == ("plug", T, {"power": 88, "current": 0.4})


INFLUX_2 = """#group,false,false,true,true,false,false,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string
#default,_result,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,host
,,0,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-14T09:20:00Z,90,battery,air,7
,,1,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-14T09:20:00Z,20.5,temp,air,7
,,1,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-14T09:21:00Z,21,temp,air,7

#group,false,false,true,true,false,false,true,true,true
,result,table,_start,_stop,_time,_value,_measurement,_field,host
,,2,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-14T09:20:00Z,600,air,co2,7
"""
INFLUX_1 = """name,time,co2,host,temp
air,1773480060000000000,,pi,21
name,time,co2,host,temp
air,1773480000000000000,600,pi,20.5
"""


@pytest.mark.parametrize(
    ("export", "key", "source"),
    [(INFLUX_2, (), "air/7"), (INFLUX_2, "host", "7"), (INFLUX_1, (), "air/pi")],
    ids=["2", "2 with a key", "1"],
)
def test_influx_exports_are_sorted_and_pivoted(export, key, source):
    expected = [(source, T, {"temp": 20.5, "co2": 600}), (source, T + 60, {"temp": 21})]
    assert read(export, key=key, ignore=("battery",)).rows == expected


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "sorted"])
def test_memory_does_not_grow_with_the_rows(tmp_path, step):
    def peak(rows):
        path = tmp_path / "log.csv"
        path.write_text("time,x\n" + "".join(f"{10**9 + n * step},{n}\n" for n in range(rows)))
        tracemalloc.start()
        assert (
            sum(1 for _ in Recording([path], config.StreamConfig(topics=("#",)), ReadOptions()))
            == rows
        )
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) * 1.2 > peak(20_000)


@given(
    st.lists(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from([(",", "."), ("\t", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_survive_exactly(rows, marks):
    separator, mark = marks
    rows.append([0.5, 0.5])
    lines = [["a", "b"], *([repr(x).replace(".", mark) for x in row] for row in rows)]
    assert [item.values for item in read("\n".join(map(separator.join, lines))).items] == rows


PIECES = [*',;\t"\n\n\n{}:-. \0é', "time", "x", "1", "2.5", "1e400", "03/04/2026", "9:20", "a/b"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["", CLEAN]))
def test_any_text_gives_finite_readings_or_a_message(noise, start):
    try:
        items = read(start + noise).items
    except UserError as error:
        assert "log0.csv" in str(error)
    else:
        assert all(math.isfinite(x) for item in items for x in getattr(item, "values", ()))


def test_a_column_that_changes_its_unit_is_refused():
    with pytest.raises(UserError, match="line 4: 'oven' mixes W and kW"):
        read("oven,air\n900 W,20 °C\n0,21 °C\n1.2 kW,22 °C\n")
    rows = read("device,value\noven,900 W\nair,20 °C\n", key="device").rows
    assert [fields for _, _, fields in rows] == [{"value": 900}, {"value": 20}]


def test_lines_that_are_no_table_get_a_hint():
    with pytest.raises(UserError, match=r"no commas.*--kind browsing"):
        read("Mar  4 09:20:00 dnsmasq[611]: query[A] example.com from 192.0.2.31\n" * 2)
