"""How the command line reaches a running daemon: a socket beside the state file, owner-only."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec

log = logging.getLogger(__name__)

SYNC = "sync"
"""Asks only that the daemon commit what it has, so that the state file is up to date."""
LONGEST_LINE = 8192


class ControlSocket:
    def __init__(self, state: Path) -> None:
        self.sockets: list[socket.socket] = []
        server = socket.socket(socket.AF_UNIX)
        try:
            with _address(state) as address:
                Path(address).unlink(missing_ok=True)  # we hold the lock, so it is stale
                server.bind(address)
                Path(address).chmod(0o600)
            server.listen()
            self.sockets = [server]
        except OSError as error:
            server.close()
            log.warning("commands from the command line will not work: %s", error)

    def serve(self, respond: Callable[[str, bytes], Any]) -> None:
        with suppress(OSError), self.sockets[0].accept()[0] as caller:
            caller.settimeout(1)
            with caller.makefile("rb") as lines:
                command, _, payload = lines.readline(LONGEST_LINE).strip().partition(b" ")
            caller.sendall(msgspec.json.encode(respond(command.decode(errors="replace"), payload)))

    def close(self) -> None:
        for server in self.sockets:
            server.close()


def ask(state: Path, command: str, payload: bytes = b"", timeout: float = 60) -> Any:
    """The daemon's response. Raises `OSError` if no daemon answers."""
    with socket.socket(socket.AF_UNIX) as daemon, _address(state) as address:
        daemon.settimeout(timeout)
        daemon.connect(address)
        daemon.sendall(b"%s %s\n" % (command.encode(), payload))
        with daemon.makefile("rb") as answer:
            if response := answer.read():
                return msgspec.json.decode(response)
    raise ConnectionResetError("the daemon hung up")


@contextmanager
def _address(state: Path) -> Iterator[str]:
    """A socket's path may be only about 100 bytes, so it goes by way of the open folder."""
    folder = os.open(state.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/.control-{crc32(os.fsencode(state.name)):08x}"
    finally:
        os.close(folder)
