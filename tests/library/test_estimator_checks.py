"""river's and scikit-learn's own checks, and the first things that their users try."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from river import anomaly, checks, evaluate, metrics, preprocessing
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import edgeclust
from edgeclust.algorithms import CLUSTERERS
from edgeclust.sklearn import OnlineClusterer, OnlineDetector
from tests.rig import ROOT

TRUTH = np.arange(1200) % 3
BLOBS = np.random.default_rng(0).normal(0, 0.3, (1200, 2)) + np.outer(TRUTH, [10, 5])
DICTS = [{"a": a, "b": b} for a, b in BLOBS.tolist()]

NOT_FOR_A_SERIES = dict.fromkeys(
    ("check_outliers_train", "check_outliers_fit_predict"),
    "they want outliers among 300 shuffled, healthy points",
)


def readings(count, faults=()):
    values = np.random.default_rng(0).normal(20, 1, (count, 5))
    values[list(faults)] += 30
    return pd.DataFrame(values, columns=list("abcde"))


@pytest.mark.parametrize("name", CLUSTERERS)
def test_rivers_checks_of_a_clusterer(name):
    checks.check_estimator(edgeclust.clusterer(name))


def test_rivers_checks_of_the_detector(monkeypatch):
    """On readings of our own, since river would download its set."""
    faults = range(390, 400)
    labelled = [(x, at in faults) for at, x in enumerate(readings(400, faults).to_dict("records"))]
    monkeypatch.setattr(checks, "_yield_datasets", lambda model, scale=1: [labelled * scale])
    model = edgeclust.detector()
    assert "check_roc_auc" in {check.__name__ for check in checks.yield_checks(model)}
    checks.check_estimator(model)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", CLUSTERERS)
def test_scikit_learns_checks_of_a_clusterer(name):
    check_estimator(OnlineClusterer(name))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_of_the_detector():
    check_estimator(OnlineDetector(), expected_failed_checks=NOT_FOR_A_SERIES)


def test_a_clusterer_ends_a_river_pipeline():
    pipeline = preprocessing.StandardScaler() | edgeclust.clusterer("dbstream", radius=0.2)
    pipeline = pipeline.clone()
    for x in DICTS[:600]:
        pipeline.learn_one(x)
    pipeline = pickle.loads(pickle.dumps(pipeline))
    pipeline.learn_many(pd.DataFrame(DICTS[600:]))
    assert adjusted_rand_score(TRUTH, pipeline.predict_many(pd.DataFrame(DICTS))) > 0.95
    labelled = zip(DICTS, TRUTH.tolist(), strict=True)
    assert evaluate.progressive_val_score(labelled, pipeline, metrics.AdjustedRand()).get() > 0.95


def test_river_can_measure_a_clusterer_by_its_centres():
    model, silhouette = edgeclust.clusterer("window-kmeans", k=3), metrics.Silhouette()
    model.learn_many(DICTS)
    for x in DICTS[:30]:
        if (label := model.predict_one(x)) >= 0:
            silhouette.update(x, label, model.centers)
    assert 0 < silhouette.get() < 0.1


@pytest.mark.parametrize("make", [edgeclust.detector, edgeclust.clusterer])
def test_a_quantile_filter_flags_the_odd_point(make):
    pipeline = (lambda x: {"a": x["a"]}) | anomaly.QuantileFilter(make(), q=0.99).clone()
    for x in readings(1000).to_dict("records"):
        pipeline.learn_one(x)
    flags = [pipeline[-1].classify(pipeline.score_one({"a": a})) for a in (20.0, 90.0)]
    assert flags == [False, True]


def test_a_clusterer_works_in_a_scikit_learn_search():
    pipeline = make_pipeline(StandardScaler(), OnlineClusterer("window-kmeans", k=2))
    grid = {"onlineclusterer__k": np.arange(2, 5)}
    search = GridSearchCV(clone(pipeline), grid, scoring="adjusted_rand_score", cv=2)
    assert search.fit(BLOBS, TRUTH).best_params_ == {"onlineclusterer__k": 3}


def test_labels_last_through_partial_fit():
    model = OnlineClusterer("dbstream", radius=1).partial_fit(BLOBS[TRUTH == 2])
    model.partial_fit(BLOBS)
    assert model.predict([[20, 10], [50, 50]]).tolist() == [0, -1]
    assert set(model.predict([[0, 0], [10, 5]])) == {1, 2}


def test_the_detector_finds_a_fault_through_scikit_learn():
    frame = readings(1100, range(1050, 1100))
    frame.index = pd.date_range("2026-01-01", periods=1100, freq="min")
    whole = OnlineDetector().fit_predict(frame)
    assert set(whole[:1050]) == {1} and set(whole[1052:]) == {-1}
    model = OnlineDetector().fit(frame[:500]).partial_fit(frame[500:1000])
    assert model.predict(frame[1000:]).tolist() == whole[1000:].tolist()


def run(script, *arguments):
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=ROOT, check=True)


def test_the_library_imports_no_peer_and_river_may_come_later():
    run("""
import sys, edgeclust
models = edgeclust.clusterer(), edgeclust.detector()
for model in models:
    model.learn_many([{"a": 1}])
assert not {"river", "sklearn", "pandas"} & sys.modules.keys()
from river import base
assert isinstance(models[0], base.Clusterer) and isinstance(models[1], base.AnomalyDetector)
""")


def test_a_command_with_a_state_file_imports_no_peer(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n2\n")
    script = """
import sys
from edgeclust.cli import main
main(standalone_mode=False)
assert "sqlite3" in sys.modules and not {"river", "sklearn", "pandas"} & sys.modules.keys()
"""
    run(script, "replay", tmp_path / "t.csv", "--state", tmp_path / "state.db")
