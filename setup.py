"""The hot loops are compiled: each module whose first line starts with `# cython:`."""

import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Without fused multiply-adds, every processor gives the same results.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]


class BuildHotLoops(build_ext):
    def build_extensions(self):
        # With no compiler, or no Python headers, the same files run interpreted.
        if not self.compiler.has_function("exit"):
            self.extensions = []
        for extension in self.extensions:
            extension.optional = True
            extension.extra_compile_args = FLAGS
        super().build_extensions()

    def build_extension(self, extension):
        # A process for each: in ours, Cython's memory would add up to more than a small Pi has.
        c_file = Path(self.build_temp, f"{extension.name}.c")
        c_file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            [sys.executable, "-m", "cython", "-I.", *extension.sources, "-o", c_file], check=True
        )
        extension.sources = [str(c_file)]
        super().build_extension(extension)


def hot_loops():
    for path in sorted(Path("edgeclust").rglob("*.py")):
        if path.read_text().startswith("# cython:"):
            yield Extension(".".join(path.with_suffix("").parts), [str(path)])


setup(ext_modules=list(hot_loops()), cmdclass={"build_ext": BuildHotLoops})
