"""SenML lets one name carry several quantities, which only their units tell apart."""

from zlib import crc32

from edgeclust.formats.messages.private import may_be_private
from edgeclust.state import State

MAX_NAMES = 2048
POSITION_UNITS = ("lat", "lon")


def field_name(memory: State, topic: str, name: str, unit: str) -> tuple[str, bool]:
    """A record's field, and whether `memory` has changed.

    The first unit asked about keeps the plain name. Only checksums of names are remembered.
    """
    if unit in POSITION_UNITS:
        return f"{name}.{unit}", False  # the unit may be all that says what it is
    if not unit:
        return name, False
    first = memory.setdefault("units", {})
    key, checksum = f"{crc32(f'{topic}#{name}'.encode()):x}", crc32(unit.encode())
    if is_new := key not in first and len(first) < MAX_NAMES:
        first[key] = checksum
    # A longer name would hide a private value from the screen.
    if first.get(key) == checksum or may_be_private(name) or may_be_private(topic):
        return name, is_new
    return f"{name}.{unit}", is_new
