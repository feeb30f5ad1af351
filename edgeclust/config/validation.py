"""Checks a table of settings against its declaration, with errors that name the fix."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from edgeclust.errors import UserError, unknown

Positive = Annotated[float, Meta(gt=0, le=1e300)]
Count = Annotated[int, Meta(ge=1, le=10**9)]
S = TypeVar("S", bound=Struct)

_SIZE_UNITS = {"": 1, "k": 1000, "m": 1000**2, "g": 1000**3, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_TIME_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_type_info = cache(inspect.type_info)  # slow, and needed whenever a model is built


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of settings."""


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


def refuse_unread(needs: Mapping[str, str], where: str) -> None:
    """This is apart from a `Section`'s own checks, which settings in a state file must pass too."""
    for key, need in needs.items():
        raise UserError(f"{where}.{key} has no effect without {need}; remove it")


@cache
def seconds_in(duration: str) -> float:
    if not (parts := re.fullmatch(r"(\d{0,9}\.?\d{1,9}) ?([smhd])", duration)):
        raise UserError(f'{duration!r} is not a duration like "30s", "90m", "2h" or "7d"')
    return float(parts[1]) * _TIME_UNITS[parts[2]]


@cache
def bytes_in(text: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]i?|)b?", str(text).lower())
    if not match:
        raise ValueError(f'{text!r} is not a size like "16MiB"')
    return int(float(match[1]) * _SIZE_UNITS[match[2]])
