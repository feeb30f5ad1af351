import json

import pytest
from click.testing import CliRunner

from edgeclust.cli.decode import command
from tests.rig import cli, json_lines


def decode(tmp_path, name, text, *options):
    (tmp_path / name).write_text(text)
    result = CliRunner().invoke(command, [str(tmp_path / name), *options], catch_exceptions=False)
    return json_lines(result.stdout)


def recording(*messages):
    return "".join(f"1773480005.0\t0\t{topic}\t{text.encode().hex()}\n" for topic, text in messages)


def test_it_shows_what_was_used_and_why_the_rest_was_not(tmp_path):
    body = json.dumps({"power": 88, "linkquality": 76, "last_seen": 1773480000000})
    traffic = recording(("zigbee2mqtt/plug", body), ("zigbee2mqtt/plug/set", "{}"))
    reading, skipped = decode(tmp_path, "traffic.log", traffic)
    assert reading == {
        "row": 1,
        "topic": "zigbee2mqtt/plug",
        "stream": "default",
        "source": "plug",
        "time": "2026-03-14T09:20:00Z",
        "numbers": {"power": 88, "linkquality": 76},
        "used": ["power"],
        "features": ["power"],
        "kinds": {"power": {"kind": "measurement", "why": "no other rule fits"}},
        "dropped": {"linkquality": "link quality", "last_seen": "clock"},
    }
    assert (skipped["row"], skipped["skip"]) == (2, "command")


def test_it_shows_visits(tmp_path):
    line = "Mar 14 09:20:00 dnsmasq[611]: query[A] example.com from 192.0.2.31"
    [visit] = decode(tmp_path, "dns.log", recording(("dns", line)), "--kind", "browsing")
    assert (visit["entity"], visit["value"]) == ("192.0.2.31", "example.com")


def test_it_shows_table_rows(tmp_path):
    table = "timestamp,room,level\n1773480000,loft,2\n"
    [row] = decode(tmp_path, "table.csv", table, "--key", "room")
    assert (row["source"], row["numbers"], row["used"]) == ("loft", {"level": 2}, ["level"])


def test_a_plain_table_keeps_every_column(tmp_path):
    (line,) = decode(tmp_path, "table.csv", "a,b,c,d,e,f\n1,2,3,4,5,6\n")
    assert list(line["used"]) == list("abcdef")


def test_a_long_quoted_cell_stays_one_cell(tmp_path):
    (line,) = decode(tmp_path, "table.csv", f'note,level\n"{"x" * 200_000}, 7",2\n')
    assert line["numbers"] == {"level": 2}


def test_clocks_under_other_names_are_no_features(tmp_path):
    clocks = dict.fromkeys(("tst", "unixtime", "frame_time", "last_update"), 1773480000)
    traffic = recording(("shed", json.dumps(clocks | {"run_time": 4})))
    assert decode(tmp_path, "traffic.log", traffic)[0]["used"] == ["run_time"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_goes_to_the_configured_stream_of_its_kind(tmp_path, order):
    streams = [
        '[streams.home]\ntopics = ["home/#"]\n',
        '[streams.dns]\ntopics = ["dns"]\nkind = "browsing"\nexclude = ["ann"]\n',
    ]
    (tmp_path / "both.toml").write_text("".join(streams[::order]))
    both = "--config", str(tmp_path / "both.toml")
    [row] = decode(tmp_path, "table.csv", "level\n2\n", *both)
    assert (row["stream"], row["used"]) == ("home", ["level"])
    for options in (["--kind", "browsing"], ["--entity", "user"], ["--stream", "dns"]):
        [row] = decode(tmp_path, "visits.csv", "user,site\nann,example.com\n", *both, *options)
        assert (row["stream"], row["skip"]) == ("dns", "excluded")
    [row] = decode(tmp_path, "traffic.log", recording(("shed", "2")), *both, "--topic", "shed")
    assert (row["stream"], row["used"]) == ("home", ["value"])


def test_a_dash_is_not_taken_for_an_output_file(tmp_path):
    (tmp_path / "table.csv").write_text("level\n2\n")
    done = cli("replay", "table.csv", "--scores", "-", cwd=tmp_path, expect=2)
    assert "/dev/stdout" in done.stderr
