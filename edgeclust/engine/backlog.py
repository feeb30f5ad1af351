"""Which of a source's records have waited in a queue, so that their arrival tells nothing.

MQTT does not mark them. They follow an outage, and come faster than the source ever sends.
"""

from msgspec import Struct

FIRST_RECORD_WITHIN = 10.0
"""Even after an outage that seems shorter: a Pi without a clock restarts where it stopped."""
LONGEST_STALL = 60.0
LONGEST_DRAIN = 3600.0
"""A source that still sends fast after this has changed its pace."""


class Backlog(Struct, array_like=True, gc=False):
    """A leaky bucket: each record prolongs it by half of the source's usual interval."""

    until: float
    ends: float

    @classmethod
    def after(cls, outage: float, now: float) -> "Backlog":
        ends = now + LONGEST_DRAIN
        return cls(min(now + max(outage, FIRST_RECORD_WITHIN), ends), ends)

    def holds(self, now: float, pace: float) -> bool:
        """Take a record that arrives now. False once the backlog has drained."""
        if now > self.until:
            return False
        self.until = min(self.until + pace / 2, now + max(LONGEST_STALL, pace / 2), self.ends)
        return True
