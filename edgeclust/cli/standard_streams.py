"""Standard input, output and error when they are closed or full."""

import os
import sys

from edgeclust.errors import Failure


def reopen_closed() -> None:
    """Otherwise the next file opened, such as the state file, would take a closed one's number.

    Input is then empty, and remarks go nowhere. Output still fails, so that none is lost unseen.
    """
    for name, access, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python would try again as it exits, and complain in its own words.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Failure(f"cannot write to standard output: {error.strerror}") from None
