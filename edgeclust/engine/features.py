"""From a device's readings, which may be partial, to points with a fixed meaning per column."""

from math import nan

from edgeclust.engine.model import Context
from edgeclust.records import Reading
from edgeclust.state import State


class Features:
    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        """The columns. New fields are appended; none is ever moved or removed."""

    def update(self, reading: Reading, context: Context) -> list[float] | None:
        """The source's point now, with NaN for what is unknown; None if there is none to judge."""
        if reading.names == self.names:
            return reading.values
        self.names += tuple(name for name in reading.names if name not in self.names)
        given = dict(zip(reading.names, reading.values, strict=True))
        return [given.get(name, nan) for name in self.names]

    @property
    def nbytes(self) -> int:
        return 80 * len(self.names)

    def save(self) -> State:
        return {"names": self.names}

    def restore(self, state: State) -> None:
        self.names = tuple(state["names"])
