"""What the commands have in common: files to write, and lines for stderr."""

import os
from collections.abc import Iterable
from math import inf
from pathlib import Path
from typing import TextIO

import click

from edgeclust.errors import UserError
from edgeclust.formats.output import printable

SQLITE_HEADER = b"SQLite format 3\0"


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < inf:
        raise ValueError(f"{text} is not a number above 0")
    return number


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)


def create(path: Path, others: Iterable[Path | str | None]) -> TextIO:
    """Open an output, unless that would destroy one of the command's other files."""
    if path.is_file() and any(o and Path(o).exists() and path.samefile(o) for o in others):
        raise UserError(f"{path} is also an input or another output; choose another name")
    try:
        return path.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def state_file(path: Path) -> Path:
    """Refuse another kind of file, which would otherwise be set aside as a damaged one."""
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            if not SQLITE_HEADER.startswith(file.read(len(SQLITE_HEADER))):
                raise UserError(f"{path} is not a state file; name another with --state")
    return path
