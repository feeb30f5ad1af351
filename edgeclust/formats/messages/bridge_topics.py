"""The bridge that a topic comes through, and the messages by which bridges come and go."""

import re

from msgspec import Struct

from edgeclust.formats.messages.payloads import lookup, parse
from edgeclust.formats.messages.sources import shorten

_STATES = {"online": True, "true": True, "offline": False, "false": False}


class Bridge(Struct, frozen=True, gc=False):
    name: str
    is_status: bool
    """Whether the topic is the bridge's own, rather than that of a device behind it."""


# The first that matches decides. The captured levels name the bridge.
_TOPICS = [
    (re.compile(pattern, re.DOTALL), is_status)
    for pattern, is_status in (
        (r"([^/]+)/bridge/state", True),  # Zigbee2MQTT
        (r"([^/]+)/_CLIENTS/ZWAVE_GATEWAY-[^/]*/status", True),  # Z-Wave JS UI
        (r"(ebusd[^/]*)/global/running", True),
        (r"(ems-esp[^/]*)/status", True),
        (r"(.+)/LWT", True),  # Tasmota and OpenMQTTGateway
        (r"(tele/.+)/SENSOR", False),
        (r"(.+)/[^/]+toMQTT(?:/.*)?", False),
        (r"([^/]+)/.*", False),
    )
]


def bridge_of(topic: str) -> Bridge | None:
    for pattern, is_status in _TOPICS:
        if match := pattern.fullmatch(topic):
            return Bridge(shorten(match[1]), is_status)
    return None


def is_online(payload: bytes) -> bool | None:
    """What a bridge's status says: a bare word, or one under `state` or `value`."""
    body = parse(payload)
    words = (body, lookup(body, "state"), lookup(body, "value"))
    states = (_STATES.get(str(word).lower()) for word in words)
    return next((state for state in states if state is not None), None)
