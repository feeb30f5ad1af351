"""Changing a state file all at once, or not at all."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeclust.errors import Failure, UserError
from edgeclust.storage import file


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A copy to work on. If the block succeeds, the file takes its contents in one transaction."""
    file.require_ours(path)
    try:
        lock = file.lock(path)
    except OSError as error:
        raise UserError(f"cannot keep state in {path}: {error.strerror}") from None
    draft = file.draft_folder(path) / path.name
    try:
        draft.parent.mkdir(0o700)
        for suffix in ("", "-wal"):
            if (part := Path(f"{path.resolve()}{suffix}")).exists():
                shutil.copyfile(part, f"{draft}{suffix}")
        Path(f"{draft}.lock").touch()  # the copy is ours, however damaged
        yield draft
        if any(draft.parent.glob("*.damaged-*")):
            raise UserError(f"{path} is damaged; move it away, or let `edgeclust run` do so")
        _adopt(draft, path)
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)
        os.close(lock)


def _adopt(draft: Path, path: Path) -> None:
    if not path.exists():
        os.close(file.create(path))
    try:
        with closing(sqlite3.connect(draft)) as new, closing(sqlite3.connect(path)) as old:
            new.backup(old)
    except sqlite3.Error as error:
        raise Failure(f"could not save to {path}: {error}") from None
