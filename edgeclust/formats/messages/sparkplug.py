"""Sparkplug B. Data messages may give only an alias and a value, so births are remembered."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from edgeclust.formats.messages import skips
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH
from edgeclust.formats.messages.reports import Report
from edgeclust.formats.times import from_epoch
from edgeclust.meaning.units import stated_unit
from edgeclust.records import Skip
from edgeclust.state import State

MAX_BIRTH_BYTES = 2_000_000
"""About 8,000 metrics. Past it, the oldest births are forgotten."""
GOOD_QUALITY = 192
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
DATE_TIME = 13

_ENTRY_BYTES = 220
_Field = descriptor_pb2.FieldDescriptorProto
_VALUES = ("int_value", "long_value", "float_value", "double_value", "boolean_value")

# The part of sparkplug_b.proto that we read. A list is a repeated field.
_SCHEMA: dict[str, dict[str, tuple[int, Any]]] = {
    "Property": {"int_value": (3, _Field.TYPE_UINT32), "string_value": (8, _Field.TYPE_BYTES)},
    "Properties": {"keys": (1, [_Field.TYPE_BYTES]), "values": (2, ["Property"])},
    "Metric": {
        "name": (1, _Field.TYPE_BYTES),
        "alias": (2, _Field.TYPE_UINT64),
        "timestamp": (3, _Field.TYPE_UINT64),
        "datatype": (4, _Field.TYPE_UINT32),
        "is_historical": (5, _Field.TYPE_BOOL),
        "is_null": (7, _Field.TYPE_BOOL),
        "properties": (9, "Properties"),
        "int_value": (10, _Field.TYPE_UINT32),
        "long_value": (11, _Field.TYPE_UINT64),
        "float_value": (12, _Field.TYPE_FLOAT),
        "double_value": (13, _Field.TYPE_DOUBLE),
        "boolean_value": (14, _Field.TYPE_BOOL),
        "template_value": (18, "Template"),
    },
    "Template": {"metrics": (2, ["Metric"]), "is_definition": (5, _Field.TYPE_BOOL)},
    "Payload": {"timestamp": (1, _Field.TYPE_UINT64), "metrics": (2, ["Metric"])},
}


@cache
def payload_class() -> Any:
    """The protobuf class of a Sparkplug payload."""
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind) in fields.items():
            field = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
            if isinstance(kind, list):
                field.label, kind = _Field.LABEL_REPEATED, kind[0]
            if isinstance(kind, str):
                field.type_name, kind = f".{kind}", _Field.TYPE_MESSAGE
            field.type = kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


def read(topic: str, payload: bytes, memory: State) -> tuple[list[Report | Skip], bool]:
    """The message's reports, and whether it changed `memory`."""
    try:
        message = payload_class().FromString(payload)
    except DecodeError:
        return [skips.MALFORMED], False
    _, group, kind, device = topic.split("/", 3)
    owner = f"{group}/{device}"
    changed = kind.endswith("BIRTH") and _remember(memory, owner, message.metrics)
    birth = memory.get("births", {}).get(owner, {})

    reports: list[Report] = []
    units: dict[str, str] = {}
    problem = skips.NO_VALUE
    for metric, name, datatype, unit in _leaves(message.metrics, birth):
        if metric.is_historical:
            problem = skips.HISTORICAL
        elif not name:
            problem = skips.UNKNOWN_ALIAS
        elif (value := _value(metric, datatype)) is not None:
            if not reports or name in reports[-1].body:  # a batch holds several samples of each
                stamp = metric.timestamp if reports else message.timestamp or metric.timestamp
                reports.append(Report({}, time=from_epoch(stamp) if stamp else None, units=units))
            reports[-1].body[name] = value
            if unit:
                units[name] = unit
    return [*reports] or [problem], changed


def _remember(memory: State, owner: str, metrics: Any) -> bool:
    """A birth replaces the last, and a node's birth voids those of its devices."""
    births: dict[str, Any] = memory.setdefault("births", {})
    sizes: dict[str, int] = memory.setdefault("birth_bytes", {})
    birth = dict(_declarations(metrics))
    voided = [other for other in births if other.startswith(f"{owner}/")]
    if births.get(owner) == birth and not voided:
        return False
    for other in (owner, *voided):
        births.pop(other, None)
        sizes.pop(other, None)
    size = sum(_ENTRY_BYTES + len(key) + len(name) for key, (name, *_) in birth.items())
    size += 2 * _ENTRY_BYTES
    if size <= MAX_BIRTH_BYTES:
        births[owner], sizes[owner] = birth, size + 2 * len(owner)
    excess = sum(sizes.values()) - MAX_BIRTH_BYTES
    while excess > 0:
        oldest = next(iter(births))
        del births[oldest]
        excess -= sizes.pop(oldest)
    return True


def _declarations(metrics: Any, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each metric's key, name, type and unit. A template's members are keyed under its name."""
    for metric in metrics:
        if not metric.template_value.is_definition:
            yield path + _key(metric), [_name(metric), metric.datatype, *_unit(metric)]
            yield from _declarations(metric.template_value.metrics, _below(path, _name(metric)))


def _leaves(
    metrics: Any, birth: dict[str, Any], path: str = ""
) -> Iterator[tuple[Any, str, int, str]]:
    """Each metric with its name, type and unit. A template's instance gives its members."""
    for metric in metrics:
        name, datatype, *unit = birth.get(path + _key(metric), ("", 0))
        # A metric's own name outranks its alias: some nodes give every metric the alias 0.
        if (own_name := _name(metric)) not in ("", name):
            name, datatype, unit = own_name, metric.datatype, _unit(metric)
        if not (metric.HasField("template_value") and name) or metric.is_historical:
            yield metric, name and path + name, datatype, "".join(unit)
        elif not (metric.template_value.is_definition or metric.is_null):
            yield from _leaves(metric.template_value.metrics, birth, _below(path, name))


def _below(path: str, name: str) -> str:
    return f"{path}{name}/"[:MAX_NAME_LENGTH]


def _key(metric: Any) -> str:
    return f"#{metric.alias}" if metric.HasField("alias") else f"={_name(metric)}"


def _name(metric: Any) -> str:
    name: str = metric.name[:MAX_NAME_LENGTH].decode(errors="replace")
    return name


def _unit(metric: Any) -> list[str]:
    """One or none."""
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    texts = (held.string_value for key, held in properties if key == b"engUnit")
    return [stated_unit(text.decode(errors="replace")) for text in texts][:1]


def _value(metric: Any, datatype: int) -> Any:
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    doubtful = any(key == b"Quality" and held.int_value != GOOD_QUALITY for key, held in properties)
    value = next((getattr(metric, field) for field in _VALUES if metric.HasField(field)), None)
    if metric.is_null or doubtful or datatype == DATE_TIME:
        return None
    if isinstance(value, int) and (bits := SIGNED_BITS.get(datatype)):
        half = 1 << (bits - 1)  # signed numbers travel unsigned, sign-extended or not
        return (value + half) % (2 * half) - half
    return value
