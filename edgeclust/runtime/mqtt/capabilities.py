"""What a broker allows. MQTT 5 brokers announce it; of older ones we can only assume."""

from math import inf
from typing import Any, NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

HEADER_BYTES = 10
"""The most that our PUBLISH packets take besides their topic and payload."""
ONLY_QOS_0 = "the broker allows only QoS 0, so what is in transit when a connection breaks is lost"
NO_RETAIN = "the broker retains nothing, so a new subscriber hears our status only when it changes"


class Capabilities(NamedTuple):
    """These shape our will and our client, so a change of them calls for a new connection."""

    qos: int = 1
    retain: bool = True
    in_flight: int = 20
    """How many of our messages may await its acknowledgement."""

    def within(self, announced: Any) -> "Capabilities":
        """These, lowered to what the properties of a CONNACK allow."""
        return Capabilities(
            min(self.qos, getattr(announced, "MaximumQoS", 2)),
            self.retain and bool(getattr(announced, "RetainAvailable", True)),
            min(self.in_flight, getattr(announced, "ReceiveMaximum", self.in_flight)),
        )

    def after(self, refusal: ReasonCode | None) -> "Capabilities":
        """A broker refuses a will that is beyond its limits before it has announced them."""
        if refusal == "QoS not supported":
            return self._replace(qos=0)
        return self._replace(retain=False) if refusal == "Retain not supported" else self

    def warnings(self) -> list[str]:
        return [ONLY_QOS_0] * (self.qos == 0) + [NO_RETAIN] * (not self.retain)


def largest_message(announced: Any) -> float:
    """In bytes of topic and payload."""
    return float(getattr(announced, "MaximumPacketSize", inf)) - HEADER_BYTES


def keeps_packet_ids(announced: Any) -> bool:
    """QoS 2 cannot work unless a message keeps its packet id from one connection to the next."""
    return getattr(announced, "MaximumQoS", 2) == 2
