"""The live clock: it follows the wall's, but notices a jump instead of living through it."""

import time

JUMP_SECONDS = 10.0
PAUSE_SECONDS = 60.0
EARLIEST_CREDIBLE = 1_767_225_600  # 2026, before which this program did not exist


class LiveClock:
    def __init__(self) -> None:
        self.offset = time.time() - time.monotonic()
        self._checked_at = time.monotonic()

    def now(self) -> float:
        """To the microsecond, which a recording keeps exactly."""
        return int((time.monotonic() + self.offset) * 1e6) / 1e6

    def catch_up(self) -> float:
        """How far time has jumped since the last call, as it does when we are paused; or 0."""
        now = time.monotonic()
        pause, self._checked_at = now - self._checked_at, now
        if abs(jump := time.time() - now - self.offset) >= JUMP_SECONDS:
            self.offset += jump
            return jump
        return pause if pause >= PAUSE_SECONDS else 0.0

    @property
    def is_dated(self) -> bool:
        return self.now() >= EARLIEST_CREDIBLE
