"""The model behind each kind of stream, imported only when a stream needs it."""

from edgeclust import config
from edgeclust.engine.model import Model


def model_kind(settings: config.StreamConfig) -> type[Model]:
    if settings.kind == "browsing":
        from edgeclust.engine.browsing.browsing_model import BrowsingModel

        return BrowsingModel
    from edgeclust.engine.sensors.sensor import SensorModel

    return SensorModel
