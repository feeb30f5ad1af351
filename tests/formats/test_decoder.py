"""The decoder's guesses, and the settings that override them."""

import json

import msgpack
import pytest

from edgeclust.config import StreamConfig
from edgeclust.errors import UserError
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.formats.messages.sources import MAX_CLAIMS, MAX_SOURCE_LENGTH
from edgeclust.records import Message, Reading, Skip
from edgeclust.state import pack, unpack

NOW = 1_773_480_000.0


def decoder(**settings):
    return Decoder(StreamConfig(topics=("#",), **settings))


def message(topic, payload):
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    return Message(NOW, topic, payload)


def read(topic, payload, using=None, **settings):
    """Each record as (source, fields), or its reason for being skipped."""
    using = using or decoder(**settings)
    first, cached = (using.decode(message(topic, payload)) for _ in range(2))
    assert first == cached
    return [
        r.reason if isinstance(r, Skip) else (r.source, dict(zip(r.names, r.values, strict=True)))
        for r in first
    ]


@pytest.mark.parametrize(
    ("payload", "fields"),
    [
        ({"a": {"b": [1, 2.5]}, "note": "text"}, {"a.b.0": 1, "a.b.1": 2.5}),
        (msgpack.packb({"a": 1, 7: 2.5, "raw": b"\0"}), {"a": 1, "7": 2.5}),
        (msgpack.packb(2.5), {"value": 2.5}),
        (" 21.5\n", {"value": 21.5}),
        (b"+21.5\0", {"value": 21.5}),
        ('"OFF"', {"value": 0}),
        ([1, 2], {"0": 1, "1": 2}),
        (b'\xef\xbb\xbf{"a":1}', {"a": 1}),
        ('{"a":nan,"b":-inf,"c":3.4e38,"d":1}', {"d": 1}),
        ({"a": 10**400, "b": 1}, {"b": 1}),
        ({"a.b": 1, "a": {"b": 2}}, {"a.b": 2}),
        ({"rms": 2, "waveform": [0] * 4096}, {"rms": 2}),
        ({"fields": 3, "metrics": [1]}, {"fields": 3, "metrics.0": 1}),
        ({"temp_c": 20, "temp_f": 68, "uptime": 5, "fw_version": "1.2"}, {"temp_c": 20}),
        ({"temp_f": 68, "wifi": {"rssi": -60}}, {"temp_f": 68}),
        ({"power": -127, "temperature": -127}, {"power": -127}),
    ],
)
def test_payloads_on_any_topic(payload, fields):
    assert read("shed/rig", payload) == [("shed/rig", fields)]


@pytest.mark.parametrize(
    ("topic", "reason"),
    [
        ("edgeclust/pi/stats", "own-output"),
        ("ha/sensor/edgeclust_freezer_score/state", "own-output"),
        ("anything/binary_sensor/edgeclust_freezer_problem/state", "own-output"),
        ("$SYS/broker/load/bytes/sent/1min", "metadata"),
        ("homeassistant/sensor/0x01/power/config", "metadata"),
        ("homeassistant/device/plug/config", "metadata"),
        ("tasmota/discovery/0A0B0C/sensors", "metadata"),
        ("zigbee2mqtt/hall/lamp/set/brightness", "command"),
        ("cmnd/washer/Dimmer", "command"),
        ("garage/switch/pump/command", "command"),
        ("rtl_433/attic/devices/Nexus-TH/2/173/humidity", "duplicate"),
        ("shellies/shellyht-0A/temperature_f", "no-features"),
        ("shed/rig/rssi", "no-features"),
    ],
)
def test_topics_that_hold_no_reading(topic, reason):
    assert read(topic, "12") == [reason]


def test_bare_siblings_join_only_if_they_name_quantities():
    assert read("plant/pump3/flow", "2") == [("plant/pump3", {"flow": 2})]
    assert read("zigbee2mqtt/plug/power", "2") == [("plug", {"power": 2})]
    assert read("home/sensor/loft/humidity", "2") == [("home/sensor/loft", {"humidity": 2})]
    assert read("plant/flow/pump3", "2") == [("plant/flow/pump3", {"value": 2})]
    assert read("plant/temp1", "2") == [("plant/temp1", {"value": 2})]
    assert read("plant/pump3/nox", "2", fields=("nox",)) == [("plant/pump3", {"nox": 2})]
    assert read("plant/pump3/flow", "2", format="json") == [("plant/pump3/flow", {"value": 2})]


def test_a_shared_topic_is_split_by_device():
    batch = [{"device_id": "a", "x": 1}, {"device_id": 7, "x": 2}]
    assert read("hub", batch) == [("hub/a", {"x": 1}), ("hub/7", {"x": 2})]
    assert read("hub/a", batch[0]) == [("hub/a", {"x": 1})]


def test_a_batch_of_lines_loses_only_its_bad_line():
    lines = "# comment\ncpu,b=2,a=1 load=1e3,up=F\ncpu load=\ncpu,a=1,b=2 load=2u 17\n"
    source = "metrics/cpu/a=1,b=2"
    expected = [(source, {"load": 1000, "up": 0}), "malformed", (source, {"load": 2})]
    assert read("metrics", lines) == expected


def test_a_batch_of_telegraf_metrics():
    metrics = [{"name": "disk", "tags": {"at": at}, "fields": {"used": 1}} for at in "ab"]
    expected = [("nas/disk/at=a", {"used": 1}), ("nas/disk/at=b", {"used": 1})]
    assert read("nas", {"metrics": metrics}) == expected


def test_a_senml_pack_spans_devices_and_instants():
    pack = [
        {"bn": "a/", "n": "x", "v": 2, "t": -1},
        {"n": "x", "v": 1, "t": -2},
        {"bn": "b/", "n": "x", "v": 3},
    ]
    assert decoder(time="t").decode(message("hub", pack)) == [
        Reading("hub/a", NOW - 2, ("a/x",), [1], dialect=""),
        Reading("hub/a", NOW - 1, ("a/x",), [2], dialect=""),
        Reading("hub/b", NOW, ("b/x",), [3], dialect=""),
    ]


def test_namesakes_stay_apart_after_a_restart():
    topics = ["zigbee2mqtt/washer", "tele/washer/SENSOR", "zigbee2mqtt_shed/washer", "washer"]
    first, second = decoder(), decoder()
    names = [read(topic, {"x": 1}, first)[0][0] for topic in topics]
    assert names == ["washer", "washer (tele)", "washer (zigbee2mqtt_shed)", "washer (topic)"]
    assert first.changed
    second.memory = unpack(pack(first.memory))
    assert [read(topic, {"x": 1}, second)[0][0] for topic in reversed(topics)] == names[::-1]
    assert not second.changed


def test_namesakes_stay_apart_when_no_more_names_are_remembered():
    crowded = decoder()
    for number in range(MAX_CLAIMS):
        crowded.decode(message(f"junk{number}", "1"))
    names = [read(topic, {"x": 1}, crowded)[0][0] for topic in ("zigbee2mqtt/washer", "washer")]
    assert names == ["washer (zigbee2mqtt)", "washer"]


def test_long_names_are_cut_but_stay_distinct():
    names = {read("n" * 300 + end, "1")[0][0] for end in "ab"}
    assert [len(name) for name in names] == [MAX_SOURCE_LENGTH] * 2


def test_fields_and_ignore_override_the_guesses():
    body = {"battery": 80, "ENERGY": {"Power": [1, 2], "Voltage": 230}}
    power = {"ENERGY.Power.0": 1, "ENERGY.Power.1": 2}
    assert read("t", body, fields=("battery", "power")) == [("t", {"battery": 80} | power)]
    assert read("t", body, ignore=("volt*", "battery")) == [("t", power)]
    assert read("t", body, fields=("pow",)) == ["no-features"]


def test_key_and_rename_override_the_source():
    body = {"unit": {"line": 4, "tag": "b"}, "x": 1}
    assert read("t", body, key=("unit.line", "unit.tag")) == [("4/b", {"x": 1})]
    assert read("t", {"x": 1}, key="unit") == [("t", {"x": 1})]
    assert read("zigbee2mqtt/0x01", {"x": 1}, rename={"0x01": "loft"}) == [("loft", {"x": 1})]


def test_format_reaches_a_device_under_another_base_topic():
    assert read("zb/plug", {"power": 1}, format="zigbee2mqtt") == [("plug", {"power": 1})]
    assert read("zb/bridge/health", {"x": 1}, format="zigbee2mqtt") == ["metadata"]
    assert read("casa/sensor/a/state", "1", format="statestream") == [("sensor.a", {"value": 1})]
    assert read("tele/a/STATE", {"x": 1}, format="json") == [("tele/a/STATE", {"x": 1})]
    assert read("t", b"\x31", format="msgpack") == [("t", {"value": 49})]


@pytest.mark.parametrize(
    ("stated", "time"),
    [
        (NOW - 5, NOW - 5),
        (int(NOW) * 1000, NOW),
        (f"{int(NOW)}000000000", NOW),
        (0, 0),
        (12.5, 12.5),
        ("2026-03-14T10:20:00", NOW),
        ("2026-03-14 09:20:00Z", NOW),
        (NOW + 90_000, None),
        (-1e15, None),
        ("nan", None),
        ("soon", None),
        (True, None),
        (None, None),
    ],
)
def test_a_named_time_field_is_the_clock(stated, time):
    timed = decoder(time="at", timezone="Europe/Berlin")
    timed.decode(message("t", {"at": NOW, "x": 1}))
    expected = Skip("bad-time") if time is None else Reading("t", time, ("x",), [1], dialect="")
    for each in (timed, decoder(time="at", timezone="Europe/Berlin")):
        assert each.decode(message("t", {"at": stated, "x": 1})) == [expected]


@pytest.mark.parametrize(
    ("settings", "hint"), [({"format": "tasmotta"}, "'tasmota'"), ({"timezone": "CEST"}, "Europe/")]
)
def test_a_wrong_setting_suggests_the_fix(settings, hint):
    with pytest.raises(UserError, match=hint):
        decoder(**settings)
