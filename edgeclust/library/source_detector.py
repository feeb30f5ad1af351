"""The daemon's detection for one source, as an object to score and learn readings with."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

import edgeclust
from edgeclust import config
from edgeclust.detection.finding import Finding
from edgeclust.engine.model import ModelStatus, Verdict
from edgeclust.errors import UserError
from edgeclust.events import Event
from edgeclust.library.estimator import Estimator, plain
from edgeclust.library.readings import ReadingMaker, as_dict, timed_rows
from edgeclust.library.undo import UndoableEngine
from edgeclust.records import Reading
from edgeclust.runtime.site import machine_zone
from edgeclust.state import State
from edgeclust.structures.arrays import Floats
from edgeclust.structures.frames import FieldNames, names_in

MESSAGE_SETTINGS = ("topics", "kind", "format", "key", "rename")
"""The settings of a stream that say how to find sources in its messages."""


class SourceDetector(Estimator):
    """Learns what is usual for one source. A score is 0 in warm-up, and from 1 up in trouble.

    `t` is a reading's time. Without one it is read from the point, or is a second after the last.
    """

    RIVER_BASE = "AnomalyDetector"

    def __init__(self, source: str = "sensor", **settings: Any) -> None:
        # The zone becomes an argument, so that a copy keeps it on another machine.
        settings = plain(settings) | {"timezone": settings.get("timezone") or machine_zone()}
        if not (isinstance(source, str) and source):
            raise UserError(f"source must be a name, not {source!r}")
        source = str(source)  # compiled code takes no subclass, such as numpy's
        self.source, self.arguments = source, {"source": source, **settings}
        self.settings = config.convert({**settings, "topics": ["#"]}, config.StreamConfig)
        unread = {name: "a broker" for name in MESSAGE_SETTINGS if name in settings}
        config.refuse_unread(unread | self.settings.unread(), "detector")
        self.maker = ReadingMaker(source, self.settings)
        self.engine = UndoableEngine(self.settings)
        self.fields: FieldNames = ()
        """The names in the first point learned, which a plain sequence is taken to have."""
        self.time = -1.0
        """That of the last point learned."""

    def score_one(self, x: Any, t: object = None) -> float:
        return verdict.score if (verdict := self._judge(x, t)) else 0.0

    def learn_one(self, x: Any, t: object = None) -> list[Event]:
        """Returns the events that the daemon would publish."""
        reading = self._reading(x, t)
        self.fields = self.fields or names_in(as_dict(x, ()))
        self.engine.try_out([reading] if reading.names else [])
        self.time = reading.time
        return self.engine.keep()

    def explain_one(self, x: Any, t: object = None) -> Finding | None:
        """Why the point scores 1 or more, or is unusual. None if it is neither."""
        verdict = self._judge(x, t)
        if not verdict or (verdict.score < 1 and not verdict.unusual):
            return None
        for event in self.engine.events:
            if event.reason == "new_normal":  # the model no longer knows what was wrong
                return Finding(event.reason, event.message)
        return verdict.finding or self.engine.model(self.source).explain(self.source)

    def score_many(self, X: Any, t: Any = None) -> Floats:
        """Each row's score if the rows before it had been learned. None of them is."""
        readings, _ = self._readings(X, t)
        verdicts = self.engine.try_out([each for each in readings if each.names])
        scores = np.zeros(len(readings))
        scores[[bool(each.names) for each in readings]] = [v.score if v else 0 for v in verdicts]
        return scores

    def learn_many(self, X: Any, t: Any = None) -> list[Event]:
        """As `learn_one` on each row, but if any row is bad then none is learned."""
        readings, self.fields = self._readings(X, t)
        self.engine.try_out([each for each in readings if each.names])
        self.time = readings[-1].time if readings else self.time
        return self.engine.keep()

    def describe(self) -> ModelStatus:
        """Its warm-up, the fields that it watches and its modes, as `status` would give them."""
        self.engine.try_out([])
        return self.engine.model(self.source).describe()

    def _judge(self, x: Any, t: object) -> Verdict | None:
        reading = self._reading(x, t)
        return self.engine.try_out([reading])[0] if reading.names else None

    def _reading(self, x: Any, t: object) -> Reading:
        return self.maker.reading(x if type(x) is dict else as_dict(x, self.fields), t, self.time)

    def _readings(self, rows: Any, times: Any) -> tuple[list[Reading], FieldNames]:
        readings, fields, time = [], self.fields, self.time
        for x, t in timed_rows(rows, times):
            point = x if type(x) is dict else as_dict(x, fields)
            readings.append(self.maker.reading(point, t, time))
            fields, time = fields or names_in(point), readings[-1].time
        return readings, fields

    def save(self) -> State:
        own = {"fields": self.fields, "time": self.time}
        return {"made_as": self._made_as(), "engine": self.engine.save(), **own}

    def restore(self, state: State) -> None:
        """Raises `UserError`, and changes nothing, if a model with other arguments saved it."""
        if state.get("made_as") != self._made_as():
            raise UserError(
                f"this model is {self._made_as()}, but the state is that of "
                f"{state.get('made_as', 'another')}; make it with the same arguments"
            )
        self.engine.restore(state["engine"])
        self.fields, self.time = tuple(state["fields"]), state["time"]

    def _made_as(self) -> list[str]:
        arguments = msgspec.json.encode([self.source, self.settings], order="sorted")
        return [type(self).__name__, arguments.decode()]

    def _factory(self) -> Callable[..., Any]:
        return edgeclust.detector
