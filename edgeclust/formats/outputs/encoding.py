"""Names and events as they leave: in topics, payloads, terminals and spreadsheets."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec

from edgeclust.events import Event
from edgeclust.text import printable

ROOT = "edgeclust"
CHANNELS = {"entity": "cluster"}
"""An event goes to the topic that its type starts with, unless that is listed here."""

_SUSPECT = re.compile(r"[^ -~]|[/+#%]")


def prefix(node: str) -> str:
    return f"{ROOT}/{node}"


def level(name: str) -> str:
    """One topic level, different for every name: what MQTT reserves is percent-encoded."""

    def escape(match: re.Match[str]) -> str:
        keep = match[0].isprintable() and not match[0].isascii()
        return match[0] if keep else quote(match[0], safe="")

    return _SUSPECT.sub(escape, name) or "%"


def event_topic(event: Event) -> str:
    """Relative to the node's own prefix."""
    kind = event.type.partition("_")[0]
    return f"{CHANNELS.get(kind, kind)}/{event.stream}/{level(event.source)}"


def json_bytes(value: Any) -> bytes:
    """JSON that is safe to print. The encoder itself escapes only the controls below a space."""
    return printable(msgspec.json.encode(value).decode(), json.dumps).encode()


def json_line(value: Any) -> bytes:
    return json_bytes(value) + b"\n"


ENCODERS: dict[str, Callable[[Any], bytes]] = {
    "json": json_bytes,
    "msgpack": msgspec.msgpack.encode,
}


def cell(text: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text
