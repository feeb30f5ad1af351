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
from paho.mqtt.reasoncodes import ReasonCode

from edgeclust.runtime.mqtt import sockets
from edgeclust.runtime.mqtt.backoff import Backoff
from edgeclust.runtime.mqtt.capabilities import Capabilities, keeps_packet_ids, largest_message
from edgeclust.runtime.mqtt.client import Endpoint
from edgeclust.runtime.mqtt.inbox import Inbox
from edgeclust.runtime.mqtt.listener import Delivery, Listener
from edgeclust.runtime.mqtt.subscriptions import Subscriptions
from edgeclust.runtime.mqtt.topic_escaping import TopicEscaper

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
V5_TIMEOUT_SECONDS = 2.0
BACKLOG_SECONDS = 60.0
"""Ample for a broker to send what it has queued."""
SLICE_SECONDS = 0.005
"""For reading, and again for handling. Then the owner has its turn, however much is waiting."""
READ_AHEAD = 64
"""Messages read before they are handled."""
UNSENT = -1
"""In place of a packet id."""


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
        self.subscriptions = Subscriptions(filters)
        self.inbox = Inbox(listener, acknowledges=self.is_persistent)
        self.client: Client | None = None
        self.version, self.capabilities, self.escaper = V5, Capabilities(), TopicEscaper()
        self.keeps_packet_ids = False
        """Whether the broker has declared that it does."""
        self.is_connected = self.is_ready = False
        self.problem = "connecting"
        """Why it is not ready."""
        self.messages = 0
        self.woke_at = monotonic()
        """When `poll` last stopped waiting."""
        self._backoff = Backoff()
        self._refusal: ReasonCode | None = None
        self.is_behind = False
        """Whether more may be waiting to be read."""
        self._is_reading = self._has_spoken_v5 = self._must_reconnect = False
        self._largest_message = self._subscribe_at = inf
        self._answers: deque[tuple[int, ReasonCode]] = deque()
        """To what we published. At QoS 0 paho gives one before we know its packet id."""

    @property
    def version_name(self) -> str:
        return "5" if self.version == V5 else "3.1.1"

    def poll(self, timeout: float, others: Sequence[socket.socket] = ()) -> list[socket.socket]:
        """Wait for traffic and handle it. Returns those of `others` that can be read."""
        if self.client is None and monotonic() >= self._backoff.retry_at:
            self._connect()
        client = self.client
        channel: Any = client.socket() if client else None
        if client is None or channel is None:
            if client:
                self._drop(None)
            timeout = max(min(timeout, self._backoff.retry_at - monotonic()), 0)
            ready = select(others, [], [], timeout)[0]
            self._wake()
            return ready
        at_once = self.is_behind or self._answers or self.inbox.is_ready
        timeout = 0 if at_once else max(min(timeout, (client.keepalive or inf) / 2), 0)
        readable = select([channel, *others], [channel] * client.want_write(), [], timeout)[0]
        self._wake()
        if channel in readable or self.is_behind:
            self._read(client, channel)
        self.inbox.handle(SLICE_SECONDS)
        self.inbox.window.observe(self.woke_at)
        if self.woke_at >= self._subscribe_at:
            self.subscribe()
        sockets.write_queued(client)
        client.loop_misc()
        self._pass_on_answers()
        if self._must_reconnect:
            self.close()
        waited = monotonic() - self._backoff.opened_at
        unanswered = not self.is_connected and waited > V5_TIMEOUT_SECONDS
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
        qos = min(1 if is_probe else qos, self.capabilities.qos)
        retain = retain and self.capabilities.retain
        packet_id = self.client.publish(topic, payload, qos, retain).mid
        if is_probe and self.is_connected:
            self.escaper.sent(packet_id)
        return packet_id

    def acknowledge(self) -> None:
        """Acknowledge every message received so far on this connection."""
        if client := self.client:
            has_more = self.is_behind or self.inbox.waiting or sockets.has_input(client)
            packet_ids = self.inbox.window.take(self.woke_at if has_more else monotonic())
            sockets.queue_acknowledgements(client, packet_ids)
            if not self._is_reading:  # or else `poll` writes them once paho has returned
                sockets.write_queued(client)

    def unsubscribe(self, filters: list[str]) -> None:
        if self.client and filters:
            self.client.unsubscribe(filters)

    def subscribe(self) -> None:
        self._subscribe_at = inf
        if self.client is None or not self.is_connected:
            return
        if self.subscriptions.wanted:
            self.subscriptions.request_wanted(self.client)
        else:
            self._become_ready()

    def request_retained(self, topic_filter: str) -> None:
        """Ask for what the broker retains there. A refusal is no fault."""
        if self.client:
            self.subscriptions.request_retained(self.client, topic_filter)

    def close(self) -> None:
        """Disconnect cleanly, so that the will is not sent. The next `poll` connects again."""
        self.inbox.disconnected()
        client, self.client = self.client, None
        if client:
            client.on_disconnect = None
            sockets.hang_up(client)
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
        self._backoff.opened_at, self._refusal, self._must_reconnect = monotonic(), None, False
        self._subscribe_at = inf
        self.subscriptions.connecting()
        try:
            self.endpoint.connect(client, persistent=self.is_persistent)
        except (OSError, UnicodeError, WebsocketConnectionError) as error:
            cause = f"cannot reach the broker at {self.endpoint}: {error}"
            self._back_off("connections_failed", cause)
            return
        self.client = client
        sockets.set_tcp_option(client, "TCP_NODELAY")

    def _read(self, client: Client, channel: Any) -> None:
        before, until = -1, monotonic() + SLICE_SECONDS
        most, waiting = inf if self.listener.is_busy() else READ_AHEAD, self.inbox.waiting
        self._is_reading = True
        while self.messages > before and len(waiting) < most and monotonic() < until:
            before = self.messages
            client.loop_read()
        self._is_reading = False
        # TLS may hold decrypted bytes that `select` cannot see.
        hidden = hasattr(channel, "pending") and channel.pending() > 0
        self.is_behind = (self.messages > before or hidden) and client.socket() is channel
        sockets.set_tcp_option(client, "TCP_QUICKACK")  # or each small window waits 40 ms on TCP

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        self.messages += 1
        topic, payload, retain = message.topic, bytes(message.payload), message.retain
        if retain and not message.dup and not self.subscriptions.was_requested(topic):
            retain = False  # aedes leaves the flag on the live messages that it queues
        self.inbox.add(Delivery(topic, payload, retain, message.qos, message.mid, message.dup))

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
        if not flags.session_present:
            self.subscriptions.granted = []
        self.listener.connected(session_present=flags.session_present)
        if self._must_reconnect:
            return
        self.unsubscribe(self.subscriptions.unwanted())
        if self.version == V311 and self.subscriptions.granted == self.subscriptions.wanted:
            # Subscribing brings every retained message again, and on aedes they look like the
            # backlog. So it waits, and is done only in case part of our session was lost.
            self._subscribe_at = monotonic() + BACKLOG_SECONDS
            self._become_ready()
        else:
            self.subscribe()

    def _on_subscribe(
        self, client: Client, _u: Any, packet_id: int, reasons: list[ReasonCode], _p: Any
    ) -> None:
        if packet_id != self.subscriptions.packet_id:
            return
        if refusal := self.subscriptions.explain_refusal(reasons):
            self.is_ready, self.problem = False, refusal
            self.listener.failed("subscriptions_refused", refusal)
        elif not self.is_ready:
            self._become_ready()

    def _become_ready(self) -> None:
        self.is_ready, self.problem = True, ""
        self.subscriptions.granted = self.subscriptions.wanted
        self.listener.subscribed()

    def _on_disconnect(self, client: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        if client is self.client:
            self._drop(reason)

    def _drop(self, reason: ReasonCode | None) -> None:
        was_connected, version = self.is_connected, self.version
        self.client, self.is_connected, self.is_ready = None, False, False
        self.inbox.disconnected()
        self.is_behind = False
        self._pass_on_answers()
        self.escaper.disconnected()
        if was_connected:
            self.listener.disconnected()
            cause = self._backoff.lost(reason, self.endpoint, self.client_id)
            self._back_off("connections_lost", cause)
        elif (capabilities := self.capabilities.after(self._refusal)) != self.capabilities:
            self.capabilities = capabilities
        elif self._refusal not in (None, "Unsupported protocol version"):
            self._back_off("logins_refused", f"the broker refused the login: {self._refusal}")
        elif version == V5 and reason != "Keep alive timeout":
            self.version = V311  # an older broker says so, hangs up, or never answers
        else:
            self._has_spoken_v5 = False
            self._back_off("connections_failed", f"{self.endpoint} does not answer as a broker")

    def _back_off(self, fault: str, explanation: str) -> None:
        self.problem, self.version, self.capabilities = explanation, V5, Capabilities()
        self._backoff.wait_longer(broker_is_down=fault == "connections_failed")
        self.listener.failed(fault, explanation)
