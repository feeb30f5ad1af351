# cython: annotation_typing=False
"""What a stream tells its models besides the record, and where their events go."""

from collections.abc import Callable
from typing import Any

from edgeclust.detection.peer_groups import PeerGroups
from edgeclust.events import Event, EventType, timestamp


class Context:
    SAVED = ("serial", ("frozen", set), "surplus_fields", "peer_groups")

    def __init__(self, stream: str, events: list[Event]) -> None:
        self.stream, self.events = stream, events
        self.serial = 0
        self.time = 0.0
        """The record's own time. It may jump either way."""
        self.dated = True
        """Whether `time` can be trusted to tell the time of day."""
        self.now = 0.0
        """The model's own clock, for durations. It never runs back, and it skips outages."""
        self.resumed = False
        """Whether durations in progress are unknown: after missed readings or a jump of the
        clock, and all through a backlog."""
        self.frozen: set[str] = set()
        """Sources to judge but not learn."""
        self.is_muted: Callable[[str], bool] = lambda source: False
        self.has_incident: Callable[[str], bool] = lambda source: False
        self.peer_groups = PeerGroups()
        self.shared_time: Callable[[], float] = lambda: self.time
        """The time that all of the stream's sources have in common."""
        self.surplus_fields: dict[str, list[str]] = {}
        """For each source with too many fields, the first few that were dropped."""
        self.history_bytes: Callable[[], int] | None = None
        """The disk that each source's past may take. None where no state file would keep it."""

    def emit(self, kind: EventType, source: str, message: str, **details: Any) -> None:
        self.serial += 1
        self.events.append(
            Event(
                id=f"{self.stream}:{int(self.time)}:{self.serial}",
                type=kind,
                time=timestamp(self.time),
                stream=self.stream,
                source=source,
                message=message,
                **details,
            )
        )
