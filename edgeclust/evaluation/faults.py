"""Labelled faults as whole episodes: how many were caught, and how late."""

from collections.abc import Set
from statistics import median

from msgspec import Struct

from edgeclust.engine.model import Verdict
from edgeclust.evaluation.confusion import LabelKind
from edgeclust.events import duration

MOST_FAULTS = 10_000


class Fault(Struct):
    """Consecutive records of one source that are labelled as anomalies."""

    stream: str
    source: str
    start: float
    end: float
    delay: float | None = None
    """Until the first of them was judged anomalous. None if it was missed."""
    in_warm_up: bool = True


class Faults:
    def __init__(self, anomalous: Set[LabelKind]) -> None:
        self.anomalous = anomalous
        self.found: list[Fault] = []
        self.overflowed = False
        self._ongoing: dict[tuple[str, str], Fault] = {}

    def take(self, stream: str, time: float, verdict: Verdict, label: LabelKind) -> None:
        key = stream, verdict.source
        if label not in self.anomalous:
            self._ongoing.pop(key, None)
            return
        if not (fault := self._ongoing.get(key)):
            if len(self.found) == MOST_FAULTS:
                self.overflowed = True
                return
            self.found.append(fault := Fault(*key, time, time))
            self._ongoing[key] = fault
        fault.end = max(fault.end, time)
        fault.in_warm_up &= verdict.progress < 1
        if verdict.anomalous and fault.delay is None:
            fault.delay = fault.end - fault.start

    def summary(self) -> str:
        if not (total := len(self.found)):
            return "No record was labelled as a fault."
        delays = [fault.delay for fault in self.found if fault.delay is not None]
        words = f"Caught {len(delays):,} of {'the first ' * self.overflowed}{total:,} "
        words += f"labelled fault{'s' * (total > 1)}"
        if len(set(delays)) == 1:
            words += f", {_lateness(delays[0])}"
        elif delays:
            words += f", typically {_lateness(median(delays))}"
            words += f" and at worst {_lateness(max(delays))}"
        if early := sum(fault.in_warm_up and fault.delay is None for fault in self.found):
            words += f"; {early:,} came during warm-up, when nothing is judged"
        return words + "."


def _lateness(delay: float) -> str:
    return f"{duration(delay)} late" if delay else "at once"
