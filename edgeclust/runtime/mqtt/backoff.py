"""When to connect again, and what to say about a connection that was lost."""

from time import monotonic

from paho.mqtt.reasoncodes import ReasonCode

from edgeclust.runtime.mqtt.client import Endpoint

FIRST_RETRY, SLOWEST_RETRY = 0.25, 15.0
BRIEF_CONNECTION = 20.0
SHARED_ID = "is another client using the id {!r}? Give each its own mqtt.node"


class Backoff:
    """Exponential, until a connection lasts."""

    def __init__(self) -> None:
        self.opened_at = self.retry_at = 0.0
        self._delay, self._brief_connections = FIRST_RETRY, 0

    def lost(self, reason: ReasonCode | None, endpoint: Endpoint, client_id: str) -> str:
        """Note the end of a connection that the broker had accepted. Returns its likely cause."""
        if monotonic() - self.opened_at < BRIEF_CONNECTION:
            self._brief_connections += 1
        else:
            self._delay, self._brief_connections = FIRST_RETRY, 0
        if client_id and (reason == "Session taken over" or self._brief_connections >= 3):
            return f"the broker keeps disconnecting us; {SHARED_ID.format(client_id)}"
        hung = reason == "Keep alive timeout"
        return f"the broker at {endpoint} {'stopped answering' if hung else 'disconnected'}"

    def wait_longer(self, *, broker_is_down: bool) -> None:
        if broker_is_down and self._brief_connections:
            # So it was not another client with our id that ended those.
            self._delay, self._brief_connections = FIRST_RETRY, 0
        self.retry_at = monotonic() + self._delay
        self._delay = min(2 * self._delay, SLOWEST_RETRY)
