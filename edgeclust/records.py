"""What goes into the engine, and so into the journal. Times are Unix seconds."""

from typing import Any

from msgspec import Struct


class Message(Struct, gc=False):
    """An MQTT message, live or recorded. `time` is its arrival."""

    time: float
    topic: str
    payload: bytes
    retain: bool = False


class Skip(Struct, frozen=True, gc=False):
    """Why some input gave no record. Reasons are a small fixed set, since they name counters."""

    reason: str


class Reading(Struct, array_like=True, tag=0, gc=False, omit_defaults=True):
    """Finite numbers from one device; perhaps only some of its fields.

    Readers reuse one `names` tuple for as long as the fields stay the same.
    """

    source: str
    time: float
    names: tuple[str, ...]
    values: list[float]
    arrived: float | None = None
    """When its message came, if `time` is the payload's own."""
    dialect: str | None = None
    """The format of its device, or empty for an unknown one. None for a row of a table."""
    units: dict[str, str] | None = None
    """Of those fields whose names do not give them. Shared between readings, like `names`."""


class Visit(Struct, array_like=True, tag=1, gc=False, omit_defaults=True):
    """One nominal event: the entity `source` visited, typed or met `value`."""

    source: str
    time: float
    value: str
    arrived: float | None = None


class Tick(Struct, array_like=True, tag=2):
    """Time has passed while we listened."""

    time: float


class Resume(Struct, array_like=True, tag=3):
    """We were not listening, or the clock jumped, between the last input and the next.

    `dated` is false while the clock is known to be wrong, as before it is first synchronised.
    """

    dated: bool = True


class Command(Struct, array_like=True, tag=4):
    """An operator's command about one source."""

    name: str
    source: str
    time: float
    args: dict[str, Any] = {}


class Via(Struct, array_like=True, tag=5):
    """A source's records come through a bridge."""

    source: str
    bridge: str


class Presence(Struct, array_like=True, tag=6):
    """A bridge has said whether it is online, or the broker has sent its last will."""

    bridge: str
    arrived: float
    online: bool


Record = Reading | Visit
Input = Reading | Visit | Tick | Resume | Command | Via | Presence
