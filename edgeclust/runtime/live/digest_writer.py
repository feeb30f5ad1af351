"""Gathers the digest each morning, and commits it before it is published."""

from collections.abc import Iterator
from datetime import datetime

from edgeclust.engine.commands import ERASED
from edgeclust.engine.engine_status import unwatched
from edgeclust.engine.residency.slot import IGNORED
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.engine.stream import Stream
from edgeclust.events import Event, timestamp
from edgeclust.formats.outputs.digest import Digest, Listing, summary
from edgeclust.runtime.digest_state import checksum
from edgeclust.runtime.live.clock import EARLIEST_CREDIBLE
from edgeclust.runtime.live.source_states import Key
from edgeclust.runtime.session import Session
from edgeclust.zones import find_zone, local

DIGEST_HOUR = 8
MOST_NOTED = 10_000
MODELS_PER_STEP = 10
"""Batteries are in the models, which may have to be read from disk while messages wait."""


class DigestWriter:
    def __init__(self, session: Session, zone: str | None) -> None:
        self.session, self.zone = session, find_zone(zone)
        self.state = session.totals.digest_state
        self._battery_check: Iterator[None] | None = None
        self._low: dict[Key, str] = {}

    def note(self, event: Event) -> None:
        if event.type == "notice" and event.reason != "battery":
            listing = self.state.notices
        elif event.type == "source_gone" and event.message not in (ERASED, IGNORED):
            listing = self.state.gone
        else:
            return
        key, noted = checksum(event.type, event.stream, event.source), self.state.noted
        if key not in noted and len(noted) < MOST_NOTED:
            noted.add(key)
            listing.add(event.stream, event.source, event.message)
            self._save()

    def step(self, now: float) -> None:
        """Do a little towards the digest, if one is due."""
        if now < EARLIEST_CREDIBLE:
            return
        moment = local(now, self.zone)
        today = moment.toordinal()
        # A day far ahead came from a wrong clock, and must not hold up all the digests until then.
        if not self.state.day or self.state.day > today + 1:
            self._begin_day(today - (moment.hour < DIGEST_HOUR), self._sources())
        elif today > self.state.day and moment.hour >= DIGEST_HOUR:
            self._battery_check = self._battery_check or self._check_batteries()
            if next(self._battery_check, True):
                self._battery_check = None
                self._write(moment)

    @property
    def undelivered(self) -> Digest | None:
        """A broker that has lost our session has most likely lost what it retained as well."""
        is_done = self.state.delivered_in == self._broker_session
        return None if is_done or self._battery_check else self.state.latest

    def delivered(self) -> None:
        self.state.delivered_in = self._broker_session
        self._save()
        self.session.commit()

    @property
    def _broker_session(self) -> int:
        return self.session.totals.faults["sessions_lost"]

    def _save(self) -> None:
        self.session.batch.digest_state = self.state

    def _check_batteries(self) -> Iterator[None]:
        self._low = {}
        streams = [stream for stream in self.session.engine.streams.values() if not stream.shared]
        places = [(stream, source) for stream in streams for source in stream.slots]
        for count, (stream, source) in enumerate(places, 1):
            if low := _low_battery(stream, source):
                self._low[stream.name, source] = low
            if not count % MODELS_PER_STEP:
                yield

    def _sources(self) -> dict[Key, bool]:
        """Each with whether it has warmed up."""
        sources: dict[Key, bool] = {}
        for name, stream in self.session.engine.streams.items():
            for slot in stream.slots.values():
                if slot.quarantined or slot.unwatched:
                    continue
                if stream.shared:
                    clients = stream.memory.peek(slot, stream).describe().sources
                    sources |= {(name, each.source): each.progress >= 1 for each in clients}
                else:
                    sources[name, slot.key] = slot.established
        return sources

    def _write(self, moment: datetime) -> None:
        engine, state, sources = self.session.engine, self.state, self._sources()
        digest = state.latest = Digest(
            date=moment.date().isoformat(),
            time=timestamp(int(moment.timestamp())),
            sources=len(sources),
            warming_up=len(sources) - sum(sources.values()),
            notices=state.notices,
            gone=state.gone,
        )
        for name, stream in engine.streams.items():
            for outage in stream.silence.outages.open.values():
                digest.incidents.add(name, outage.name, outage.message)
            for source, incident in stream.incidents.open.items():
                digest.incidents.add(name, source, incident.message)
        for each in unwatched(engine):
            # Advice follows the reason. It may suggest names, which `forget` would not find here.
            digest.unwatched.add(each.stream, each.source, each.why.partition("; ")[0])
        for key in sources:
            if key in self._low:
                digest.low_batteries.add(*key, self._low[key])
            if checksum(*key) not in state.known:
                digest.new.add(*key)
        digest.message, state.delivered_in, self._low = summary(digest), None, {}
        state.notices, state.gone, state.noted = Listing(), Listing(), set()
        self._begin_day(moment.toordinal(), sources)

    def _begin_day(self, day: int, sources: dict[Key, bool]) -> None:
        self.state.day, self.state.known = day, {checksum(*key) for key in sources}
        self._save()
        self.session.commit()


def _low_battery(stream: Stream, source: str) -> str | None:
    slot = stream.slots.get(source)
    if slot is None or slot.quarantined or slot.unwatched or stream.muted_until(slot, source):
        return None
    model = stream.memory.peek(slot, stream)
    return model.roles.low_battery if isinstance(model, SensorModel) else None
