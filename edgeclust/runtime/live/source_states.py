"""The retained state of each source: warm-up, cluster and open incident, sent when they change."""

from collections.abc import Collection, Container, Iterator
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from edgeclust.engine.browsing.clients import NOBODY
from edgeclust.engine.engine import Engine
from edgeclust.engine.model import Verdict
from edgeclust.engine.readiness import PACE_KNOWN, ready_at
from edgeclust.events import Event, timestamp

WARM_UP_STEPS = 10
JUST_FOUND = -1
"""A step before the first, so that the state is sent again once there is a time to give."""

Key = tuple[str, str]
"""A stream and one of its sources."""


class SourceState(Struct, kw_only=True):
    warm_up: Annotated[float, Meta(ge=0, le=1)]
    ready_at: str | None = None
    cluster: int
    cluster_name: str | None = None
    incident: int | None = None
    reason: str | None = None
    message: str | None = None


class SourceStates:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.latest: dict[Key, tuple[int, int]] = {}
        self.changed: dict[Key, None] = {}
        self.retained: dict[Key, SourceState] = {}
        """What the broker retains from earlier runs, until it has been checked."""

    def note(self, stream: str, verdict: Verdict) -> None:
        progress = verdict.progress
        steps = int(progress * WARM_UP_STEPS) if progress >= PACE_KNOWN else JUST_FOUND
        key, now = (stream, verdict.source), (steps, verdict.cluster)
        if self.latest.get(key) != now and verdict.source != NOBODY:
            self.latest[key], self.changed[key] = now, None

    def note_event(self, event: Event) -> None:
        key = event.stream, event.source
        if event.type in ("source_gone", "source_quarantined"):
            self._note_gone(key)
        elif event.type.startswith("anomaly") and event.members is None:
            self._note_incident(key)

    def note_outages(self) -> None:
        """Sources join and leave an outage with no event of their own."""
        for name, stream in self.engine.streams.items():
            while stream.silence.outages.changed:
                self._note_incident((name, stream.silence.outages.changed.popitem()[0]))

    def _note_incident(self, key: Key) -> None:
        # A source can fall silent before we have heard from it since starting.
        self.latest.setdefault(key, (WARM_UP_STEPS, -1))
        self.changed[key] = None

    def resend(self) -> None:
        self.changed |= dict.fromkeys(self.latest)

    def take_changes(self, most: int) -> Iterator[tuple[Key, SourceState | None]]:
        """None for a source that has gone."""
        for key in list(islice(self.changed, most)):
            del self.changed[key]
            yield key, self._state(key)

    def _state(self, key: Key) -> SourceState | None:
        name, source = key
        stream = self.engine.streams.get(name)
        slot = stream.slot_of(source) if stream else None
        if stream is None or slot is None or key not in self.latest:
            self.latest.pop(key, None)
            return None
        steps, cluster = self.latest[key]
        state = SourceState(warm_up=max(steps, 0) / WARM_UP_STEPS, cluster=cluster)
        if JUST_FOUND < steps < WARM_UP_STEPS and not (stream.shared or slot.quarantined):
            ready = ready_at(slot, stream.memory.peek(slot, stream))
            state.ready_at = timestamp(ready) if ready else None
        if slot.model and (track := slot.loaded.tracker.tracks.get(cluster)):
            state.cluster_name = track.name
        if incident := stream.incident_of(source):
            state.incident, state.reason = incident.number, incident.reason
            state.message = incident.message
        return state

    def prune(self) -> None:
        """Clear up after sources that left unannounced."""
        for key in self._absent(self.latest):
            self._note_gone(key)

    def check_retained(self) -> None:
        """Clear what the broker retains of sources that have gone, and replace stale alerts."""
        for key in self._absent(self.retained):
            del self.retained[key]
            self._note_gone(key)
        for key, retained in self.retained.items():
            incident = self.engine.streams[key[0]].incident_of(key[1])
            if retained.message != (incident.message if incident else None):
                steps = round(retained.warm_up * WARM_UP_STEPS)
                self.latest.setdefault(key, (steps, retained.cluster))
                self.changed[key] = None
        self.retained.clear()

    def _note_gone(self, key: Key) -> None:
        self.latest.pop(key, None)
        self.changed[key] = None

    def _absent(self, keys: Collection[Key]) -> list[Key]:
        present = {name: self._sources(name) for name in {name for name, _ in keys}}
        return [(name, source) for name, source in keys if source not in present[name]]

    def _sources(self, name: str) -> Container[str]:
        if not (stream := self.engine.streams.get(name)):
            return ()
        if not stream.shared:
            return stream.slots
        return {source for slot in stream.slots.values() for source in stream.sources(slot)}
