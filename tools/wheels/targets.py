"""The systems that wheels are built for, and a copy of each one's Python, unpacked from Debian."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CLONE = Path(__file__).parents[2]
CONSTRAINTS = CLONE / "constraints.txt"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "edgeclust"

PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
PROCESSORS = {  # pip's name: Debian's, the compiler's, qemu's
    "x86_64": ("amd64", "x86_64-linux-gnu", "qemu-x86_64"),
    "aarch64": ("arm64", "aarch64-linux-gnu", "qemu-aarch64"),
    "armv7l": ("armhf", "arm-linux-gnueabihf", "qemu-arm"),
}


@dataclass(frozen=True)
class Target:
    processor: str
    release: str
    python: str
    architecture: str
    triplet: str
    qemu: str

    def __str__(self) -> str:
        return f"{self.release}-{self.processor}"

    @property
    def python_tag(self) -> str:
        return "cp" + self.python.replace(".", "")

    @property
    def platform_tag(self) -> str:
        return f"linux_{self.processor}"

    @property
    def module_suffix(self) -> str:
        return f".cpython-{self.python.replace('.', '')}-{self.triplet}.so"

    def unpack(self, purpose: str, *packages: str) -> Path:
        """A folder with these packages and all they need. It is downloaded once."""
        folder = CACHE / f"{self}-{purpose}"
        if not folder.exists():
            require("mmdebstrap", "mmdebstrap")
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            # Extracting runs nothing from the packages, so it needs neither root nor a chroot.
            how = ["--quiet", "--variant=extract", "--mode=chrootless", "--skip=check/chrootless"]
            what = [f"--architectures={self.architecture}", f"--include={','.join(packages)}"]
            run("mmdebstrap", *how, *what, self.release, draft)
            draft.rename(folder)
        return folder

    def compiler_environment(self) -> dict[str, str]:
        """Makes setuptools compile for this target, whichever Python runs it."""
        compiler = f"{self.triplet}-gcc"
        require(compiler, f"crossbuild-essential-{self.architecture}")
        include = self.unpack("headers", "libpython3-dev") / "usr/include"
        headers = f"-I'{include}/python{self.python}' -isystem '{include}/{self.triplet}'"
        return os.environ | {
            "CC": f"ccache {compiler}" if shutil.which("ccache") else compiler,
            "CFLAGS": f"-DNDEBUG -fwrapv {headers} -isystem '{include}'",
            "LDSHARED": f"{compiler} -shared -s",
            "SETUPTOOLS_EXT_SUFFIX": self.module_suffix,
        }


TARGETS = [
    Target(processor, release, python, *names)
    for release, python in PYTHONS.items()
    for processor, names in PROCESSORS.items()
]


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise SystemExit(f"{program} is missing: sudo apt install {package}")


def run(*command: str | Path, env: dict[str, str] | None = None, cwd: Path = CLONE) -> None:
    if subprocess.run(command, env=env, cwd=cwd).returncode:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
