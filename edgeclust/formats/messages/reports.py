"""Payloads that describe themselves, on any topic: SenML, line protocol and Telegraf's metrics."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from edgeclust.formats.messages import skips
from edgeclust.formats.messages.flattening import MAX_NAME_LENGTH
from edgeclust.formats.messages.private import is_private_tag
from edgeclust.formats.times import read_time
from edgeclust.records import Skip

SENML_RELATIVE_BELOW = 2**28

_TOKEN = r"(?:[^\\ ,=\n]|\\.)++"
_VALUE = r'"(?:[^"\\]|\\.)*+"|[^ ,"\n]++'
_LINE = re.compile(
    rf"(?P<name>{_TOKEN})(?P<tags>(?:,{_TOKEN}={_TOKEN})*+) ++"
    rf"(?P<fields>{_TOKEN}=(?:{_VALUE})(?:,{_TOKEN}=(?:{_VALUE}))*+)(?: ++(?P<time>-?\d++))? *+"
)
_TAG = re.compile(rf",({_TOKEN})=({_TOKEN})")
_FIELD = re.compile(rf"({_TOKEN})=({_VALUE})")
_ESCAPE = re.compile(r"\\([ ,=\\])")
_LINE_BOOLEANS = {"t": 1.0, "true": 1.0, "f": 0.0, "false": 0.0}


class Report(Struct, gc=False):
    """What one device said at one moment, out of its envelope."""

    body: Any
    identity: tuple[str, ...] = ()
    """What tells the device from others on its topic."""
    time: float | None = None
    """Given where the format itself defines a time."""
    envelope: Any = None
    """What came with the body, where a stream's `key` or `time` may also be found."""
    is_passing: bool = False
    """Whether it is from a kind of device that is more often a stranger's than ours."""
    units: dict[str, str] | None = None
    """Given where the format itself defines them, by field. A bare value's name is empty."""


def is_senml(body: list[Any]) -> bool:
    return any(
        isinstance(record, dict)
        and record.keys() & {"n", "bn"}
        and record.keys() & {"v", "vb", "vs", "s"}
        for record in body[:2]
    )


def read_senml(
    pack: list[Any], arrival: float, field: Callable[[str, str], str]
) -> list[Report | Skip]:
    """A report per device and instant, oldest first (RFC 8428). Base fields carry forward.

    `field` gives a field's name from a record's name and unit.
    """
    base: dict[str, Any] = {"bn": "", "bt": 0, "bu": "", "bv": 0, "bs": 0}
    bodies: dict[tuple[float, str], dict[tuple[str, str], Any]] = {}
    try:
        for record in pack:
            base |= {key: record[key] for key in base if key in record}
            name = base["bn"] + record.get("n", "")
            time = float(base["bt"] + record.get("t", 0))
            time += arrival if time < SENML_RELATIVE_BELOW else 0
            if len(name) > MAX_NAME_LENGTH:
                return [skips.OVERSIZED]
            body = bodies.setdefault((time, _senml_device(base["bn"], name)), {})
            key = name, label(record.get("u", base["bu"]))
            if "v" in record:
                body[key] = base["bv"] + record["v"]
            elif "s" in record:
                body[key] = base["bs"] + record["s"]
            elif "vb" in record:
                body[key] = record["vb"]
    except (TypeError, AttributeError, OverflowError):
        return [skips.MALFORMED]
    # In reverse, so that the last unit gets the plain name, which is what older states learned.
    names = {key: field(*key) for body in bodies.values() for key in reversed(body)}
    return [
        Report(
            {names[key]: body[key] for key in body},
            (device,) if device else (),
            read_time(time),
            units={names[name, unit]: unit for name, unit in body if unit},
        )
        for (time, device), body in sorted(bodies.items(), key=lambda item: item[0][0])
        if body
    ]


def _senml_device(base_name: str, name: str) -> str:
    """The base name; failing that, all but the last step of the name."""
    return (base_name or name[: max(name.rfind(":"), name.rfind("/"), 0)]).rstrip(":/.-_")


def read_gateway(devices: Any, limit: int) -> list[Report | Skip]:
    """A ThingsBoard gateway gives each device a list of samples, with or without their times."""
    if not isinstance(devices, dict):
        return [skips.MALFORMED]
    reports: list[Report | Skip] = []
    for device, samples in devices.items():
        for sample in samples if isinstance(samples, list) else [samples]:
            if isinstance(sample, dict):
                body, time = sample.get("values", sample), read_time(sample.get("ts"))
                reports.append(Report(body, (label(device),), time, sample))
    return reports if len(reports) <= limit else [skips.OVERSIZED]


def is_metric(body: Any) -> bool:
    return isinstance(body, dict) and isinstance(body.get("fields"), dict) and "name" in body


def read_metric(metric: dict[str, Any]) -> Report:
    """Telegraf's JSON and msgpack."""
    tags = metric["tags"] if isinstance(metric.get("tags"), dict) else {}
    time = read_time(metric.get("timestamp", metric.get("time")))
    return Report(metric["fields"], _series(metric["name"], tags), time, tags | metric)


def is_line_protocol(text: str) -> bool:
    return "=" in text and " " in text


def read_lines(text: str) -> list[Report | Skip]:
    """InfluxDB's line protocol. A bad line costs only itself."""
    lines = (line.strip() for line in text.split("\n"))
    return [_read_line(line) for line in lines if line and not line.startswith("#")]


def _read_line(line: str) -> Report | Skip:
    match = _LINE.fullmatch(line)
    if not match:
        return skips.MALFORMED
    tags = {_unescape(key): _unescape(value) for key, value in _TAG.findall(match["tags"])}
    fields = {_unescape(key): _line_value(value) for key, value in _FIELD.findall(match["fields"])}
    return Report(fields, _series(_unescape(match["name"]), tags), read_time(match["time"]), tags)


def _line_value(text: str) -> float | None:
    try:
        return float(text.rstrip("iu"))
    except ValueError:
        return _LINE_BOOLEANS.get(text.lower())


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _series(name: Any, tags: dict[Any, Any]) -> tuple[str, ...]:
    texts = ((str(key), label(value)) for key, value in tags.items())
    pairs = sorted(f"{key}={text}" for key, text in texts if not is_private_tag(key, text))
    return (label(name), ",".join(pairs)) if pairs else (label(name),)


def label(value: Any) -> str:
    """An identifier as text; empty for what cannot be one."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, (str, int, float)) else ""
