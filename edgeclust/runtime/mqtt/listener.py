"""The owner's side of a link."""

import logging

from msgspec import Struct
from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)


class Delivery(Struct, gc=False):
    """What we keep of paho's message, which is many times larger."""

    topic: str
    payload: bytes
    retain: bool
    qos: int
    packet_id: int
    dup: bool


class Listener:
    """What a link tells its owner, always from within `Link.poll`."""

    def woke(self) -> None:
        """The wait is over, and any messages are about to follow."""

    def connected(self, *, session_present: bool) -> None: ...

    def subscribed(self) -> None:
        """Every subscription has been granted."""

    def received(self, message: Delivery) -> None: ...

    def is_busy(self) -> bool:
        """Whether input should wait."""
        return False

    def published(self, packet_id: int, reason: ReasonCode) -> None: ...

    def disconnected(self) -> None: ...

    def failed(self, fault: str, explanation: str) -> None:
        """`fault` names a counter."""
        log.warning("%s", explanation)
