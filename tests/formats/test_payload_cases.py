"""One message of each kind that real devices and logs send, and its right reading."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from edgeclust.config import StreamConfig
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.formats.messages.visits import VisitDecoder
from edgeclust.records import Message, Skip

ARRIVAL = datetime.fromisoformat("2026-03-14T09:20:05Z").timestamp()
LINES = Path(__file__).with_name("payloads.jsonl").read_text().splitlines()
CASES = {case["case"]: case for case in map(json.loads, LINES)}
BROWSING = [
    name
    for name, case in CASES.items()
    if case["topic"].startswith(("dns", "proxy", "zeek", "web"))
]
SENSORS = [name for name in CASES if name not in BROWSING]

FEATURES = {
    "z2m-climate": ("cellar/Wall Sensor", "battery humidity temperature voltage"),
    "z2m-plug": ("freezer_plug", "current energy power state voltage"),
    "tasmota-energy": (
        "washer",
        "ENERGY.Total ENERGY.Power ENERGY.Factor ENERGY.Voltage ENERGY.Current",
    ),
    "tasmota-probes": ("boiler", "DS18B20-1.Temperature"),
    "tasmota-zigbee-bridge": ("zbbridge/0x51C2", "ZbReceived.0x51C2.Humidity"),
    "esphome-scalar": ("garage-node", "pump_current"),
    "esphome-binary": ("garage-node", "door"),
    "shelly1-energy": ("shellyplug-s-0A0B0C", "relay.0.energy"),
    "shelly2-partial": ("shellyplus1pm-0a0b0c0d0e0f", "switch:0.apower"),
    "shelly2-status": (
        "shellyplus1pm-0a0b0c0d0e0f",
        "switch:0.output switch:0.apower switch:0.voltage switch:0.aenergy.total"
        " switch:0.temperature.tC",
    ),
    "rtl433-weather": ("Nexus-TH/2/173", "battery_ok temperature_C humidity"),
    "theengs-ble": ("020000AB12CD", "tempc hum batt volt"),
    "statestream-value": ("sensor.heat_pump_flow_temperature", "value"),
    "homie-value": ("greenhouse", "soil.moisture"),
    "senml-base": ("plant/senml/fan7", "fan7:bearing fan7:speed fan7:running"),
    "senml-relative": ("plant/senml/fan7", "fan7:rms"),
    "influx-line": ("telegraf/line2/vibration/asset=pump 3,axis=x", "rms peaks ok"),
    "telegraf-json": ("telegraf/line2/power/meter=12", "kw pf"),
    "tts-uplink": ("pump-3", "velocity_rms temperature"),
    "chirpstack-uplink": ("0200000000000a01", "current.l1 current.l2 alarm"),
    "victron-value": ("battery/512", "Dc.0.Current"),
    "sparkplug-2-aliases": ("edge1/pump3", "Vibration/RMS Power/Reactive Inlet/Temp"),
    "json-uptime-clock": ("sensors/rig2", "rms"),
    "tts-position": ("tracker-1", "BatV TempC_SHT"),
    "esphome-home-prefix": ("home/garage", "temperature"),
    "victron-bank-voltage": ("system/0", "Dc.Battery.Voltage"),
    "shelly2-counts": ("shelly1pmminig3-0a0b0c", "switch:0.apower"),
    "z2m-settings": ("freezer_plug", "power"),
    "tasmota-split-totals": ("twin", "ENERGY.Total.0 ENERGY.Total.1 ENERGY.Power.0 ENERGY.Power.1"),
    "zwave-kwh": ("cellar/plug", "energy"),
    "dsmr-delivered": ("dsmr", "electricity_delivered_1"),
    "sparkplug-template": ("edge1/line2", "Pump1/flow"),
}
UNWATCHED = {
    "theengs-random-mac": "no-features",
    "victron-timer": "no-features",
    "rtl433-passing-car": "passing",
}
NEVER_SHOWN = ("latitude", "longitude")


def message(name):
    case = CASES[name]
    payload = case["payload"].encode() if "payload" in case else bytes.fromhex(case["payload_hex"])
    return Message(ARRIVAL, case["topic"], payload, case["retain"])


def decoder_before(name):
    decoder = Decoder(StreamConfig(topics=("#",)))
    for earlier in SENSORS[: SENSORS.index(name)]:
        decoder.decode(message(earlier))
    return decoder


@pytest.mark.parametrize("name", SENSORS)
def test_sensor_message(name):
    expected = CASES[name]["expect"]
    [found] = decoder_before(name).explain(message(name))
    if "skip" in expected:
        assert found == Skip(expected["skip"])
        assert decoder_before(name).decode(message(name)) == [found]
    else:
        numbers = expected["numbers"].items()
        assert found.numbers == {key: value for key, value in numbers if key not in NEVER_SHOWN}
        time = expected["time"] and datetime.fromisoformat(expected["time"]).timestamp()
        assert found.time == (time and pytest.approx(time, abs=1e-6, rel=0))


@pytest.mark.parametrize("name", FEATURES)
def test_source_and_features(name):
    decoder = decoder_before(name)
    [reading] = decoder.decode(message(name))
    assert (reading.source, " ".join(reading.names)) == FEATURES[name]
    assert reading.time == ARRIVAL
    assert {type(value) for value in reading.values} == {float}
    assert decoder.decode(message(name)) == [reading]


@pytest.mark.parametrize("name", UNWATCHED)
def test_numbers_that_make_no_source(name):
    assert decoder_before(name).decode(message(name)) == [Skip(UNWATCHED[name])]


@pytest.mark.parametrize("name", BROWSING)
def test_browsing_message(name):
    decoder = VisitDecoder(StreamConfig(topics=("#",), kind="browsing", reveal=True))
    [found] = decoder.decode(message(name))
    if isinstance(found, Skip):
        assert {"skip": found.reason} == CASES[name]["expect"]
    else:
        assert {"entity": found.source, "value": found.value} == CASES[name]["expect"]
