"""One broker connection, kept alive from the caller's own loop."""

import socket
from collections import deque
from collections.abc import Sequence
from math import inf
from select import select
from time import monotonic
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, WebsocketConnectionError
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgeclust.runtime.mqtt.capabilities import Capabilities, keeps_packet_ids, largest_message
from edgeclust.runtime.mqtt.client import Endpoint
from edgeclust.runtime.mqtt.filters import pattern
from edgeclust.runtime.mqtt.listener import Listener
from edgeclust.runtime.mqtt.sockets import hang_up, has_input, set_tcp_option
from edgeclust.runtime.mqtt.topic_escaping import TopicEscaper
from edgeclust.runtime.mqtt.window import RECEIVE_MAXIMUM, AckWindow

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
SESSION_SECONDS = 7 * 86400
LARGEST_PACKET = 16 * 2**20
"""Generous, because mosquitto loses a place in the window for each message that exceeds it."""
FIRST_RETRY, SLOWEST_RETRY = 0.25, 15.0
V5_TIMEOUT_SECONDS = 2.0
BRIEF_CONNECTION = 20.0
BACKLOG_SECONDS = 60.0
"""Ample for a broker to send what it has queued."""
READ_SECONDS = 0.005
"""Then the owner has its turn, however many messages are waiting."""
MOST_HELD_BYTES = 2**22
"""Of input that waits for a busy owner. QoS 0 has no window, so past this it is handed on."""
MESSAGE_BYTES = 1500
"""What paho's object takes besides its topic and payload."""
UNSENT = -1
"""In place of a packet id."""
SHARED_ID = "is another client using the id {!r}? Give each its own mqtt.node"
EVERYTHING_REFUSED = (
    ". By default EMQX lets only its own host subscribe to '#'. Give each stream narrower topics, "
    "or put this first in EMQX's acl.conf, with your mqtt.username for NAME: "
    '{allow, {username, "NAME"}, subscribe, [{eq, "#"}]}.'
)


class Link:
    """With a `client_id` the session persists, and messages await `acknowledge`."""

    def __init__(
        self,
        endpoint: Endpoint,
        listener: Listener,
        filters: Sequence[str] = (),
        *,
        client_id: str = "",
        will: tuple[str, str] | None = None,
    ) -> None:
        self.endpoint, self.listener = endpoint, listener
        self.client_id, self.will = client_id, will
        self.is_persistent = bool(client_id)
        self.filters = list(filters)
        self.granted: list[str] = []
        """The filters that the broker's session is known to hold."""
        self.client: Client | None = None
        self.version, self.capabilities, self.escaper = V5, Capabilities(), TopicEscaper()
        self.keeps_packet_ids = False
        """Whether the broker has declared that it does."""
        self.is_connected = self.is_ready = False
        self.problem = "connecting"
        """Why it is not ready."""
        self.messages = 0
        self.window = AckWindow()
        self.woke_at = monotonic()
        """When `poll` last stopped waiting."""
        self.held: deque[MQTTMessage] = deque()
        """Read, since the broker's answers lie behind them, but not yet handled or acknowledged."""
        self._held_bytes = self._subscription_id = 0
        self._retry_at, self._retry_delay = 0.0, FIRST_RETRY
        self._opened_at, self._brief_connections = 0.0, 0
        self._refusal: ReasonCode | None = None
        self.is_behind = self._has_spoken_v5 = self._must_reconnect = False
        self._largest_message = self._subscribe_at = inf
        self._asked_for: list[str] = []
        """Filters subscribed to on this connection."""
        self._answers: deque[tuple[int, ReasonCode]] = deque()
        """To what we published. At QoS 0 paho gives one before we know its packet id."""

    @property
    def version_name(self) -> str:
        return "5" if self.version == V5 else "3.1.1"

    def poll(self, timeout: float, others: Sequence[socket.socket] = ()) -> list[socket.socket]:
        """Wait for traffic and handle it. Returns those of `others` that can be read."""
        if self.client is None and monotonic() >= self._retry_at:
            self._connect()
        client = self.client
        channel: Any = client.socket() if client else None
        if client is None or channel is None:
            if client:
                self._drop(None)
            ready = select(others, [], [], max(min(timeout, self._retry_at - monotonic()), 0))[0]
            self._wake()
            return ready
        at_once = self.is_behind or self._answers or (self.held and not self.listener.is_busy())
        timeout = 0 if at_once else max(min(timeout, (client.keepalive or inf) / 2), 0)
        readable, writable, _ = select(
            [channel, *others], [channel] * client.want_write(), [], timeout
        )
        self._wake()
        if self.held and not self.listener.is_busy():
            until = monotonic() + READ_SECONDS
            while self.held and not self.listener.is_busy() and monotonic() < until:
                self._release_one()
        if channel in readable or self.is_behind:
            self._read(client, channel)
        self.window.observe(self.woke_at)
        if self.woke_at >= self._subscribe_at:
            self.subscribe()
        if writable or client.want_write():
            client.loop_write()
        client.loop_misc()
        self._pass_on_answers()
        if self._must_reconnect:
            self.close()
        unanswered = not self.is_connected and monotonic() - self._opened_at > V5_TIMEOUT_SECONDS
        if unanswered and self.client and self.version == V5 and not self._has_spoken_v5:
            channel.close()
            self._drop(None)
        return [each for each in readable if each is not channel]

    def publish(self, topic: str, payload: bytes | str, *, qos: int, retain: bool = False) -> int:
        """The packet id; 0 if there is no connection."""
        if self.client is None or not self.is_connected:
            return 0
        topic = self.escaper.escape(topic)
        if len(topic.encode()) + len(payload) > self._largest_message:
            self._answers.append((UNSENT, ReasonCode(PacketTypes.DISCONNECT, "Packet too large")))
            return UNSENT
        is_probe = self.escaper.needs_probe(topic)
        qos, retain = (
            min(1 if is_probe else qos, self.capabilities.qos),
            retain and self.capabilities.retain,
        )
        packet_id = self.client.publish(topic, payload, qos, retain).mid
        if is_probe and self.is_connected:
            self.escaper.sent(packet_id)
        return packet_id

    def acknowledge(self) -> None:
        """Acknowledge every message received so far on this connection."""
        if client := self.client:
            quiet_until = self.woke_at if self.is_behind or has_input(client) else monotonic()
            set_tcp_option(client, "TCP_CORK")  # one segment, rather than one for each
            for packet_id in self.window.take(quiet_until):
                client.ack(packet_id, 1)
            set_tcp_option(client, "TCP_CORK", on=False)

    def unsubscribe(self, filters: list[str]) -> None:
        if self.client and filters:
            self.client.unsubscribe(filters)

    def subscribe(self) -> None:
        self._subscribe_at = inf
        if self.client is None or not self.is_connected:
            return
        if self.filters:
            self._subscription_id = self._subscribe(self.client, self.filters, qos=1, again=False)
        else:
            self._become_ready()

    def recall(self, topic_filter: str) -> None:
        """Ask for what the broker retains there. A refusal is no fault."""
        if self.client:
            self._subscribe(self.client, [topic_filter], qos=0, again=True)

    def release(self) -> None:
        """Hand on all the input that is held, however busy the owner is."""
        while self.held:
            self._release_one()

    def _subscribe(self, client: Client, filters: Sequence[str], *, qos: int, again: bool) -> int:
        """`again` asks for retained messages even if the session already has the subscription."""
        self._asked_for = list({*self._asked_for, *filters})
        if self.version != V5:
            return client.subscribe([(each, qos) for each in filters])[1] or 0
        options = SubscribeOptions(qos=qos, noLocal=True, retainHandling=0 if again else 1)
        return client.subscribe([(each, options) for each in filters])[1] or 0

    def close(self) -> None:
        """Leave politely, so that the will is not sent. The next `poll` connects again."""
        self.release()
        client, self.client, self.window = self.client, None, AckWindow()
        if client:
            client.on_disconnect = None
            hang_up(client)
        self._pass_on_answers()
        if self.is_connected:
            self.is_connected = self.is_ready = False
            self.listener.disconnected()

    def _wake(self) -> None:
        self.woke_at = monotonic()
        self.listener.woke()

    def _pass_on_answers(self) -> None:
        while self._answers:
            packet_id, reason = self._answers.popleft()
            self.escaper.answered(packet_id)
            self.listener.published(packet_id, reason)

    def _connect(self) -> None:
        # A new client each time: paho would otherwise resend what the outbox also resends.
        client = self.endpoint.client(self.client_id, self.version, persistent=self.is_persistent)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        client.on_publish = lambda _c, _u, mid, reason, _p: self._answers.append((mid, reason))
        client.max_inflight_messages = self.capabilities.in_flight
        if self.will:
            client.will_set(*self.will, qos=self.capabilities.qos, retain=self.capabilities.retain)
        self._opened_at, self._refusal, self._must_reconnect = monotonic(), None, False
        self._asked_for, self._subscribe_at = [], inf
        try:
            endpoint = self.endpoint
            client.connect(endpoint.host, endpoint.port, endpoint.keepalive, **self._session())
        except (OSError, UnicodeError, WebsocketConnectionError) as error:
            self._back_off("connections_failed", f"cannot reach the broker at {endpoint}: {error}")
            return
        self.client = client
        set_tcp_option(client, "TCP_NODELAY")

    def _session(self) -> dict[str, Any]:
        if self.version != V5:
            return {}
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_SECONDS if self.is_persistent else 0
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        properties.MaximumPacketSize = LARGEST_PACKET
        return {"clean_start": not self.is_persistent, "properties": properties}

    def _read(self, client: Client, channel: Any) -> None:
        before, until = -1, monotonic() + READ_SECONDS
        while self.messages > before and monotonic() < until:
            before = self.messages
            client.loop_read()
        # TLS may hold decrypted bytes that `select` cannot see.
        hidden = hasattr(channel, "pending") and channel.pending() > 0
        self.is_behind = (self.messages > before or hidden) and client.socket() is channel
        set_tcp_option(client, "TCP_QUICKACK")  # or each small window waits 40 ms on TCP

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        self.messages += 1
        if message.retain and not message.dup and not self._was_asked_for(message.topic):
            message.retain = False  # aedes leaves the flag on the live messages that it queues
        if not (self.held or self.listener.is_busy()):
            self._hand_on(message)
            return
        self.held.append(message)
        self._held_bytes += _size(message)
        while self._held_bytes > MOST_HELD_BYTES:
            self._release_one()

    def _was_asked_for(self, topic: str) -> bool:
        """A broker sends what it retains only in answer to a subscription."""
        return bool(pattern(self._asked_for).fullmatch(topic))

    def _release_one(self) -> None:
        message = self.held.popleft()
        self._held_bytes -= _size(message)
        self._hand_on(message)

    def _hand_on(self, message: MQTTMessage) -> None:
        if message.qos and self.is_persistent:
            self.window.owed.append(message.mid)
        if message.retain:
            self.listener.recalled(message)
        self.listener.received(message)

    def _on_connect(
        self, client: Client, _u: Any, flags: ConnectFlags, reason: ReasonCode, announced: Any
    ) -> None:
        if reason.is_failure:
            self._refusal = reason
            return
        self.is_connected, self._has_spoken_v5 = True, self.version == V5
        assumed, self.capabilities = self.capabilities, self.capabilities.within(announced)
        self._must_reconnect = self.capabilities != assumed
        self._largest_message = largest_message(announced)
        self.keeps_packet_ids = self.version == V5 and keeps_packet_ids(announced)
        self.granted = self.granted if flags.session_present else []
        self.listener.connected(session_present=flags.session_present)
        if self._must_reconnect:
            return
        self.unsubscribe([each for each in self.granted if each not in self.filters])
        if self.version == V311 and self.granted == self.filters:
            # Subscribing brings every retained message again, and on aedes they look like the
            # backlog. So it waits, and is done only in case part of our session was lost.
            self._subscribe_at = monotonic() + BACKLOG_SECONDS
            self._become_ready()
        else:
            self.subscribe()

    def _on_subscribe(
        self, client: Client, _u: Any, packet_id: int, reasons: list[ReasonCode], _p: Any
    ) -> None:
        if packet_id != self._subscription_id:
            return
        answers = zip(self.filters, reasons, strict=False)
        if refused := [each for each, reason in answers if reason.is_failure]:
            self.is_ready, self.problem = False, f"the broker refused to subscribe us to {refused}"
            self.problem += EVERYTHING_REFUSED if "#" in refused else ""
            self.listener.failed("subscriptions_refused", self.problem)
        elif not self.is_ready:
            self._become_ready()

    def _become_ready(self) -> None:
        self.is_ready, self.problem, self.granted = True, "", self.filters
        self.listener.subscribed()

    def _on_disconnect(self, client: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        if client is self.client:
            self._drop(reason)

    def _drop(self, reason: ReasonCode | None) -> None:
        was_connected, version = self.is_connected, self.version
        self.client, self.is_connected, self.is_ready = None, False, False
        self.release()  # what came at QoS 0 will not come again
        self.window, self.is_behind = AckWindow(), False
        self._pass_on_answers()
        self.escaper.disconnected()
        if was_connected:
            self.listener.disconnected()
            self._back_off("connections_lost", self._explain_loss(reason))
        elif (capabilities := self.capabilities.after(self._refusal)) != self.capabilities:
            self.capabilities = capabilities
        elif self._refusal not in (None, "Unsupported protocol version"):
            self._back_off("logins_refused", f"the broker refused the login: {self._refusal}")
        elif version == V5 and reason != "Keep alive timeout":
            self.version = V311  # an older broker says so, hangs up, or never answers
        else:
            self._has_spoken_v5 = False
            self._back_off("connections_failed", f"{self.endpoint} does not answer as a broker")

    def _explain_loss(self, reason: ReasonCode | None) -> str:
        brief = monotonic() - self._opened_at < BRIEF_CONNECTION
        self._brief_connections = self._brief_connections + 1 if brief else 0
        if not brief:
            self._retry_delay = FIRST_RETRY
        if self.client_id and (reason == "Session taken over" or self._brief_connections >= 3):
            return f"the broker keeps disconnecting us; {SHARED_ID.format(self.client_id)}"
        hung = reason == "Keep alive timeout"
        return f"the broker at {self.endpoint} {'stopped answering' if hung else 'disconnected'}"

    def _back_off(self, fault: str, explanation: str) -> None:
        if fault == "connections_failed" and self._brief_connections:
            # A broker that is down has not thrown us off for a twin.
            self._brief_connections, self._retry_delay = 0, FIRST_RETRY
        self.problem, self.version, self.capabilities = explanation, V5, Capabilities()
        self._retry_at = monotonic() + self._retry_delay
        self._retry_delay = min(2 * self._retry_delay, SLOWEST_RETRY)
        self.listener.failed(fault, explanation)


def _size(message: MQTTMessage) -> int:
    return MESSAGE_BYTES + len(message.topic) + len(message.payload)
