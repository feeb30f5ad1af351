"""A stream's own time, by which its sources fall silent and expire.

Times of arrival, and those of a sorted table, come from one clock and are taken as they are.
Times in payloads come from many clocks, any of which may be wrong. Such a stream keeps pace with
the clock of arrival. It runs faster only while sources report at their usual intervals, as when
history is published in a rush, and never into the future.
"""

from msgspec import Struct

from edgeclust.detection.constants import DAY
from edgeclust.engine.residency.slot import Slot
from edgeclust.records import Record


class Timeline(Struct, gc=False):
    time: float = 0.0
    offset: float | None = None
    """From the clock of arrival, once a payload has shown it. It is never positive."""
    interrupted: bool = False
    """Whether the time up to the next input is an outage."""
    dated: bool = True
    is_table: bool = False

    def at(self, arrival: float) -> float:
        return arrival + (self.offset or 0.0)

    def start_with(self, record: Record) -> float:
        """The time of a first record, which nothing can contradict but its arrival."""
        if record.arrived is None:
            return record.time
        time = min(record.time, record.arrived)
        self.offset = time - record.arrived
        return time

    def believe(self, record: Record, slot: Slot | None, alone: bool) -> float:
        """The time now, given a record that states its own."""
        time = self.time
        if slot is not None:
            gap = record.time - slot.stated
            if slot.cadence.is_usual(gap) or (alone and slot.outage is None):
                time = max(time, min(record.time, slot.heard + min(gap, DAY)))
        if record.arrived is None:
            return time
        time = min(time, record.arrived)
        if time <= self.at(record.arrived):
            return self.at(record.arrived)
        self.offset = time - record.arrived
        return time
