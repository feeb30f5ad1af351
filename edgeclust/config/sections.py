"""The configuration as a whole, and its sections other than streams and rules."""

import re
import socket
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field, structs

from edgeclust.config.stream_settings import SourceRule, StreamConfig
from edgeclust.config.validation import Positive, Section, bytes_in

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_NAME = re.compile(r"[\w.-]+", re.ASCII)


class Mqtt(Section, frozen=True):
    url: str = "mqtt://localhost:1883"
    node: str = field(default_factory=socket.gethostname)
    client_id: str | None = None
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    keepalive: Annotated[int, Meta(ge=1, le=65535)] = 30
    encoding: Literal["json", "msgpack"] = "json"
    commands: bool = False

    def __post_init__(self) -> None:
        url = urlsplit(self.url)
        if url.password:
            raise ValueError("url must not hold a password; put it in password_file")
        if url.scheme not in PORTS or not url.hostname or url.port == 0:
            raise ValueError("url must be like mqtt://host:1883 (or mqtts, ws or wss)")
        if url.query or url.fragment or (url.path.strip("/") and url.scheme not in ("ws", "wss")):
            raise ValueError("url must end at the port, or for ws and wss at the path")
        if self.username and url.username not in (None, self.username):
            raise ValueError("url and username name different users; keep one")
        if not _NAME.fullmatch(self.node):
            raise ValueError("node may hold only letters, digits, '.', '-' and '_'")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file too")
        if (self.ca_file or self.cert_file) and url.scheme not in ("mqtts", "wss"):
            raise ValueError("certificates need a url that starts with mqtts:// or wss://")


class StateConfig(Section, frozen=True):
    path: str | None = None


class Limits(Section, frozen=True):
    memory: str | int = "64MiB"
    disk: str | int = "256MiB"
    expire_days: Positive = 30

    def __post_init__(self) -> None:
        if self.memory_bytes < 2**18:
            raise ValueError("memory must be at least 256KiB")
        if self.disk_bytes < 2**20:
            raise ValueError("disk must be at least 1MiB")

    @property
    def memory_bytes(self) -> int:
        return bytes_in(self.memory)

    @property
    def disk_bytes(self) -> int:
        return bytes_in(self.disk)


class HomeAssistant(Section, frozen=True):
    discovery: bool = False
    prefix: Annotated[str, Meta(pattern=r"^[^#+]+$")] = "homeassistant"


class Metrics(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    address: str = "127.0.0.1"


class Config(Section, frozen=True):
    timezone: str | None = None
    mqtt: Mqtt = field(default_factory=Mqtt)
    state: StateConfig = StateConfig()
    limits: Limits = field(default_factory=Limits)
    homeassistant: HomeAssistant = HomeAssistant()
    metrics: Metrics = Metrics()
    streams: dict[str, StreamConfig] = field(default_factory=dict)
    rules: dict[str, SourceRule] = field(default_factory=dict)
    """Each sensor stream takes these, beside any of its own."""

    def __post_init__(self) -> None:
        if self.rules:
            streams = {
                name: structs.replace(stream, rules=self.rules | stream.rules)
                for name, stream in self.streams.items()
                if stream.kind == "sensor"
            }
            structs.force_setattr(self, "streams", self.streams | streams)
        if self.homeassistant.discovery and self.mqtt.encoding != "json":
            raise ValueError('homeassistant.discovery needs mqtt.encoding = "json"')
        for name in self.streams:
            if not _NAME.fullmatch(name):
                raise ValueError(f"stream name {name!r} may hold only letters, digits, '-' and '_'")

    @property
    def topics(self) -> list[str]:
        """The filters of all the streams."""
        return [topic for stream in self.streams.values() for topic in stream.topics]
