"""Online clustering and anomaly alerts for MQTT sensors, in bounded memory."""

from typing import TYPE_CHECKING, Any

from edgeclust.version import VERSION as __version__

if TYPE_CHECKING:
    from edgeclust.library.source_detector import SourceDetector
    from edgeclust.library.standalone import Standalone

__all__ = ["__version__", "clusterer", "detector"]


def clusterer(algorithm: str = "auto", **params: Any) -> "Standalone":
    """Make an online clusterer. Whatever is not given is calibrated from the first points.

    >>> model = clusterer("dbstream", radius=0.05)
    >>> model.learn_many([[0.0, 0.0], [1.0, 1.0]] * 50)
    >>> len(model.clusters())
    2
    """
    # Imported here so that `edgeclust --help` does not wait for numpy.
    from edgeclust.library.standalone import standalone

    return standalone(algorithm)(**params)


def detector(source: str = "sensor", **settings: Any) -> "SourceDetector":
    """Make the daemon's detection for one source. The settings are those of a stream.

    >>> model = detector()
    >>> _ = model.learn_many([{"power": 90 + minute % 3} for minute in range(1000)])
    >>> model.score_many([{"power": 400}] * 3).max() >= 1
    np.True_
    """
    from edgeclust.library.source_detector import SourceDetector

    return SourceDetector(source, **settings)
