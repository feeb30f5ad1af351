"""Which labels mean an anomaly, and how well the records judged anomalous match them."""

from collections import Counter
from collections.abc import Set
from math import nan, sqrt
from typing import Literal, NamedTuple

LabelKind = Literal["no", "yes", "normal", "noise", "class"]
"""What a label says, as far as can be told without seeing the others."""
Tally = Counter[tuple[LabelKind, bool]]
"""Records, by their label's kind and whether they were judged anomalous."""

WORDS: dict[LabelKind, tuple[str, ...]] = {
    "no": ("0", "0.0", "false", "no"),
    "yes": ("1", "1.0", "true", "yes"),
    "normal": ("normal", "normal.", "benign"),
    "noise": ("noise", "anomaly", "outlier"),
}
ALL_BUT_NORMAL: frozenset[LabelKind] = frozenset({"no", "yes", "noise", "class"})
NOISE_ONLY: frozenset[LabelKind] = frozenset({"noise"})
YES_ONLY: frozenset[LabelKind] = frozenset({"yes"})
ANOMALOUS_KINDS = (ALL_BUT_NORMAL, NOISE_ONLY, YES_ONLY)
"""The ways in which labels may mark anomalies."""
_KINDS = {word: kind for kind, words in WORDS.items() for word in words}


def label_kind(label: str) -> LabelKind:
    return _KINDS.get(label.strip().lower(), "class")


def is_binary(tally: Tally) -> bool:
    kinds = {kind for kind, _ in tally}
    return kinds <= {"no", "yes"} or kinds <= {"normal", "noise"}


def anomalous_kinds(tally: Tally) -> Set[LabelKind]:
    """Empty if the labels are plain classes."""
    kinds = {kind for kind, _ in tally}
    if "normal" in kinds:
        return ALL_BUT_NORMAL
    if "noise" in kinds:
        return NOISE_ONLY
    return YES_ONLY if is_binary(tally) else set()


class ConfusionMatrix(NamedTuple):
    caught: int
    missed: int
    false_alarms: int
    passed: int

    @property
    def detection_ratio(self) -> float:
        return self.caught / ((self.caught + self.missed) or nan)

    @property
    def false_alarm_rate(self) -> float:
        return self.false_alarms / ((self.false_alarms + self.passed) or nan)

    @property
    def correlation(self) -> float:
        """The Matthews coefficient: 1 is perfect, and flagging all or none gives 0."""
        caught, missed, false, passed = self
        margins = (caught + missed) * (caught + false) * (passed + missed) * (passed + false)
        return (caught * passed - missed * false) / sqrt(margins or 1)


def confusion(tally: Tally, anomalous: Set[LabelKind]) -> ConfusionMatrix:
    counts = [0, 0, 0, 0]
    for (kind, flagged), count in tally.items():
        counts[2 * (kind not in anomalous) + (not flagged)] += count
    return ConfusionMatrix(*counts)
