"""State from 0.1.0 goes on without false alerts where names and fields have changed.

The fixture is what 0.1.0 left after `replay --state` of `traffic(0, LEARNED)`.
"""

import json
import lzma
import random

from edgeclust.events import timestamp
from edgeclust.records import Message, Reading, Resume, Tick
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.session import Session
from tests.rig import ROOT

START, STEP = 1_767_571_200, 1200
LEARNED, FAULT, END = 400, 500, 510


def messages(step, noise):
    fault = 40 * (step >= FAULT)
    return [
        ("home/garage/sensor/temperature/state", noise(8)),
        ("home/sensor/flow/state", noise(30 + fault)),
        ("tasmota/washer/tele/SENSOR", {"ENERGY": {"Power": noise(30 + fault)}}),
        ("tasmota/washer/tele/STATE", {"LoadAvg": noise(19)}),
        ("ems-esp/boiler_data", {"rettemp": noise(30 + fault), "ubauptime": step}),
        ("shelly1/status/switch:0", {"apower": noise(30 + fault), "counts": {"on_time": step}}),
        ("plant/data", {"type": "flow", "value": noise(30)}),
        ("plant/mixed", {"type": "flow", "value": noise(3)}),
        ("plant/mixed", {"type": "head", "value": noise(60)}),
        ("senml", [{"n": "a", "u": "Cel", "v": noise(20)}, {"n": "a", "u": "%", "v": noise(50)}]),
        ("zwave/plug/meter/endpoint_0/value/66049", {"value": noise(30)}),
        ("solar/114182912345/0/power", noise(30)),
        ("dsmr/reading/phase_voltage_l1", noise(230)),
        ("v1/gateway/telemetry", {"A": [{"values": {"x": noise(1)}}]}),
        ("rtl_433/pi/events", {"type": "TPMS", "model": "A", "id": 1, "pressure_PSI": noise(33)}),
        ("shed/node/BatV", noise(3)),
    ]


def traffic(first, last):
    rng = random.Random(first)
    for step in range(first, last):
        sent = messages(step, lambda level: round(rng.gauss(level, 0.2), 2))
        for place, (topic, body) in enumerate(sent):
            yield Message(START + step * STEP + place, topic, json.dumps(body).encode())


def test_old_names_go_quietly_and_right_ones_keep_their_models(tmp_path):
    path = tmp_path / "state.db"
    path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/names-1.db.xz").read_bytes()))
    with Session(path) as session:
        engine, stream = session.engine, session.engine.streams["default"]
        intake = Intake({"default": stream.settings})
        intake.restore(session.totals.decoders)
        engine.feed("default", Resume())
        for message in traffic(LEARNED, END):
            engine.feed("default", Tick(message.time))
            for record in intake.decoders["default"].decode(message):
                if isinstance(record, Reading):
                    engine.feed("default", record)

        faulty = {"sensor.flow", "tasmota/washer/tele/SENSOR", "ems-esp/boiler_data", "shelly1"}
        alerts = [event for event in engine.events if event.type == "anomaly"]
        assert {event.source for event in alerts} == faulty
        assert min(event.time for event in alerts) >= timestamp(START + FAULT * STEP)
        assert all(stream.slots[name].records > LEARNED for name in faulty)
        assert {"home/garage", "plug", "114182912345", "dsmr", "A"} <= stream.slots.keys()
        assert not any(name.startswith(("zwave/", "solar/", "dsmr/")) for name in stream.slots)
