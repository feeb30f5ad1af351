"""The options that commands share, and the configuration that they add up to."""

import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeclust import config
from edgeclust.errors import unknown

if TYPE_CHECKING:
    from edgeclust.formats.recordings import Recording

Function = Callable[..., None]
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)


class _Output(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-":
            self.fail("name a file; for standard output, that is /dev/stdout", param, ctx)
        return super().convert(value, param, ctx)


OUTPUT = _Output(dir_okay=False, writable=True, path_type=Path)


def _assignments(_: click.Context, __: click.Parameter, texts: list[str]) -> list[tuple[str, Any]]:
    pairs = []
    for key, equals, text in (each.partition("=") for each in texts):
        if not equals:
            raise click.BadParameter(f"{key!r} should be NAME=VALUE")
        try:
            pairs.append((key.strip(), tomllib.loads(f"value = {text}")["value"]))
        except tomllib.TOMLDecodeError:
            pairs.append((key.strip(), text))  # a bare word needs no quotes here
    return pairs


def _option(name: str, metavar: str, text: str, **more: Any) -> Callable[[Function], Function]:
    return click.option(*name.split(), metavar=metavar, help=text, **more)


SHARED = (
    _option("--config path", "FILE", "The configuration.", type=Path, envvar="EDGECLUST_CONFIG"),
    _option("--state", "FILE", "The state file."),
    _option("--broker", "URL", "Such as mqtt://localhost:1883."),
    _option("--topic topics", "FILTER", "What to subscribe to; may be repeated.", multiple=True),
    _option("--kind", "KIND", "sensor or browsing."),
    _option("--algorithm", "NAME", "The clustering algorithm."),
    _option("--param", "NAME=VALUE", "A parameter of it.", multiple=True, callback=_assignments),
    _option("--set", "DOTTED.KEY=VALUE", "Any setting.", multiple=True, callback=_assignments),
)
TABLE = (
    _option("--key", "COLUMN", "Names the source; may be repeated.", multiple=True),
    _option("--source", "NAME", "The source of a table with no key."),
    _option("--time", "COLUMN", "The time, if it is not found by name."),
    _option("--ignore", "COLUMN", "Not a feature; may be repeated.", multiple=True),
    _option("--label", "COLUMN", "Truth to score against; never a feature."),
    _option("--entity", "COLUMN", "The client, for browsing."),
    _option("--value", "COLUMN", "What it visited, for browsing."),
    _option("--stream", "NAME", "The configured stream that a table belongs to."),
    _option("--timezone", "ZONE", "Of times that name none, such as Europe/Paris."),
    _option("--date-order", "dmy|mdy", "Settles 01/02/2026.", type=click.Choice(["dmy", "mdy"])),
    _option("--decimal", ".|,", "Settles 1,234.", type=click.Choice([".", ","])),
    _option("--encoding", "NAME", "Of the file, if not UTF-8."),
)
STREAM_KEYS = ("topics", "algorithm", "key", "time", "ignore", "entity", "value", "timezone")
READER_KEYS = ("label", "source", "encoding", "date_order", "decimal")


@dataclass
class Options:
    given: dict[str, Any] = field(default_factory=dict)

    def load(self) -> config.Config:
        """The file, overridden by the options."""
        given = self.given
        whole = [("state.path", given["state"]), ("mqtt.url", given["broker"])]
        stream = [(key, given[key]) for key in STREAM_KEYS if given.get(key)]
        stream += [("kind", self._kind)] if self._kind else []
        stream += [(f"params.{name}", value) for name, value in given["param"]]
        settings = [pair for pair in whole if pair[1]] + given["set"]
        return config.load(given["path"], settings, stream, self._chosen)

    @property
    def _kind(self) -> str | None:
        given = self.given
        return "browsing" if given.get("entity") or given.get("value") else given["kind"]

    def _chosen(self, kinds: dict[str, str]) -> list[str]:
        """The streams that the options are about: that named, or those of the kind, or all."""
        if name := self.given.get("stream"):
            if name not in kinds:
                raise unknown("stream", name, kinds)
            return [name]
        return [name for name in kinds if kinds[name] == (self._kind or "sensor")] or list(kinds)

    def as_service(self) -> "Options":
        """For root, the installed service's configuration is the default."""
        from edgeclust.runtime.systemd import SERVICE_CONFIG

        if not self.given["path"] and os.geteuid() == 0 and SERVICE_CONFIG.exists():
            return Options(self.given | {"path": SERVICE_CONFIG})
        return self

    def table_stream(self, settings: config.Config) -> str:
        return self._chosen({name: stream.kind for name, stream in settings.streams.items()})[0]

    def recording(self, paths: tuple[Path, ...], settings: config.Config) -> "Recording":
        from edgeclust.formats import recordings

        chosen = recordings.Options(**{k: self.given[k] for k in READER_KEYS if self.given[k]})
        return recordings.Recording(paths, settings.streams[self.table_stream(settings)], chosen)


def _gather(options: tuple[Callable[[Function], Function], ...]) -> Callable[[Function], Function]:
    """Add these options to a command, which gets them together as its first argument."""

    def decorate(function: Function) -> Function:
        own = function.__code__.co_varnames[1 : function.__code__.co_argcount]

        @wraps(function)
        def call(**given: Any) -> None:
            arguments = {name: given.pop(name) for name in own}
            function(Options(given), **arguments)

        decorated: Function = call
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


shared = _gather(SHARED)
shared_and_table = _gather(SHARED + TABLE)
