"""Names that mean something only on one maker's devices.

A dialect is a stream's `format`. Patterns are matched like a stream's `fields`, and the first wins.
"""

from edgeclust.meaning.kinds import (
    ALARM_CODE,
    BANK,
    CELL,
    CONTROL,
    COUNTER,
    DIAGNOSTIC,
    FLAG,
    PREFERENCE,
    Meaning,
)

DIALECTS: dict[str, dict[Meaning, str]] = {
    "zigbee2mqtt": {
        DIAGNOSTIC: "action_*",
        PREFERENCE: "*_calibration, *_precision, countdown, countdown_l?",
        CONTROL: "m??_temperature, *_timeout, *_duration, *_delay, volume",
        FLAG: "gas",
    },
    "shelly": {
        DIAGNOSTIC: "*temperature_f*, ext_temperatures*, ext_humidities, input_event, longpush, "
        "by_minute, ret_aenergy, timer_*, counts, events, sys, wifi, cloud, mqtt, ws, ble",
        CELL: "devicepower",
    },
    "rtl_433": {DIAGNOSTIC: "freq*, noise, mod, button, test"},
    "theengs": {
        DIAGNOSTIC: "distance, mac_type, adv_type, cidc, acts, cont, track",
        CELL: "volt",
    },
    "victron": {
        DIAGNOSTIC: "Mgmt, History, Info, Settings, Timers, DeviceInstance, Connected",
        ALARM_CODE: "Alarms",
        BANK: "Battery, BatteryVoltage",
    },
    "sparkplug": {DIAGNOSTIC: "bdSeq, Node Control, Device Control, Properties"},
    "zwave": {
        DIAGNOSTIC: "duration, previousValue, deltaTime, reset, alarmType, alarmLevel",
        CELL: "battery",
        CONTROL: "targetValue, switch_multilevel",
        ALARM_CODE: "Water_Alarm, Smoke_Alarm, CO_Alarm, Gas_Alarm, Heat_Alarm, Cover_status",
    },
    "opendtu": {DIAGNOSTIC: "radio, device, yieldday"},
    "ems-esp": {
        DIAGNOSTIC: "*uptime*, maintenance*",
        COUNTER: "*starts, *workm, *workmin, nrg*",
        CONTROL: "sel*, wwsel*, *settemp, heatingtemp, *hyston, *hystoff, pumpmodm??, "
        "burnm??p*, pumpdelay, *activated",
    },
}

CELL_POWERED = frozenset(
    {"zigbee2mqtt", "zwave", "shelly", "rtl_433", "theengs", "things-stack", "chirpstack"}
)
"""Dialects of radio sensors, which report the cell that they run on."""
