"""The acknowledgements that we owe, and how long we may hold them.

Each acknowledgement waits for a commit, and commits wear the card, so we hold them while we can.
But a broker stops sending when its window of unacknowledged messages is full, and MQTT gives it no
way to tell us the size. RabbitMQ's is 10, and HiveMQ sends nothing new while any is outstanding.

So we rely only on as much window as the broker has shown. With that many owed, a pause may mean
that it is waiting for us, and we soon acknowledge. If messages then follow at once, it was.
"""

from math import inf
from typing import NamedTuple

RECEIVE_MAXIMUM = 1000
"""Our Receive Maximum in MQTT 5, and more than we ever let ourselves owe."""
HOLD_SECONDS = 25.0
"""The longest hold. NATS and EMQX resend after 30 seconds."""
BURST_SECONDS = 0.25
"""Messages this close together may be one batch, which shows nothing of the window."""
AT_ONCE = 4
"""Messages follow "at once" if they take this many times less than the pause had lasted."""


class Pause(NamedTuple):
    """A lull in the messages, which we ended by acknowledging."""

    owed: int
    began: float
    ended: float
    timed_out: bool


class AckWindow:
    """For one connection: an old acknowledgement could match another message in a new session."""

    def __init__(self) -> None:
        self.owed: list[int] = []
        self.known_size = 1
        """How many messages the broker is known to leave unacknowledged at a time."""
        self.idle_timeout = 1.0
        """How long a pause we allow when that many are owed."""
        self._counted = 0
        self._first_at = self._last_at = 0.0
        self._pause: Pause | None = None

    @property
    def due(self) -> float:
        """When to acknowledge, unless another message comes first."""
        if not self.owed:
            return inf
        if len(self.owed) >= 0.9 * RECEIVE_MAXIMUM:
            return self._last_at
        latest = self._first_at + HOLD_SECONDS
        may_be_full = len(self.owed) >= self.known_size
        return min(self._last_at + self.idle_timeout, latest) if may_be_full else latest

    def observe(self, now: float) -> None:
        """Call after each look for messages."""
        if len(self.owed) == self._counted:
            return
        if not self._counted:
            self._first_at = now
            self._learn_from_pause(now)
        elif now - self._first_at >= BURST_SECONDS:
            self.known_size = max(self.known_size, len(self.owed))
        self._counted, self._last_at = len(self.owed), now

    def take(self, now: float) -> list[int]:
        """The packet ids to acknowledge. `now` is the last time at which none was waiting."""
        self.observe(now)
        if self.owed:
            may_be_full = len(self.owed) >= self.known_size
            timed_out = may_be_full and now >= self._last_at + self.idle_timeout
            self._pause = Pause(len(self.owed), self._last_at, now, timed_out)
        owed, self.owed, self._counted = self.owed, [], 0
        return list(dict.fromkeys(owed))  # a broker may have resent some

    def _learn_from_pause(self, now: float) -> None:
        if not (pause := self._pause):
            return
        answer = now - pause.ended
        if AT_ONCE * answer < pause.ended - pause.began:
            self.known_size, self.idle_timeout = min(self.known_size, pause.owed), AT_ONCE * answer
        elif pause.timed_out:
            self.idle_timeout = 2 * (pause.ended - pause.began)
