#!/usr/bin/env python3
"""Small invented situations that users meet, each with the right outcome under default settings.

    tools/score_cases.py DATA [--edgeclust COMMAND] [--seed N] [behaviour] [meaning]

Each stands for a kind of fault: other names, numbers and timings of the same kind must work too.
DATA is taken as in the other scripts, but nothing in it is read.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from score import DAY, HOUR, MINUTE, START, Product, Row, Verdict, main, seconds

Message = tuple[float, str, object]  # seconds since START, topic, payload
gauss = random.gauss


@dataclass
class Heard:
    events: list[Row]

    def alerts(self, source: str = "", start: float = 0, within: float = math.inf) -> list[Row]:
        found = [e for e in self.events if e["type"] == "anomaly" and source in e["source"]]
        return [e for e in found if 0 <= seconds(e) - START - start <= within]

    def catches(self, source: str, onset: float, within: float) -> bool:
        """In time, and with at most one false alert before."""
        return bool(self.alerts(source, onset, within)) and len(self.alerts("", 0, onset - 1)) <= 1

    def is_open(self, source: str, time: float) -> bool:
        told = [
            e["type"] for e in self.events if source in e["source"] and seconds(e) - START <= time
        ]
        return [kind for kind in told if kind.startswith("anomaly")][-1:] == ["anomaly"]

    def says(self, *texts: str) -> bool:
        return any(text in json.dumps(self.events) for text in texts)


Hear = Callable[..., Heard]


def listener(product: Product) -> Hear:
    def hear(messages: Iterable[Message], *options: str) -> Heard:
        """Replay the messages. A bystander keeps the clock going."""
        log = sorted(messages, key=lambda m: m[0])
        if not options:
            log += [
                (t, "zigbee2mqtt/bystander", {"pressure": 1000})
                for t in range(0, int(log[-1][0]), 10 * MINUTE)
            ]
        lines = (
            json.dumps(
                {
                    "time": START + t,
                    "topic": topic,
                    "payload": p if isinstance(p, str) else json.dumps(p),
                }
            )
            for t, topic, p in sorted(log, key=lambda m: m[0])
        )
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "log").write_text("\n".join(lines) + "\n")
            done = subprocess.run(
                [*product.command, "replay", "log", *options],
                capture_output=True,
                text=True,
                cwd=scratch,
            )
        if done.returncode:
            sys.exit(f"replay failed: {done.stderr.strip()[-300:]}")
        return Heard([json.loads(line) for line in done.stdout.splitlines()])

    return hear


def device(topic: str, days: float, every: int, payload: Callable[[int], object]) -> list[Message]:
    """A payload of None is not sent."""
    return [
        (t, topic, p) for t in range(0, int(days * DAY), every) if (p := payload(t)) is not None
    ]


def room(t: float) -> float:
    return round(20.5 + 1.2 * math.sin(2 * math.pi * t / DAY) + gauss(0, 0.08), 2)


def fridge(t: float) -> float:
    return round(gauss(90, 2) if t % HOUR < 20 * MINUTE else abs(gauss(1.2, 0.1)), 1)


def meter(step: Callable[[int], float]) -> Callable[[int], float]:
    total = [15000.0]

    def read(t: int) -> float:
        total[0] += step(t)
        return round(total[0], 3)

    return read


# Behaviour


def daily_job_stops(hear: Hear) -> bool:
    def load(t: int) -> Row:
        return {
            "load": round(
                gauss(80, 3) if 6 <= t % DAY / HOUR < 6.5 and t < 20 * DAY else gauss(10, 1), 1
            )
        }

    return bool(
        hear(device("site/pump", 22, MINUTE, load)).alerts("pump", 20 * DAY + 6 * HOUR, 8 * HOUR)
    )


def runs_on_a_sunday(hear: Hear) -> bool:
    def power(t: int) -> Row:
        working = (t // DAY % 7 < 5 or t // DAY == 34) and 8 <= t % DAY / HOUR < 18
        return {"power": round(gauss(900, 20) if working else gauss(60, 3))}

    return hear(device("site/office", 36, 5 * MINUTE, power)).catches(
        "office", 34 * DAY + 8 * HOUR, 4 * HOUR
    )


def sleeps_at_night_then_dies(hear: Hear) -> bool:
    def power(t: int) -> Row | None:
        sun = math.sin(math.pi * (t % DAY / HOUR - 7) / 11)
        return {"power": round(600 * sun * gauss(1, 0.05))} if sun > 0 and t < 18.5 * DAY else None

    log = device("site/roof", 20, 2 * MINUTE, power) + device(
        "site/hall", 20, HOUR, lambda t: {"temperature": room(t)}
    )
    return hear(log).catches("roof", 18.5 * DAY, 4 * HOUR)


def fault_comes_and_goes(hear: Hear) -> bool:
    """Twenty minutes in every five hours. The ninth time is still a fault, with few alerts."""

    def redox(t: int) -> Row:
        return {
            "redox": round(
                gauss(755, 1) - 25 * (t >= 14 * DAY and (t - 14 * DAY) % (5 * HOUR) < 20 * MINUTE),
                1,
            )
        }

    heard = hear(device("site/tank", 16, MINUTE, redox))
    return heard.is_open("tank", 14 * DAY + 40 * HOUR + 15 * MINUTE) and len(heard.alerts()) <= 5


def dead_freezer_stays_a_fault(hear: Hear) -> bool:
    heard = hear(
        device(
            "zigbee2mqtt/freezer", 20, MINUTE, lambda t: {"power": fridge(t) if t < 14 * DAY else 0}
        )
    )
    return heard.catches("freezer", 14 * DAY, 3 * HOUR) and heard.is_open("freezer", 19.5 * DAY)


def stuck_amid_garbled_readings(hear: Hear) -> bool:
    def power(t: int) -> Row:
        return {
            "power": round(random.uniform(0, 3000))
            if random.random() < 0.01
            else fridge(t * (t < 9 * DAY))
        }

    return hear(device("zigbee2mqtt/fridge", 10, MINUTE, power)).catches(
        "fridge", 9 * DAY + 20 * MINUTE, 3 * HOUR
    )


def pump_loses_a_fifth_of_its_flow(hear: Hear) -> bool:
    def reading(t: int) -> Row:
        load = 5 + 2 * math.sin(t / 2500) + gauss(0, 0.4)
        worn = t >= 14 * DAY and load > 4.5  # so that no field leaves its own range
        return {
            "current": round(gauss(load, 0.1), 2),
            "flow": round(gauss(load * (8 if worn else 10), 1), 1),
        }

    return hear(device("site/pump", 15, MINUTE, reading)).catches("pump", 14 * DAY, 4 * HOUR)


def dead_string_is_named(hear: Hear) -> bool:
    sky = [random.uniform(0.5, 1) for _ in range(20)]

    def currents(t: int) -> Row:
        sun = 8 * sky[t // DAY] * max(math.sin(math.pi * (t % DAY / HOUR - 7) / 11), 0)
        return {
            "east": round(sun * gauss(1, 0.03), 2),
            "west": round(sun * gauss(1, 0.03), 2) * (t < 18 * DAY),
        }

    alerts = hear(device("site/array", 19, 5 * MINUTE, currents)).alerts("array", 18 * DAY)
    return bool(alerts) and "west" in alerts[0]["message"]


def fault_after_a_change_of_units(hear: Hear) -> bool:
    def reading(t: int) -> Row:
        celsius = room(t) + 8 * (0 <= t - 12 * DAY < 3 * HOUR)
        return {"temperature": round(celsius * 1.8 + 32 if t >= 7 * DAY else celsius, 1)}

    return bool(hear(device("site/room", 13, 5 * MINUTE, reading)).alerts("room", 12 * DAY, HOUR))


def reports_begin_to_repeat(hear: Hear) -> bool:
    log = device("zigbee2mqtt/hall", 9, 5 * MINUTE, lambda t: {"temperature": room(t)})
    return not hear(
        (t + k / 10, topic, p) for t, topic, p in log for k in range(40 if t >= 7 * DAY else 1)
    ).alerts()


def one_outage_is_one_alert(hear: Hear) -> bool:
    log = device("site/boiler", 11, 10 * MINUTE, lambda t: {"temperature": room(t)})
    for n in range(30):
        log += device(f"zigbee2mqtt/room{n}", 10, 10 * MINUTE, lambda t: {"temperature": room(t)})
    return 1 <= len(hear(log).alerts("", 10 * DAY)) <= 2


def heatwave_is_not_eight_faults(hear: Hear) -> bool:
    def reading(t: int) -> Row:
        return {"temperature": round(room(t) + min(max(t / DAY - 20, 0) * 2.5, 6), 2)}

    log = [m for n in range(8) for m in device(f"zigbee2mqtt/room{n}", 25, 10 * MINUTE, reading)]
    return len(hear(log).alerts()) <= 1


def client_floods_one_name(hear: Hear) -> bool:
    log: list[Message] = []
    for t in range(0, 3 * DAY, 30):
        n = random.randrange(3)
        log.append(
            (
                t,
                "dns",
                {"client": f"192.0.2.{n}", "domain": f"s{n}-{random.randrange(12)}.example.com"},
            )
        )
    log += [
        (2 * DAY + k / 8, "dns", {"client": "192.0.2.0", "domain": "s0-0.example.com"})
        for k in range(28800)
    ]
    return hear(log, "--kind", "browsing").catches("", 2 * DAY, HOUR)


# Meaning


def secrets_and_places_stay_private(hear: Hear) -> bool:
    log = device(
        "site/lock",
        3,
        5 * MINUTE,
        lambda t: {"pin": 738291 if t < 2 * DAY else 111111, "password": "55512345"},
    )
    log += device(
        "owntracks/pat/phone",
        9,
        10 * MINUTE,
        lambda t: {
            "_type": "location",
            "lat": round(gauss(48.1234, 1e-4) + 0.1 * (t > 8 * DAY), 6),
            "lon": round(gauss(11.4321, 1e-4), 6),
        },
    )
    return not hear(log).says("738291", "111111", "55512345", "48.12", "48.22", "11.43")


def settings_are_not_measurements(hear: Hear) -> bool:
    log = device(
        "zigbee2mqtt/lamp",
        12,
        10 * MINUTE,
        lambda t: {"brightness": 254 if t < 9 * DAY else 120, "color_temp": 370},
    )
    log += device(
        "zigbee2mqtt/valve",
        12,
        10 * MINUTE,
        lambda t: {
            "local_temperature": room(t),
            "occupied_heating_setpoint": 20 + (t > 8 * DAY),
            "frost_protection_temperature": 7 + (t > 10 * DAY),
        },
    )
    log += device(
        "zigbee2mqtt/plug",
        12,
        2 * MINUTE,
        lambda t: {"power": fridge(t), "power_on_behavior": "off" if t < 9 * DAY else "on"},
    )
    return not hear(log).alerts()


def leak_sensor_needs_no_warm_up(hear: Hear) -> bool:
    return hear(
        device(
            "zigbee2mqtt/sink",
            1,
            50 * MINUTE,
            lambda t: {"water_leak": t >= 10 * HOUR, "battery": 90},
        )
    ).catches("sink", 10 * HOUR, 1)


def battery_bank_is_watched(hear: Hear) -> bool:
    log = device(
        "van/sensor/battery_voltage/state",
        9,
        MINUTE,
        lambda t: f"{gauss(12.8 if t < 8 * DAY else 10.5, 0.02):.2f}",
    )
    return hear(log).catches("van", 8 * DAY, HOUR)


def totals_are_known_by_behaviour(hear: Hear) -> bool:
    def use(t: int) -> float:
        return abs(gauss(0.1, 0.02)) * (3 if t >= 20 * DAY else 1)

    def log(name: str) -> list[Message]:
        read = meter(use)
        return device("site/meter", 21, 15 * MINUTE, lambda t: {name: read(t)})

    return all(
        hear(log(name)).catches("meter", 20 * DAY, 6 * HOUR) for name in ("gas", "reading1", "E_in")
    )


def totals_glitch_and_wobble(hear: Hear) -> bool:
    read = meter(lambda t: fridge(t) / 30000)

    def reading(t: int) -> Row:
        return {
            "power": fridge(t),
            "energy": 0 if t == 9 * DAY else round(read(t) - 0.01 * (random.random() < 0.02), 2),
        }

    log = device("zigbee2mqtt/fridge", 12, 2 * MINUTE, reading)
    standby = meter(lambda t: 0.5 / 12000)
    log += [
        (t + random.random() / 3, topic, p)
        for t, topic, p in device(
            "tele/standby/SENSOR",
            12,
            5 * MINUTE,
            lambda t: {"ENERGY": {"Total": standby(t), "Power": 1}},
        )
    ]
    return not hear(log).alerts()


def directions_wrap(hear: Hear) -> bool:
    wraps = device(
        "site/vane",
        11,
        5 * MINUTE,
        lambda t: {"wind_direction": 1 if t >= 10 * DAY else random.randint(340, 358)},
    )
    swings = device(
        "site/vane",
        11,
        5 * MINUTE,
        lambda t: {"wind_direction": round(gauss(180 * (t >= 10 * DAY), 10)) % 360},
    )
    return not hear(wraps[: 10 * 288 + 1]).alerts() and hear(swings).catches(
        "vane", 10 * DAY, 2 * HOUR
    )


def probe_reads_85_at_power_on(hear: Hear) -> bool:
    def reading(t: int) -> Row:
        value = 25 + 0.4 * math.sin(t / 6000) + gauss(0, 0.05) + min(max(t - 20 * DAY, 0) / 1200, 9)
        return {
            "DS18B20": {"Temperature": 85.0 if t % (3 * DAY + 2100) == 2 * DAY else round(value, 2)}
        }

    return hear(device("tele/tank/SENSOR", 21, 5 * MINUTE, reading)).catches(
        "tank", 20 * DAY, 2 * HOUR
    )


def quantity_is_named_in_the_payload(hear: Hear) -> bool:
    log: list[Message] = []
    for t in range(0, 9 * DAY, 2 * MINUTE):
        values = {
            "temperature": gauss(60, 1),
            "pressure": gauss(2 if t < 8 * DAY else 0.2, 0.03),
            "speed": gauss(1450, 8),
        }
        log += [
            (t + k, "plant/data", {"sensor_type": name, "value": round(v, 2)})
            for k, (name, v) in enumerate(values.items())
        ]
    return hear(log).catches("plant", 8 * DAY, HOUR)


def namesakes_stay_apart(hear: Hear) -> bool:
    log = device(
        "home/garage/sensor/temperature/state", 9, MINUTE, lambda t: f"{gauss(8, 0.2):.1f}"
    )
    log += device(
        "home/freezer/sensor/temperature/state",
        9,
        MINUTE,
        lambda t: f"{gauss(-18 if t < 8 * DAY else -4, 0.2):.1f}",
    )
    return hear(log).catches("freezer", 8 * DAY, HOUR)


def passing_cars_are_not_ours(hear: Hear) -> bool:
    log = device("site/hall", 28, HOUR, lambda t: {"temperature": room(t)})
    for t in (
        day * DAY + hour * HOUR + k * MINUTE
        for day in range(20)
        for hour in (7, 17)
        for k in range(12)
    ):
        log.append(
            (
                t,
                "rtl_433/gw/events",
                {
                    "model": "Acme",
                    "type": "TPMS",
                    "id": "0a0b0c01",
                    "pressure_PSI": random.choice([33, 33.25]),
                },
            )
        )
    return not hear(log).alerts("Acme")


def group(name: str, *cases: Callable[[Hear], bool]) -> Callable[[Product], Verdict]:
    def check(product: Product) -> Verdict:
        failed = []
        for case in cases:
            random.seed(product.seed)
            if not case(listener(product)):
                failed.append(case.__name__)
        wrong = ", ".join(failed) or "none"
        return not failed, f"{len(cases) - len(failed)} of {len(cases)} right; wrong: {wrong}"

    check.__name__ = name
    return check


behaviour = group(
    "behaviour",
    daily_job_stops,
    runs_on_a_sunday,
    sleeps_at_night_then_dies,
    fault_comes_and_goes,
    dead_freezer_stays_a_fault,
    stuck_amid_garbled_readings,
    pump_loses_a_fifth_of_its_flow,
    dead_string_is_named,
    fault_after_a_change_of_units,
    reports_begin_to_repeat,
    one_outage_is_one_alert,
    heatwave_is_not_eight_faults,
    client_floods_one_name,
)
meaning = group(
    "meaning",
    secrets_and_places_stay_private,
    settings_are_not_measurements,
    leak_sensor_needs_no_warm_up,
    battery_bank_is_watched,
    totals_are_known_by_behaviour,
    totals_glitch_and_wobble,
    directions_wrap,
    probe_reads_85_at_power_on,
    quantity_is_named_in_the_payload,
    namesakes_stay_apart,
    passing_cars_are_not_ours,
)

if __name__ == "__main__":
    sys.exit(main(__doc__, behaviour, meaning))
