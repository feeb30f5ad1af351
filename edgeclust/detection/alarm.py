"""The alarm: when a source's incident opens, worsens, recurs and ends.

It is told each score in turn, with the time by the source's own clock, which starts at 0. It
answers with a step for its owner to take. The transitions are the table below.
"""

from enum import IntEnum, auto
from math import inf

from msgspec import Struct

from edgeclust.detection.constants import CALM_SECONDS, FEW, LASTING, MANY, MEMORY, MUCH


class Phase(IntEnum):
    CALM = auto()
    UNUSUAL = auto()
    """A notice is due, unless this turns into an incident."""
    FIRING = auto()
    WAITING = auto()
    """The trouble has stopped, but may not be over."""


class Sign(IntEnum):
    NONE = auto()
    ODD = auto()
    """Unusual, for the first time in a while."""
    TROUBLE = auto()
    WORSE = auto()
    """Trouble that is much worse than was told, or of a new kind."""
    LASTED = auto()
    """Trouble that has gone on for long enough to be normal."""
    REPEATED = auto()
    """Trouble that has come and gone for as long as the source was known before it."""
    WAITED = auto()
    """Long enough has passed without trouble."""


class Step(IntEnum):
    NONE = auto()
    NOTE = auto()
    NOTICE = auto()
    ALERT = auto()
    RECOVER = auto()
    ADOPT = auto()
    TOLERATE = auto()


TRANSITIONS = {
    (Phase.CALM, Sign.ODD): (Phase.UNUSUAL, Step.NOTE),
    (Phase.CALM, Sign.TROUBLE): (Phase.FIRING, Step.ALERT),
    (Phase.UNUSUAL, Sign.NONE): (Phase.CALM, Step.NOTICE),
    (Phase.UNUSUAL, Sign.TROUBLE): (Phase.FIRING, Step.ALERT),
    (Phase.FIRING, Sign.NONE): (Phase.WAITING, Step.NONE),
    (Phase.FIRING, Sign.WORSE): (Phase.FIRING, Step.ALERT),
    (Phase.FIRING, Sign.LASTED): (Phase.CALM, Step.ADOPT),
    (Phase.FIRING, Sign.REPEATED): (Phase.CALM, Step.TOLERATE),
    (Phase.WAITING, Sign.LASTED): (Phase.CALM, Step.ADOPT),
    (Phase.WAITING, Sign.TROUBLE): (Phase.FIRING, Step.NONE),
    (Phase.WAITING, Sign.WORSE): (Phase.FIRING, Step.ALERT),
    (Phase.WAITING, Sign.REPEATED): (Phase.CALM, Step.TOLERATE),
    (Phase.WAITING, Sign.WAITED): (Phase.CALM, Step.RECOVER),
}
"""Any other pair changes nothing."""


class Alarm(Struct):
    phase: Phase = Phase.CALM
    began: float = 0.0
    """The start of the trouble, which may since have come and gone."""
    returned: float = 0.0
    """The start of its present episode."""
    latest: float = -inf
    adopted: bool = False
    recurrences: int = 0
    patience: float = CALM_SECONDS
    """The calm that will end it: twice the longest lull that it has come back from."""
    calm: int = 0
    """Scores since `latest`."""
    balance: float = 0.0
    """Positive if over a quarter of the scores since `began` showed trouble."""
    peak: float = 0.0
    peaked: float = 0.0
    """When the score last rose to a clear record. What is still growing is not yet normal."""
    worst: float = 0.0
    """The score that the last alert stood for."""
    alerts: int = 0
    settling: int = 0
    """Scores to go before another alert. A fault takes a while to show its size."""
    noted: float = -inf
    """When it last earned a notice."""
    notice_gap: float = CALM_SECONDS
    """It doubles while notices keep coming, so that a habitual oddity is seldom mentioned."""

    def take(self, score: float, now: float, unusual: bool, news: bool, may_adopt: bool) -> Step:
        sign = (
            self._trouble(score, now, news, may_adopt) if score >= 1 else self._lull(now, unusual)
        )
        self.settling = max(self.settling - 1, 0)
        self.phase, step = TRANSITIONS.get((self.phase, sign), (self.phase, Step.NONE))
        if step is Step.ALERT:
            self.worst, self.settling = score, MANY // 2 << min(self.alerts, FEW)
            self.alerts += 1
        elif step is Step.NOTE:
            is_habit = now - self.noted < MUCH * self.notice_gap
            self.notice_gap = min(2 * self.notice_gap, MEMORY / MUCH) if is_habit else CALM_SECONDS
            self.noted = now
        elif step in (Step.ADOPT, Step.TOLERATE):
            self.adopted = True
        return step

    @property
    def is_open(self) -> bool:
        return self.phase >= Phase.FIRING

    @property
    def lasted(self) -> float:
        return self.latest - self.began

    def is_spent(self, now: float) -> bool:
        """Whether it has nothing left to remember."""
        is_old = now - self.latest > LASTING and now - self.noted > MUCH * self.notice_gap
        return is_old and self.phase is Phase.CALM

    def _trouble(self, score: float, now: float, news: bool, may_adopt: bool) -> Sign:
        lull, calm = now - self.latest, self.calm
        self.latest, self.calm = now, 0
        self.balance += MUCH - 1 - calm
        if self.adopted or (lull > LASTING and not self.is_open):
            self.began, self.returned, self.balance, self.peak = now, now, 0.0, 0.0
            self.recurrences, self.patience, self.alerts, self.adopted = 0, CALM_SECONDS, 0, False
        elif calm >= FEW and lull >= CALM_SECONDS:
            self.recurrences += 1
            self.returned, self.patience = now, max(self.patience, min(2 * lull, LASTING))
        elif calm >= 2 * MANY:
            self.returned = now
        if not self.is_open:
            return Sign.TROUBLE
        # What has lasted as long as all that came before it has as good a claim to be normal.
        is_steady = now - self.returned > min(self.returned, LASTING / 2)
        is_frequent = self.recurrences >= MUCH or self.balance > 0
        is_habit = is_frequent and self.lasted > min(self.began, MEMORY)
        if score > self.peak * (1 + 1 / (2 * FEW)):
            self.peak, self.peaked = score, now
        is_growing = MUCH * (now - self.peaked) < now - self.returned
        if may_adopt and not is_growing and (is_steady or is_habit):
            return Sign.LASTED if is_steady else Sign.REPEATED
        if self.settling:
            self.worst = max(self.worst, score)
        elif news or score >= MUCH * self.worst:
            self.returned = now
            return Sign.WORSE
        return Sign.TROUBLE

    def _lull(self, now: float, unusual: bool) -> Sign:
        self.calm += 1
        if self.phase is Phase.WAITING:
            is_over = self.calm >= FEW and now - self.latest >= self.patience
            return Sign.WAITED if is_over else Sign.NONE
        if self.phase is Phase.UNUSUAL:
            return Sign.ODD if unusual and now - self.noted < CALM_SECONDS else Sign.NONE
        is_due = self.phase is Phase.CALM and now - self.noted >= self.notice_gap
        return Sign.ODD if unusual and is_due else Sign.NONE
