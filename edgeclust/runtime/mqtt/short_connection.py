"""A short-lived connection, for commands other than the daemon."""

from time import monotonic
from typing import Self

from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.errors import Failure
from edgeclust.runtime.mqtt.client import Endpoint
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.mqtt.listener import Listener

TIMEOUT_SECONDS = 10.0


class ShortConnection(Listener):
    """Connects on entry. Any fault of the broker's is a `Failure`.

    It leaves no session behind, unless it has a `client_id`.
    """

    def __init__(self, settings: config.Mqtt, filters: list[str], client_id: str = "") -> None:
        self.link = Link(Endpoint(settings), self, filters, client_id=client_id)
        self.fault = ""
        self._unanswered: set[int] = set()

    def __enter__(self) -> Self:
        deadline, self.fault = monotonic() + TIMEOUT_SECONDS, ""
        while not self.link.is_ready:
            self._poll(deadline)
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    def send(self, topic: str, payload: bytes, *, qos: int = 1) -> None:
        """Publish, and wait until the broker has it."""
        self._unanswered.add(self.link.publish(topic, payload, qos=qos))
        deadline = monotonic() + TIMEOUT_SECONDS
        while self._unanswered or self.fault:
            self._poll(deadline)

    def wait(self, seconds: float) -> None:
        deadline = monotonic() + seconds
        while (left := deadline - monotonic()) > 0:
            self.link.poll(left)

    def published(self, packet_id: int, reason: ReasonCode) -> None:
        self._unanswered.discard(packet_id)
        if reason.is_failure:
            self.fault = f"the broker refused a message: {reason}"

    def failed(self, fault: str, explanation: str) -> None:
        self.fault = explanation

    def _poll(self, deadline: float) -> None:
        if self.fault or monotonic() > deadline:
            raise Failure(self.fault or f"the broker at {self.link.endpoint} does not answer")
        self.link.poll(0.1)
