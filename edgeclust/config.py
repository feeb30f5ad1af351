"""The configuration: its keys, their defaults, and errors that name the fix."""

import re
import socket
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from math import inf, isnan
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field, inspect, structs

from edgeclust.errors import UserError, unknown

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
DEFAULT_STREAM = "default"
MOST_RULES = 1000
KEYS_OF_KIND = {
    "sensor": ("fields", "ignore", "key", "rename", "kinds", "rules"),
    "browsing": ("entity", "value", "names", "exclude", "reveal"),
}
"""The keys of a stream that only one kind reads."""

Positive = Annotated[float, Meta(gt=0, le=1e300)]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Sensitivity = Annotated[float, Meta(ge=0.1, le=10)]
FieldKind = Literal[
    "measurement",
    "total",
    "setting",
    "alarm flag",
    "own battery",
    "battery bank",
    "angle",
    "housekeeping",
    "probe",
]
S = TypeVar("S", bound=Struct)

_SIZE_UNITS = {"": 1, "k": 1000, "m": 1000**2, "g": 1000**3, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_TIME_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_type_info = cache(inspect.type_info)  # slow, and needed whenever a model is built
_LIMIT_EXAMPLE = 'limits = [{ field = "temperature", above = -12, for = "30m" }]'
_NAME = re.compile(r"[\w.-]+", re.ASCII)


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of settings."""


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
        return _size(self.memory)

    @property
    def disk_bytes(self) -> int:
        return _size(self.disk)


class HomeAssistant(Section, frozen=True):
    discovery: bool = False
    prefix: Annotated[str, Meta(pattern=r"^[^#+]+$")] = "homeassistant"


class Metrics(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    address: str = "127.0.0.1"


class HardLimit(Section, frozen=True, rename={"lasting": "for"}):
    field: Annotated[str, Meta(min_length=1)]
    above: float = inf
    below: float = -inf
    lasting: str | int = "0s"

    def __post_init__(self) -> None:
        if (self.above, self.below) == (inf, -inf) or isnan(self.above) or isnan(self.below):
            raise ValueError("a limit needs a number for above or below, as in above = -12")
        if self.below > self.above:
            raise ValueError("every value is above the one or below the other; swap them")
        try:
            _ = self.seconds
        except UserError as error:
            raise ValueError(f"for: {error}") from None

    @property
    def seconds(self) -> float:
        return seconds_in(str(self.lasting))

    def is_broken_by(self, value: float) -> bool:
        return value > self.above or value < self.below


class SourceRule(Section, frozen=True):
    ignore: bool | None = None
    sensitivity: Sensitivity | None = None
    ignore_fields: tuple[str, ...] = ()
    limits: Annotated[tuple[HardLimit, ...], Meta(max_length=64)] = ()

    def __post_init__(self) -> None:
        others = [key for key in ("sensitivity", "ignore_fields", "limits") if getattr(self, key)]
        if self.ignore and others:
            raise ValueError(f"{others[0]} has no effect with ignore = true; remove one of them")
        if self.ignore is None and not others:
            raise ValueError("the rule is empty; set ignore, sensitivity, ignore_fields or limits")

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.ignore_fields, *(limit.field for limit in self.limits))


class StreamConfig(Section, frozen=True):
    topics: Annotated[tuple[str, ...], Meta(min_length=1)]
    kind: Literal["sensor", "browsing"] = "sensor"
    algorithm: str | None = None
    params: dict[str, Any] = {}
    sensitivity: Sensitivity = 1.0
    rules: dict[str, SourceRule] = {}

    # Overrides of what the decoders would guess.
    format: str | None = None
    fields: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    key: str | tuple[str, ...] = ()
    time: str | None = None
    timezone: str | None = None
    rename: dict[str, str] = {}
    kinds: dict[str, FieldKind] = {}

    entity: str | None = None
    value: str | None = None
    names: dict[str, str] = {}
    exclude: tuple[str, ...] = ()
    reveal: bool = False

    def __post_init__(self) -> None:
        for topic in self.topics:
            if topic.startswith("$share/"):
                raise ValueError("a shared subscription would scatter each source's readings")
            if not re.fullmatch(r"((\+|[^+#/\0]*)/)*(#|\+|[^+#/\0]*)", topic) or not topic:
                raise ValueError(
                    f"topics holds {topic!r}, which is no filter: "
                    "'+' must fill a level, and '#' must fill the last"
                )

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key,) if isinstance(self.key, str) else self.key

    @property
    def algorithm_name(self) -> str:
        return self.algorithm or ("nominal" if self.kind == "browsing" else "auto")

    def unread(self) -> dict[str, str]:
        """The keys that are set but that nothing would read, each with what it needs."""
        keys = {
            key: f'kind = "{kind}"'
            for kind, own in KEYS_OF_KIND.items()
            for key in own
            if kind != self.kind and getattr(self, key)
        }
        if self.time == "":
            keys["time"] = "a field's name"
        params = unread_params(self.algorithm_name, self.params)
        return keys | {f"params.{name}": need for name, need in params.items()}

    def in_effect(self) -> "StreamConfig":
        """The same stream, less what is `unread`."""
        unread, table = self.unread(), msgspec.to_builtins(self)
        table["params"] = {k: v for k, v in self.params.items() if f"params.{k}" not in unread}
        return msgspec.convert({k: v for k, v in table.items() if k not in unread}, StreamConfig)


class Config(Section, frozen=True):
    timezone: str | None = None
    mqtt: Mqtt = field(default_factory=Mqtt)
    state: StateConfig = StateConfig()
    limits: Limits = field(default_factory=Limits)
    homeassistant: HomeAssistant = HomeAssistant()
    metrics: Metrics = Metrics()
    streams: dict[str, StreamConfig] = {}
    rules: dict[str, SourceRule] = {}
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


def load(
    path: Path | None = None,
    settings: Iterable[tuple[str, Any]] = (),
    of_streams: Iterable[tuple[str, Any]] = (),
    choose: Callable[[dict[str, str]], Iterable[str]] = list,
) -> Config:
    """Read the file, then apply dotted-key overrides: to the whole, and to some streams.

    `choose` names those streams, given the kind of each.
    """
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"cannot read {path}: {error}") from None
    for key, value in settings:
        _assign(tables, key, value)
    streams = tables.setdefault("streams", {})
    for name, stream in streams.items() if isinstance(streams, dict) else [("", streams)]:
        if not isinstance(stream, dict):
            raise UserError(f"streams.{name}: must be a table, as in [streams.home]")
    if not streams.keys() - {DEFAULT_STREAM}:
        streams.setdefault(DEFAULT_STREAM, {}).setdefault("topics", ["#"])
    for name in choose({name: stream.get("kind", "sensor") for name, stream in streams.items()}):
        for key, value in of_streams:
            _assign(streams[name], key, value)
    for name, stream in streams.items():
        where = f"streams.{name}"  # each is converted alone, so that an error can name it
        _check_rules(stream.get("rules", {}), f"{where}.rules")
        refuse_unread(convert(stream, StreamConfig, where).unread(), where)
    _check_rules(tables.get("rules", {}), "rules")
    whole = convert(tables, Config)
    if whole.rules and not any(stream.rules for stream in whole.streams.values()):
        raise UserError("rules have no effect without a sensor stream; for clients, use exclude")
    for section, key, switch in (
        ("homeassistant", "prefix", "discovery"),
        ("metrics", "address", "port"),
    ):
        if key in tables.get(section, ()) and switch not in tables[section]:
            refuse_unread({key: f"{section}.{switch}"}, section)
    return whole


def _check_rules(rules: Any, where: str) -> None:
    """Each is converted alone, so that an error can name it."""
    if not isinstance(rules, dict) or not all(isinstance(each, dict) for each in rules.values()):
        raise UserError(f'{where}: each must be a table with a source\'s name: [{where}."lamp*"]')
    if len(rules) > MOST_RULES:
        raise UserError(f"{where}: there may be at most {MOST_RULES}; join some with wildcards")
    for pattern, rule in rules.items():
        key = f'{where}."{pattern}"'
        if {"#", "+"} & {*pattern.split("/")}:
            raise UserError(f"{key}: a rule takes a source's name, not a topic; its wildcard is *")
        for name, value in rule.items():
            if name in ("field", "above", "below", "for") or (
                name == "limits" and not isinstance(value, list)
            ):
                raise UserError(f"{key}.{name}: write a limit as {_LIMIT_EXAMPLE}")
            if name == "ignore" and not isinstance(value, bool):
                raise UserError(f"{key}.ignore: must be true or false; fields go in ignore_fields")
            if isinstance(value, dict):
                raise UserError(f'{key}.{name}: quote a name with a dot: "{pattern}.{name}"')
        convert(rule, SourceRule, key)


@cache
def seconds_in(duration: str) -> float:
    if not (parts := re.fullmatch(r"(\d{0,9}\.?\d{1,9}) ?([smhd])", duration)):
        raise UserError(f'{duration!r} is not a duration like "30s", "90m", "2h" or "7d"')
    return float(parts[1]) * _TIME_UNITS[parts[2]]


def unread_params(algorithm: str, params: Mapping[str, Any]) -> dict[str, str]:
    """The parameters that others among them switch off, each with what it needs."""
    needs = {}
    if algorithm == "nominal" and params.get("rule") == "paper":
        needs = {"half_life": 'rule = "affinity"'}
    elif algorithm == "nominal":
        needs = dict.fromkeys(("initial_windows", "delta"), 'rule = "paper"')
    elif algorithm == "boceds-tshc" and params.get("radius"):
        needs = {"window": "the hypercube, which a radius turns off"}
    return {name: need for name, need in needs.items() if name in params}


def refuse_unread(needs: Mapping[str, str], where: str) -> None:
    """This is apart from a `Section`'s own checks, which settings in a state file must pass too."""
    for key, need in needs.items():
        raise UserError(f"{where}.{key} has no effect without {need}; remove it")


def convert(table: Mapping[str, Any], kind: type[S], where: str = "") -> S:
    """Check a table against a `Section`. `where` is the table's own dotted name."""
    _reject_unknown_names(table, _type_info(kind), where)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        key = f"{where}{path.rstrip('`')}".lstrip(".")
        if problem == "Expected `array`, got `str`":
            problem = 'must be a list, even of one: ["like this"]'
        raise UserError(f"{key}: {problem}" if key else problem) from None


def _reject_unknown_names(table: Any, kind: inspect.Type, where: str) -> None:
    if isinstance(kind, inspect.LiteralType) and table not in kind.values:
        raise unknown(where, str(table), map(str, kind.values))
    if isinstance(kind, inspect.VarTupleType) and isinstance(table, list):
        for at, item in enumerate(table):
            _reject_unknown_names(item, kind.item_type, f"{where}[{at}]")
    if not isinstance(table, Mapping):
        return
    for key, value in table.items():
        dotted = f"{where}.{key}".lstrip(".")
        if isinstance(kind, inspect.DictType):
            _reject_unknown_names(value, kind.value_type, dotted)
        elif isinstance(kind, inspect.StructType):
            known = {each.encode_name: each.type for each in kind.fields}
            if key not in known:
                raise unknown(f"key in [{where}]:" if where else "section", key, known)
            _reject_unknown_names(value, known[key], dotted)


def _assign(table: Any, dotted: str, value: Any) -> None:
    key, _, rest = dotted.partition(".")
    if not isinstance(table, dict):
        raise UserError(f"cannot set {dotted!r}: what it belongs to is not a table")
    if rest:
        _assign(table.setdefault(key, {}), rest, value)
    else:
        table[key] = value


def _size(text: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]i?|)b?", str(text).lower())
    if not match:
        raise ValueError(f'{text!r} is not a size like "16MiB"')
    return int(float(match[1]) * _SIZE_UNITS[match[2]])
