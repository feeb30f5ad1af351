# cython: cdivision=False
"""One sensor source's model: its features, its operating modes, and how strange it looks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from math import isnan

import cython

from edgeclust import config
from edgeclust.detection import constants
from edgeclust.detection.bands import Band, band_of
from edgeclust.detection.finding import Finding
from edgeclust.detection.monitor import of_a_field
from edgeclust.detection.sampler import REPEAT
from edgeclust.detection.symptoms import Symptom, symptoms_of
from edgeclust.engine.model import ModelStatus, SourceStatus, Verdict
from edgeclust.engine.old_streams import upgraded_features
from edgeclust.engine.sensors.features import MIN_HOLD_SECONDS, Features
from edgeclust.engine.sensors.inheritance import Stop, inherit
from edgeclust.engine.sensors.modes import Modes
from edgeclust.engine.sensors.notation import Notations
from edgeclust.engine.sensors.reading_history import ReadingHistory
from edgeclust.engine.sensors.roles.excuses import excuse
from edgeclust.engine.sensors.roles.field_roles import FieldRoles
from edgeclust.engine.sensors.roles.flag import apply_flags, raised
from edgeclust.engine.silence.timetables import move_seasons
from edgeclust.events import Field
from edgeclust.meaning.names import subject
from edgeclust.meaning.rules import is_load
from edgeclust.records import Reading
from edgeclust.state import Pages, State, capture, reinstate
from edgeclust.structures.tracker import Tracker
from edgeclust.zones import find_zone, utc_offset

if cython.compiled:
    from cython.cimports.edgeclust.detection.monitor import Monitor
    from cython.cimports.edgeclust.detection.sampler import Sampler
    from cython.cimports.edgeclust.engine.context import Context
else:
    from edgeclust.detection.monitor import Monitor
    from edgeclust.detection.sampler import Sampler
    from edgeclust.engine.context import Context

HOUR = cython.declare(cython.double, constants.HOUR)
NAN = cython.declare(cython.double, float("nan"))


@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class SensorModel:
    SAVED = (
        "features", "roles", "modes", "sampler", "monitor", "history", "source", "score", "hour",
        "zone_offset", ("inherited", Stop | None),
    )  # fmt: skip

    SHARED = False

    features: Features
    roles: FieldRoles
    sampler: Sampler
    monitor: Monitor
    notations: Notations
    modes: Modes
    history: ReadingHistory
    zone: tzinfo
    source: str
    score: float
    hour: float
    zone_offset: float
    inherited: Stop | None

    def __init__(self, settings: config.StreamConfig, pages: Pages, budget: int) -> None:
        self.features = Features()
        self.roles = FieldRoles(settings, self.features)
        self.features.is_total = self.roles.is_total
        self.sampler = Sampler()
        self.monitor = Monitor(settings.sensitivity)
        self.notations = Notations(self.features, self.monitor, self.roles.shown)
        self.modes = Modes(settings, pages, self.notations.shown)
        self.history = ReadingHistory(pages)
        self.zone = find_zone(settings.timezone)
        self.source = ""
        self.score = self.hour = self.zone_offset = 0.0
        self.inherited = None

    def observe(self, record: Reading, context: Context) -> Verdict:
        source = self.source = record.source
        monitor: Monitor = self.monitor
        roles, news = self.roles, False
        if record.units is not None:
            self.features.take_units(record)
        record = roles.filter(record, context)
        if self.features.doubtful:
            self.drop_fields(self.features.superseded_by(record).__contains__)
        if roles.reassigned:
            self._unlearn(roles.reassigned.__contains__)
            roles.reassigned = []
        point = self.features.update(record, context)
        if point is None:
            if context.resumed:
                self.sampler.interrupt()
        elif (held := self.sampler.take(point, context.now, context.resumed)) == REPEAT:
            point = None
        else:
            self._judge(point, held, len(record.names) < len(point), context)
            news = monitor.news
        score, stop = self.score, monitor.stop or self.inherited is not None
        cluster = self.modes.current
        verdict = Verdict(
            source, cluster, score, score >= 1.0, self.progress, monitor.unusual, news, stop
        )
        if roles.flags:
            apply_flags(roles.flags, verdict)
        if context.history_bytes and point:
            self.history.note(point, verdict, context, self._bands)
        return verdict

    @cython.cfunc
    def _judge(
        self, point: list[float], held: cython.int, is_partial: cython.bint, context: Context
    ) -> cython.void:
        monitor: Monitor = self.monitor
        time: float = context.time
        modes, names = self.modes, self.features.names
        if len(point) > len(monitor.ensembles):
            self._add_fields(names)
        if not self.hour * HOUR <= time < (self.hour + 1) * HOUR:
            self._turn_hour(context)
        warm: cython.bint = monitor.progress == 1.0
        learning: cython.bint = self.source not in context.frozen and self.inherited is None
        distance: float = modes.observe(point, held, warm, learning and not self.sampler.is_surplus)
        if warm and modes.clusterer.tracker.changes:
            modes.announce(self.source, names, context)
        local_time: float = time + self.zone_offset if context.dated else NAN
        # A field that has vanished keeps its value for a while, and must not seem frozen.
        held_for: float = 2 * MIN_HOLD_SECONDS if is_partial else 0.0
        self.sampler.describe(monitor.sample, local_time, held_for)
        was_calm, self.score = self.score < 1.0, monitor.observe(point, held, distance, learning)
        if self.score >= 1.0 and was_calm and learning:
            since = context.now - self.roles.disturbed_at
            if excuse(monitor, names, since, self.roles.climbing()):
                self.score = 0.0
        if self.inherited:
            if self.inherited.goes_on(point, modes.current):
                self.score = max(self.score, 1.0)
            else:
                self.inherited = None

    def _add_fields(self, names: tuple[str, ...]) -> None:
        known = self.monitor.ensembles
        added = [of_a_field(self._is_load(name)) for name in names[len(known) :]]
        self.monitor.arrange(known + added, names)

    def _is_load(self, name: str) -> bool:
        return is_load(subject(name, self.source))

    def _turn_hour(self, context: Context) -> None:
        self.hour = context.time // HOUR
        self.zone_offset = utc_offset(self.hour * HOUR, self.zone)
        if context.dated and self.monitor.progress == 1:
            fields = zip(self.features.names, self.monitor.sample.fields, strict=False)
            context.peer_groups.compare(self.source, fields, context.shared_time())

    def explain(self, source: str) -> Finding:
        if alarm := raised(self.roles.flags, is_news_only=self.monitor.news and self.score >= 1):
            return alarm
        if self.inherited and not self.monitor.troubled:
            return Finding(self.inherited.reason, "it is still as it was before the upgrade")
        finding = self.notations.reworded(self._finding())
        if name := self.modes.given_name:
            finding.message = f"in {name}, {finding.message}"
        return finding

    def symptoms(self, source: str) -> list[Symptom]:
        return [] if self.roles.has_raised_flag else symptoms_of(self.monitor, self.features.names)

    def _finding(self) -> Finding:
        return self.monitor.explain(self.modes.ranges(self.features.names))

    def expected(self) -> list[Field]:
        """Each field's last reading, with the band expected of it once its warm-up is over.

        A total is given as its rate. A direction may pass 360, so that a line through it is whole.
        """
        fields = zip(self.features.names, self.monitor.ensembles, self._bands(), strict=False)
        return [
            Field(name, ensemble.field.reading, None if isnan(band[0]) else band)
            for name, ensemble, band in fields
        ]

    def _bands(self) -> list[Band]:
        """A field that is blamed for trouble has the band that the alert would quote."""
        monitor = self.monitor
        bands = [*map(band_of, monitor.ensembles)]
        # What was firing may since have been dropped.
        if monitor.troubled and any(p.suspects(True) for p in (*monitor.ensembles, monitor.joint)):
            quoted = {field.name: field.usual for field in self._finding().fields}
            named = zip(self.features.names, bands, strict=False)
            return [quoted.get(name) or band for name, band in named]
        return bands

    def settle(self, source: str, *, accept: bool) -> None:
        self.monitor.settle(accept)
        self.score = min(self.score, self.monitor.score)

    def accept(self, source: str) -> None:
        self.monitor.accept()
        for flag in self.roles.flags.values():
            flag.accepted = True
        self.score, self.inherited = 0.0, None

    def drop_fields(self, is_unwanted: Callable[[str], bool]) -> None:
        """Erase all that was learned of some fields, and keep what is known of the others."""
        self.roles.drop(is_unwanted)
        self._unlearn(is_unwanted)

    def _unlearn(self, is_unwanted: Callable[[str], bool]) -> None:
        before, columns = len(self.features.names), self.features.drop(is_unwanted)
        if len(columns) < before:
            self.modes.keep(columns)
            self.history.keep(columns)
            ensembles = self.monitor.ensembles
            kept = [ensembles[column] for column in columns if column < len(ensembles)]
            self.monitor.arrange(kept, self.features.names[: len(kept)])
            self.sampler.interrupt()
            self.score, self.inherited = 0.0, None

    def describe(self) -> ModelStatus:
        names = self.features.names
        status = SourceStatus(
            source=self.source,
            progress=self.progress,
            cluster=self.modes.current,
            fields=list(names),
        )
        return ModelStatus([status], self.modes.describe(names), self.modes.clusterer.details())

    @property
    def progress(self) -> float:
        return self.monitor.progress if self.monitor.ensembles else self.roles.progress

    @property
    def tracker(self) -> Tracker:
        return self.modes.clusterer.tracker

    @property
    def width(self) -> int:
        return len(self.features.names)

    def save(self) -> State:
        return capture(self)

    def restore(self, state: State) -> None:
        if watch := state.get("watch"):
            state = state | {"features": upgraded_features(state["features"])}
        reinstate(self, state)
        if watch:
            self.inherited = inherit(self.monitor, watch, self.features.names, self._is_load)
        if self.hour and (moved := utc_offset(self.hour * HOUR, self.zone) - self.zone_offset):
            move_seasons(self.monitor, moved)
            self.zone_offset += moved
