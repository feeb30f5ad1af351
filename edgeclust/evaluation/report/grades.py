"""The measures of a labelled run, each with what it means."""

from msgspec import Struct

from edgeclust.evaluation.quality import MOST_SPANS, Quality, figure
from edgeclust.evaluation.report.legend import PALETTE

DETECTION = {
    "Detected": "The share of records labelled as faults that were judged anomalous. 100% is best.",
    "False alarms": "The share of all other records that were judged anomalous. 0% is best.",
}
AGREEMENT = {
    "Rand": "The share of pairs of records on which clusters and labels agree. 1 is best.",
    "Adjusted Rand": "The same, less what chance would give. 1 is best, and 0 is chance.",
    "NMI": "Normalised mutual information: how much the cluster tells of the label. 1 is best.",
    "Purity": "The share of records that have their cluster's commonest label. 1 is best.",
    "Cluster purity": "Purity with every cluster counting the same, whatever its size. 1 is best.",
    "Entropy": "How mixed the labels are within a cluster, in bits. 0 is best.",
    "F-measure": "How well each label's best cluster covers it and nothing else. 1 is best.",
    "Jaccard": "Of the pairs that share a cluster or a label, those that share both. 1 is best.",
    "Fowlkes-Mallows": "The geometric mean of precision and recall over pairs. 1 is best.",
}
"""In the order of `Agreement`."""
SHAPE = {
    "SSQ": "The sum of squared distances to the clusters' centres. Lower is better.",
    "Compactness": "The mean distance to a cluster's centre. Lower is better.",
    "Separation": "The mean distance between centres. Higher is better.",
    "Silhouette": "How much nearer a reading is to its own cluster than to the next. 1 is best.",
    "Davies-Bouldin": "How far each cluster overlaps its nearest. Lower is better.",
    "Dunn": "The least gap between clusters over the widest cluster. Higher is better.",
    "Hopkins": "Near 0 if the readings form clusters at all, and 0.5 if they are spread evenly.",
}
"""In the order of `SampleShape.measures`."""
DRAWN = ("Adjusted Rand", "NMI", "Purity", "F-measure")


class Measure(Struct):
    name: str
    meaning: str
    value: str


class Curve(Struct):
    name: str
    values: list[float]
    colour: str


class Grades(Struct):
    summary: str
    caveat: str
    sections: dict[str, list[Measure]]
    horizon: int
    times: list[float]
    curves: list[Curve]


def grade(quality: Quality) -> Grades:
    overall, faults, spans = quality.overall(), quality.faults(), quality.spans(MOST_SPANS)
    sections = {}
    if faults:
        heading = "Faults. One is caught if any of its records is judged anomalous"
        sections[heading] = _explained(DETECTION, quality.rates([overall])[0], ".1%")
        names, table = list(DETECTION), quality.rates(spans)
    else:
        names, table = list(AGREEMENT), [span.agreement for span in spans]
    sections["How well the clusters match the labels"] = _explained(AGREEMENT, overall.agreement)
    if shape := quality.shape():
        sections[shape.sample] = _explained(SHAPE, tuple(shape.measures.values()), ".4g")
    columns = dict(zip(names, zip(*table, strict=True), strict=True))
    drawn = zip(DETECTION if faults else DRAWN, PALETTE, strict=False)
    return Grades(
        summary=faults.summary() if faults else "",
        caveat=quality.caveat,
        sections=sections,
        horizon=quality.horizon,
        times=[span.time for span in spans],
        curves=[Curve(name, list(columns[name]), colour) for name, colour in drawn],
    )


def _explained(
    meanings: dict[str, str], values: tuple[float, ...], form: str = ".3f"
) -> list[Measure]:
    pairs = zip(meanings.items(), values, strict=True)
    return [Measure(name, meaning, figure(value, form)) for (name, meaning), value in pairs]
