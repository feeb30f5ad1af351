"""From a parsed payload to the reports inside it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from edgeclust.formats.messages import skips
from edgeclust.formats.messages.conventions import Convention
from edgeclust.formats.messages.payloads import lookup
from edgeclust.formats.messages.reports import (
    Report,
    is_line_protocol,
    is_metric,
    is_senml,
    label,
    read_gateway,
    read_lines,
    read_metric,
    read_senml,
)
from edgeclust.records import Message, Skip

MAX_BATCH = 5000
_PRESENCE = ("online", "offline")


def envelope_keys(row: Convention) -> frozenset[str]:
    """The keys that may mark an envelope. An object with none of them is itself one report."""
    return frozenset(("fields", "metrics", row.split, row.passing and "type", *row.keys)) - {""}


def unwrap(
    row: Convention, payload: Any, message: Message, senml_field: Callable[[str, str, str], str]
) -> list[Report | Skip]:
    """May give nothing, as for an empty batch.

    `senml_field` names the field of a SenML record, given its topic, name and unit.
    """
    if isinstance(payload, Skip):
        return [row.absent if row.absent is skips.UNDECODED else payload]
    if row.encoding == "thingsboard":
        return read_gateway(payload, MAX_BATCH)
    if row.body and (isinstance(payload, dict) or not row.may_be_bare):
        body = lookup(payload, row.body)
        if body is None:
            return [row.absent]
        unit = lookup(payload, "unit")
        return [Report(body, envelope=payload, units={"": unit} if type(unit) is str else None)]
    if isinstance(payload, str):
        if payload.lower() in _PRESENCE:
            return [skips.AVAILABILITY]
        if not is_line_protocol(payload):
            return [Report(payload)]
        return read_lines(payload) if payload.count("\n") < MAX_BATCH else [skips.OVERSIZED]
    if isinstance(payload, dict):
        batch = payload.get("metrics")
        if isinstance(batch, list) and all(map(is_metric, batch)):
            return unwrap(row, batch, message, senml_field)
        if row.split and isinstance(devices := payload.get(row.split), dict):
            if len(devices) > MAX_BATCH:
                return [skips.OVERSIZED]
            return [
                Report({row.split: {device: body}}, (label(device),), envelope=payload)
                for device, body in devices.items()
            ]
        return [_identify(row, payload)]
    if isinstance(payload, list):
        if len(payload) > MAX_BATCH:
            return [skips.OVERSIZED]
        if is_senml(payload):
            return read_senml(payload, message.time, partial(senml_field, message.topic))
        if all(isinstance(item, dict) for item in payload):
            return [_identify(row, item) for item in payload]
    return [Report(payload)]


def _identify(row: Convention, body: dict[str, Any]) -> Report:
    if is_metric(body):
        return read_metric(body)
    identity = tuple([text for key in row.keys if (text := label(body.get(key)))])
    return Report(body, identity, is_passing=bool(row.passing) and body.get("type") == row.passing)
