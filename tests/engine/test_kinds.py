"""Each kind of field, from messages to events."""

import json
import random

import pytest

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.records import Message, Reading
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START

STEP, DAY = 900, 96
"""Seconds between reports, and reports in a day."""


class Device:
    def __init__(self, topic="zigbee2mqtt/thing", **settings):
        self.topic, self.time, self.rng = topic, float(START), random.Random(1)
        self.engine = Engine(ScratchPages())
        self.configure(**settings)

    def configure(self, **settings):
        settings = config.StreamConfig(topics=("#",), **settings)
        self.engine.configure({"home": settings}, config.Limits())
        self.decoder, self.stream = Decoder(settings), self.engine.streams["home"]

    def send(self, count=1, **fields):
        """A field may be a function of the report's number. Returns what was told."""
        told = len(self.engine.events)
        for n in range(count):
            body = {name: value(n) if callable(value) else value for name, value in fields.items()}
            for record in self.decoder.decode(
                Message(self.time, self.topic, json.dumps(body).encode())
            ):
                if isinstance(record, Reading):
                    self.stream.observe(record)
            self.time += STEP
        return [e for e in self.engine.events[told:] if not e.type.startswith("cluster")]

    def alerts(self, count=1, **fields):
        return [event for event in self.send(count, **fields) if event.type == "anomaly"]

    def around(self, level, spread=0.3):
        return lambda n: round(level + self.rng.uniform(-spread, spread), 2)

    @property
    def model(self):
        [slot] = self.stream.slots.values()
        return slot.model

    @property
    def columns(self):
        return list(self.model.features.names)


def test_a_total_is_known_by_its_behaviour():
    meter = Device("site/meter")
    assert not meter.alerts(DAY, zaehler=lambda n: 5000 + 3 * n)
    assert meter.columns == ["zaehler"]
    assert not meter.alerts(5 * DAY, zaehler=lambda n: 0 if n == 400 else 5000 + 3 * (DAY + n))
    [alert] = meter.alerts(3, zaehler=lambda n: 5000 + 3 * 6 * DAY + 30 * n)
    assert alert.message.startswith("zaehler per hour is 120")


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("temperature", lambda n: 20 + n / 100),
        ("x", lambda n: 20 + n / 100 + n * 7 % 5 / 10),
        ("x", lambda n: 4 + n % 3 if n < 30 else 6 + n / 10),
        ("x", lambda n: 4 + max(n - 2 * DAY, 0) / 10),
    ],
    ids=["named", "noisy", "has fallen", "stood still"],
)
def test_a_level_that_climbs_is_no_total(name, level):
    device = Device("site/freezer")
    device.send(7 * DAY // 2, **{name: level})
    assert device.columns == [name]


def test_a_total_survives_zeros_wobble_and_jitter():
    meter = Device()
    for n in range(8 * DAY):
        meter.time += meter.rng.uniform(-0.3, 0.3)
        total = round(900 + n // 10 / 100 - 0.01 * (n % 30 == 15), 2)
        assert not meter.alerts(energy=0 if n % 200 == 103 else total)
    assert meter.columns == ["energy per hour"]
    assert meter.model.sampler.point == [pytest.approx(0.004, rel=0.01)]


def test_a_coarse_total_beside_a_cycling_load_is_quiet_until_it_races():
    fridge, total = Device(), [900.0]

    def energy(n, gain=1):
        total[0] += gain * fridge.rng.uniform(0.008, 0.01) * (n % 4 == 0)
        return round(total[0], 2)

    assert not fridge.alerts(16 * DAY, power=lambda n: 36 * (n % 4 == 0), energy=energy)
    [alert] = fridge.alerts(60, power=lambda n: 36 * (n % 4 == 0), energy=lambda n: energy(n, 10))
    assert alert.fields[0].name == "energy per hour"


def test_a_setting_excuses_what_follows_but_not_for_ever():
    valve = Device()
    valve.send(4 * DAY, temperature=valve.around(18), setpoint=18, mode="eco")
    assert not valve.alerts(2 * DAY, temperature=valve.around(23), setpoint=23, mode="comfort")
    [alert] = valve.alerts(4, temperature=valve.around(5), setpoint=23, mode="comfort")
    assert alert.fields[0].name == "temperature"


def test_a_setting_does_not_excuse_what_came_before_it():
    freezer = Device()
    freezer.send(4 * DAY, temperature=freezer.around(-18), setpoint=-18)
    assert freezer.alerts(4, temperature=freezer.around(0), setpoint=-18)
    freezer.send(20, temperature=freezer.around(0), setpoint=-24)
    assert freezer.stream.incidents.open


def test_a_flag_alerts_in_a_first_message_and_until_it_is_lowered():
    sink = Device()
    [alert] = sink.send(water_leak=True)
    assert (alert.type, alert.reason, alert.message) == ("anomaly", "alarm", "water_leak is raised")
    assert not sink.send(5 * DAY, water_leak=True)
    [end] = sink.send(water_leak=False)
    assert (end.type, end.reason) == ("anomaly_end", "recovered")


def test_an_open_incident_hides_no_flag():
    hall = Device()
    hall.send(4 * DAY, temperature=hall.around(18), smoke=False, tamper=False)
    assert hall.alerts(3, temperature=60, smoke=False, tamper=False)
    assert [e.message for e in hall.alerts(temperature=60, smoke=True, tamper=False)] == [
        "smoke is raised"
    ]
    assert [e.message for e in hall.alerts(temperature=60, smoke=True, tamper=True)] == [
        "tamper is raised"
    ]


def test_a_concentration_is_no_flag():
    kitchen = Device("site/kitchen")
    assert not kitchen.send(10, smoke=kitchen.around(340))
    assert kitchen.columns == ["smoke"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("battery", [90, 60, 30, 11, 10, 11, 9, 12, 1]),
        ("battery_V", [3, 3, 3, 2.8, 2.3, 2.5, 2.3, 2.2]),
        ("battery_low", [0, 0, 0, 0, 1, 0, 1]),
        ("battery_ok", [1, 1, 1, 1, 0, 1, 0]),
    ],
)
def test_a_low_battery_is_one_notice(name, values):
    sensor = Device("site/door")
    told = [sensor.send(humidity=50, **{name: value}) for value in values]
    [notice] = told.pop(4)
    assert (notice.type, notice.reason, any(told)) == ("notice", "battery", False)
    assert sensor.columns == ["humidity"]


def test_an_angle_wraps_and_is_told_in_degrees():
    vane = Device()
    vane.send(4 * DAY, wind_direction=lambda n: vane.rng.randint(-20, 20) % 360)
    [alert] = vane.alerts(2, wind_direction=200)
    assert alert.message == "wind_direction is 200; it is usually 340 to 20"


def test_a_lone_85_is_missing_but_one_on_the_way_up_counts():
    tank, seen = Device(), []
    for value in (25, 25, 25, 25.1, 85, 25.2, 65, 75, 85):
        tank.send(temperature=value, humidity=85)
        seen += tank.model.sampler.point[:1] if tank.stream.slots else []
    assert seen == [25, 25.1, 25.1, 25.2, 65, 75, 85]


def test_a_configured_kind_replaces_what_was_learned():
    lamp = Device()
    lamp.send(10, brightness=5, x=lambda n: n)
    assert lamp.columns == ["x"]
    lamp.configure(kinds={"bright*": "measurement", "x": "total"})
    lamp.send(10, brightness=5, x=lambda n: 10 + n)
    assert lamp.columns == ["brightness", "x per hour"]


def test_restored_roles_continue_exactly():
    fields = {
        "x": lambda n: n,
        "temperature": 85,
        "heading": lambda n: n * 50 % 360,
        "setpoint": lambda n: n // 7,
        "tamper": lambda n: n % 9 == 0,
        "battery": 5,
    }
    original, restored = Device(), Device()
    for device in (original, restored):
        device.send(20, **fields)
    [slot] = restored.stream.slots.values()
    state, slot.model = pack(slot.model.save()), restored.stream.build(ScratchPages())
    slot.model.restore(unpack(state))
    assert restored.send(20, **fields) == original.send(20, **fields)
    assert pack(restored.model.roles.save()) == pack(original.model.roles.save())


def test_fields_that_were_learned_as_levels_go_on_without_an_alert():
    def fields(start, *, is_later):
        return {
            "zaehler": lambda n: 5000 + (start + n) * (3 if is_later else 1),
            "brightness": 120 if is_later else 254,
            "wind_direction": lambda n: (352 + n * 7 % 8 + 2 * is_later) % 360,
            "battery_V": 2.7 if is_later else 3,
        }

    device = Device("site/thing", kinds={"*": "measurement"})
    device.send(4 * DAY, **fields(0, is_later=False))
    # Older state has no roles, and seeds each field with its range.
    state = unpack(pack(device.model.save()))
    del state["roles"]
    device.configure()
    device.send(**fields(4 * DAY, is_later=False))
    [slot] = device.stream.slots.values()
    slot.model = device.stream.build(ScratchPages())
    slot.model.restore(state)
    slot.model.monitor.ensembles[0].seed(5000, 5000 + 4 * DAY, 4 * DAY)
    assert not device.alerts(2 * DAY, **fields(4 * DAY // 3 + 1, is_later=True))
    assert device.columns == ["wind_direction", "zaehler per hour"]
