"""How well clusters agree with true classes, from counts alone."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from math import comb, fsum, log, sqrt
from statistics import fmean
from typing import NamedTuple, TypeVar

Cluster = TypeVar("Cluster", bound=Hashable)
Class = TypeVar("Class", bound=Hashable)


class Agreement(NamedTuple):
    """Each is 1 at best, except entropy, which is 0."""

    rand: float
    adjusted_rand: float
    nmi: float
    """Normalised by the arithmetic mean of the two entropies."""
    purity: float
    cluster_purity: float
    """The mean over clusters, whatever their sizes."""
    entropy: float
    """Of the class given the cluster, in bits."""
    f_measure: float
    """Each class's F1 with its best cluster, weighted by the size of the class."""
    jaccard: float
    fowlkes_mallows: float


def agreement(counts: Mapping[tuple[Cluster, Class], int]) -> Agreement:
    """`counts` is a contingency table with no empty cell, such as `Counter(zip(found, true))`."""
    clusters: Counter[Cluster] = Counter()
    classes: Counter[Class] = Counter()
    for (cluster, label), count in counts.items():
        clusters[cluster] += count
        classes[label] += count
    majority, best_f1 = dict.fromkeys(clusters, 0), dict.fromkeys(classes, 0.0)
    for (cluster, label), count in counts.items():
        majority[cluster] = max(majority[cluster], count)
        best_f1[label] = max(best_f1[label], 2 * count / (clusters[cluster] + classes[label]))

    total, tables = clusters.total(), (counts.values(), clusters.values(), classes.values())
    pairs = comb(total, 2)
    both, found, true = (sum(comb(size, 2) for size in sizes) for sizes in tables)
    joint, of_clusters, of_classes = map(_entropy, tables)
    information = max(of_clusters + of_classes - joint, 0.0)
    return Agreement(
        rand=_share(pairs + 2 * both - found - true, pairs),
        adjusted_rand=_share(
            2 * (both * pairs - found * true), (found + true) * pairs - 2 * found * true
        ),
        nmi=_share(2 * information, of_clusters + of_classes),
        purity=sum(majority.values()) / total,
        cluster_purity=fsum(majority[each] / clusters[each] for each in clusters) / len(clusters),
        entropy=max(joint - of_clusters, 0.0),
        f_measure=fsum(classes[each] * best_f1[each] for each in classes) / total,
        jaccard=_share(both, found + true - both),
        fowlkes_mallows=both / sqrt(found * true) if both else 0.0,
    )


def mean(weighted: Iterable[tuple[Agreement, int]]) -> Agreement:
    parts, weights = zip(*weighted, strict=True)
    return Agreement(*(fmean(column, weights) for column in zip(*parts, strict=True)))


def _entropy(sizes: Iterable[int]) -> float:
    total = sum(sizes := list(sizes))
    return fsum(size * log(total / size, 2) for size in sizes) / total


def _share(part: float, whole: float) -> float:
    """Where there is nothing to disagree about, agreement is perfect."""
    return part / whole if whole else 1.0
