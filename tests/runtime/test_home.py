"""A house full of devices, from one wildcard and no other setting."""

from edgeclust import config
from edgeclust.detection.constants import WARM_UP
from edgeclust.runtime.demo.home import DEVICES, Home
from edgeclust.runtime.replay import engines
from tests.rig import until

HEALTHY_MINUTES = 3 * WARM_UP
FIELDS = {
    "freezer_plug": {"power", "current", "voltage", "state"},
    "dehumidifier": {"ENERGY.Power", "ENERGY.Factor", "ENERGY.Voltage", "ENERGY.Total per hour"},
    "well-pump": {"current", "flow", "pressure"},
    "shellyplus1pm-0a0b0c": {"switch:0.apower", "switch:0.voltage"},
    "Nexus-TH/1/173": {"temperature_C", "humidity"},
    "Nexus-TH/2/58": {"temperature_C", "humidity"},
    "A4C138AB12CD": {"tempc", "hum"},
    "sensor.heat_pump_flow": {"value"},
    "greenhouse": {"soil.moisture", "air.humidity"},
    "battery/512": {"Dc.0.Voltage", "Dc.0.Current"},
    "pond-pump": {"velocity_rms", "temperature"},
    "telegraf/nas/cooling": {"fan_rpm", "cpu_temp"},
}


def test_the_home_is_repeatable_and_in_time_order():
    whole, home = list(Home(seed=3).run(20)), Home(seed=3)
    assert [*home.run(5), *home.run(15)] == whole != list(Home(seed=4).run(20))
    assert whole == sorted(whole, key=lambda message: message.time)


def test_each_device_is_one_source_and_its_fault_an_alert(broker, daemon, peer):
    listener, running, home = peer(broker), daemon(broker).start_listening(), Home(seed=1)
    sent = 0

    def live(minutes):
        nonlocal sent
        for _ in range(minutes // 10):  # in small lots, lest the broker's queue overflow
            lot = [(message.topic, message.payload) for message in home.run(10)]
            listener.publish_all(lot)
            sent += len(lot)
        return running.has_received(sent)

    status = live(HEALTHY_MINUTES)
    assert {each["source"]: set(each["fields"]) for each in status["sources"]} == FIELDS

    earlier = {event["id"] for event in listener.events()}
    home.broken = {device.source for device in DEVICES}
    live(30)

    def alerted():
        return {e["source"] for e in listener.events("anomaly") if e["id"] not in earlier}

    until(lambda: alerted() == home.broken)


def test_in_real_time_no_device_gains_a_mode_from_half_a_round():
    home, settings = Home(seed=2), config.load()
    replay = engines.temporary(settings, config.DEFAULT_STREAM)
    replay.run((row, message, None) for row, message in enumerate(home.run(HEALTHY_MINUTES)))
    slots = replay.engine.streams[config.DEFAULT_STREAM].slots
    for source in ("well-pump", "greenhouse", "battery/512"):
        assert len(slots[source].model.describe().clusters) == 2
