"""The service manager's notification socket, and where it puts state and credentials."""

import os
import re
import socket
from contextlib import suppress
from pathlib import Path
from time import monotonic

from edgeclust import config

SERVICE_CONFIG = Path("/etc/edgeclust/edgeclust.toml")
SERVICE_STATE = Path("/var/lib/edgeclust")


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        # A leading @ stands for the NUL of an abstract socket.
        self.address = re.sub("^@", "\0", os.environ.get("NOTIFY_SOCKET", ""))
        self.feed_interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._fed_at = 0.0
        self._status = ""

    def send(self, state: str) -> None:
        if self.address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(state.encode(), self.address)

    def heartbeat(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self.send(f"STATUS={status}")
        if self.feed_interval and monotonic() - self._fed_at >= self.feed_interval:
            self._fed_at = monotonic()
            self.send("WATCHDOG=1")


def state_path(settings: config.Config) -> Path:
    if settings.state.path:
        return Path(os.path.expanduser(settings.state.path))  # noqa: PTH111 (which raises)
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0], "state.db")
    if os.geteuid() == 0 and SERVICE_STATE.exists():
        return SERVICE_STATE / "state.db"
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(home, "edgeclust", "state.db")


def credential(name: str) -> Path | None:
    """As systemd hands it to the service or, for `sudo edgeclust check`, from its store."""
    path = Path(os.environ.get("CREDENTIALS_DIRECTORY", "/etc/credstore"), name)
    return path if os.access(path, os.R_OK) else None
