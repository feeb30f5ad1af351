"""A build is whole or absent, and the installer's smoke test finds a release that cannot work."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from unittest import mock
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.rig import COMMAND, ENVIRONMENT, ROOT
from tools.wheels.__main__ import uncompiled
from tools.wheels.targets import CONSTRAINTS, TARGETS


@pytest.fixture
def project(tmp_path):
    """Our setup.py with one small module, and something left over from an earlier build."""
    shutil.copy(ROOT / "setup.py", tmp_path)
    for folder in ("edgeclust", "built"):
        (tmp_path / folder).mkdir()
    (tmp_path / "edgeclust/hot.py").write_text("# cython: boundscheck=False\n")
    (tmp_path / "built/gone.so").touch()
    return tmp_path


def build(project, compiler):
    command = [sys.executable, "setup.py", "build_ext", "--build-lib", "built"]
    env = os.environ | {"CC": compiler}
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("compiler", ["no-such-compiler", "cc -nostdinc"])
def test_without_a_compiler_or_headers_nothing_is_compiled(project, compiler):
    assert build(project, compiler).returncode == 0
    assert list(project.rglob("*.so")) == []


def test_a_module_that_fails_to_compile_fails_the_build(project):
    starved = project / "starved-cc"
    starved.write_text('case "$*" in *hot.c*) echo out of memory >&2; exit 1;; esac; exec cc "$@"')
    done = build(project, f"sh {starved}")
    assert done.returncode != 0
    assert "out of memory" in done.stderr


@pytest.mark.parametrize(("megabytes", "jobs"), [(250, 1), (750, 1), (1600, 3), (7000, 4)])
def test_a_build_uses_as_many_cores_as_memory_allows(monkeypatch, tmp_path, megabytes, jobs):
    monkeypatch.chdir(tmp_path)
    with mock.patch("setuptools.setup"):
        count = runpy.run_path(ROOT / "setup.py")["jobs"]
    memory = tmp_path / "meminfo"
    memory.write_text(f"MemTotal: 8000000 kB\nMemAvailable:   {megabytes * 1024} kB\n")
    monkeypatch.setitem(count.__globals__, "MEMORY", memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    assert count() == jobs


def test_a_wheel_with_a_module_for_another_target_counts_as_uncompiled(tmp_path):
    ours, other, *_ = TARGETS
    with ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.writestr("cold.py", "")
        for name, target in (("right", ours), ("wrong", other)):
            wheel.writestr(f"{name}.py", "# cython: boundscheck=False\n")
            wheel.writestr(name + target.module_suffix, "")
    assert uncompiled(tmp_path / "a.whl", ours) == ["wrong.py", "edgeclust/_cython_runtime"]
    with ZipFile(tmp_path / "a.whl", "a") as wheel:
        wheel.writestr("edgeclust/_cython_runtime" + ours.module_suffix, "")
    assert uncompiled(tmp_path / "a.whl", ours) == ["wrong.py"]


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    pins = [Requirement(line) for line in CONSTRAINTS.read_text().splitlines()]
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = chain(
        settings["build-system"]["requires"],
        settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"].values(),
    )
    for need in map(Requirement, needs):
        assert need.name == "edgeclust" or versions[canonicalize_name(need.name)] in need.specifier


@pytest.mark.parametrize("bits", [32, 64])
def test_numpy_is_left_to_piwheels_on_32_bits_and_cython_is_always_pinned(tmp_path, bits):
    (tmp_path / "getconf").write_text(f"#!/bin/sh\necho {bits}\n")
    (tmp_path / "getconf").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for variable in ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"):
        command = [ROOT / "tools/pinned", "sh", "-c", f"cat ${variable}"]
        pins = subprocess.check_output(command, env=env, text=True)
        assert "\nCython==" in pins
        assert ("\nnumpy==" in pins) == (bits == 64)


def smoke(env):
    return subprocess.run([ROOT / "tools/smoke", *COMMAND], env=env, capture_output=True, text=True)


def test_this_build_passes_the_smoke_test():
    done = smoke(ENVIRONMENT)
    assert done.returncode == 0, done.stderr


def test_a_numpy_that_cannot_load_fails_the_smoke_test(tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('libopenblas.so.0: no such file')")
    done = smoke(ENVIRONMENT | {"PYTHONPATH": f"{tmp_path}:{ROOT}"})
    assert done.returncode == 1
    assert "libopenblas" in done.stderr


def test_the_service_may_read_what_the_process_metrics_need():
    """prometheus_client gives none of them without /proc/stat."""
    assert "\nProcSubset=" not in (ROOT / "systemd/edgeclust.service").read_text()
