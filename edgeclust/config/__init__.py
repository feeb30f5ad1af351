"""The configuration: its keys, their defaults, and errors that name the fix."""

from edgeclust.config.loading import DEFAULT_STREAM, load
from edgeclust.config.sections import (
    PORTS,
    Config,
    HomeAssistant,
    Limits,
    Metrics,
    Mqtt,
    StateConfig,
)
from edgeclust.config.stream_settings import HardLimit, SourceRule, StreamConfig, unread_params
from edgeclust.config.validation import Count, Positive, Section, convert, refuse_unread, seconds_in

__all__ = [
    "DEFAULT_STREAM",
    "PORTS",
    "Config",
    "Count",
    "HardLimit",
    "HomeAssistant",
    "Limits",
    "Metrics",
    "Mqtt",
    "Positive",
    "Section",
    "SourceRule",
    "StateConfig",
    "StreamConfig",
    "convert",
    "load",
    "refuse_unread",
    "seconds_in",
    "unread_params",
]
