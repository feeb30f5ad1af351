"""What every role has in common."""

from msgspec import Struct


class Role(Struct, array_like=True, tag=True, gc=False):
    def take(self, value: float, now: float) -> float | None:
        """The value to measure, if there is one."""
        raise NotImplementedError
