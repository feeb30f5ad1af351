"""A replay's verdicts measured against its labels, in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import ceil, isnan
from random import Random

import numpy as np
from msgspec import Struct

from edgeclust.engine.model import Verdict
from edgeclust.evaluation.agreement import Agreement, agreement, mean
from edgeclust.evaluation.confusion import (
    ANOMALOUS_KINDS,
    Tally,
    anomalous_kinds,
    confusion,
    label_kind,
)
from edgeclust.evaluation.faults import Faults
from edgeclust.evaluation.geometry import geometry, hopkins
from edgeclust.records import Reading, Record
from edgeclust.structures.tracker import NOISE

HORIZON = 1000
MOST_CELLS = 100_000
MOST_SPANS = 512
PRINTED_SPANS = 10
SAMPLE = 1000
HEADINGS = ("Rand", "ARI", "NMI", "purity", "c.purity", "entropy", "F", "Jaccard", "FM")
SHAPE_NAMES = ("SSQ", "compactness", "separation", "silhouette", "Davies-Bouldin", "Dunn")

Cell = tuple[str, int, str, bool]
"""The model that judged a record, its cluster, its label, and whether it was anomalous."""


class Span(Struct):
    """The measures of one or more consecutive horizons, which are windows of records."""

    first_row: int
    last_row: int
    time: float
    records: int
    agreement: Agreement
    tally: Tally


class SampleShape(Struct):
    sample: str
    """Says what was measured."""
    measures: dict[str, float]


class Quality:
    """Observes a replay. Every labelled record counts, even in warm-up; noise is one cluster."""

    def __init__(self, horizon: int = HORIZON) -> None:
        self.horizon = horizon
        """In records per model."""
        self.records = 0
        self._cells: Counter[Cell] = Counter()
        self.overflowed = False
        self._spans: list[Span] = []
        self._horizons = 0
        self._horizons_per_span = 1
        self._recent: Counter[Cell] = Counter()
        self._models: set[str] = set()
        self._closed = self._first_row = self._row = 0
        self._time = 0.0
        self._sample: list[tuple[Reading, int]] = []
        self._sampled_source = ""
        """The first, since different sources' readings do not share a space."""
        self._offered = 0
        self._random = Random(0).random
        # Which labels mean a fault is known only when all have been seen.
        self._faults = [Faults(kinds) for kinds in ANOMALOUS_KINDS]

    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        if not label or self.overflowed:
            return
        if not self._recent:
            self._first_row = row
        self._row, self._time = row, record.time
        self.records += 1
        cluster, flagged = (verdict.cluster, verdict.anomalous) if verdict else (NOISE, False)
        if verdict:
            kind = label_kind(label)
            for faults in self._faults:
                faults.take(stream, record.time, verdict, kind)
        model = ""  # browsing clients share one
        if isinstance(record, Reading):
            model = record.source
            self._consider_for_sample(record, cluster, label)
        self._models.add(model)
        self._recent[model, cluster, label, flagged] += 1
        full = self.records - self._closed >= self.horizon * len(self._models)
        if full or len(self._recent) > MOST_CELLS:
            self._close_horizon()

    def overall(self) -> Span:
        """Call once the replay is over, and only if it had labelled `records`."""
        whole = self.spans(1)[0]
        whole.agreement = _agreement(self._cells)
        return whole

    def faults(self) -> Faults | None:
        """None if the labels are plain classes."""
        kinds = anomalous_kinds(self.overall().tally)
        return next((faults for faults in self._faults if faults.anomalous == kinds), None)

    def labels(self) -> set[str]:
        return {label for _, _, label, _ in (*self._cells, *self._recent)}

    def spans(self, most: int) -> list[Span]:
        if self._recent:
            self._close_horizon()
        return _regrouped(self._spans, ceil(len(self._spans) / most))

    def rates(self, spans: Sequence[Span]) -> list[tuple[float, ...]]:
        """The detection ratio and false alarm rate of each; neither if no label is an anomaly."""
        anomalous = anomalous_kinds(self.overall().tally)
        found = (confusion(span.tally, anomalous) for span in spans)
        return [(f.detection_ratio, f.false_alarm_rate) if anomalous else () for f in found]

    def table(self) -> list[list[str]]:
        """Headings, a line for each stretch of the input, and the totals."""
        stretches = self.spans(PRINTED_SPANS)
        names = [f"{span.first_row:,}-{span.last_row:,}" for span in stretches]
        spans = [*stretches, *self.spans(1), self.overall()]
        rates = self.rates(spans)
        table = [["rows", *HEADINGS, *("detected", "false alarms")[: len(rates[0])]]]
        for name, span, more in zip([*names, "mean", "overall"], spans, rates, strict=True):
            figures = [f"{x:.3f}" for x in span.agreement] + [figure(x, ".4f") for x in more]
            table.append([name, *figures])
        return table if len(stretches) > 1 else [table[0], table[-1]]

    @property
    def caveat(self) -> str:
        """Empty unless some labelled records were not measured."""
        return self.overflowed * (
            f"Measuring stopped at row {self._row:,}, past {MOST_CELLS:,} combinations of "
            "source, cluster and label. Does the label column hold classes?"
        )

    def shape(self) -> SampleShape | None:
        if not self._sample:
            return None
        names = Counter(reading.names for reading, _ in self._sample).most_common(1)[0][0]
        chosen = [(reading.values, c) for reading, c in self._sample if reading.names == names]
        points, clusters = map(np.array, zip(*chosen, strict=True))
        found = *geometry(points[clusters != NOISE], clusters[clusters != NOISE]), hopkins(points)
        sample = f"On a sample of {len(points):,} readings of {self._sampled_source}"
        return SampleShape(sample, dict(zip((*SHAPE_NAMES, "Hopkins"), found, strict=True)))

    def lines(self) -> Iterator[str]:
        if not self.records:
            yield "No record had a label, so nothing was measured."
            return
        yield f"Quality, judged before learning, in horizons of {self.horizon:,} records a source:"
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        yield from ("  ".join(map(str.rjust, line, widths)) for line in table)
        if faults := self.faults():
            yield faults.summary()
        if self.overflowed:
            yield self.caveat
        if shape := self.shape():
            figures = (f"{name} {figure(value, '.4g')}" for name, value in shape.measures.items())
            yield f"{shape.sample}: {', '.join(figures)}"

    def _consider_for_sample(self, reading: Reading, cluster: int, label: str) -> None:
        """Reservoir sampling."""
        if self._sample and reading.source != self._sampled_source:
            return
        self._sampled_source = reading.source
        self._offered += 1
        entry = reading, NOISE if label_kind(label) == "noise" else cluster
        if len(self._sample) < SAMPLE:
            self._sample.append(entry)
        elif (place := int(self._random() * self._offered)) < SAMPLE:
            self._sample[place] = entry

    def _close_horizon(self) -> None:
        recent, tally = self._recent, Tally()
        for (_, _, label, flagged), count in recent.items():
            tally[label_kind(label), flagged] += count
        span = Span(
            self._first_row, self._row, self._time, recent.total(), _agreement(recent), tally
        )
        if self._horizons % self._horizons_per_span:
            span = _joined([self._spans.pop(), span])
        elif len(self._spans) == MOST_SPANS:
            self._spans = _regrouped(self._spans, 2)
            self._horizons_per_span *= 2
        self._spans.append(span)
        self._horizons += 1
        self._cells.update(recent)
        self.overflowed = len(self._cells) > MOST_CELLS
        self._recent, self._models, self._closed = Counter(), set(), self.records


def _agreement(cells: Counter[Cell]) -> Agreement:
    """Each model numbers its own clusters, so each is measured by itself."""
    tables: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for (model, cluster, label, _), count in cells.items():
        tables[model][cluster, label] += count
    return mean((agreement(table), table.total()) for table in tables.values())


def _regrouped(spans: list[Span], size: int) -> list[Span]:
    return [_joined(spans[start : start + size]) for start in range(0, len(spans), size)]


def _joined(spans: list[Span]) -> Span:
    return Span(
        spans[0].first_row,
        spans[-1].last_row,
        spans[-1].time,
        sum(span.records for span in spans),
        mean((span.agreement, span.records) for span in spans),
        sum((span.tally for span in spans), Tally()),
    )


def figure(value: float, form: str) -> str:
    return "-" if isnan(value) else format(value, form)
