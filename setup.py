"""The hot loops are compiled: each module whose first line starts with `# cython:`.

They call each other in C, so it is all of them or none. With no compiler, or no Python headers, the
same files run interpreted. Any other failure fails the build.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError
from setuptools.modified import newer_group

FLAGS = [
    "-O3",
    "-g0",
    "-ffp-contract=off",  # without fused multiply-adds, every processor gives the same results
    "-fno-math-errno",  # nothing reads errno or the floating-point flags
    "-fno-trapping-math",
    "-fno-plt",
]
DIRECTIVES = "auto_pickle=False,binding=False"
"""We save state ourselves and need no introspection, which would add a fifth to the code."""
KILOBYTES_PER_JOB = 500_000  # the largest module's needs, with room to spare
MEMORY = Path("/proc/meminfo")
RUNTIME = "edgeclust._cython_runtime"
"""Cython's own support code. Shared, it halves each module's memory and time to build."""


class BuildHotLoops(build_ext):
    def build_extensions(self):
        for earlier in Path(self.build_lib).rglob("*.so"):
            earlier.unlink()  # it would be installed, and hide a source that is no longer compiled
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        if not self.can_compile():
            self.extensions = []
        self.parallel = self.parallel or jobs()
        super().build_extensions()

    def can_compile(self):
        probe = Path(self.build_temp, "probe.c")
        probe.write_text("#include <Python.h>\n")
        try:
            self.compiler.compile([str(probe)], self.build_temp)
        except CompileError:
            return False
        return True

    def build_extension(self, extension):
        c_file = Path(self.build_temp, f"{extension.name}.c")
        if extension.name == RUNTIME:
            c_file = c_file.with_name("_cython_runtime.c")  # Cython names the module after it
            cython("--generate-shared", c_file)
        elif newer_group([*extension.sources, *Path("edgeclust").rglob("*.pxd")], c_file):
            draft = c_file.with_suffix(".draft")
            cython("-I.", "-X", DIRECTIVES, "--shared", RUNTIME, *extension.sources, "-o", draft)
            draft.replace(c_file)
        extension.sources = [str(c_file)]
        super().build_extension(extension)


def cython(*arguments):
    """A process each time: in ours, Cython's memory would add up to more than a small Pi has."""
    subprocess.run([sys.executable, "-m", "cython", *arguments], check=True)


def jobs():
    """A job for each core, as far as the available memory goes."""
    if not MEMORY.exists():
        return 1
    kilobytes = int(re.search(r"MemAvailable: *(\d+)", MEMORY.read_text())[1])
    return max(1, min(len(os.sched_getaffinity(0)), kilobytes // KILOBYTES_PER_JOB))


def hot_loops():
    yield Extension(RUNTIME, [], extra_compile_args=FLAGS)
    for path in sorted(Path("edgeclust").rglob("*.py")):
        if path.read_text().startswith("# cython:"):
            name = ".".join(path.with_suffix("").parts)
            yield Extension(name, [str(path)], extra_compile_args=FLAGS)


setup(ext_modules=list(hot_loops()), cmdclass={"build_ext": BuildHotLoops})
