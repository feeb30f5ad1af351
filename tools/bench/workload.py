"""Simulated sensors, and the measuring of a process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from tests.devices import START
from tests.rig import ENVIRONMENT

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
ONE_THREAD = ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}
MODES = 4


def sensor(rows, fields, seed=0):
    """A device that moves among a few modes, staying some thirty readings in each."""
    rng = np.random.default_rng(seed)
    levels = rng.uniform(0, 100, (MODES, fields))
    stints = np.cumsum(rng.random(rows) < 1 / 30)
    modes = rng.integers(MODES, size=stints[-1] + 1)[stints]
    return (levels[modes] + rng.normal(0, 3, (rows, fields))).round(2)


def sensors(rows, fields, sources):
    """Rows of (source, readings), the sources taking turns."""
    logs = [sensor(-(-rows // sources), fields, seed) for seed in range(sources)]
    for row in range(rows):
        yield f"bench/{row % sources}", logs[row % sources][row // sources].tolist()


def names(fields):
    return [f"field{number}" for number in range(fields)]


def write_table(path, rows, fields, sources=1):
    """A reading a minute from each source, with a `device` column if there are several."""
    keyed = sources > 1
    with path.open("w") as table:
        print("timestamp", *["device"] * keyed, *names(fields), sep=",", file=table)
        for row, (source, values) in enumerate(sensors(rows, fields, sources)):
            print(START + row // sources * 60, *[source] * keyed, *values, sep=",", file=table)
    return path


def run(*command):
    """The CPU seconds and peak MiB of a command, from its start to its exit."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(map(str, command), stdout=quiet, stderr=quiet, env=ONE_THREAD)
    peak = 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        # The kernel's own figure would include this process, from before the exec.
        peak = max(peak, peak_mib(process.pid))
        time.sleep(0.01)
    _, process.returncode, usage = ended
    assert process.returncode == 0, command
    return usage.ru_utime + usage.ru_stime, peak


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def proc_value(pid, file, name):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(f"{name}:")), 0)


def peak_mib(pid):
    return proc_value(pid, "status", "VmHWM") / 1024
