"""The contract between a stream and its models.

A sensor stream has one model per source; a browsing stream has one for all its clients. Either way
the stream pages, saves and quarantines the model, and turns its verdicts into incidents.
"""

from typing import Any, Protocol

from msgspec import Struct

from edgeclust import config
from edgeclust.detection.finding import Finding
from edgeclust.detection.symptoms import Symptom
from edgeclust.engine.context import Context
from edgeclust.events import Field
from edgeclust.state import Pages, State
from edgeclust.structures.tracker import Tracker

ALARM = "alarm"
"""The reason of an incident that a device's own flag opened."""


class Verdict(Struct, gc=False):
    """How a record looked before it was learned."""

    source: str
    """As events name it."""
    cluster: int = -1
    score: float = 0.0
    """0 during warm-up; 1 is the alert threshold."""
    anomalous: bool = False
    progress: float = 0.0
    """Of the source's warm-up, from 0 to 1."""
    unusual: bool = False
    """Whether it deserves a notice."""
    news: bool = False
    """Whether it shows a fault that the open incident does not cover."""
    stop: bool = False
    """Whether something has stopped, which does not become normal by lasting."""
    urgent: bool = False
    """Whether the device itself has just raised or lowered an alarm, which needs no waiting."""
    finding: Finding | None = None
    """The reason for its score, if that is not the model's."""
    lasted: float = 0.0
    """For how long `finding` had to hold before it could be told."""
    is_tolerated: bool = False
    """Whether the operator has called such trouble a false alarm."""


class ClusterStatus(Struct, omit_defaults=True):
    id: int
    share: float
    name: str | None = None
    fields: list[Field] = []
    members: list[str] = []


class SourceStatus(Struct, kw_only=True):
    """What a model knows of one source. `identity` is private, and never leaves the device."""

    source: str
    identity: str | None = None
    progress: float
    cluster: int
    fields: list[str] = []
    last_message: float | None = None
    """Given by a model that covers several sources."""


class ModelStatus(Struct):
    sources: list[SourceStatus]
    clusters: list[ClusterStatus]
    details: dict[str, Any] = {}
    """Plain data particular to the algorithm, such as its paged cells or its hierarchy."""


class Model(Protocol):
    SHARED: bool
    """Whether one model covers all of a stream's sources, none of which is then called silent."""

    def __init__(self, settings: config.StreamConfig, pages: Pages, budget: int) -> None:
        """Raises `UserError` for bad settings. `budget` is the most bytes that it may grow to."""

    def observe(self, record: Any, context: Context) -> Verdict:
        """Judge the record, learn it, and emit any cluster changes."""

    def explain(self, source: str) -> Finding:
        """Why the verdict just given scored 1 or more, or was unusual."""

    def symptoms(self, source: str) -> list[Symptom]:
        """What its present trouble consists of. None of it, if no answer may excuse it."""

    def settle(self, source: str, *, accept: bool) -> None:
        """The source's incident is over, so what it held back may be learned again.

        With `accept`, trouble like it is usual from now on.
        """

    def accept(self, source: str) -> None:
        """Take the source's present behaviour as normal."""

    def describe(self) -> ModelStatus: ...

    @property
    def tracker(self) -> Tracker: ...

    @property
    def width(self) -> int:
        """The number of its fields or clients."""

    def save(self) -> State: ...

    def restore(self, state: State) -> None: ...
