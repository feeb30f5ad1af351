"""The compiled modules: which they are, and that they change no result."""

import json
import runpy
import shutil
import subprocess
from unittest import mock

import msgspec
import numpy as np
import pytest

from edgeclust.detection.monitor import FIELD_REGISTRY, OF_A_SOURCE
from tests.devices import START, readings
from tests.rig import COMMAND, ENVIRONMENT, ROOT, cli
from tests.sensors import HOUR, Bench, noise, rooms, running, watts
from tests.simulation import SETTINGS, site, write_recording

OPTIONS = [
    f"--set=streams.{name}.{key}={json.dumps(value)}"
    for name, stream in msgspec.to_builtins(SETTINGS.streams).items()
    for key, value in stream.items()
]


def test_each_module_marked_for_cython_is_built_and_no_other(monkeypatch):
    monkeypatch.chdir(ROOT)
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    built = {each.name: each.sources for each in setup.call_args.kwargs["ext_modules"]}
    assert built["edgeclust.detection.tail"] == ["edgeclust/detection/tail.py"]
    # A mark on any line but the first would be missed without a word.
    marked = [p for p in (ROOT / "edgeclust").rglob("*.py") if "# cython:" in p.read_text()]
    assert sorted(ROOT / source for sources in built.values() for source in sources) == sorted(
        marked
    )


def house(hours=24 * 18):
    """Hourly readings, for long enough that the slowest detectors have values."""
    daily = 3 * np.sin(np.arange(hours) * 2 * np.pi / 24)
    devices = {f"room{n}": {"celsius": each} for n, each in enumerate(rooms(hours, count=3))}
    devices["pump"] = {
        "bar": (30 + daily + noise(hours, 0, 0.1)).round(1),
        "hertz": 50 + daily + noise(hours, 0, 0.1, seed=1),
        "power": watts(running(hours, on=(3, 5), off=(5, 7))),
    }
    devices["pump"]["bar"][-5:] += 30
    return [
        (f"auto/{name}", {"ts": START + HOUR * hour} | {f: fields[f][hour] for f in fields})
        for hour in range(hours)
        for name, fields in devices.items()
    ]


def test_every_detector_comes_to_judge_the_house():
    bench = Bench()
    for reading in readings(house()):
        bench.wait(reading.time - bench.context.time)
        bench.hear(reading)
    judging = {
        name
        for sensor in bench.sensors.values()
        for ensemble in (*sensor.monitor.ensembles, sensor.monitor.joint)
        for name, _, _, slot in ensemble.places()
        if ensemble.tails[slot] and np.isfinite(ensemble.tails[slot].margin)
    }
    assert judging == FIELD_REGISTRY.keys() | OF_A_SOURCE.keys()


@pytest.mark.parametrize(
    ("traffic", "alerts"),
    [(lambda: site(700, fault=range(600, 620)), len(SETTINGS.streams) - 1), (house, 1)],
    ids=["every algorithm", "every detector"],
)
def test_interpreted_modules_give_the_same_events_and_scores(tmp_path, traffic, alerts):
    recording = write_recording(tmp_path / "site.log", traffic())
    shutil.copytree(
        ROOT / "edgeclust", tmp_path / "edgeclust", ignore=shutil.ignore_patterns("*.so")
    )

    def interpreted(*arguments):
        env = ENVIRONMENT | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([*COMMAND, *arguments], cwd=tmp_path, env=env, text=True)

    assert "interpreted" in interpreted("--version")
    events = interpreted("replay", recording, "--scores", tmp_path / "a.csv", *OPTIONS)
    assert events == cli("replay", recording, "--scores", tmp_path / "b.csv", *OPTIONS).stdout
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert events.count('"anomaly"') >= alerts
