"""The units in other programs' Home Assistant discovery messages."""

import re
from collections.abc import Iterator
from typing import Any

from edgeclust.formats.messages.conventions import MAX_TOPIC_LENGTH
from edgeclust.formats.messages.payloads import parse
from edgeclust.meaning.units import stated_unit

MAX_TEMPLATE_LENGTH = 300

_TOPIC = re.compile(r".+/(sensor|number|device)(/[^/]+){1,2}/config")
_STEP = r"""\.(\w+)|\[\s*(?:'([^']*)'|"([^"]*)"|(\d+))\s*\]"""
_TEMPLATE = re.compile(
    rf"\{{\{{\s*(?:value|value_json(?P<path>(?:{_STEP})*))"
    r"(?:\s*\|\s*(?:float|int|round|default|is_defined)(?:\([^()]*\))?)*\s*\}\}"
)
"""One that only picks a number out. After any arithmetic, the unit is not the payload's."""


def is_discovery(topic: str) -> bool:
    return topic.endswith("/config") and _is_topic(topic) and bool(_TOPIC.fullmatch(topic))


def entities(payload: bytes) -> Iterator[tuple[str, str, str]]:
    """Each one's state topic, the path of its number in the payloads there, and its unit."""
    if not isinstance(whole := parse(payload), dict):
        return
    parts = _get(whole, "components", "cmps")
    for part in parts.values() if isinstance(parts, dict) else [{}]:
        if not isinstance(part, dict):
            continue
        topic = _get(part, "state_topic", "stat_t") or _get(whole, "state_topic", "stat_t")
        entity, base = part or whole, part.get("~", whole.get("~", "~"))
        path = _path(_get(entity, "value_template", "val_tpl") or "{{ value }}")
        if _is_topic(topic) and _is_topic(base) and path is not None:
            topic = base + topic[1:] if topic.startswith("~") else topic
            topic = topic[:-1] + base if topic.endswith("~") else topic
            yield topic, path, stated_unit(_get(entity, "unit_of_measurement", "unit_of_meas"))


def _is_topic(text: object) -> bool:
    return isinstance(text, str) and len(text) <= MAX_TOPIC_LENGTH


def _get(entity: dict[Any, Any], key: str, abbreviation: str) -> Any:
    return entity.get(key, entity.get(abbreviation))


def _path(template: object) -> str | None:
    if not isinstance(template, str) or len(template) > MAX_TEMPLATE_LENGTH:
        return None
    found = _TEMPLATE.fullmatch(template.strip())
    return found and ".".join(map("".join, re.findall(_STEP, found["path"] or "")))
