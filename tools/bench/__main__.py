"""Measure edgeclust beside its peers. Run it on an otherwise idle machine.

python -m tools.bench DATA_FOLDER [PART...]
"""

import argparse
import compileall
import inspect
import multiprocessing
import os
import platform
from importlib import import_module
from pathlib import Path

import edgeclust
from edgeclust.version import banner

PARTS = ("python", "decoding", "replay", "browsing", "live", "footprint", "wear")

os.environ["OPENBLAS_NUM_THREADS"] = "1"
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder of public data sets")
parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
arguments = parser.parse_args()
compileall.compile_dir(Path(edgeclust.__file__).parent, quiet=1)  # as pip did for the peers
print(f"{banner()}, Python {platform.python_version()}, {platform.machine()}\n", flush=True)


def measure(part):
    main = import_module(f"tools.bench.{part}").main
    main(*[arguments.data] * ("data" in inspect.signature(main).parameters))


for part in arguments.parts or PARTS:
    # A process each, so that no part inherits another's memory.
    process = multiprocessing.get_context("fork").Process(target=measure, args=[part])
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"part {part} failed")
