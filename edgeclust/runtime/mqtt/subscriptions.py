"""The filters that a link wants, and those that the broker's session holds."""

from collections.abc import Sequence

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgeclust.runtime.mqtt.filters import selector

EVERYTHING_REFUSED = (
    ". By default EMQX lets only its own host subscribe to '#'. Give each stream narrower topics, "
    "or put this first in EMQX's acl.conf, with your mqtt.username for NAME: "
    '{allow, {username, "NAME"}, subscribe, [{eq, "#"}]}.'
)


class Subscriptions:
    def __init__(self, wanted: Sequence[str]) -> None:
        self.wanted = list(wanted)
        self.granted: list[str] = []
        """The filters that the broker's session is known to hold."""
        self.packet_id = 0
        """That of the last request for all that are wanted."""
        self.connecting()

    def connecting(self) -> None:
        self._requested: set[str] = set()
        self.was_requested = selector(())
        """Whether a topic was subscribed to on this connection."""

    def request_wanted(self, client: Client) -> None:
        self.packet_id = self._request(client, self.wanted, qos=1, again=False)

    def request_retained(self, client: Client, topic_filter: str) -> None:
        self._request(client, [topic_filter], qos=0, again=True)

    def unwanted(self) -> list[str]:
        return [each for each in self.granted if each not in self.wanted]

    def explain_refusal(self, reasons: list[ReasonCode]) -> str:
        """Empty if the broker granted all that are wanted."""
        answers = zip(self.wanted, reasons, strict=False)
        if not (refused := [each for each, reason in answers if reason.is_failure]):
            return ""
        advice = EVERYTHING_REFUSED if "#" in refused else ""
        return f"the broker refused to subscribe us to {refused}{advice}"

    def _request(self, client: Client, filters: Sequence[str], *, qos: int, again: bool) -> int:
        """`again` asks for retained messages even if the session already has the subscription."""
        self._requested.update(filters)
        self.was_requested = selector(self._requested)
        if client.protocol != MQTTProtocolVersion.MQTTv5:
            return client.subscribe([(each, qos) for each in filters])[1] or 0
        options = SubscribeOptions(qos=qos, noLocal=True, retainHandling=0 if again else 1)
        return client.subscribe([(each, options) for each in filters])[1] or 0
