# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""All of one source's detectors, and the one score that they add up to."""

import cython
from cython.cimports.libc.math import fabs, log

from edgeclust import events
from edgeclust.detection import constants
from edgeclust.detection.detectors import OF_A_FIELD, OF_A_READING, OF_A_SOURCE
from edgeclust.detection.ensemble_state import restore_ensembles, save_ensembles
from edgeclust.detection.finding import Evidence, Finding
from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Point

if not cython.compiled:
    from edgeclust.detection.detector import Sample
    from edgeclust.detection.ensemble import Ensemble, Highest
    from edgeclust.detection.signal import Signal

AGREEMENT = cython.declare(cython.double, constants.AGREEMENT)
UNUSUAL = cython.declare(cython.double, constants.UNUSUAL)
FIELD_REGISTRY = OF_A_READING | OF_A_FIELD
ECHO = cython.declare(cython.double, constants.ECHO)
INFINITY = cython.declare(cython.double, float("inf"))
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
MOST_FIELDS_NAMED = 4


class Monitor:
    SAVED = ("score", "unusual", "troubled", "news", "stop")
    UNSAVED = ("panels", "whole", "sample")

    def __init__(self, sensitivity: float) -> None:
        self.sensitivity, self.sample, self.highest = sensitivity, Sample(), Highest()
        self.score = 0.0  # 1 or more while the source is in trouble
        self.unusual = False  # whether the last reading deserves a notice
        self.news = False  # whether it showed a fault that the open incident does not cover
        self.troubled = self.stop = False
        self.passed: Finding | None = None  # trouble that came and went between two readings
        self.arrange([], ())

    def arrange(self, panels: list[Ensemble], names: tuple[str, ...]) -> None:
        """Watch these fields from now on. What was known of them together is learned afresh."""
        self.panels, self.names, self.whole = panels, names, Ensemble(OF_A_SOURCE, False)
        self.sample.fields = [panel.field for panel in panels]
        self.sample.gain = self.sensitivity / max(len(panels), 1) ** constants.CROWD
        self.progress = max([panel.progress() for panel in panels], default=0.0)

    def observe(
        self, point: Point, held: cython.int, distance: float, learning: cython.bint
    ) -> float:
        """Judge and learn `held` more samples of the last reading, and then a new one.

        The caller has set the times in `sample`.
        """
        sample: Sample = self.sample
        highest: float = 0.0
        self.news, self.passed = False, None
        sample.local_time -= held * sample.seconds
        while held:
            was_troubled: cython.bint = self.troubled
            self._step(None, learning)
            if self.troubled and not was_troubled:
                self.passed, highest = self.explain([]), self.score
            sample.local_time += sample.seconds
            held -= 1
        sample.distance = distance
        self._step(point, learning)
        if self.troubled:
            self.passed = None
        return max(self.score, highest)

    def _step(self, point: Point | None, learning: cython.bint) -> None:
        column: cython.Py_ssize_t
        panel: Ensemble
        whole: Ensemble = self.whole
        is_clean: cython.bint = True
        together: Signal = whole.field
        together.activity.rests, together.activity.regular, together.peer_slack = False, True, 0.0
        together.wander = 0.0
        self.highest.clear()
        for column in range(len(self.panels)):
            panel = self.panels[column]
            field: Signal = panel.field
            value: float = field.reading
            if point is not None:
                value = point[column]
            panel.read(value, self.sample, self.highest, learning)
            is_clean &= panel.is_clean
            together.peer_slack = max(together.peer_slack, fabs(field.peer_slack))
            together.wander = max(together.wander, field.wander)
            together.activity.rests |= field.activity.rests
            together.activity.regular &= field.activity.regular or not field.activity.rests
        if is_clean:
            top: Highest | None = self.highest if whole.progress() == 1 else None
            whole.judge(0, len(whole.detectors), self.sample, top)
        else:
            whole.lapse()  # a field that is out of its own range is far from everything
        self._conclude(learning)

    def _conclude(self, learning: cython.bint) -> None:
        """The combined score adds to the highest statistic a share of the next two."""
        panel: Ensemble
        top: Highest = self.highest
        excused: float = 0.0
        for panel in self.panels:
            excused = max(excused, panel.excused)
        second: float = AGREEMENT * _damped(top.second)
        third: float = AGREEMENT * _damped(top.third)
        combined: float = _damped(top.first) + max(second, 0.0) + max(third, 0.0)
        bar: float = min(top.first, 1.0) if combined >= 1 else INFINITY
        self.troubled = self.stop = False
        for panel in self.panels:
            self._hear(panel, bar, learning)
        self._hear(self.whole, bar, learning and not self.troubled)
        self.unusual = combined >= UNUSUAL or excused >= 1
        if excused >= 1:
            combined = max(combined, _damped(excused))
        # For ranking, the others also count against the highest when they are quiet.
        self.score = self._scaled(combined + second + third) if self.progress == 1 else 0.0

    def _scaled(self, rank: float) -> float:
        """The same order, but from 1 up in trouble and under 1 otherwise."""
        last: float = self.score
        squashed: float = 1 - 1 / (1 + MUCH * max(rank, 1.0))
        squashed /= 2 - min(rank, 1.0)
        if self.troubled:
            score: float = max(max(rank, 1.0) + squashed / MANY, 1 + ECHO * (last - 1))
        else:
            score = max(squashed, ECHO * min(last, 1.0))
        return score

    def _hear(self, panel: Ensemble, bar: float, learning: cython.bint) -> None:
        panel.conclude(bar, self.sample, learning)
        self.troubled |= panel.field.troubled
        self.news |= panel.news >= 0 and panel is not self.whole
        self.stop |= panel.stop
        if self.progress < 1:
            self.progress = max(self.progress, panel.progress())

    def explain(self, modes: list[list[events.Field]]) -> Finding:
        """From the first detector that fired, for its worst field, with its other fields attached.

        New trouble is explained before old.
        """
        if self.passed is not None:
            return self.passed
        suspects = []
        for name, panel in zip((*self.names, ""), (*self.panels, self.whole), strict=True):
            for order, detector, statistic, tail in panel.suspects(self.troubled):
                low, high = tail.usual_low, tail.usual_high
                evidence = Evidence(statistic, tail.value, low, high, name, self.names, modes)
                rank = (order != panel.news, not name, order, -tail.score)
                if not self.troubled:
                    rank = (False, False, 0, -tail.score)
                suspects.append((rank, detector, panel.field, evidence))
        suspects.sort(key=lambda suspect: suspect[0])
        alike = [each for each in suspects if type(each[1]) is type(suspects[0][1])]
        findings = [
            detector.explain(field, self.sample, evidence)
            for _, detector, field, evidence in alike[: MOST_FIELDS_NAMED if self.troubled else 1]
        ]
        fields = {odd.name: odd for finding in findings[::-1] for odd in finding.fields}
        names = dict.fromkeys([odd.name for finding in findings for odd in finding.fields])
        worst, *_ = findings  # an index would go unchecked here
        return Finding(worst.reason, worst.message, [fields[name] for name in names])

    def settle(self, accept: bool) -> None:
        """The incident is over. If it is accepted, such trouble is usual from now on."""
        for panel in (*self.panels, self.whole):
            panel.settle(accept)
        if accept:
            self.score, self.troubled, self.stop = 0.0, False, False

    def accept(self) -> None:
        """Take the present behaviour for a lasting change."""
        panels = [panel.renewed() if panel.has_changed() else panel for panel in self.panels]
        if panels != self.panels or self.whole.involved:
            self.arrange(panels, self.names)
        self.settle(True)

    def save(self) -> State:
        return capture(self) | {
            "names": self.names,
            "distance": self.sample.distance,
            "of_fields": save_ensembles(self.panels),
            "of_source": save_ensembles([self.whole]),
        }

    def restore(self, state: State) -> None:
        panels = [of_a_field(False) for _ in state["of_fields"]["own"].get("count", ())]
        restore_ensembles(panels, state["of_fields"])
        self.arrange(panels, tuple(state["names"]))
        restore_ensembles([self.whole], state["of_source"])
        self.sample.distance = state["distance"]
        reinstate(self, state)


def of_a_field(is_load: bool) -> Ensemble:
    return Ensemble(FIELD_REGISTRY, is_load)


@cython.cfunc
def _damped(score: float) -> float:
    """The same at 0 and 1, but logarithmic, so that one huge score does not drown the others."""
    return log(1 + max(score, -2.0) / 3) / log(4.0 / 3)
