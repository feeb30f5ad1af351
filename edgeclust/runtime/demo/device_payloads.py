"""How each kind of device in the simulated home words its readings, housekeeping included."""

import json
from collections.abc import Callable
from datetime import UTC

from edgeclust.zones import to_datetime

Values = dict[str, float]
Publications = list[tuple[str, object]]
Dialect = Callable[[str, float, Values, int], Publications]
"""From a device's name, the time, its values and its signal strength."""


def encode(payload: object) -> bytes:
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


def _iso(time: float) -> str:
    return to_datetime(time, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def zigbee2mqtt(name: str, time: float, values: Values, rssi: int) -> Publications:
    status = {"state": "ON", "linkquality": 180 + rssi, "last_seen": f"{_iso(time)}Z"}
    return [(f"zigbee2mqtt/{name}", values | status)]


def tasmota(name: str, time: float, values: Values, rssi: int) -> Publications:
    return [
        (f"tele/{name}/STATE", {"Time": _iso(time), "Heap": 25, "Wifi": {"Signal": rssi}}),
        (f"tele/{name}/SENSOR", {"Time": _iso(time), "ENERGY": values}),
    ]


def esphome(name: str, time: float, values: Values, rssi: int) -> Publications:
    sensors = values | {"wifi_signal": rssi}
    return [(f"{name}/sensor/{sensor}/state", value) for sensor, value in sensors.items()]


def shelly(name: str, time: float, values: Values, rssi: int) -> Publications:
    params = {"ts": time, "switch:0": {"id": 0, **values}}
    return [(f"{name}/events/rpc", {"src": name, "method": "NotifyStatus", "params": params})]


def rtl_433(name: str, time: float, values: Values, rssi: int) -> Publications:
    model, channel, serial = name.split("/")
    identity = {"model": model, "channel": int(channel), "id": int(serial)}
    status = {"time": _iso(time), "battery_ok": 1, "rssi": rssi}
    return [("rtl_433/attic/events", identity | status | values)]


def theengs(name: str, time: float, values: Values, rssi: int) -> Publications:
    status = {"rssi": rssi, "batt": 66, "tempf": round(values["tempc"] * 1.8 + 32, 1)}
    return [(f"home/hall/BTtoMQTT/{name}", values | status)]


def statestream(name: str, time: float, values: Values, rssi: int) -> Publications:
    entity = f"homeassistant/{name.replace('.', '/')}"
    return [(f"{entity}/state", values["value"]), (f"{entity}/last_updated", f"{_iso(time)}Z")]


def homie(name: str, time: float, values: Values, rssi: int) -> Publications:
    return [(f"homie/5/{name}/{path}", value) for path, value in values.items()]


def victron(name: str, time: float, values: Values, rssi: int) -> Publications:
    return [(f"N/0200000000aa/{name}/{path}", {"value": value}) for path, value in values.items()]


def things_stack(name: str, time: float, values: Values, rssi: int) -> Publications:
    uplink = {"f_port": 2, "decoded_payload": values, "rx_metadata": [{"rssi": rssi}]}
    envelope = {"received_at": f"{_iso(time)}Z", "uplink_message": uplink}
    return [(f"v3/garden@ttn/devices/{name}/up", envelope)]


def telegraf(name: str, time: float, values: Values, rssi: int) -> Publications:
    fields = ",".join(f"{field}={value}" for field, value in values.items())
    return [(name, f"{name.rpartition('/')[2]} {fields} {int(time)}000000000\n")]
