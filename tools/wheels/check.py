"""Try a wheel under qemu: python -m tools.wheels.check WHEEL [PYTEST ARGUMENTS]

First it must give the same events as this clone does here, and each must continue from the other's
state file. Then it takes the algorithm, detection and browsing tests, or those that are named.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tests.simulation import site, write_recording
from tests.test_builds import OPTIONS, house
from tools.wheels.emulator import emulated_python
from tools.wheels.targets import CLONE, TARGETS, run

TESTS = [
    "tests/algorithms",
    "tests/detection",
    "tests/structures",
    "tests/engine/test_browsing_model.py",
    "tests/engine/test_volume.py",
    "--ignore=tests/algorithms/test_two_phase.py",  # it needs river, which has no armv7 build
]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": "",  # each side imports the edgeclust in its working directory
    "EDGECLUST_CONFIG": os.devnull,
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}

Side = tuple[Path, Path]
"""A Python, and the folder that has its edgeclust."""


def main(wheel: str, *pytest_arguments: str) -> None:
    (target,) = (t for t in TARGETS if wheel.endswith(f"-{t.python_tag}-{t.platform_tag}.whl"))
    python = emulated_python(target)
    with TemporaryDirectory() as name, ZipFile(wheel) as archive:
        folder = Path(name)
        archive.extractall(folder)
        for part in ("tests", "tools"):
            shutil.copytree(CLONE / part, folder / part)
        shutil.copy(CLONE / "pyproject.toml", folder)
        here, there = (Path(sys.executable), CLONE), (python, folder)
        print(f"{target}: {edgeclust(there, '--version')[0]}", flush=True)
        compare("algorithms", list(site(700, fault=range(600, 620))), here, there)
        compare("detectors", house(), here, there)
        run(python, "-m", "pytest", "-q", *(pytest_arguments or TESTS), env=ENVIRONMENT, cwd=folder)


def compare(name: str, traffic: list, here: Side, there: Side) -> None:
    """Replay the first half on both sides, swap their state files, and replay the rest."""
    folder, middle = there[1], len(traffic) // 2
    states = [folder / f"{name}-here.db", folder / f"{name}-there.db"]
    count = 0
    for half in (traffic[:middle], traffic[middle:]):
        replay = ["replay", write_recording(folder / f"{name}.log", half), *OPTIONS, "--state"]
        ours, theirs = edgeclust(here, *replay, states[0]), edgeclust(there, *replay, states[1])
        if ours != theirs:
            differences = "\n".join(sorted(set(ours) ^ set(theirs)))
            raise SystemExit(f"{name}: the events differ\n{differences}")
        count += len(ours)
        states.reverse()
    print(f"{name}: the same {count} events from {len(traffic):,} messages", flush=True)


def edgeclust(side: Side, *arguments: str | Path) -> list[str]:
    python, folder = side
    command = [python, "-m", "edgeclust", *arguments]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.splitlines()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
