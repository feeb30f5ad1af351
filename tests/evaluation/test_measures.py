import csv
from collections import Counter
from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import entropy
from sklearn import metrics

from edgeclust.engine.model import Verdict
from edgeclust.evaluation import quality as module
from edgeclust.evaluation.agreement import agreement
from edgeclust.evaluation.confusion import anomalous_kinds, confusion, label_kind
from edgeclust.evaluation.geometry import geometry, hopkins
from edgeclust.evaluation.quality import Quality
from edgeclust.records import Reading, Visit
from tests.rig import cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def observed(rows, horizon=1000):
    """Rows of (source, cluster, label)."""
    quality = Quality(horizon)
    for row, (source, cluster, label) in enumerate(rows, 1):
        reading = Reading(source, row, ("x",), [float(row)])
        quality.record(row, "s", reading, Verdict(source, cluster), label)
    return quality


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 3)), min_size=1, max_size=60))
def test_agreement_matches_scikit_learn(pairs):
    found, true = zip(*pairs, strict=True)
    ours = agreement(Counter(pairs))
    assert ours.rand == approx(metrics.rand_score(true, found))
    assert ours.adjusted_rand == approx(metrics.adjusted_rand_score(true, found))
    assert ours.nmi == approx(metrics.normalized_mutual_info_score(true, found), abs=1e-9)
    assert ours.fowlkes_mallows == approx(metrics.fowlkes_mallows_score(true, found))
    (_, only_found), (only_true, both) = metrics.pair_confusion_matrix(true, found)
    either = both + only_found + only_true
    assert ours.jaccard == approx(both / either if either else 1)
    unexplained = entropy(np.bincount(true)) - metrics.mutual_info_score(true, found)
    assert ours.entropy == approx(unexplained / np.log(2), abs=1e-9)


def test_purities_and_f_measure_by_hand():
    ours = agreement({(0, "a"): 6, (0, "b"): 2, (1, "b"): 2})
    assert ours.purity == approx(8 / 10)
    assert ours.cluster_purity == approx((6 / 8 + 1) / 2)
    assert ours.f_measure == approx(0.6 * 12 / 14 + 0.4 * 4 / 6)


@pytest.mark.parametrize("seed", range(5))
def test_geometry_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    clusters = np.r_[rng.integers(0, 4, 80), 9]
    points = rng.normal(size=(81, 3)) + clusters[:, None]
    ours = geometry(points, clusters)
    assert ours.silhouette == approx(metrics.silhouette_score(points, clusters))
    assert ours.davies_bouldin == approx(metrics.davies_bouldin_score(points, clusters))


def test_geometry_by_hand():
    ours = geometry(np.array([[0.0], [2], [10], [14]]), np.array([5, 5, 7, 7]))
    assert (ours.ssq, ours.compactness, ours.separation, ours.dunn) == (10, 1.5, 11, 2)


def test_geometry_leaves_undefined_what_is():
    assert all(map(isnan, geometry(np.zeros((0, 2)), np.zeros(0, int))))
    one = geometry(np.ones((5, 2)), np.zeros(5, int))
    assert one.ssq == 0 and isnan(one.silhouette)
    assert isnan(hopkins(np.ones((5, 2))))


def test_hopkins_tells_clustered_from_random():
    rng = np.random.default_rng(0)
    assert hopkins(rng.random((1000, 2))) == approx(0.5, abs=0.06)
    assert hopkins(rng.normal(0, 0.02, (1000, 2)) + rng.integers(0, 2, (1000, 1))) < 0.05


@pytest.mark.parametrize(
    ("labels", "anomalies"),
    [
        ("0 1 1", 2),
        ("False TRUE", 1),
        ("normal smurf neptune", 2),
        ("0 1 2 noise", 1),
        ("0 1 2", 0),
    ],
)
def test_which_labels_are_anomalies(labels, anomalies):
    tally = Counter((label_kind(label), True) for label in labels.split())
    assert confusion(tally, anomalous_kinds(tally)).caught == anomalies


def test_detection_matches_scikit_learn():
    true, flagged = np.random.default_rng(0).random((2, 300)) < 0.3
    tally = Counter(zip(np.where(true, "yes", "no"), flagged, strict=True))
    ours = confusion(tally, {"yes"})
    assert ours.detection_ratio == approx(metrics.recall_score(true, flagged))
    assert ours.false_alarm_rate == approx(1 - metrics.recall_score(~true, ~flagged))
    assert ours.correlation == approx(metrics.matthews_corrcoef(true, flagged))


def test_horizons_forgive_a_change_of_ids_that_the_whole_does_not():
    quality = observed([("a", n % 2 + n // 100 * 2, "xy"[n % 2]) for n in range(300)], 100)
    spans = quality.spans(10)
    assert [(span.first_row, span.last_row) for span in spans] == [(1, 100), (101, 200), (201, 300)]
    assert [span.agreement.adjusted_rand for span in spans] == [1, 1, 1]
    assert quality.overall().agreement.adjusted_rand < 0.4


def test_each_source_numbers_its_own_clusters():
    rows = [("a", 0, "on"), ("a", 1, "off"), ("b", 0, "off"), ("b", 1, "on")] * 10
    assert observed(rows).overall().agreement.adjusted_rand == 1


def test_browsing_clients_are_measured_together():
    quality = Quality()
    for row in range(40):
        verdict = Verdict(f"client-{row % 4}", 0)
        quality.record(row, "s", Visit(f"10.0.0.{row % 4}", row, "x"), verdict, "ab"[row % 2])
    assert quality.overall().agreement.purity == 0.5
    assert "10.0.0" not in "".join(quality.lines())


def test_many_horizons_are_merged_and_none_is_lost():
    quality = observed([("a", n % 2, "xy"[n % 2]) for n in range(5000)], 2)
    assert len(quality.spans(10**6)) <= module.MOST_SPANS
    assert quality.overall().records == 5000
    assert len(quality.table()) <= module.PRINTED_SPANS + 3


def test_labels_that_are_no_classes_stop_the_measuring(monkeypatch):
    monkeypatch.setattr(module, "MOST_CELLS", 50)
    quality = observed([("a", 0, str(n)) for n in range(1000)])
    assert len(quality.labels()) == 51
    assert "Measuring stopped at row 51" in "".join(quality.lines())


def test_replay_prints_what_its_scores_file_gives(tmp_path):
    rng = np.random.default_rng(0)
    true = rng.integers(0, 2, 1500)
    points = rng.normal(0, 0.3, (1500, 2)) + 10 * true[:, None]
    table, scores = tmp_path / "blobs.csv", tmp_path / "scores.csv"
    np.savetxt(table, np.c_[points, true], "%g", ",", header="x,y,kind", comments="")
    said = cli("replay", table, "--label", "kind", "--scores", scores, "--horizon", 500).stderr
    found = [row["cluster"] for row in csv.DictReader(scores.read_text().splitlines())]
    lines = {line.split()[0]: line.split()[1:] for line in said.splitlines()}
    for name, part in ("overall", slice(None)), ("501-1,000", slice(500, 1000)):
        expected = metrics.adjusted_rand_score(true[part], found[part])
        assert float(lines[name][1]) == approx(expected, abs=1e-3)
    assert "false alarms" in said and "Hopkins" in said
