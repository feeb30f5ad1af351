"""Secrets and positions reach no model, however they come. Their look-alikes do."""

import json
import tracemalloc

import pytest

from edgeclust.config import StreamConfig
from edgeclust.runtime.intake import Intake
from tests.formats.test_decoder import decoder, message, read
from tests.rig import cli, json_lines

X = 48.1234
PRIVATE = (
    "pin PIN pin_code pinCode PINCode action_code code user_code userCode.1 alarm_code password "
    "wifi_passwd passcode token accessToken api_key apikey key network_key.0 secret otp lock.pin_2 "
    "users.1.pin_code pin_code.guest lat lon lng long Latitude longitude latitudeDeg lat_e7 GPSLat "
    "gps.lat gps_1.altitude location.0 location.x coordinates.1 position.0 latitude.value geohash"
)
HONEST = (
    "pin4 pin_17 pins.3 gpio.pin pin_state pin_voltage error_code errorCode error.code fault_code "
    "status_code weather_code position cover.position position.x position_1 latency lat_ms "
    "keypad_battery_temperature key1 keys spin ping encoder altitude heading elevation platform "
    "longpush long_term_average token_count password_attempts location.temperature turkey"
)


def values(topic, payload, **settings):
    records = [each for each in read(topic, payload, **settings) if not isinstance(each, str)]
    return [value for _, fields in records for value in fields.values()]


def uplink(body):
    return "v3/app/devices/tracker/up", {"uplink_message": {"decoded_payload": body}}


@pytest.mark.parametrize("name", PRIVATE.split())
def test_a_private_field_is_learned_only_if_named_exactly(name):
    payload = {name: X, "power": 5}
    for fields in ((), ("*",), ("power", f"{name}*")):
        assert values("site/thing", payload, fields=fields) == [5]
    assert values("site/thing", payload, fields=(name.upper(),)) == [X]


@pytest.mark.parametrize("name", HONEST.split())
def test_a_look_alike_is_kept(name):
    assert values("site/thing", {name: X}) == [X]


def test_a_keypads_battery_is_no_secret():
    assert values("site/lock", {"keypad_battery": 80}, fields=("*",)) == [80]


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("site/lock/pin", X),
        ("site/lock/pin/state", X),
        ("site/lock/pin", {"value": X}),
        ("zwave/door/99/0/userCode/1", {"time": 1, "value": str(X)}),
        ("keypad/sensor/code/state", X),
        ("homeassistant/sensor/car_latitude/state", X),
        ("homie/van/gps/lon", X),
        ("car/location", [X, X]),
        ("car/latitude", {"device": "van", "value": X}),
        ("owntracks/pat/phone", {"_type": "location", "lat": X, "alt": X, "vel": X, "acc": X}),
        ("teslamate/cars/1/latitude", X),
        ("teslamate/cars/1/heading", X),
        ("teslamate/cars/1/active_route_longitude", X),
        ("teslamate/cars/1/location", {"latitude": X, "longitude": X}),
        ("N/c0ffee/gps/0/Position/Latitude", {"value": X}),
        ("N/c0ffee/gps/0/Altitude", {"value": X}),
        uplink({"latitude": X, "longitude": X, "altitude": X}),
        uplink({"messages": [[{"type": "Latitude", "measurementValue": X}]]}),
        uplink({"messages": [[{"measurementId": "4197", "measurementValue": X}]]}),
        ("senml", [{"bn": "urn:dev:van:", "n": "lat", "v": X}]),
        ("senml", [{"bn": "urn:dev:van", "u": "lon", "v": X}]),
        ("influx", f"van lat={X}"),
        ("influx", f"latitude,car=1 value={X}"),
    ],
)
def test_no_private_value_is_read_from_these(topic, payload):
    for fields in ((), ("*",), ("value",)):
        assert X not in values(topic, payload, fields=fields)


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("esp/gpio/pin/4", X),
        ("esp/readings", {"pin": 4, "value": X}),
        ("home/location/1", X),
        ("home/location/kitchen/temperature", X),
        ("zigbee2mqtt/secret garden", {"temperature": X}),
        ("zigbee2mqtt/car key", {"temperature": X}),
        ("shellies/blind/roller/0/pos", X),
        ("teslamate/cars/1/inside_temp", X),
        ("sensors", {"type": "temperature", "value": X}),
    ],
)
def test_these_are_still_read(topic, payload):
    assert values(topic, payload) == [X]


def test_a_topic_level_can_be_asked_for_but_not_by_its_group_or_a_new_name():
    topic = "teslamate/cars/1/latitude"
    assert values(topic, X, fields=("latitude",)) == [X]
    assert values(topic, X, rename={topic: "north"}) == []
    assert values("van", {"gps": {"lat": X, "speed": 3}}, fields=("gps",)) == [3]


def test_a_private_tag_stays_out_of_the_sources_name():
    assert read("t", f"van,lat={X},pin=4 speed=3") == [("t/van/pin=4", {"speed": 3})]


def test_a_sparkplug_metric_is_screened():
    payload = pytest.importorskip("edgeclust.formats.messages.sparkplug").payload_class()()
    for name, value in ((b"Location/Latitude", X), (b"Flow", 5)):
        payload.metrics.add(name=name, double_value=value)
    assert values("spBv1.0/plant/NDATA/truck", payload.SerializeToString()) == [5]


def test_an_explanation_gives_the_reason_and_not_the_value():
    (told,) = decoder().explain(message("lock", {"pin": 738291, "lat": X, "power": 5}))
    assert (told.numbers, told.dropped) == ({"power": 5}, {"pin": "secret", "lat": "position"})


TIME = "2026-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"time,Latitude (deg),pinCode,power\n{TIME},{X},{X},5", []),
        (f"time,lat,battery\n{TIME},{X},5", []),
        (f"time,what,value\n{TIME},latitude,{X}\n{TIME},power,5", ["--key", "what"]),
        (json.dumps({"time": TIME, "gps": {"lat": X}, "power": 5}), []),
        (f"entity_id,state,last_changed\nsensor.latitude,{X},{TIME}\nsensor.power,5,{TIME}", []),
        (f"_time,_measurement,_field,_value,lat\n{TIME},van,power,5,{X}", []),
    ],
)
def test_a_tables_private_columns_are_left_out(tmp_path, text, options):
    (path := tmp_path / "table").write_text(text + "\n")
    told = cli("decode", path, *options).stdout
    assert str(X) not in told
    assert [value for line in json_lines(told) for value in line.get("numbers", {}).values()] == [5]


def test_a_table_of_nothing_else_says_how_to_learn_it(tmp_path):
    (path := tmp_path / "track.csv").write_text(f"time,lat,lon\n{TIME},{X},{X}\n")
    assert "name it in `fields`" in cli("replay", path, expect=2).stderr


def test_long_topics_do_not_fill_the_memory():
    intake = Intake({"all": StreamConfig(topics=("#",))})
    tracemalloc.start()
    for number in range(300):
        assert intake.route(f"{number}/{'x' * 60_000}").decoders
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3_000_000
