"""What the commands have in common: files to write, and lines for stderr."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import TextIO

import click

from edgeclust.errors import UserError
from edgeclust.text import printable

STDIN, STDOUT, STDERR = Path("/dev/stdin"), Path("/dev/stdout"), Path("/dev/stderr")


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < inf:
        raise ValueError(f"{text} is not a number above 0")
    return number


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)


def require_distinct(output: Path, others: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the command's other files. `-` is standard input."""
    if _is_stream(output):
        return
    for other in filter(None, others):
        if _is_same(output, STDIN if str(other) == "-" else other):
            raise UserError(f"{output} is also an input or another output; choose another name")


@contextmanager
def replacing(path: Path, others: Iterable[Path | None]) -> Iterator[TextIO]:
    """An output that takes the place of `path` only if the block succeeds.

    A pipe, a device or our own standard output cannot be replaced, and is written as we go.
    """
    import shutil
    from tempfile import TemporaryDirectory

    require_distinct(path, others)
    target, draft = Path(os.path.realpath(path)), None
    with ExitStack() as stack:
        place: Path | int
        try:
            if _is_stream(path):
                place = path
            elif own := [fd for fd, name in ((1, STDOUT), (2, STDERR)) if _is_same(path, name)]:
                place = os.dup(own[0])  # opening it afresh would empty what `>>` means to keep
            elif path.exists() and not _is_same(path, target):
                place = path  # /dev/fd/3, for an open file that has no name
            else:
                folder = TemporaryDirectory(prefix=".edgeclust-", dir=target.parent)
                place = draft = Path(stack.enter_context(folder), target.name)
            file = stack.enter_context(open(place, "w", encoding="utf-8", newline=""))  # noqa: PTH123
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from None
        yield file
        if draft:
            file.flush()
            os.fsync(file.fileno())
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(target, draft)
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            draft.replace(target)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # one of them is yet to be made
        return os.path.realpath(one) == os.path.realpath(other)
