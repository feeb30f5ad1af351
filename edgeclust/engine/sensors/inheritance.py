"""What a sensor takes over from a model that was saved in format 1."""

from collections.abc import Callable
from typing import NamedTuple

from edgeclust.detection.monitor import Monitor, of_a_field
from edgeclust.state import State
from edgeclust.structures.arrays import Point


class Stop(NamedTuple):
    """A stop that was open. Detectors that are warming up would take it for normal."""

    reason: str
    place: int
    """The mode that it is stuck in, or the column that is frozen."""
    value: float = 0.0

    def goes_on(self, point: Point, mode: int) -> bool:
        if self.reason == "stuck":
            return mode in (self.place, -1)
        return point[self.place] == self.value or point[self.place] != point[self.place]


def inherit(
    monitor: Monitor, saved: State, names: tuple[str, ...], is_load: Callable[[str], bool]
) -> Stop | None:
    """Seed each field's level with its learned range. The other detectors warm up."""
    ensembles, stop = [], None
    for column, (name, gauge) in enumerate(zip(names, saved["gauges"], strict=False)):
        value, count, is_warm, _, _, _, (top, bottom, *_), *_, frozen_score = gauge
        ensembles.append(ensemble := of_a_field(is_load(name)))
        if is_warm:
            ensemble.seed(-bottom[0], top[0], count)
        if frozen_score >= 1:
            stop = Stop("frozen", column, value)
    monitor.arrange(ensembles, names[: len(ensembles)])
    mode, _, seconds, _, limit, *_ = saved["rhythm"]["stay"]
    return Stop("stuck", mode) if seconds >= limit else stop
