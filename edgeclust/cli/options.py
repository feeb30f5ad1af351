"""The options that commands share, and the configuration that they add up to."""

import os
import tomllib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from edgeclust import config
from edgeclust.cli.outputs import STDOUT, require_distinct
from edgeclust.errors import UserError, unknown
from edgeclust.runtime import site

if TYPE_CHECKING:
    from edgeclust.formats.recordings import Recording

Function = Callable[..., None]
Decorator = Callable[[Function], Function]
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


def _filled(_: click.Context, __: click.Parameter, value: Any) -> Any:
    """An unset variable in a script must not pass for an option left out."""
    if value == "" or (isinstance(value, tuple) and "" in value):
        raise click.BadParameter("it is empty")
    return value


def _option(name: str, metavar: str, text: str, **more: Any) -> Decorator:
    more.setdefault("callback", _filled)
    return click.option(*name.split(), metavar=metavar, help=text, **more)


class Group:
    """Options that go together, and the parts of the configuration that `--set` may then change."""

    def __init__(self, settings: str, *options: Decorator) -> None:
        self.settings, self.options = settings.split(), options


CONFIG = Group(
    "",
    _option("--config path", "FILE", "The configuration.", type=Path, envvar="EDGECLUST_CONFIG"),
    _option("--set", "DOTTED.KEY=VALUE", "A setting.", multiple=True, callback=_assignments),
)
STATE = Group("state", _option("--state", "FILE", "The state file."))
BROKER = Group("mqtt", _option("--broker", "URL", "Such as mqtt://localhost:1883."))
TOPICS = Group(
    "streams timezone",
    _option("--topic topics", "FILTER", "What to subscribe to; may be repeated.", multiple=True),
)
KIND = Group("", _option("--kind", "KIND", "sensor or browsing."))
MODELS = Group(
    "limits rules",
    _option("--algorithm", "NAME", "The clustering algorithm."),
    _option("--param", "NAME=VALUE", "A parameter of it.", multiple=True, callback=_assignments),
)
DAEMON = (STATE, BROKER, TOPICS, KIND, MODELS, Group("homeassistant metrics"))
TABLE = Group(
    "",
    _option("--key", "COLUMN", "Names the source; may be repeated.", multiple=True),
    _option("--source", "NAME", "The source of a table with no key."),
    _option("--time", "COLUMN", "The time, if it is not found by name."),
    _option("--ignore", "COLUMN", "Not a feature; may be repeated.", multiple=True),
    _option("--label", "COLUMN", "Truth to score against; never a feature."),
    _option("--entity", "COLUMN", "The client, for browsing."),
    _option("--value", "COLUMN", "What it visited, for browsing."),
    _option("--stream", "NAME", "The configured stream that a table belongs to."),
    _option("--timezone", "ZONE", "The site's, such as Europe/Paris, if not this machine's."),
    _option("--date-order", "dmy|mdy", "Settles 01/02/2026.", type=click.Choice(["dmy", "mdy"])),
    _option("--decimal", ".|,", "Settles 1,234.", type=click.Choice([".", ","])),
    _option("--encoding", "NAME", "Of the file, if not UTF-8."),
)
RECORDINGS = (TOPICS, KIND, TABLE)
STREAM_KEYS = ("topics", "algorithm", "key", "time", "ignore", "entity", "value", "timezone")
READER_KEYS = ("label", "source", "encoding", "date_order", "decimal")


class Options(NamedTuple):
    given: dict[str, Any]

    def load(self) -> config.Config:
        """The file, overridden by the options, with the site's zone filled in."""
        given = self.given
        whole = [("state.path", given.get("state")), ("mqtt.url", given.get("broker"))]
        whole += [("timezone", given.get("timezone"))]
        stream = [(key, given[key]) for key in STREAM_KEYS if given.get(key)]
        stream += [("kind", self._kind)] if self._kind else []
        stream += [(f"params.{name}", value) for name, value in given.get("param", ())]
        settings = [pair for pair in whole if pair[1]] + given["set"]
        return site.with_zone(config.load(given["path"], settings, stream, self._chosen))

    @property
    def _kind(self) -> str | None:
        given = self.given
        return given.get("kind") or (
            "browsing" if given.get("entity") or given.get("value") else None
        )

    def sets(self, section: str) -> bool:
        """Whether `--set` changes this section."""
        return any(key.partition(".")[0] == section for key, _ in self.given["set"])

    def files(self, settings: config.Config) -> list[Path]:
        """Those that the configuration rests on, which no output may replace."""
        from edgeclust.runtime.systemd import state_path

        mqtt, state = settings.mqtt, state_path(settings)
        named = (
            self.given["path"],
            mqtt.password_file,
            mqtt.ca_file,
            mqtt.cert_file,
            mqtt.key_file,
        )
        parts = (f"{state}{suffix}" for suffix in ("", "-wal", "-shm", ".lock"))
        return [Path(name) for name in (*named, *parts) if name]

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
        from edgeclust.runtime.replay.checked_recording import CheckedRecording

        require_distinct(STDOUT, paths)
        chosen = {key: self.given[key] for key in READER_KEYS if self.given[key]}
        given = {*chosen, *["topic"] * bool(self.given["topics"])}
        stream = settings.streams[self.table_stream(settings)]
        is_guess = not self.given["timezone"] and stream.timezone == site.machine_zone()
        return CheckedRecording(
            paths, stream, recordings.ReadOptions(**chosen, zone_is_guess=is_guess), given
        )


def taking(*groups: Group) -> Decorator:
    """Give a command the options that it acts on, together as its first argument, and no others."""
    options = [option for group in (CONFIG, *groups) for option in group.options]
    settings = [name for group in groups for name in group.settings]

    def decorate(function: Function) -> Function:
        own = function.__code__.co_varnames[1 : function.__code__.co_argcount]

        @wraps(function)
        def call(**given: Any) -> None:
            arguments = {name: given.pop(name) for name in own}
            for key, _ in given["set"]:
                is_known = key.partition(".")[0] in config.Config.__struct_fields__
                if is_known and not any(f"{key}.".startswith(f"{name}.") for name in settings):
                    raise UserError(f"--set {key} has no effect on this command; leave it out")
            function(Options(given), **arguments)

        decorated: Function = call
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
