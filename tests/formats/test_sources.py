"""Each device is one source, each quantity one field, and no two share either."""

import pytest

from edgeclust.config import StreamConfig
from edgeclust.formats.messages import sparkplug
from edgeclust.formats.messages.visits import VisitDecoder
from edgeclust.records import Message, Skip, Visit
from edgeclust.state import pack, unpack
from tests.formats.test_decoder import NOW, decoder, message, read
from tests.formats.test_private import X, values
from tests.formats.test_sparkplug import INT16, payload
from tests.rig import cli, json_lines

ZWAVE = {"time": NOW * 1000, "value": 7}


@pytest.mark.parametrize(
    ("topic", "body", "source", "field"),
    [
        ("home/freezer/sensor/temperature/state", 7, "home/freezer", "temperature"),
        ("tasmota/washer/tele/SENSOR", {"x": 7}, "washer", "x"),
        ("washer/tele/SENSOR", {"x": 7}, "washer", "x"),
        ("zwave/cellar/plug/meter/endpoint_0/value/66049", ZWAVE, "cellar/plug", "power"),
        ("zwave/cellar/plug/meter/endpoint_0/value/65537", 7, "cellar/plug", "energy"),
        ("zwave/50/50/2/value/65538", ZWAVE, "50", "endpoint_2.produced.energy"),
        ("zwave/hall/5/49/0/Humidity", ZWAVE, "hall/5", "sensor_multilevel.Humidity"),
        ("dsmr/reading/phase_voltage_l1", 7, "dsmr", "phase_voltage_l1"),
        ("dsmr/consumption/gas/delivered", 7, "dsmr/gas", "delivered"),
        ("solar/114182912345/0/power", 7, "114182912345", "0.power"),
        ("solar/114182912345/2/yieldtotal", 7, "114182912345", "2.yieldtotal"),
        ("ems-esp/boiler_data", {"rettemp": 7, "ubauptime": 9}, "ems-esp/boiler_data", "rettemp"),
        ("frigate/porch/person", 7, "frigate/porch", "person"),
    ],
)
def test_a_devices_topics_give_its_name_and_field(topic, body, source, field):
    assert read(topic, body) == [(source, {field: 7})]


@pytest.mark.parametrize(
    ("topic", "reason"),
    [
        ("tasmota/washer/stat/POWER", "metadata"),
        ("v1/gateway/attributes", "metadata"),
        ("zwave/_CLIENTS/ZWAVE_GATEWAY-pi/status", "metadata"),
        ("zwave/hall/door_lock/user_code/endpoint_0/userCode/1", "metadata"),
        ("zwave/hall/49/111/0/eventData", "metadata"),
        ("zwave/hall/50/112/0/3", "metadata"),
        ("zwave/plug/switch_binary/endpoint_0/targetValue/set", "command"),
        ("zwave/plug/status", "availability"),
        ("zwave/5/49/0/Latitude", "no-features"),
        ("dsmr/day-consumption/electricity1", "duplicate"),
        ("solar/114182912345/radio/tx_request", "no-features"),
        ("solar/114182912345/cmd/power", "command"),
        ("solar/dtu/temperature", "metadata"),
        ("ems-esp/heartbeat", "metadata"),
        ("frigate/porch/detect/state", "metadata"),
        ("frigate/porch/audio/transcription", "metadata"),
    ],
)
def test_topics_that_hold_no_reading(topic, reason):
    assert read(topic, "12") == [reason]


@pytest.mark.parametrize("base", ["home/{}", "homeassistant/{}", "ha/site/{}"])
def test_namesake_entities_under_two_bases_stay_apart(base):
    topics = [f"{base.format(place)}/sensor/temperature/state" for place in ("garage", "freezer")]
    first, second = decoder(), decoder()
    names = [read(topic, 1, first)[0][0] for topic in topics]
    assert len(set(names)) == 2
    second.memory = unpack(pack(first.memory))
    assert [read(topic, 1, second)[0][0] for topic in topics[::-1]] == names[::-1]


@pytest.mark.parametrize(
    ("topic", "claims", "name"),
    [
        ("ha/states/sensor/flow/state", {"sensor.flow": "ha"}, "sensor.flow"),
        ("home/sensor/flow/state", {"sensor.flow": "home"}, "sensor.flow"),
        ("a/tele/SENSOR", {"a/tele/SENSOR": "topic"}, "a/tele/SENSOR"),
    ],
)
def test_a_name_that_was_right_is_kept(topic, claims, name):
    using = decoder()
    using.memory = {"names": claims}
    assert read(topic, {"x": 1}, using) == [(name, {"x": 1})]


@pytest.mark.parametrize("key", ["sensor_type", "type", "name", "measurement", "resourceName"])
def test_a_quantity_named_in_the_payload_is_the_field(key):
    using = decoder()
    for name in ("pressure", "speed"):
        assert read("plant", {key: name, "value": 2}, using) == [("plant", {name: 2})]


def test_named_quantities_may_come_in_any_order_and_repeat():
    items = [{"type": name, "value": at} for at, name in enumerate(("flow", "head", "flow"))]
    assert read("t", {"r": items[1::-1]}) == [("t", {"r.flow": 0, "r.head": 1})]
    assert read("t", {"r": items}) == [("t", {"r.flow": 0, "r.head": 1, "r.2.flow": 2})]


def test_a_value_keeps_its_name_where_the_label_is_useless_or_secret_or_settings_use_it():
    body = {"type": "flow", "value": 2}
    assert read("t", {"type": "float", "value": 2}) == [("t", {"value": 2})]
    assert read("t", {"key": "hunter", "value": 2}) == [("t", {"value": 2})]
    assert read("t", body, fields=("value",)) == [("t", {"value": 2})]
    assert read("t", body, key=("type",)) == [("flow", {"value": 2})]


@pytest.mark.parametrize(
    ("topic", "body"),
    [
        ("car/latitude", {"name": "van", "value": X}),
        ("door", {"pin": {"name": "guest", "value": X}}),
        ("door", {"user_codes": [{"name": "guest", "value": X}]}),
        ("door", {"name": "pin", "type": "guest", "value": X}),
        ("car", {"lat": 1, "altitude": {"type": "wgs", "value": X}}),
        ("senml", [{"n": "pin", "u": "count", "v": 1}, {"n": "pin", "u": "/", "v": X}]),
        ("v1/gateway/telemetry", {"van": [{"ts": 1, "values": {"lat": X, "pin": X}}]}),
    ],
)
def test_a_label_does_not_disguise_a_private_value(topic, body):
    assert X not in values(topic, body)


def test_a_thingsboard_gateway_gives_a_source_for_each_device():
    samples = [{"ts": (NOW - 9) * 1000, "values": {"x": 1}}, {"ts": NOW * 1000, "values": {"x": 2}}]
    sent = "v1/gateway/telemetry", {"A": samples, "B": [{"x": 3}]}
    assert read(*sent) == [("A", {"x": 1}), ("A", {"x": 2}), ("B", {"x": 3})]
    timed = decoder(time="ts").decode(message(*sent))
    assert [reading.time for reading in timed[:2]] == [NOW - 9, NOW]


def test_senml_units_tell_quantities_apart_across_packs_and_restarts():
    pack_of_two = [{"bn": "probe", "u": "Cel", "v": 20}, {"u": "%RH", "v": 50}]
    first, second = decoder(), decoder()
    assert read("t", pack_of_two, first) == [("t/probe", {"probe.Cel": 20, "probe": 50})]
    second.memory = unpack(pack(first.memory))
    alone = [{"bn": "probe", "u": "Cel", "v": 21}]
    assert read("t", alone, second) == [("t/probe", {"probe.Cel": 21})]


def test_a_sparkplug_templates_members_are_fields():
    def template(*members, **own):
        return {"template_value": {"metrics": members}, **own}

    head = {"name": b"head", "datatype": INT16, "int_value": 1}
    definition = {"name": b"Pump", "template_value": {"metrics": [head], "is_definition": True}}
    secret = {"name": b"Latitude", "double_value": X}
    birth = payload(definition, template(template(head, secret, name=b"out"), name=b"P1", alias=4))
    using = decoder()
    assert read("spBv1.0/g/NBIRTH/edge", birth, using) == [("edge", {"P1/out/head": 1})]
    data = payload(template(template({"name": b"head", "int_value": 0xFFFE}, name=b"out"), alias=4))
    assert read("spBv1.0/g/NDATA/edge", data, using) == [("edge", {"P1/out/head": -2})]
    assert sparkplug.read("spBv1.0/g/NDATA/other", data, {})[0] == [Skip("unknown-alias")]


def test_a_tyre_sensor_is_watched_only_once_it_is_given_a_name():
    tyre = {"type": "TPMS", "model": "Acme", "id": "0a0b", "pressure_PSI": 33}
    assert read("rtl_433/pi/events", tyre) == ["passing"]
    assert read("home/gw/RTL_433toMQTT/Acme/0a0b", tyre) == ["passing"]
    ours = read("rtl_433/pi/events", tyre, rename={"Acme/0a0b": "spare"})
    assert ours == [("spare", {"pressure_PSI": 33})]


@pytest.mark.parametrize(
    ("topic", "body", "kept"),
    [
        ("van/sensor/battery_voltage/state", 12.8, ["battery_voltage"]),
        ("site/ups", {"battery": 80, "load": 3}, ["battery", "load"]),
        ("rtl_433/pi/events", {"model": "A", "battery_V": 3, "x": 1}, ["battery_V", "x"]),
        ("meter", {"a": 123456789012345678, "b": "123456789012345678", "RECORD": 5, "x": 1}, ["x"]),
    ],
)
def test_batteries_are_kept_and_housekeeping_dropped(topic, body, kept):
    assert list(read(topic, body)[0][1]) == kept


def test_every_word_of_an_enum_is_read():
    def numbers(name, *states):
        return [values("zigbee2mqtt/valve", {name: state}) for state in states]

    off, heat, cool, unknown = numbers("system_mode", "off", "heat", "cool", "unknown")
    assert len({*off, *heat, *cool}) == 3 and unknown == []
    assert numbers("running_state", "off", "idle", "heat") == [[0], [0], [1]]


QUERY = "192.0.2.9 Video.Example.com. AAAA IN"


@pytest.mark.parametrize(
    "start",
    [
        f"[{NOW:.0f}] unbound[611:a] info:",
        "Mar 14 09:20:00 unbound[611:0] query:",
        "Mar 14 09:20:00 pi unbound[611]: [611:0] info:",
        "Mar 14 09:20:00 pi unbound: [611:0] info:",
        "2026-03-14T10:20:00.000+01:00 unbound[611:0] info:",
    ],
)
def test_unbound_counts_queries_and_not_replies(start):
    lines = [QUERY, f"{QUERY} NOERROR 0.000000 1 41", "resolving example.com. A IN"]
    sent = Message(NOW + 5, "dns", "\n".join(f"{start} {line}" for line in lines).encode())
    found = VisitDecoder(StreamConfig(topics=("#",), kind="browsing", reveal=True)).decode(sent)
    assert found == [Visit("192.0.2.9", NOW, "video.example.com"), *[Skip("not-a-query")] * 2]


def test_an_unbound_log_file_is_read(tmp_path):
    (path := tmp_path / "log").write_text(f"[{NOW:.0f}] unbound[611:0] info: {QUERY}\n" * 2)
    lines = json_lines(cli("decode", path, "--kind", "browsing").stdout)
    assert [line.get("value") for line in lines] == ["video.example.com"] * 2
