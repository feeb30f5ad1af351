"""A simulated home, for the demo and for tests. The same seed gives the same messages.

>>> home = Home(seed=1)
>>> healthy = list(home.run(minutes=600))
>>> home.broken.add("freezer_plug")
>>> faulty = list(home.run(minutes=30))
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from edgeclust.records import Message
from edgeclust.runtime.demo import device_payloads
from edgeclust.runtime.demo.device_payloads import Dialect, Values

START = 1_767_571_200.0
"""2026-01-05, midnight UTC."""
PERIOD_SECONDS = 60
SIBLING_SECONDS = 0.01
STINT_VARIATION = 0.25


@dataclass(frozen=True)
class Device:
    source: str
    """The name that edgeclust gives it."""
    dialect: Dialect
    stints: tuple[int, ...]
    """The minutes that it spends in each mode, in turn."""
    fields: dict[str, tuple[tuple[float, ...], float]]
    """Each field's level in each mode, and its noise."""
    fault: str
    faulty_levels: Values
    meter: tuple[str, str] | None = None
    """A kWh counter, and the field whose watts it adds up."""


# fmt: off
DEVICES = (
    Device("freezer_plug", device_payloads.zigbee2mqtt, (22, 14),
           {"power": ((2, 90), 0.6), "current": ((0.02, 0.41), 0.004), "voltage": ((231, 230), 1)},
           "the freezer's compressor stalls", {"power": 412, "current": 1.9}),
    Device("dehumidifier", device_payloads.tasmota, (18, 25),
           {"Power": ((38, 245), 2), "Factor": ((0.55, 0.92), 0.01), "Voltage": ((231, 229), 1)},
           "the dehumidifier ices up", {"Power": 520, "Factor": 0.7}, meter=("Total", "Power")),
    Device("well-pump", device_payloads.esphome, (16, 9),
           {"current": ((0.1, 3.4), 0.02), "flow": ((0.5, 28), 0.1), "pressure": ((2, 3.1), 0.03)},
           "the well pump turns but lifts no water", {"current": 3.4, "flow": 0.5, "pressure": 2}),
    Device("shellyplus1pm-0a0b0c", device_payloads.shelly, (28, 12),
           {"apower": ((12, 1980), 3), "voltage": ((231, 226), 1)},
           "half of the water heater burns out", {"apower": 990}),
    Device("Nexus-TH/1/173", device_payloads.rtl_433, (60,),
           {"temperature_C": ((11.5,), 0.15), "humidity": ((64,), 0.8)},
           "the cellar floods", {"humidity": 97}),
    Device("Nexus-TH/2/58", device_payloads.rtl_433, (60,),
           {"temperature_C": ((17,), 0.2), "humidity": ((48,), 0.8)},
           "the loft window blows open", {"temperature_C": 4}),
    Device("A4C138AB12CD", device_payloads.theengs, (60,),
           {"tempc": ((4.2,), 0.2), "hum": ((41,), 1)},
           "the fridge door is left open", {"tempc": 13, "hum": 72}),
    Device("sensor.heat_pump_flow", device_payloads.statestream, (20, 30),
           {"value": ((27, 35), 0.3)},
           "the heat pump overheats", {"value": 62}),
    Device("greenhouse", device_payloads.homie, (40, 10),
           {"soil/moisture": ((31, 38), 0.4), "air/humidity": ((68, 85), 0.8)},
           "the greenhouse hose bursts", {"soil/moisture": 80}),
    Device("battery/512", device_payloads.victron, (25, 25),
           {"Dc/0/Voltage": ((51.8, 54.2), 0.05), "Dc/0/Current": ((-8, 14), 0.3)},
           "a cell of the house battery fails", {"Dc/0/Voltage": 46}),
    Device("pond-pump", device_payloads.things_stack, (60,),
           {"velocity_rms": ((2.8,), 0.08), "temperature": ((38,), 0.4)},
           "the pond pump's bearing wears out", {"velocity_rms": 7.5, "temperature": 51}),
    Device("telegraf/nas/cooling", device_payloads.telegraf, (35, 10),
           {"fan_rpm": ((900, 1650), 12), "cpu_temp": ((41, 58), 0.6)},
           "the server's fan stops", {"fan_rpm": 60, "cpu_temp": 88}),
)
# fmt: on


class Home:
    """Every device reports once a minute."""

    def __init__(self, seed: int = 0, start: float = START) -> None:
        self.time = start
        self.broken: set[str] = set()
        """The sources whose fault is present. Add and remove them at any time."""
        self._random = random.Random(seed)
        self._lives = [self._live(device) for device in DEVICES]

    def run(self, minutes: int) -> Iterator[Message]:
        """The next messages, in time order."""
        for _ in range(minutes):
            for place, (device, life) in enumerate(zip(DEVICES, self._lives, strict=True)):
                time, rssi = self.time + place, self._random.randint(-90, -60)
                published = device.dialect(device.source, time, next(life), rssi)
                for step, (topic, payload) in enumerate(published):
                    yield Message(
                        time + step * SIBLING_SECONDS, topic, device_payloads.encode(payload)
                    )
            self.time += PERIOD_SECONDS

    def _live(self, device: Device) -> Iterator[Values]:
        kwh = 300.0
        for mode in self._modes(device):
            faulty = device.faulty_levels if device.source in self.broken else {}
            values = {
                name: round(self._random.gauss(faulty.get(name, levels[mode]), noise), 3)
                for name, (levels, noise) in device.fields.items()
            }
            if device.meter:
                counter, watts = device.meter
                kwh += values[watts] / 1000 * PERIOD_SECONDS / 3600
                values[counter] = round(kwh, 5)
            yield values

    def _modes(self, device: Device) -> Iterator[int]:
        while True:
            for mode, minutes in enumerate(device.stints):
                stretch = self._random.uniform(1 - STINT_VARIATION, 1 + STINT_VARIATION)
                yield from [mode] * round(minutes * stretch)
