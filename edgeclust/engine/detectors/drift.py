"""Slow drift: each field's mean over a day, against a baseline that does not follow it."""

from dataclasses import dataclass, field
from math import inf

from edgeclust.engine.detectors.gauges import Gauge
from edgeclust.engine.detectors.saving import flatten, refill
from edgeclust.state import State, capture, reinstate

SAMPLE_SECONDS = 1200
QUARTER_DAY = 6 * 3600
BASELINE_QUARTERS = 4 * 7
BASELINE_WIDTHS = 2.0
"""How far a day's mean may lie outside the baseline."""
LEAST_TOLERANCE = 0.25
"""As a share of the range of the field's averages."""


@dataclass(slots=True)
class Baseline:
    """The range of one field's daily means in its first week."""

    low: float = inf
    high: float = -inf
    learned: int = 0
    total: float = 0.0
    samples: int = 0
    quarters: list[float] = field(default_factory=list)
    """The means of the last four quarter days."""
    score: float = 0.0

    @property
    def mean(self) -> float:
        return sum(self.quarters) / len(self.quarters)

    def end_quarter(self, gauge: Gauge, sensitivity: float, learning: bool) -> None:
        self.quarters = [*self.quarters[-3:], self.total / self.samples] if self.samples else []
        self.total, self.samples, self.score = 0.0, 0, 0.0
        if len(self.quarters) < 4:
            return
        if self.learned >= BASELINE_QUARTERS:
            tolerance = max(
                BASELINE_WIDTHS * (self.high - self.low),
                LEAST_TOLERANCE * gauge.averages.width(),
                gauge.jitter,
                gauge.resolution(),
            )
            excess = max(self.mean - self.high, self.low - self.mean, 0.0)
            self.score = sensitivity * excess / tolerance if tolerance else 0.0
        elif learning:
            self.learned += 1
            self.widen()

    def widen(self) -> None:
        self.low, self.high = min(self.low, self.mean), max(self.high, self.mean)


class Drift:
    def __init__(self, sensitivity: float) -> None:
        self.sensitivity = sensitivity
        self.baselines: list[Baseline] = []
        self.next_sample = self.quarter_ends = self.score = 0.0

    def sample(
        self, gauges: list[Gauge], point: list[float], now: float, calm: bool, learning: bool
    ) -> None:
        """Due at `next_sample`. Readings that look wrong in some other way are left out."""
        self.next_sample = now + SAMPLE_SECONDS
        self.baselines += [Baseline() for _ in gauges[len(self.baselines) :]]
        for baseline, gauge, value in zip(self.baselines, gauges, point, strict=True):
            if calm and value == value and gauge.warm:
                baseline.total += gauge.trend.average
                baseline.samples += 1
        if now >= self.quarter_ends:
            self.quarter_ends = now + QUARTER_DAY
            for baseline, gauge in zip(self.baselines, gauges, strict=True):
                baseline.end_quarter(gauge, self.sensitivity, learning)
            self.score = max(baseline.score for baseline in self.baselines)

    def interrupt(self) -> None:
        """A day with hours missing has a biased mean. A drift already found still stands."""
        for baseline in self.baselines:
            if baseline.score < 1:
                baseline.quarters = []

    def accept(self) -> None:
        """Widen the baselines to take in a drift. After any other change, learn them afresh."""
        if self.score < 1:
            self.baselines = []
        for baseline in self.baselines:
            if baseline.score:
                baseline.widen()
                baseline.score = 0.0
        self.score = 0.0

    @property
    def nbytes(self) -> int:
        return 300 + 400 * len(self.baselines)

    def save(self) -> State:
        baselines = [flatten(baseline) for baseline in self.baselines]
        return capture(self, ("next_sample", "quarter_ends", "score")) | {"baselines": baselines}

    def restore(self, state: State) -> None:
        baselines = [refill(Baseline(), saved) for saved in state["baselines"]]
        reinstate(self, state | {"baselines": baselines})
