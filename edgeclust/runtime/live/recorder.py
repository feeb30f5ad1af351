"""`record`: live traffic to a file, a line for each message."""

import gzip
import logging
import os
import signal
from math import inf
from pathlib import Path
from time import monotonic
from typing import IO

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.formats.recordings import line
from edgeclust.records import Message, Resume
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.signals import Signals
from edgeclust.runtime.mqtt.client import Endpoint
from edgeclust.runtime.mqtt.filters import disjoint, selector
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.mqtt.listener import Delivery, Listener

log = logging.getLogger(__name__)


class Recorder(Listener):
    def __init__(self, file: IO[bytes] | gzip.GzipFile, topics: list[str]) -> None:
        self.file, self.clock, self.messages = file, LiveClock(), 0
        self.is_wanted = selector(topics)
        """Overlapping filters are subscribed to as a wider one, which brings other topics too."""

    def woke(self) -> None:
        if self.clock.catch_up():
            self.mark_gap()

    def connected(self, *, session_present: bool) -> None:
        self.mark_gap()

    def subscribed(self) -> None:
        log.info("recording; press Ctrl-C to stop")

    def received(self, message: Delivery) -> None:
        if self.is_wanted(message.topic) and not message.topic.startswith(f"{ROOT}/"):
            now, payload = self.clock.now(), message.payload
            self.file.write(line(Message(now, message.topic, payload, message.retain)))
            self.messages += 1

    def mark_gap(self) -> None:
        self.file.write(line(Resume(self.clock.is_dated)))


def record(settings: config.Config, path: Path, seconds: float | None) -> int:
    """Returns the number of messages."""
    endpoint, signals = Endpoint(settings.mqtt), Signals(signal.SIGINT, signal.SIGTERM)
    deadline = monotonic() + (inf if seconds is None else seconds)
    os.umask(0o077)  # traffic can be private
    try:
        # Whatever followed a compressed file that had been cut off would be unreadable.
        file = gzip.GzipFile(path, "xb") if path.suffix == ".gz" else path.open("ab")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    with file:
        if file.seekable() and file.tell():
            file.write(b"\n")  # in case the last run was cut off in mid-line
        recorder = Recorder(file, settings.topics)
        link = Link(endpoint, recorder, disjoint(settings.topics))
        while not signals.caught and (left := deadline - monotonic()) > 0:
            link.poll(min(left, 1), [signals.wakeup])
            file.flush()
        link.close()
    return recorder.messages
