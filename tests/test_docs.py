"""Whatever users can name is documented, and the examples still run."""

import ast
import re
import shlex
import tomllib
import typing

import click
import msgspec
import pytest

from edgeclust import algorithms, config
from edgeclust.cli import main
from edgeclust.events import Event, EventType
from edgeclust.runtime.live import service
from edgeclust.runtime.requests import REQUESTS
from tests.rig import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SECTIONS = (config.Mqtt, config.StateConfig, config.Limits, config.HomeAssistant, config.Metrics)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)


def undocumented(names):
    return sorted({name for name in names if not re.search(rf"[`. ]{re.escape(name)}[` ]", MANUAL)})


def test_every_command_and_option_is_documented():
    assert undocumented(f"edgeclust {name}" for name in main.commands) == []
    parameters = [each for command in main.commands.values() for each in command.params]
    assert undocumented(p.opts[0] for p in parameters if isinstance(p, click.Option)) == []


def test_every_setting_event_and_request_is_documented():
    kinds = [*SECTIONS, config.StreamConfig, Event]
    kinds += [algorithms.lookup(name).Params for name in algorithms.CLUSTERERS]
    assert undocumented(name for kind in kinds for name in kind.__struct_fields__) == []
    assert undocumented([*typing.get_args(EventType), *REQUESTS, *algorithms.CLUSTERERS]) == []


@pytest.mark.parametrize("text", blocks("toml"))
def test_configuration_examples_are_valid(text):
    service.check(config.convert(tomllib.loads(text), config.Config))


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples_run(text):
    exec(compile(ast.parse(text), "example", "exec"), {})


def test_example_events_are_events():
    examples = [text for text in blocks("json") if '"type"' in text and '"stream"' in text]
    assert all(msgspec.json.Decoder(Event).decode(text).message for text in examples)
    assert examples


def test_example_commands_use_real_options():
    lines = re.findall(
        r"^(?:sudo |\$ )?edgeclust (\w[^|>#\n]*)", "\n".join(blocks("(?:sh|console)")), re.M
    )
    for name, *words in (shlex.split(line.rstrip("\\ ")) for line in lines):
        known = {option for each in main.commands[name].params for option in each.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known
    assert lines


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
