"""When a source that is warming up will first be judged."""

from edgeclust.detection.constants import DAY, SLOW_WARM_UP, WARM_UP
from edgeclust.detection.ensemble import SLOW_WARM_UP_DAYS
from edgeclust.engine.model import Model
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.sensors.sensor import SensorModel

PACE_KNOWN = 3 / WARM_UP
"""The progress by which a source has shown how often it reports."""


def ready_at(slot: Slot, model: Model) -> float | None:
    """By its own clock, if it keeps its pace. None once it is ready, or if there is no telling."""
    if not isinstance(model, SensorModel):
        return None
    progress = model.progress
    if not PACE_KNOWN <= progress < 1:
        return None
    step = model.sampler.step or slot.cadence.usual
    whole = min(WARM_UP * step, max(SLOW_WARM_UP * step, SLOW_WARM_UP_DAYS * DAY))
    return round(slot.last_message + (1 - progress) * whole) if step else None
