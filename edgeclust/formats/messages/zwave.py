"""Z-Wave JS UI's value paths, such as `50/0/value/65537`, as names that say what they hold."""

CLASSES = {
    "37": "switch_binary",
    "38": "switch_multilevel",
    "48": "sensor_binary",
    "49": "sensor_multilevel",
    "50": "meter",
    "64": "thermostat_mode",
    "66": "thermostat_operating_state",
    "67": "thermostat_setpoint",
    "98": "door_lock",
    "102": "barrier_operator",
    "106": "window_covering",
    "113": "notification",
    "128": "battery",
}
"""The command classes that carry readings. The rest hold configuration, scenes and PINs."""

# A meter's key has a byte each for its type, its scale and its direction.
_SCALES = {
    0x0100: "energy",
    0x0101: "apparent_energy",
    0x0102: "power",
    0x0103: "pulses",
    0x0104: "voltage",
    0x0105: "current",
    0x0106: "power_factor",
    0x0107: "reactive_power",
    0x0108: "reactive_energy",
    0x0200: "gas_m3",
    0x0201: "gas_total_ft3",
    0x0300: "water_m3",
    0x0301: "water_total_ft3",
    0x0302: "water_total_gal",
}
_DIRECTIONS = ("", "", "produced.")
_METER_VALUES = {
    f"meter.value.{scale << 8 | direction}": prefix + name
    for scale, name in _SCALES.items()
    for direction, prefix in enumerate(_DIRECTIONS)
}


def field_name(captures: dict[str, str]) -> str:
    command_class = CLASSES.get(captures["class"], captures["class"])
    path = ".".join(filter(None, (command_class, captures["property"], captures["key"][:-1])))
    name, endpoint = _METER_VALUES.get(path, path), captures["endpoint"].removeprefix("endpoint_")
    return name if endpoint == "0" else f"endpoint_{endpoint}.{name}"
