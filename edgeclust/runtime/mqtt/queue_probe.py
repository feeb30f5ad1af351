"""Finds out what a broker keeps for an absent client, by trying it on a topic of our own."""

from contextlib import suppress
from secrets import token_hex
from time import monotonic

from edgeclust import config
from edgeclust.errors import Failure
from edgeclust.formats.outputs.encoding import prefix
from edgeclust.runtime.mqtt.client import session_id
from edgeclust.runtime.mqtt.listener import Delivery
from edgeclust.runtime.mqtt.short_connection import ShortConnection

ANSWER_SECONDS = 3.0
LOST = "messages sent while edgeclust is stopped or cut off are lost"
NO_QOS_0 = (
    f"QoS 0 {LOST}, and that is how Zigbee2MQTT and Tasmota publish. For mosquitto, copy "
    "config/mosquitto.conf to /etc/mosquitto/conf.d/edgeclust.conf, and restart it"
)


class SessionProbe(ShortConnection):
    """A client with a session, like the daemon, but under another id."""

    def __init__(self, settings: config.Mqtt, topic: str) -> None:
        super().__init__(settings, [topic], f"{session_id(settings)}-check")
        self.heard: set[bytes] = set()

    def received(self, message: Delivery) -> None:
        self.heard.add(message.payload)

    def receives(self, payload: bytes) -> bool:
        deadline = monotonic() + ANSWER_SECONDS
        while payload not in self.heard and monotonic() < deadline:
            self.link.poll(0.1)
        return payload in self.heard

    def end_session(self) -> None:
        """A broker drops a session when its client connects without asking for one."""
        self.link.close()
        self.link.is_persistent = False
        with suppress(Failure), self:
            pass


def warning(settings: config.Mqtt, sender: ShortConnection) -> str | None:
    """None if the broker keeps messages of either QoS."""
    topic = f"{prefix(settings.node)}/check"
    live, at_qos_0, at_qos_1 = (token_hex().encode() for _ in range(3))
    probe = SessionProbe(settings, topic)
    try:
        with probe:
            sender.send(topic, live)
            if not probe.receives(live):
                raise Failure(f"its access rules hide {topic} from us")
        sender.send(topic, at_qos_0, qos=0)
        sender.send(topic, at_qos_1)
        with probe:
            if not probe.receives(at_qos_1):
                return f"the broker keeps no queue for us, so all {LOST}"
            return None if at_qos_0 in probe.heard else NO_QOS_0
    except Failure as failure:
        return f"cannot tell what the broker keeps while edgeclust is away: {failure}"
    finally:
        probe.end_session()
