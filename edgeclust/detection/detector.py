# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The contract that every detector meets."""

import cython

from edgeclust.detection.finding import Evidence, Finding, Statistic
from edgeclust.state import PUBLIC

if not cython.compiled:
    from edgeclust.detection.signal import Signal


class Sample:
    """One moment of a source."""

    def __init__(self) -> None:
        self.fields: list[Signal] = []
        self.seconds = 0.0  # the time that it stands for; 0 where that is unknown
        self.step = 0.0  # the usual time between samples
        self.broken = True  # whether readings were missed just before it
        self.local_time = float("nan")  # seconds since 1970 on the site's clock, if known
        self.distance = 0.0  # from the source's clusters, where 1 is their edge
        self.gain = 1.0  # the source's sensitivity, less an allowance for having many fields
        self.held_for = 0.0  # how long a value may be one that is only remembered


class Detector:
    """Turns samples into up to four statistics, and explains them in the device's units.

    It holds no threshold and reads no other detector. Its public attributes are its state.
    """

    SAVED = PUBLIC

    STATISTICS: tuple[Statistic, ...] = (Statistic(),)
    VERSION = 1
    """Raise it when the state or a statistic changes its meaning: the detector starts afresh."""

    def __init__(self) -> None:
        self.size = len(self.STATISTICS)
        self.values = [float("nan")] * 4  # NaN has nothing to say
        self.resolution = 0.0  # a smaller excess in a statistic means nothing
        self.firing = False

    def measure(self, field: Signal, sample: Sample) -> None:
        """Set `values`."""
        raise NotImplementedError

    def learn(self, field: Signal, sample: Sample) -> None:
        """Follows `measure`, unless the field is in trouble or learning is off."""

    def explain(self, field: Signal, sample: Sample, evidence: Evidence) -> Finding:
        raise NotImplementedError
