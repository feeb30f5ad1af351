"""A full garbage collection visits every model and stalls the loop, so we choose when."""

import gc
import sys
from time import monotonic

from edgeclust.detection.constants import DAY

NEVER = 2**31 - 1
GROWTH = 1.1


class GarbageCollector:
    """Once a day at most, and only if the heap has grown by a tenth since the last one.

    Python still collects the young generations, where nearly all cycles end.
    """

    def __init__(self) -> None:
        gc.set_threshold(*gc.get_threshold()[:2], NEVER)
        self._due, self._blocks = monotonic() + DAY, 0

    def step(self) -> None:
        if monotonic() < self._due:
            return
        self._due = monotonic() + DAY
        if sys.getallocatedblocks() >= GROWTH * self._blocks:
            if self._blocks:
                gc.collect()
            self._blocks = sys.getallocatedblocks()
