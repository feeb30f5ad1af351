"""An incident as the page shows it: when there was trouble, not how long it stayed open."""

from msgspec import Struct

from edgeclust.detection.constants import CALM_SECONDS
from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.events import Field

MOST_BOUTS = 64


class Alert(Struct):
    time: float
    message: str
    fields: list[Field] = []


class Episode(Struct):
    stream: str
    source: str
    start: float
    reason: str
    alerts: list[Alert]
    """The one that opened it and, if it got much worse or came back, the latest."""
    score: float = 1.0
    """The highest that it reached."""
    bouts: list[tuple[float, float]] = []
    """From when to when there was trouble. Past the ceiling, the briefest are left out."""
    lasted: float = 0.0
    """The length of all the bouts."""
    is_calm: bool = False
    """Whether the trouble had stopped when the source was last heard."""
    end: float | None = None
    """When the trouble stopped. None until the incident has closed."""
    outcome: str = ""
    ending: str = ""
    """The reason and the message of the event that closed it."""
    recurrences: int = 0
    number: int = 0
    """As the page counts them."""
    label: str = ""
    """Its number in events and in `edgeclust incidents`, which is what people are shown."""
    members: list[str] = []
    """If it is an outage, the sources on whose charts it is drawn."""

    def __post_init__(self) -> None:
        self.bouts = self.bouts or [(self.start, self.start)]

    @property
    def is_active(self) -> bool:
        return self.end is None and not self.is_calm

    @property
    def is_silence(self) -> bool:
        return self.reason == SILENT

    @property
    def urgency(self) -> tuple[float, ...]:
        """What is wrong now comes first, and a long fault before one wild reading."""
        is_fault = self.is_active and not self.is_silence
        return is_fault, self.is_active, self.end is None, self.lasted, self.score

    def note_score(self, time: float, score: float) -> None:
        self.score = max(self.score, score)
        if score >= 1:
            self.note_trouble(time)
        else:
            self.is_calm = True

    def note_trouble(self, time: float) -> None:
        began, latest = self.bouts[-1]
        if self.is_calm and time - latest >= CALM_SECONDS:
            if len(self.bouts) == MOST_BOUTS:
                self.bouts.remove(min(self.bouts[1:], key=lambda bout: bout[1] - bout[0]))
            self.bouts.append((time, time))
        elif time > latest:
            self.bouts[-1] = began, time
            self.lasted += time - latest
        self.is_calm = False

    def close(self, outcome: str, ending: str) -> None:
        self.end, self.outcome, self.ending = self.bouts[-1][1], outcome, ending
        self.is_calm = True

    def reopen(self) -> None:
        self.end, self.outcome, self.ending = None, "", ""
