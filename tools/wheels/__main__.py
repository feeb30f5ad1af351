"""Build wheels into dist/, on a Debian PC: python3 -m tools.wheels [TARGET ...]

Each Python gets its own wheel, since Cython's limited API costs a sixth of a replay's speed.
"""

import argparse
import shutil
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile
from zlib import crc32

from tools.wheels.targets import CACHE, CLONE, CONSTRAINTS, TARGETS, Target, run

C_FILES = f"build/wheels-{crc32(CONSTRAINTS.read_bytes()):08x}"
"""The same for every target, so that Cython runs once. New pins start afresh, since an older
Cython's C files need not fit the runtime that the new one generates."""
RUNTIME = "edgeclust/_cython_runtime"
"""Every compiled module imports it. It has no source, so no mark shows that it is due."""


def main() -> None:
    targets = {str(target): target for target in TARGETS}
    parser = argparse.ArgumentParser(prog="python3 -m tools.wheels")
    parser.add_argument("target", nargs="*", help=f"default: {' '.join(targets)}")
    names = parser.parse_args().target or list(targets)
    if unknown := [name for name in names if name not in targets]:
        parser.error(f"no target {unknown[0]}; choose from {', '.join(targets)}")
    python = builder()
    for name in names:
        print(build(targets[name], python).relative_to(CLONE), flush=True)


def builder() -> Path:
    """The Python of a virtual environment that has the build's requirements."""
    folder = CACHE / "builder"
    if not (folder / "bin/pip").exists():
        run(sys.executable, "-m", "venv", folder)
    project = tomllib.loads((CLONE / "pyproject.toml").read_text())
    needs = ["wheel", *project["build-system"]["requires"]]
    run(folder / "bin/pip", "install", "--quiet", "--constraint", CONSTRAINTS, *needs)
    return folder / "bin/python"


def build(target: Target, python: Path) -> Path:
    with TemporaryDirectory() as name:
        folder, options = Path(name), Path(name, "setup.cfg")
        options.write_text(f"[build]\nbuild_base = {folder}\nbuild_temp = {C_FILES}\n")
        env = target.compiler_environment() | {"DIST_EXTRA_CONFIG": str(options)}
        pip = [python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
        run(*pip, "--wheel-dir", folder, ".", env=env)

        # setuptools names it after the Python that ran the build.
        tags = [f"--{kind}-tag={target.python_tag}" for kind in ("python", "abi")]
        tags.append(f"--platform-tag={target.platform_tag}")
        run(python, "-m", "wheel", "tags", "--remove", *tags, *folder.glob("*.whl"))
        (wheel,) = folder.glob("*.whl")
        if missing := uncompiled(wheel, target):
            raise SystemExit(f"{target}: the compiler does not work; it left {missing[0]} as it is")
        (CLONE / "dist").mkdir(exist_ok=True)
        return Path(shutil.move(wheel, CLONE / "dist" / wheel.name))


def uncompiled(wheel: Path, target: Target) -> list[str]:
    with ZipFile(wheel) as archive:
        names = archive.namelist()
        hot = [n for n in names if n.endswith(".py") and archive.read(n).startswith(b"# cython:")]
    due = [*hot, RUNTIME]
    return [name for name in due if name.removesuffix(".py") + target.module_suffix not in names]


if __name__ == "__main__":
    main()
