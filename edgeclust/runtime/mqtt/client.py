"""A paho client with the configured transport, certificates and login."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.runtime.mqtt.window import RECEIVE_MAXIMUM
from edgeclust.runtime.systemd import credential

if TYPE_CHECKING:
    from ssl import SSLContext

PASSWORD_CREDENTIAL = "edgeclust.password"
KEY_CREDENTIAL = "edgeclust.key"
SESSION_SECONDS = 7 * 86400
LARGEST_PACKET = 16 * 2**20
"""Generous, because mosquitto loses a place in the window for each message that exceeds it."""


class Endpoint:
    """Reads its files once, so that a mistake in them shows before anything connects."""

    def __init__(self, settings: config.Mqtt) -> None:
        url = urlsplit(settings.url)
        self.host, self.port = url.hostname or "", url.port or config.PORTS[url.scheme]
        self.keepalive = settings.keepalive
        self._websocket_path = (url.path or "/mqtt") if url.scheme in ("ws", "wss") else None
        self._username = settings.username or url.username
        self._password = _password(settings) if self._username or settings.password_file else None
        if self._password and not self._username:
            raise UserError("mqtt.password_file needs mqtt.username too")
        self._tls = _tls(settings) if url.scheme in ("mqtts", "wss") else None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def client(self, client_id: str, version: MQTTProtocolVersion, *, persistent: bool) -> Client:
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if version == MQTTProtocolVersion.MQTTv5 else not persistent,
            protocol=version,
            transport="websockets" if self._websocket_path else "tcp",
            reconnect_on_failure=False,
            manual_ack=persistent,
        )
        if self._websocket_path:
            client.ws_set_options(self._websocket_path)
        if self._username:
            client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client: Client, *, persistent: bool) -> None:
        address = self.host, self.port, self.keepalive
        if client.protocol != MQTTProtocolVersion.MQTTv5:
            client.connect(*address)
            return
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_SECONDS if persistent else 0
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        properties.MaximumPacketSize = LARGEST_PACKET
        client.connect(*address, clean_start=not persistent, properties=properties)


def session_id(settings: config.Mqtt) -> str:
    """The client id under which the broker keeps the daemon's session."""
    return settings.client_id or f"edgeclust-{settings.node}"


def _password(settings: config.Mqtt) -> str | None:
    path = settings.password_file or credential(PASSWORD_CREDENTIAL)
    try:
        return Path(path).read_text("utf-8-sig").rstrip("\r\n") if path else None
    except OSError as error:
        raise UserError(f"mqtt.password_file: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"mqtt.password_file: {path} is not UTF-8 text") from None


def _tls(settings: config.Mqtt) -> "SSLContext":
    import ssl

    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise UserError(f"mqtt.ca_file: cannot use {settings.ca_file}: {error}") from None
    try:
        if settings.cert_file:
            key = settings.key_file or credential(KEY_CREDENTIAL)
            context.load_cert_chain(settings.cert_file, key, password="")
    except OSError as error:
        raise UserError(f"mqtt.cert_file or key_file cannot be used: {error}") from None
    return context
