"""SenML lets one name carry several quantities, which only their units tell apart."""

from zlib import crc32

from edgeclust.formats.messages.private import may_be_private
from edgeclust.state import State

MAX_NAMES = 2048
POSITION_UNITS = ("lat", "lon")


class SenmlUnits:
    """The first unit asked about keeps the plain name. Only checksums of names are remembered."""

    def __init__(self, memory: State) -> None:
        self.memory, self.changed = memory, False

    def field(self, topic: str, name: str, unit: str) -> str:
        if unit in POSITION_UNITS:
            return f"{name}.{unit}"  # the unit may be all that says what it is
        if not unit:
            return name
        first = self.memory.setdefault("units", {})
        key, checksum = f"{crc32(f'{topic}#{name}'.encode()):x}", crc32(unit.encode())
        if key not in first and len(first) < MAX_NAMES:
            first[key], self.changed = checksum, True
        # A longer name would hide a private value from the screen.
        if first.get(key) == checksum or may_be_private(name) or may_be_private(topic):
            return name
        return f"{name}.{unit}"
