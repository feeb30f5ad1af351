"""The live clock: it follows the wall's, but notices a jump instead of living through it."""

import time

JUMP_SECONDS = 10.0
EARLIEST_CREDIBLE = 1_767_225_600  # 2026, before which this program did not exist


class Clock:
    def __init__(self) -> None:
        self.offset = time.time() - time.monotonic()

    def now(self) -> float:
        """To the microsecond, which a recording keeps exactly."""
        return int((time.monotonic() + self.offset) * 1e6) / 1e6

    def catch_up(self) -> float:
        """How far the wall clock has jumped (or the machine has slept), if it has; else 0."""
        jump = time.time() - time.monotonic() - self.offset
        if abs(jump) < JUMP_SECONDS:
            return 0.0
        self.offset += jump
        return jump

    @property
    def is_dated(self) -> bool:
        return self.now() >= EARLIEST_CREDIBLE
