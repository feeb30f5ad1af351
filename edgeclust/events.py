"""What comes out of the engine."""

from datetime import UTC
from typing import Literal

from msgspec import Struct

from edgeclust.zones import to_datetime

EventType = Literal[
    "anomaly",
    "anomaly_end",
    "notice",
    "run_finished",
    "cluster_new",
    "cluster_gone",
    "cluster_split",
    "cluster_merge",
    "cluster_drift",
    "entity_moved",
    "source_gone",
    "source_quarantined",
    "source_unwatched",
]

MOST_MEMBERS = 100


class Field(Struct, omit_defaults=True):
    """One field's part in an event, in the device's own units."""

    name: str
    value: float
    usual: tuple[float, float] | None = None
    unit: str = ""


class Event(Struct, omit_defaults=True, kw_only=True):
    id: str
    type: EventType
    time: str
    stream: str
    source: str
    incident: int | None = None
    reason: str | None = None
    score: float | None = None
    began: str | None = None
    """When the last report came, before a silence."""
    stopped: str | None = None
    """When the trouble was last seen, or the run stopped. The event itself comes after a wait."""
    recurrences: int | None = None
    """How often the trouble has come back within one incident."""
    seconds: int | None = None
    """The length of a run."""
    kwh: float | None = None
    cluster: int | None = None
    others: list[int] | None = None
    """The clusters that `cluster` split from or absorbed, or that an entity left."""
    message: str
    fields: list[Field] | None = None
    joined: list[str] | None = None
    left: list[str] | None = None
    members: list[str] | None = None
    """The sources of an outage, up to `MOST_MEMBERS`. The event's `source` then names them all."""


def timestamp(seconds: float) -> str:
    return to_datetime(seconds, UTC).isoformat().replace("+00:00", "Z")


def rounded(value: float, digits: int = 4) -> float:
    """Keep a few significant digits, but every digit before the point."""
    return float(round(value)) if abs(value) >= 10**digits else float(f"{value:.{digits}g}")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
