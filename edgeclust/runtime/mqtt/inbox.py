"""Messages that have been read, but not yet handled or acknowledged.

Reading some and then handling them is quicker than taking turns, since each job stays in the
processor's cache. And while the listener is busy we must read on: the broker's answers to what we
publish lie behind its messages.
"""

from collections import deque
from time import monotonic

from edgeclust.runtime.mqtt.listener import Delivery, Listener
from edgeclust.runtime.mqtt.window import AckWindow

MOST_BYTES = 2**22
"""QoS 0 has no window, so past this they are handled however busy the listener is."""
MESSAGE_BYTES = 250
"""What a message takes besides its topic and payload."""


class Inbox:
    def __init__(self, listener: Listener, *, acknowledges: bool) -> None:
        self.listener, self.acknowledges = listener, acknowledges
        self.window = AckWindow()
        self.waiting: deque[Delivery] = deque()
        self._nbytes = 0

    @property
    def is_ready(self) -> bool:
        return bool(self.waiting) and not self.listener.is_busy()

    def add(self, message: Delivery) -> None:
        self.waiting.append(message)
        self._nbytes += MESSAGE_BYTES + len(message.topic) + len(message.payload)
        while self._nbytes > MOST_BYTES:
            self._handle_one()

    def handle(self, seconds: float) -> None:
        until, is_busy = monotonic() + seconds, self.listener.is_busy
        while self.waiting and not is_busy():
            self._handle_one()
            if monotonic() >= until:
                return

    def handle_all(self) -> None:
        """However busy the listener is."""
        while self.waiting:
            self._handle_one()

    def disconnected(self) -> None:
        self.handle_all()  # what came at QoS 0 will not come again
        self.window = AckWindow()

    def _handle_one(self) -> None:
        message = self.waiting.popleft()
        self._nbytes -= MESSAGE_BYTES + len(message.topic) + len(message.payload)
        if message.qos and self.acknowledges:
            self.window.owed.append(message.packet_id)
        self.listener.received(message)
