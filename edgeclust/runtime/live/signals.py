"""Signals, noted for a loop to act on between its steps."""

import signal
import socket


class Signals:
    def __init__(self, *numbers: signal.Signals) -> None:
        self.caught: set[int] = set()
        self.wakeup, self._writer = socket.socketpair()
        """Readable once a signal has come, which ends a `select`."""
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno())
        for number in numbers:
            signal.signal(number, lambda number, _: self.caught.add(number))

    def take(self) -> set[int]:
        self.wakeup.recv(64)
        caught, self.caught = self.caught, set()
        return caught
