import json
import time

import msgspec
import pytest

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.evaluation.expectation import Expectation
from edgeclust.events import Event, Field, timestamp
from edgeclust.formats.outputs.encoding import json_line
from edgeclust.runtime.replay.replay_publisher import ReplayPublisher
from tests.devices import fridge
from tests.rig import cli, json_lines, until


def event(second, message="odd", **more):
    where = {"stream": "s", "source": "a", "time": timestamp(second)}
    return Event(**{"id": str(second), "type": "anomaly", "message": message} | where | more)


def compared(saved, run):
    expectation = Expectation(map(json_line, saved), "saved")
    for each in run:
        expectation.event(each)
    return expectation


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "fridge.csv"
    rows = (
        f"{p['ts']},{p['power']},{p['volts']}\n" for _, p in fridge(4000, fault=range(3500, 3560))
    )
    path.write_text("timestamp,power,volts\n" + "".join(rows))
    return path


def test_ids_order_and_the_spelling_of_numbers_do_not_matter():
    saved = [event(1, fields=[Field("x", 412.0)]), event(2)]
    assert compared(saved, [event(2, id="other"), event(1, fields=[Field("x", 412)])]).is_met


def test_a_repeat_does():
    assert not compared([event(1)], [event(1), event(1)]).is_met
    assert not compared([event(1), event(1)], [event(1)]).is_met


def test_differences_are_told_in_order_of_time():
    saved, run = [event(1, score=2.0), event(3, "lost")], [event(1, score=2.5), event(2, "extra")]
    assert list(compared(saved, run).differences()) == [
        "changed     1970-01-01T00:00:01Z s/a anomaly",
        "    - score: 2.0",
        "    + score: 2.5",
        "unexpected  1970-01-01T00:00:02Z s/a anomaly: extra",
        "missing     1970-01-01T00:00:03Z s/a anomaly: lost",
    ]


@pytest.mark.parametrize("line", [b"{", b"[]", b'{"type": "anomaly"}', b'{"id": "\xff"}'])
def test_a_line_that_is_no_event_is_named(line):
    with pytest.raises(UserError, match="saved line 3 is not an event"):
        Expectation([json_line(event(1)), b"\n", line], "saved")


def test_expect_passes_a_rerun_and_fails_a_change(table, tmp_path):
    saved = tmp_path / "events.jsonl"
    saved.write_text(events := cli("replay", table).stdout)
    assert "events match" in cli("replay", table, "--expect", saved).stderr
    first, rest = events.split("\n", 1)
    saved.write_text(rest)
    said = cli("replay", table, "--expect", saved, expect=1).stderr
    assert f"unexpected  {json.loads(first)['time']}" in said


def test_an_output_never_replaces_an_input(table, tmp_path):
    saved = tmp_path / "events.jsonl"
    saved.write_bytes(json_line(event(1)))
    cli("replay", table, "--expect", saved, "--scores", saved, expect=2)
    assert saved.read_bytes() == json_line(event(1))


@pytest.mark.parametrize("options", ["--speed 2", "--publish --speed nan", "--horizon 5"])
def test_options_that_cannot_work_are_refused(table, any_broker, options):
    assert (
        "--" in cli("replay", table, "--broker", any_broker.url, *options.split(), expect=2).stderr
    )


def test_events_are_published_only_when_asked(table, any_broker, peer):
    listener, options = peer(any_broker), ("--broker", any_broker.url, "--set", "mqtt.node=n")
    cli("replay", table, *options, expect=2)
    printed = json_lines(cli("replay", table, *options, "--publish").stdout)
    until(lambda: len(listener.messages) >= len(printed) > 0)
    assert [json.loads(message.payload) for message in listener.messages] == printed
    assert any(m.topic.startswith("edgeclust/n/anomaly/default/") for m in listener.messages)
    assert not peer(any_broker).messages


def test_speed_keeps_the_recorded_pace_in_the_configured_encoding(any_broker, peer):
    listener = peer(any_broker)
    with ReplayPublisher(config.Mqtt(url=any_broker.url, encoding="msgpack"), speed=1000) as sender:
        began = time.monotonic()
        for second in 10**9, 10**9 + 200, 10**9 + 100, 10**9 + 300:
            sender.event(event(second))
        assert time.monotonic() - began >= 0.3
    until(lambda: len(listener.messages) == 4)
    assert msgspec.msgpack.decode(listener.messages[0].payload, type=Event) == event(10**9)
