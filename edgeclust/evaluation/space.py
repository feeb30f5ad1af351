"""The settings that `tune` may try, derived from each algorithm's `Params`."""

from collections.abc import Iterator
from math import inf
from typing import Any

from msgspec import Struct, inspect, structs
from optuna import Trial
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from edgeclust import algorithms, config
from edgeclust.algorithms.nominal import rule
from edgeclust.events import rounded

FACTOR = 8
"""A number is tried from its default divided by this to its default multiplied by it."""
WITHOUT_DEFAULT = {"radius": (0.05, 4.0), "k": (2, 16)}
"""A model finds these itself unless they are given. A radius is in spreads of the data."""
NOT_SEARCHED = {"capacity", "idle_days", "paging", "regroup_every", "seed", "standardize"}
"""A model's cost, its units and how long it keeps data are for the user to choose."""
SENSITIVITY = FloatDistribution(0.25, 4.0, log=True)
DIGITS = 3

Range = CategoricalDistribution | FloatDistribution | IntDistribution


class Dimension(Struct):
    name: str
    range: Range
    default: Any

    def suggest(self, trial: Trial, owner: str) -> Any:
        key, span = f"{owner}.{self.name}", self.range
        if isinstance(span, CategoricalDistribution):
            return trial.suggest_categorical(key, span.choices)
        if self.default is None and not trial.suggest_categorical(f"{key}?", (False, True)):
            return None
        if isinstance(span, IntDistribution):
            return trial.suggest_int(key, span.low, span.high, log=span.log)
        return rounded(trial.suggest_float(key, span.low, span.high, log=span.log), DIGITS)


class Space:
    def __init__(
        self, stream: config.StreamConfig, *, pinned: list[str] | None, sensitivity: bool
    ) -> None:
        """If `pinned` is given, neither the algorithm nor those parameters are searched."""
        self.stream, self.sensitivity = stream, sensitivity
        free = pinned is None and stream.kind == "sensor"
        self.dimensions = {
            name: [each for each in dimensions(name) if each.name not in (pinned or ())]
            for name in (algorithms.CLUSTERERS if free else [stream.algorithm_name])
        }

    def starts(self) -> Iterator[dict[str, Any]]:
        """Each algorithm with its defaults, as a trial's parameters. `name?` says if one is set."""
        for name, own in self.dimensions.items():
            start: dict[str, Any] = {"algorithm": name}
            for each in own:
                unset = each.default is None
                start[f"{name}.{each.name}{'?' * unset}"] = False if unset else each.default
            yield start | ({"sensitivity": 1.0} if self.sensitivity else {})

    def suggest(self, trial: Trial) -> config.StreamConfig:
        stream = self.stream
        name = str(trial.suggest_categorical("algorithm", list(self.dimensions)))
        params = dict(stream.params) if name == stream.algorithm_name else {}
        for each in self.dimensions[name]:
            params[each.name] = each.suggest(trial, name)
            if params[each.name] == each.default:
                del params[each.name]
        if self.sensitivity:
            drawn = trial.suggest_float("sensitivity", SENSITIVITY.low, SENSITIVITY.high, log=True)
            stream = structs.replace(stream, sensitivity=rounded(drawn, DIGITS))
        return structs.replace(stream, algorithm=name, params=params).in_effect()


def dimensions(algorithm: str) -> list[Dimension]:
    params = rule.NominalParams if algorithm == "nominal" else algorithms.lookup(algorithm).Params
    info = inspect.type_info(params)
    assert isinstance(info, inspect.StructType)
    return [
        Dimension(field.name, span, field.default)
        for field in info.fields
        if field.name not in NOT_SEARCHED and (span := _range(field))
    ]


def _range(field: inspect.Field) -> Range | None:
    kind, default = field.type, field.default
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    if isinstance(kind, inspect.BoolType | inspect.LiteralType) and default is not None:
        return CategoricalDistribution(getattr(kind, "values", (False, True)))
    if not isinstance(kind, inspect.IntType | inspect.FloatType):
        return None
    if default:
        low, high = default / FACTOR, default * FACTOR
    elif default is None and field.name in WITHOUT_DEFAULT:
        low, high = WITHOUT_DEFAULT[field.name]
    else:
        return None
    # An open bound is approached, but never so closely that rounding could reach it.
    anchor = default or low
    low = max(low, kind.ge or 0, 0 if kind.gt is None else kind.gt + (anchor - kind.gt) / FACTOR)
    high = min(
        high, kind.le or inf, inf if kind.lt is None else kind.lt - (kind.lt - anchor) / FACTOR
    )
    if isinstance(kind, inspect.IntType):
        return IntDistribution(max(round(low), 1), round(high), log=True)
    return FloatDistribution(low, high, log=True)
