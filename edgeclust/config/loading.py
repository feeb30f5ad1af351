"""Reads the configuration file, and applies what the command line overrides."""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from edgeclust.config.sections import Config
from edgeclust.config.stream_settings import SourceRule, StreamConfig
from edgeclust.config.validation import convert, refuse_unread
from edgeclust.errors import UserError

DEFAULT_STREAM = "default"
MOST_RULES = 1000
_LIMIT_EXAMPLE = 'limits = [{ field = "temperature", above = -12, for = "30m" }]'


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


def _assign(table: Any, dotted: str, value: Any) -> None:
    key, _, rest = dotted.partition(".")
    if not isinstance(table, dict):
        raise UserError(f"cannot set {dotted!r}: what it belongs to is not a table")
    if rest:
        _assign(table.setdefault(key, {}), rest, value)
    else:
        table[key] = value
