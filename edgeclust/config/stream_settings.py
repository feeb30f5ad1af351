"""The settings of one stream, and the rules for its sources."""

import re
from collections.abc import Mapping
from math import inf, isnan
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from edgeclust.config.validation import Section, seconds_in
from edgeclust.errors import UserError

KEYS_OF_KIND = {
    "sensor": ("fields", "ignore", "key", "rename", "kinds", "rules"),
    "browsing": ("entity", "value", "names", "exclude", "reveal"),
}
"""The keys of a stream that only one kind reads."""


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
    params: dict[str, Any] = field(default_factory=dict)
    sensitivity: Sensitivity = 1.0
    rules: dict[str, SourceRule] = field(default_factory=dict)

    # Overrides of what the decoders would guess.
    format: str | None = None
    fields: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    key: str | tuple[str, ...] = ()
    time: str | None = None
    timezone: str | None = None
    rename: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, FieldKind] = field(default_factory=dict)

    entity: str | None = None
    value: str | None = None
    names: dict[str, str] = field(default_factory=dict)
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
