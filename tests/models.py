"""A sensor model that observes differently. The real class is compiled, so it takes no patch."""

from edgeclust.engine.sensors import sensor
from edgeclust.engine.sensors.sensor import SensorModel


def observe_with(monkeypatch, observe):
    monkeypatch.setattr(
        sensor, "SensorModel", type("Patched", (SensorModel,), {"observe": observe})
    )
