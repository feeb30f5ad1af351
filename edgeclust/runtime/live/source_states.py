"""The retained state of each source: warm-up, cluster and open incident, sent when they change."""

from collections.abc import Iterator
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
        self.recalled: dict[Key, SourceState] = {}
        """What the broker retains from earlier runs, for `prune` to check."""

    def note(self, stream: str, verdict: Verdict) -> None:
        progress = verdict.progress
        steps = int(progress * WARM_UP_STEPS) if progress >= PACE_KNOWN else JUST_FOUND
        key, now = (stream, verdict.source), (steps, verdict.cluster)
        if self.latest.get(key) != now and verdict.source != NOBODY:
            self.latest[key], self.changed[key] = now, None

    def note_event(self, event: Event) -> None:
        key = event.stream, event.source
        if event.type in ("source_gone", "source_quarantined"):
            self.latest.pop(key, None)
            self.changed[key] = None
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
        for key in list(self.changed)[:most]:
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
            state.cluster_name = track.cluster.name
        if incident := stream.incident_of(source):
            state.incident, state.reason = incident.number, incident.reason
            state.message = incident.message
        return state

    def prune(self) -> None:
        """Clear up after sources that left unannounced, and replace stale retained alerts."""
        keys = [*self.latest, *self.recalled]
        present = {name: self._sources(name) for name in {name for name, _ in keys}}
        for key in keys:
            name, source = key
            if source not in present[name]:
                self.latest.pop(key, None)
                self.changed[key] = None
            elif retained := self.recalled.get(key):
                incident = self.engine.streams[name].incident_of(source)
                if retained.message != (incident.message if incident else None):
                    steps = round(retained.warm_up * WARM_UP_STEPS)
                    self.latest.setdefault(key, (steps, retained.cluster))
                    self.changed[key] = None
        self.recalled.clear()

    def _sources(self, name: str) -> set[str]:
        if not (stream := self.engine.streams.get(name)):
            return set()
        return {source for slot in stream.slots.values() for source in stream.sources(slot)}
