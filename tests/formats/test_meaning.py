"""The kinds of real devices' fields."""

import pytest

from edgeclust.meaning.kinds import Kind
from edgeclust.meaning.rules import meaning

NAMES = {
    Kind.TOTAL: "ENERGY.Total energy aenergy.total electricity_delivered_1 rain_mm 0.yieldtotal "
    "Yield.User ems-esp:burnstarts ems-esp:burnworkmin",
    Kind.SETTING: "brightness color_temp occupied_heating_setpoint frost_protection_temperature "
    "power_on_behavior system_mode preset Dimmer target_t.value status.limit_relative "
    "thermostat_setpoint.setpoint.1 zigbee2mqtt:countdown ems-esp:hc1.seltemp ems-esp:pumpmodmax",
    Kind.ALARM: "water_leak smoke tamper carbon_monoxide sensor.flood gas_alarm overtemperature "
    "WATER_LEAK_STATUS zigbee2mqtt:gas victron:Alarms.LowVoltage "
    "zwave:notification.Water_Alarm.Sensor_status",
    Kind.OWN_BATTERY: "battery battery_low battery_ok batt BatV vbat BattV_Min battery_level "
    "rtl_433:battery_V zigbee2mqtt:battery_voltage chirpstack:batteryVoltage zwave:battery.isLow",
    Kind.BATTERY_BANK: "esphome:battery_voltage victron:Dc.Battery.Voltage victron:Soc "
    "battery_current house_battery_level ups.battery",
    Kind.ANGLE: "wind_direction wind_dir_deg WindDir winddir wind_bearing heading azimuth",
    Kind.HOUSEKEEPING: "linkquality ubauptime lastActive ENERGY.Yesterday.0 RECORD Meter_number "
    "shelly:switch:0.counts.on_time victron:Timers.TimeOnGrid opendtu:radio.rx_success",
    Kind.PROBE: "DS18B20-1.Temperature local_temperature ext_temperature.0 humidity TempC_DS",
    Kind.MEASUREMENT: "power total_power electricity_currently_delivered power_delivered_l1 gas "
    "smoke_density gas_resistance bearing phase_angle rain_rate counts warmuptime voltage state "
    "illuminance password_attempts",
}


@pytest.mark.parametrize("kind", Kind)
def test_names_of_each_kind(kind):
    entries = (
        entry.split(":", 1) if ":" in entry else ("", entry) for entry in NAMES[kind].split()
    )
    found = {name: meaning(name, dialect=dialect) for dialect, name in entries}
    assert {name: each for name, each in found.items() if each.kind is not kind} == {}


@pytest.mark.parametrize(
    ("name", "source", "beside", "kind"),
    [
        ("battery_voltage", "shed", ("temperature",), Kind.OWN_BATTERY),
        ("battery_voltage", "shed", ("battery",), Kind.OWN_BATTERY),
        ("battery_voltage", "shed", ("rssi",), Kind.BATTERY_BANK),
        ("battery_voltage", "shed", ("temperature", "current"), Kind.BATTERY_BANK),
        ("battery_voltage", "boat/status", ("temperature",), Kind.BATTERY_BANK),
        ("voltage", "door", ("battery",), Kind.OWN_BATTERY),
        ("voltage", "plug", ("battery", "power"), Kind.MEASUREMENT),
        ("value", "sensor.door_battery", (), Kind.OWN_BATTERY),
        ("value", "sensor.inverter_battery", (), Kind.BATTERY_BANK),
        ("value", "binary_sensor.sink_water_leak", (), Kind.ALARM),
    ],
)
def test_a_fields_company_and_source_count(name, source, beside, kind):
    assert meaning(name, source, beside=(name, *beside)).kind is kind
