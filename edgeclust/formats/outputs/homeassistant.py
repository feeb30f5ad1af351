"""Home Assistant's device discovery. Its entities read the topics that we publish anyway."""

import re
from collections.abc import Callable
from typing import Any
from zlib import crc32

from edgeclust import config
from edgeclust.formats.outputs.encoding import ROOT, json_bytes, level, prefix
from edgeclust.version import VERSION

PROBLEM = "{{ 'OFF' if value_json.incident is none else 'ON' }}"
EXPLANATION = "{{ {'reason': value_json.reason, 'message': value_json.message} | tojson }}"
MODE = (
    "{{ value_json.cluster_name or "
    "('none' if value_json.cluster < 0 else 'mode ' ~ value_json.cluster) }}"
)
EVENT = "{{ dict(value_json, event_type=value_json.type) | tojson }}"
EVENTS = {
    "alert": ("Alert", "anomaly", ["anomaly", "anomaly_end"]),
    "notice": ("Notice", "notice", ["notice"]),
    "run": ("Run", "run", ["run_finished"]),
}
"""Each event entity's name, topic and types. Separate, so that a notice is never an alert."""
BUTTONS = {"mute": "Mute for an hour", "accept": "Accept", "false-alarm": "False alarm"}
"""Each button's request, and its name."""
DIAGNOSTICS = {"sources": "Sources", "incidents": "Open incidents", "received": "Messages"}


class Discovery:
    """Each method gives a topic and the payload to retain there."""

    def __init__(self, settings: config.Config, spell: Callable[[str], str] = str) -> None:
        """`spell` rewrites a topic in the form that this broker accepts."""
        self.spell = spell
        self.name = settings.mqtt.node
        self.base, self.root = prefix(self.name), settings.homeassistant.prefix
        self.node_id, self.takes_requests = _identifier(self.name), settings.mqtt.commands

    def node(self) -> tuple[str, bytes]:
        stats = {"state_topic": f"{self.base}/stats", "entity_category": "diagnostic"}
        components = {
            key: {
                "platform": "sensor",
                "name": name,
                "value_template": f"{{{{ value_json.{key} }}}}",
                **stats,
            }
            for key, name in DIAGNOSTICS.items()
        }
        components["not_saving"] = {
            "platform": "binary_sensor",
            "name": "Not saving",
            "device_class": "problem",
            "value_template": "{{ 'OFF' if value_json.saving else 'ON' }}",
            **stats,
        }
        device = {"name": f"edgeclust {self.name}", "sw_version": VERSION}
        return self._device(self.node_id, f"node_{self.name}", device, components)

    def source(self, stream: str, source: str) -> tuple[str, bytes]:
        state = self.spell(f"{self.base}/state/{stream}/{level(source)}")
        components: dict[str, dict[str, Any]] = {
            "problem": {
                "platform": "binary_sensor",
                "device_class": "problem",
                "state_topic": state,
                "value_template": PROBLEM,
                "json_attributes_topic": state,
                "json_attributes_template": EXPLANATION,
            },
            "mode": {
                "platform": "sensor",
                "name": "Mode",
                "state_topic": state,
                "value_template": MODE,
            },
        }
        for key, (name, channel, types) in EVENTS.items():
            components[key] = {
                "platform": "event",
                "name": name,
                "state_topic": self.spell(f"{self.base}/{channel}/{stream}/{level(source)}"),
                "event_types": types,
                "value_template": EVENT,
            }
        for command, name in BUTTONS.items() if self.takes_requests else ():
            components[_slug(command)] = {
                "platform": "button",
                "name": name,
                "command_topic": f"{self.base}/request/{command}",
                "payload_press": json_bytes({"stream": stream, "source": source}).decode(),
            }
        device = {"name": f"{source} watch", "via_device": self.node_id}
        return self._device(_identifier(self.name, stream, source), source, device, components)

    def _device(
        self, device_id: str, name: str, device: dict[str, str], components: dict[str, Any]
    ) -> tuple[str, bytes]:
        for key, component in components.items():
            component["unique_id"] = f"{device_id}_{key}"
            # The prefix is how we know our own entities when statestream echoes them.
            component["default_entity_id"] = f"{component['platform']}.{ROOT}_{_slug(name)}_{key}"
        payload = {
            "device": {"identifiers": [device_id], **device},
            "origin": {"name": ROOT, "sw_version": VERSION},
            "availability_topic": f"{self.base}/status",
            "qos": 1,
            "components": components,
        }
        return f"{self.root}/device/{device_id}/config", json_bytes(payload)


def _slug(name: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", name.lower())) or "source"


def _identifier(*names: str) -> str:
    """The checksum keeps apart names that differ only in what a slug leaves out."""
    exact = "/".join(names)
    return f"{ROOT}_{_slug(exact)}_{crc32(exact.encode()):08x}"
