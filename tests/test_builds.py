"""The compiled modules: which they are, and that they change no result."""

import json
import shutil
import subprocess
import tomllib

import msgspec

from tests.rig import COMMAND, ENVIRONMENT, ROOT, cli
from tests.simulation import SETTINGS, site, write_recording


def test_each_module_marked_for_cython_is_built_and_no_other():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "ext-modules"
    ]
    marked = [
        p for p in (ROOT / "edgeclust").rglob("*.py") if p.read_text().startswith("# cython:")
    ]
    assert sorted(ROOT / module["sources"][0] for module in listed) == sorted(marked)


def test_interpreted_modules_give_the_same_events_and_scores(tmp_path):
    recording = write_recording(tmp_path / "site.log", site(700, fault=range(600, 620)))
    options = [
        f"--set=streams.{name}.{key}={json.dumps(value)}"
        for name, stream in msgspec.to_builtins(SETTINGS.streams).items()
        for key, value in stream.items()
    ]
    shutil.copytree(
        ROOT / "edgeclust", tmp_path / "edgeclust", ignore=shutil.ignore_patterns("*.so")
    )

    def interpreted(*arguments):
        env = ENVIRONMENT | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([*COMMAND, *arguments], cwd=tmp_path, env=env, text=True)

    assert "interpreted" in interpreted("--version")
    events = interpreted("replay", recording, "--scores", tmp_path / "a.csv", *options)
    assert events == cli("replay", recording, "--scores", tmp_path / "b.csv", *options).stdout
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert events.count('"anomaly"') >= len(SETTINGS.streams) - 1
