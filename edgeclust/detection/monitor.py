# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""All of one source's detectors, and the one score that they add up to."""

from collections.abc import Iterable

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
    from edgeclust.detection.ensemble import Ensemble, TopThree
    from edgeclust.detection.signal import Signal

AGREEMENT = cython.declare(cython.double, constants.AGREEMENT)
UNUSUAL = cython.declare(cython.double, constants.UNUSUAL)
FIELD_REGISTRY = OF_A_READING | OF_A_FIELD
SCORE_DECAY = cython.declare(cython.double, constants.SCORE_DECAY)
INFINITY = cython.declare(cython.double, float("inf"))
MANY = cython.declare(cython.double, constants.MANY)
MUCH = cython.declare(cython.double, constants.MUCH)
MOST_FIELDS_NAMED = 4


class Monitor:
    SAVED = ("score", "unusual", "troubled", "news", "stop")
    UNSAVED = ("ensembles", "joint", "sample")

    def __init__(self, sensitivity: float) -> None:
        self.sensitivity, self.sample, self.top = sensitivity, Sample(), TopThree()
        self.score = 0.0  # 1 or more while the source is in trouble
        self.unusual = False  # whether the last reading deserves a notice
        self.news = False  # whether it showed a fault that the open incident does not cover
        self.troubled = self.stop = False
        self.transient: Finding | None = None  # trouble that came and went between two readings
        self.arrange([], ())

    def arrange(self, ensembles: list[Ensemble], names: tuple[str, ...]) -> None:
        """Watch these fields from now on. What was known of them together is learned afresh."""
        self.ensembles, self.names, self.joint = ensembles, names, Ensemble(OF_A_SOURCE, False)
        self.sample.fields = [ensemble.field for ensemble in ensembles]
        self.sample.gain = self.sensitivity / max(len(ensembles), 1) ** constants.FIELD_COUNT_POWER
        self.progress = max([ensemble.progress() for ensemble in ensembles], default=0.0)

    def observe(
        self, point: Point, held: cython.int, distance: float, learning: cython.bint
    ) -> float:
        """Judge and learn `held` more samples of the last reading, and then a new one.

        The caller has set the times in `sample`.
        """
        sample: Sample = self.sample
        highest: float = 0.0
        self.news, self.transient = False, None
        sample.local_time -= held * sample.seconds
        while held:
            was_troubled: cython.bint = self.troubled
            self._step(None, learning)
            if self.troubled and not was_troubled:
                self.transient, highest = self.explain([]), self.score
            sample.local_time += sample.seconds
            held -= 1
        sample.distance = distance
        self._step(point, learning)
        if self.troubled:
            self.transient = None
        return max(self.score, highest)

    def _step(self, point: Point | None, learning: cython.bint) -> None:
        ensemble: Ensemble
        joint: Ensemble = self.joint
        is_clean: cython.bint = True
        together: Signal = joint.field
        together.activity.rests, together.activity.regular, together.peer_slack = False, True, 0.0
        together.wander = 0.0
        self.top.clear()
        for column in range(len(self.ensembles)):
            ensemble = self.ensembles[column]
            field: Signal = ensemble.field
            value: float = field.reading
            if point is not None:
                value = point[column]
            ensemble.read(value, self.sample, self.top, learning)
            is_clean &= ensemble.is_clean
            together.peer_slack = max(together.peer_slack, fabs(field.peer_slack))
            together.wander = max(together.wander, field.wander)
            together.activity.rests |= field.activity.rests
            together.activity.regular &= field.activity.regular or not field.activity.rests
        if is_clean:
            top: TopThree | None = self.top if joint.progress() == 1 else None
            joint.judge(0, len(joint.detectors), self.sample, top)
        else:
            joint.skip()  # a field that is out of its own range is far from everything
        self._conclude(learning)

    def _conclude(self, learning: cython.bint) -> None:
        """Combine the scores: the highest, plus a share of the next two."""
        ensemble: Ensemble
        top: TopThree = self.top
        excused: float = 0.0
        for ensemble in self.ensembles:
            excused = max(excused, ensemble.excused)
        second: float = AGREEMENT * _damped(top.second)
        third: float = AGREEMENT * _damped(top.third)
        combined: float = _damped(top.first) + max(second, 0.0) + max(third, 0.0)
        threshold: float = min(top.first, 1.0) if combined >= 1 else INFINITY
        self.troubled = self.stop = False
        for ensemble in self.ensembles:
            self._conclude_one(ensemble, threshold, learning)
        self._conclude_one(self.joint, threshold, learning and not self.troubled)
        self.unusual = combined >= UNUSUAL or excused >= 1
        if excused >= 1:
            combined = max(combined, _damped(excused))
        # For ranking readings, the next two also count when they are negative.
        self.score = self._scaled(combined + second + third) if self.progress == 1 else 0.0

    def _scaled(self, rank: float) -> float:
        """Keeps the order of `rank`, but is 1 or more exactly while there is trouble."""
        last: float = self.score
        squashed: float = 1 - 1 / (1 + MUCH * max(rank, 1.0))
        squashed /= 2 - min(rank, 1.0)
        if self.troubled:
            score: float = max(max(rank, 1.0) + squashed / MANY, 1 + SCORE_DECAY * (last - 1))
        else:
            score = max(squashed, SCORE_DECAY * min(last, 1.0))
        return score

    def _conclude_one(self, ensemble: Ensemble, threshold: float, learning: cython.bint) -> None:
        ensemble.conclude(threshold, self.sample, learning)
        self.troubled |= ensemble.field.troubled
        self.news |= ensemble.news >= 0 and ensemble is not self.joint
        self.stop |= ensemble.stop
        if self.progress < 1:
            self.progress = max(self.progress, ensemble.progress())

    def explain(self, modes: Iterable[list[events.Field]]) -> Finding:
        """From the first detector that fired, for its worst field, with its other fields attached.

        New trouble is explained before old.
        """
        if self.transient is not None:
            return self.transient
        suspects = []
        for name, ensemble in zip((*self.names, ""), (*self.ensembles, self.joint), strict=True):
            for order, detector, statistic, tail in ensemble.suspects(self.troubled):
                low, high = tail.usual_low, tail.usual_high
                evidence = Evidence(statistic, tail.value, low, high, name, self.names, modes)
                rank = (order != ensemble.news, not name, order, -tail.score)
                if not self.troubled:
                    rank = (False, False, 0, -tail.score)
                suspects.append((rank, detector, ensemble.field, evidence))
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
        for ensemble in (*self.ensembles, self.joint):
            ensemble.settle(accept)
        if accept:
            self.score, self.troubled, self.stop = 0.0, False, False

    def accept(self) -> None:
        """Take the present behaviour for a lasting change."""
        ensembles = [
            ensemble.renewed() if ensemble.has_changed() else ensemble
            for ensemble in self.ensembles
        ]
        if ensembles != self.ensembles or self.joint.in_incident:
            self.arrange(ensembles, self.names)
        self.settle(True)

    def save(self) -> State:
        return capture(self) | {
            "names": self.names,
            "distance": self.sample.distance,
            "of_fields": save_ensembles(self.ensembles),
            "of_source": save_ensembles([self.joint]),
        }

    def restore(self, state: State) -> None:
        ensembles = [of_a_field(False) for _ in state["of_fields"]["own"].get("count", ())]
        restore_ensembles(ensembles, state["of_fields"])
        self.arrange(ensembles, tuple(state["names"]))
        restore_ensembles([self.joint], state["of_source"])
        self.sample.distance = state["distance"]
        reinstate(self, state)


def of_a_field(is_load: bool) -> Ensemble:
    return Ensemble(FIELD_REGISTRY, is_load)


@cython.cfunc
def _damped(score: float) -> float:
    """The same at 0 and 1, but logarithmic, so that one huge score does not drown the others."""
    return log(1 + max(score, -2.0) / 3) / log(4.0 / 3)
