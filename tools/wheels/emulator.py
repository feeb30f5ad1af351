"""A target's own Python, with what edgeclust and its tests need, running under qemu."""

import shlex
import sys
import tomllib
from pathlib import Path

from tools.wheels.targets import CLONE, CONSTRAINTS, Target, require, run

FOR_TESTS = ["hypothesis", "pytest", "scikit-learn", "scipy"]
IN_DEBIAN = ["hypothesis", "msgpack", "numpy", "pytest", "scipy", "sklearn"]
PURE = ["click", "cython", "paho-mqtt", "python-dateutil", "sqlite-utils"]

LIKE_NUMPY_2 = """
import os
os.environ["NPY_PROMOTION_STATE"] = "weak"
import numpy as np
bincount = np.bincount
np.bincount = lambda values, *args, **options: bincount(np.intp(values), *args, **options)
"""
"""For armv7, bookworm has only numpy 1.24. These are the ways of numpy 2 that we rely on."""


def emulated_python(target: Target) -> Path:
    """A script that stands for the target's `python`. The first call downloads everything."""
    require(target.qemu, "qemu-user")
    # PyPI has no builds for armv7, so there the compiled libraries are Debian's.
    on_pypi = target.processor != "armv7l"
    packages = ["libstdc++6"] if on_pypi else [f"python3-{name}" for name in IN_DEBIAN]
    root = target.unpack("python", "python3", *packages)
    script = root / "python"
    if not script.exists():
        site = root / f"usr/local/lib/python{target.python}/dist-packages"
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-compile"]
        pip += ["--constraint", str(CONSTRAINTS), "--target", str(site)]
        ready_built = ["--only-binary=:all:", f"--python-version={target.python}"]
        ready_built += [f"--platform=manylinux_2_{n}_{target.processor}" for n in range(17, 37)]
        if on_pypi:
            project = tomllib.loads((CLONE / "pyproject.toml").read_text())["project"]
            run(*pip, *ready_built, *project["dependencies"], *FOR_TESTS)
        else:
            run(*pip, *ready_built, *PURE)
            # Debian lacks this one. In pip's cache, our build would pass for one of this machine's.
            from_source = ["--no-binary=msgspec", "--no-cache-dir", "msgspec"]
            run(*pip, *from_source, env=target.compiler_environment())
            if target.release == "bookworm":
                (site / "usercustomize.py").write_text(LIKE_NUMPY_2)
        _write_launcher(script, target, root)
    return script


def _write_launcher(script: Path, target: Target, root: Path) -> None:
    """The script is its own `sys.executable`, so a test's subprocesses are emulated too."""
    folders = [root / top / target.triplet for top in ("lib", "usr/lib")]
    loader = next(each for folder in folders for each in folder.glob("ld-linux*"))
    libraries = ":".join(map(str, [*folders, folders[1] / "blas", folders[1] / "lapack"]))
    command = ["env", f"PYTHONHOME={root}/usr", target.qemu, loader, "--library-path", libraries]
    command += ["--argv0", script, root / "usr/bin/python3"]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
