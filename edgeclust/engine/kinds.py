"""The model behind each kind of stream, imported only when a stream needs it."""

from edgeclust import config
from edgeclust.engine.model import Model


def model_kind(settings: config.Stream) -> type[Model]:
    if settings.kind == "browsing":
        from edgeclust.engine.crowd import Crowd

        return Crowd
    from edgeclust.engine.sensor import Sensor

    return Sensor
