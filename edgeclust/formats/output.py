"""Names and events as they leave: in topics, payloads, terminals and spreadsheets."""

import re
from typing import Any
from urllib.parse import quote

import msgspec

from edgeclust.events import Event

ROOT = "edgeclust"
CHANNELS = {"anomaly": "anomaly", "cluster": "cluster", "entity": "cluster", "source": "source"}
ENCODERS = {"json": msgspec.json.encode, "msgpack": msgspec.msgpack.encode}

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
    return f"{CHANNELS[event.type.partition('_')[0]]}/{event.stream}/{level(event.source)}"


def printable(text: str) -> str:
    """Text that cannot steer a terminal or forge a log line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def json_line(value: Any) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def cell(text: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text
