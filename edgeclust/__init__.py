"""Online clustering and anomaly alerts for MQTT sensors, in bounded memory."""

from typing import TYPE_CHECKING, Any

from edgeclust.version import VERSION as __version__

if TYPE_CHECKING:
    from edgeclust.structures.clusterer import Clusterer

__all__ = ["__version__", "clusterer"]


def clusterer(algorithm: str = "auto", **params: Any) -> "Clusterer[Any]":
    """Make an online clusterer. Whatever is not given is calibrated from the first points.

    >>> model = clusterer("dbstream", radius=0.05)
    >>> model.learn_many([[0.0, 0.0], [1.0, 1.0]] * 50)
    >>> len(model.clusters())
    2
    """
    # Imported here so that `edgeclust --help` does not wait for numpy.
    from edgeclust import algorithms, config
    from edgeclust.storage.scratch import ScratchPages

    plain = {
        key: value.item() if hasattr(value, "item") else value for key, value in params.items()
    }
    config.refuse_unread(config.unread_params(algorithm, plain), "params")
    return algorithms.create(algorithm, plain, ScratchPages())
