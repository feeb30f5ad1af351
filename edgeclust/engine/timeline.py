"""A stream's own time, by which its sources fall silent and expire.

Times of arrival, and those of a sorted table, come from one clock and are taken as they are.
Times in payloads come from many clocks, any of which may be wrong. Such a stream keeps pace with
the clock of arrival. It runs faster only while sources report at their usual intervals, as when
history is published in a rush, and never into the future.
"""

import msgspec
from msgspec import Struct

from edgeclust.detection.constants import DAY
from edgeclust.engine.residency.slot import Slot
from edgeclust.records import Record
from edgeclust.state import State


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


def upgraded(stream: State) -> State:
    """A stream as 0.1.0 saved it: each source was heard by its own clock, which had a lag."""
    own, context = dict(stream["own"]), dict(stream["context"])
    timeline = Timeline(own.pop("time"), None, own.pop("interrupted"), context.pop("dated"))
    slots = msgspec.convert(stream["slots"], list[Slot])
    for slot, (_, _, _, _, (*_, lag, _), *_) in zip(slots, stream["slots"], strict=True):
        slot.stated, slot.heard, slot.skew = slot.heard, slot.heard + lag, -lag
        timeline.time = max(timeline.time, slot.heard)
    return {
        "own": own,
        "context": context,
        "timeline": msgspec.to_builtins(timeline),
        "slots": [slot.save() for slot in slots],
    }
