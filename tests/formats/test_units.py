"""Units from payloads, conventions, names and discovery, and the digits of the sensor."""

import json
from datetime import UTC

import numpy as np
import pytest

from edgeclust import config
from edgeclust.detection.wording import Notation, decimals_of
from edgeclust.engine.engine_status import describe
from edgeclust.events import Field
from edgeclust.formats.messages import field_units
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.formats.outputs.status_text import render_source
from edgeclust.meaning.units import unit_in_name
from edgeclust.records import Message
from tests.devices import START
from tests.plant import MINUTE, Live, settings
from tests.sensors import Bench, freezer, noise, running, watts

CONFIG = "homeassistant/sensor/shed/t/config"


def hear(decoder, topic, payload, retain=False):
    return decoder.decode(Message(START, topic, json.dumps(payload).encode(), retain))[0]


@pytest.fixture
def decoder():
    return Decoder(config.StreamConfig(topics=("#",)))


@pytest.mark.parametrize(
    ("topic", "payload", "units"),
    [
        ("zigbee2mqtt/plug", {"power": 3, "voltage": 230}, {"power": "W"}),
        ("shellies/plug/relay/0/power", 3.5, {"relay.0.power": "W"}),
        ("plug/status/switch:0", {"apower": 3.5}, {"switch:0.apower": "W"}),
        (
            "tele/shed/SENSOR",
            {"DHT": {"Temperature": 70.1, "Humidity": 40}, "TempUnit": "F"},
            {"DHT.Temperature": "°F", "DHT.Humidity": "%"},
        ),
        ("zwave/hall/49/0/Air_temperature", {"value": 2, "unit": "°C"}, ["°C"]),
        ("tank", {"value": 2, "unit": "furlongs"}, {"value": "furlongs"}),
        ("tank", {"depth": 2, "unit": "cm"}, {"depth": "cm"}),
        ("tank", {"depth": 2, "unit": "AHU-3"}, None),
        ("tank", {"a": 2, "b": 3, "a_unit": "mW"}, {"a": "mW"}),
        ("tank", {"a": 2, "b": 3, "units": {"b": "bar"}}, {"b": "bar"}),
        (
            "tank",
            {"r": [{"type": "flow", "value": 2, "unit": "L/s"}, {"type": "ph", "value": 7}]},
            {"r.flow": "L/s"},
        ),
        ("tank", [{"bn": "t/", "n": "temp", "u": "Cel", "v": 2}], {"t/temp": "°C"}),
        ("tank", {"value": 2, "unit": "\x1b[2J"}, None),
        ("tank", {"value": 2, "unit": "m" * 17}, None),
        ("tank", {"power": 2}, None),
    ],
)
def test_a_device_gives_its_units(decoder, topic, payload, units):
    for _ in range(2):
        found = hear(decoder, topic, payload).units
        assert ([*found.values()] if isinstance(units, list) else found) == units


def test_a_payload_may_change_its_unit(decoder):
    heard = [hear(decoder, "t", {"value": 2, "unit": unit}).units["value"] for unit in "CCF"]
    assert heard == ["°C", "°C", "°F"]


def test_a_sparkplug_birth_gives_the_units_of_later_data(decoder):
    from edgeclust.formats.messages.sparkplug import payload_class

    birth, data = payload_class()(), payload_class()()
    metric = birth.metrics.add(name=b"Flow", alias=1, datatype=10, double_value=1)
    metric.properties.keys.append(b"engUnit")
    metric.properties.values.add(string_value=b"L/min")
    data.metrics.add(alias=1, double_value=2)
    for kind, message in (("NBIRTH", birth), ("NDATA", data)):
        [reading] = decoder.decode(
            Message(START, f"spBv1.0/g/{kind}/n", message.SerializeToString())
        )
        assert reading.units == {"Flow": "L/min"}


def test_a_name_gives_a_unit_only_where_it_can_mean_nothing_else():
    known = {"temp (°c)": "°C", "p [kpa]": "kPa", "temperature_F": "°F", "wind_avg_km_h": "km/h"}
    assert {name: unit_in_name(name) for name in known} == known
    assert unit_in_name("depth \uff08m\uff09") == "m"
    assert not any(map(unit_in_name, ("temp (min)", "temp (in)", "error(s)", "probe (a)")))
    assert not any(map(unit_in_name, ("temp (outside)", "current_c", "phase_w", "power", "bar")))


@pytest.mark.parametrize(
    ("entity", "payload", "unit"),
    [
        ({"state_topic": "shed/x", "unit_of_measurement": "°C"}, 2, "°C"),
        ({"~": "shed", "stat_t": "~/x", "unit_of_meas": "V", "val_tpl": "{{value}}"}, 2, "V"),
        ({"val_tpl": "{{ value_json['a'].b[0] | float(0) }}"}, {"a": {"b": [2]}}, "V"),
        ({"cmps": {"a": {"val_tpl": "{{value_json.a}}", "unit_of_meas": "A"}}}, {"a": 2}, "A"),
        ({"val_tpl": "{{ value_json.a / 1000 }}"}, {"a": 2}, None),
        ({"val_tpl": 3, "cmps": {"a": 1}}, 2, None),
        ({"unit_of_meas": "a\nb"}, 2, None),
    ],
)
def test_discovery_gives_units(decoder, entity, payload, unit):
    assert hear(decoder, "shed/x", payload).units is None
    hear(decoder, CONFIG, {"stat_t": "shed/x", "unit_of_meas": "V"} | entity, retain=True)
    assert next(iter((hear(decoder, "shed/x", payload).units or {}).values()), None) == unit
    assert "shed" not in str(decoder.memory.get("discovered"))


def test_what_discovery_tells_has_a_ceiling(decoder, monkeypatch):
    monkeypatch.setattr(field_units, "MAX_DISCOVERED", 5)
    for n in range(50):
        hear(decoder, CONFIG, {"stat_t": f"t{n}", "unit_of_meas": "V"})
    assert len(decoder.memory["discovered"]) == 5
    assert hear(decoder, "t49", 2).units == {"value": "V"}


def test_digits_are_the_sensor_s_unless_they_would_hide_the_fault():
    assert decimals_of([21.0, float(np.float32(21.3))]) == 1
    assert decimals_of([1 / 3]) is None
    tenths = Notation("°C", 1)
    assert tenths.shown(Field("t", 5.04, (-0.012, 1.26))) == Field("t", 5, (0, 1.3), "°C")
    assert tenths.shown(Field("t", 1.34, (0.5, 1.26))) == Field("t", 1.34, (0.5, 1.26), "°C")


def test_a_heading_s_unit_follows_the_numbers():
    bench, name = Bench(), "{temp} (°c)"
    bench.feed(**{name: freezer(1500)})
    alert = bench.feed(**{name: noise(30, -5, 0.1).round(1)})[0]
    (field,) = alert.fields
    low, high = field.usual
    assert alert.message == f"{{temp}} is {field.value:g} °C; it is usually {low:g} to {high:g} °C"
    assert (field.name, field.unit, low, high) == (name, "°C", round(low, 1), round(high, 1))


def test_units_reach_alerts_modes_and_status_and_are_journalled_once(tmp_path):
    live = Live(tmp_path / "state.db", settings())
    live.deliver(
        [(CONFIG, {"stat_t": "shed", "unit_of_meas": "VA", "val_tpl": "{{value_json.p}}"})]
    )

    def play(values):
        for value in values:
            live.wait(live.time + MINUTE)
            live.deliver([("shed", {"p": round(value)})])

    play(watts(running(900)))
    assert 0 < sum(bool(getattr(item, "units", 0)) for _, item in live.session.batch.inputs) < 5
    live.session.commit()
    live.crash()
    live = Live(tmp_path / "state.db", settings(), live.time)
    play(noise(30, 400, 3))
    alert = next(event for event in live.events if event.type == "anomaly")
    assert alert.message.count(" VA") == 2
    assert "." not in alert.message
    status = describe(live.session.engine)
    fields = [field for mode in status.sources[0].clusters for field in mode.fields]
    assert {(field.unit, field.usual[0] % 1, field.usual[1] % 1) for field in fields} == {
        ("VA", 0, 0)
    }
    assert "fields: p (VA)" in render_source(status, "shed", UTC)
    live.crash()
