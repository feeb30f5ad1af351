"""Compact state for the many small dataclasses that detectors are made of."""

from typing import Any

_PARTS = "__dataclass_fields__"


def flatten(whole: Any) -> list[Any]:
    parts = [getattr(whole, name) for name in getattr(whole, _PARTS)]
    return [
        flatten(part) if type(part) is not float and hasattr(part, _PARTS) else part
        for part in parts
    ]


def refill(whole: Any, saved: list[Any]) -> Any:
    """Undo `flatten` into a fresh object, and return it."""
    for name, value in zip(getattr(whole, _PARTS), saved, strict=True):
        if hasattr(part := getattr(whole, name), _PARTS):
            refill(part, value)
        else:
            setattr(whole, name, value)
    return whole
