"""Whatever users can name is documented, and the examples still run."""

import ast
import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import typing

import click
import msgspec
import pytest

import edgeclust
from edgeclust import algorithms, config, errors, sklearn, state
from edgeclust.cli import main
from edgeclust.events import Event, EventType
from edgeclust.library.standalone import Standalone
from edgeclust.runtime.live import service
from edgeclust.runtime.requests import REQUESTS
from tests.rig import ENVIRONMENT, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
SECTIONS = (config.Mqtt, config.StateConfig, config.Limits, config.HomeAssistant, config.Metrics)


def read(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(language, text=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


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


@pytest.mark.parametrize("text", blocks("python", MANUAL.replace(read("extending"), "")))
def test_python_examples_run(text):
    exec(compile(ast.parse(text), "example", "exec"), {})


def test_the_example_detector_catches_its_fault(tmp_path):
    """Interpreted, in a copy of the package, since compiling it takes seconds."""
    detector, case = blocks("python", read("extending"))
    package = tmp_path / "edgeclust"
    shutil.copytree(ROOT / "edgeclust", package, ignore=shutil.ignore_patterns("*.so"))
    (package / "detection/detectors/hunting.py").write_text(detector)
    with (package / "detection/detectors/__init__.py").open("a") as registry:
        print('from .hunting import Hunting\nOF_A_FIELD["hunting"] = Hunting', file=registry)
    script = f"from tests.detection.test_conformance import *\n{case}\n"
    script += "test_it_catches_a_fault_of_its_own_kind('hunting')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ENVIRONMENT, check=True)


def reference():
    """Each section of the Python reference, by its heading."""
    sections = read("python-reference").split("\n## ")[1:]
    return {text.partition("\n")[0].strip("`"): text for text in sections}


def test_the_python_reference_has_the_real_signatures():
    detector, clusterer = edgeclust.detector(), edgeclust.clusterer()
    owners = {module.__name__: [module] for module in (edgeclust, errors, sklearn, state)} | {
        "A detector": [detector],
        "A clusterer": [clusterer],
        "Either model": [detector, clusterer],
        "OnlineClusterer": [sklearn.OnlineClusterer()],
        "OnlineDetector": [sklearn.OnlineDetector()],
    }
    assert owners.keys() == reference().keys()
    for heading, text in reference().items():
        table = re.search(r"^\| Name .*?\n(\n|\Z)", text, re.M | re.S)[0]
        for name, arguments in re.findall(r"^\| `(\w+)(\(.*?\))?`", table, re.M):
            for owner in owners[heading]:
                real = getattr(owner, name)
                if arguments:
                    parameters = inspect.signature(real).parameters.values()
                    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
                    assert str(bare).replace("'", '"') == arguments, name


def test_the_python_reference_has_every_public_name():
    sections = reference()
    for heading, kind in ("A detector", type(edgeclust.detector())), ("A clusterer", Standalone):
        names = [name for name in dir(kind) if name.islower() and name[0] != "_"]
        text = sections[heading] + sections["Either model"]
        assert [name for name in names if not re.search(rf"`{name}[(`]", text)] == []
    assert all(f"`{name}" in sections["edgeclust"] for name in edgeclust.__all__)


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
