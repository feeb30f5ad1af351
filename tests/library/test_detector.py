"""`edgeclust.detector()` is the daemon's detection, and scoring leaves no trace in it."""

import copy
import csv
import pickle
from datetime import UTC, datetime

import msgspec
import numpy as np
import pandas as pd
import pytest

import edgeclust
from edgeclust.errors import UserError
from edgeclust.state import pack, unpack
from tests.rig import cli, json_lines

START, FAULT = 1_767_225_600, 2600


@pytest.fixture(scope="module")
def freezer():
    """It warms up for an hour, and also has gaps, a failed probe, a meter and a silence."""
    rng, minutes = np.random.default_rng(0), np.arange(3000)
    is_on = minutes % 45 < 18
    frame = pd.DataFrame(
        {
            "timestamp": START + 60 * minutes + 20_000 * (minutes > 2900),
            "temperature": rng.normal(-18, 0.2, 3000) + 15 * (abs(minutes - FAULT - 30) <= 30),
            "power": is_on * rng.normal(90, 2, 3000),
            "energy": (is_on * 0.0015).cumsum(),
            "linkquality": rng.integers(50, 200, 3000),
        }
    ).round(3)
    frame.loc[700:705, "power"] = np.nan
    frame.loc[900, "temperature"] = -127
    return frame


@pytest.fixture(scope="module")
def points(freezer):
    return freezer.to_dict("records")


def follow(model, points):
    scores, events = [], []
    for x in points:
        scores.append(model.score_one(x))
        events += model.learn_one(x)
    return scores, events


@pytest.fixture(scope="module")
def straight(points):
    return follow(edgeclust.detector(), points)


@pytest.fixture
def warm(freezer):
    model = edgeclust.detector()
    model.learn_many(freezer[:FAULT])
    return model


@pytest.mark.parametrize("dropped", [[], ["timestamp"]], ids=["timed", "untimed"])
def test_scores_and_events_are_those_of_replay(freezer, tmp_path, dropped):
    table, path, scored = freezer.drop(columns=dropped), tmp_path / "f.csv", tmp_path / "s.csv"
    table.to_csv(path, index=False)
    printed = cli("replay", path, "--scores", scored).stdout
    rows = list(csv.DictReader(scored.read_text().splitlines()))

    scores, events = follow(edgeclust.detector(rows[0]["source"]), table.to_dict("records"))

    assert [f"{score:.6g}" for score in scores] == [row["score"] for row in rows]
    assert msgspec.json.decode(msgspec.json.encode(events)) == json_lines(printed)
    assert "anomaly" in {event.type for event in events}


def test_scoring_explaining_and_copying_change_nothing(points, straight):
    model, rng, scores, events = edgeclust.detector(), np.random.default_rng(1), [], []
    for number, x in enumerate(points):
        if number < 5 or rng.random() < (0.2 if number > FAULT else 0.01):
            model.score_one(x | {"temperature": 80.0, "extra": 1.0})
            model.score_many(points[number + 50 : number + 60])
            model.describe()
        scores.append(model.score_one(x))
        model.explain_one(x)
        if number % 701 == 1:
            model = pickle.loads(pickle.dumps(copy.deepcopy(model)))
        events += model.learn_one(x)
    assert (scores, events) == straight


def test_each_point_scored_without_learning_is_scored_alone(warm, points):
    others = [points[FAULT] | {"temperature": value} for value in (-18, -17, 5, 40)]
    alone = [copy.deepcopy(warm).score_one(x) for x in others]
    assert [warm.score_one(x) for x in others * 2] == alone * 2
    assert len(set(alone)) > 2


def test_a_point_changed_after_it_was_scored_is_learned_as_it_then_is(warm, points, straight):
    x = points[FAULT] | {"temperature": 99.0}
    warm.score_one(x)
    x.update(points[FAULT])
    warm.learn_one(x)
    assert follow(warm, points[FAULT + 1 :])[0] == straight[0][FAULT + 1 :]


def test_a_batch_gives_what_its_rows_would(freezer, straight):
    model = edgeclust.detector()
    assert model.score_many(freezer).tolist() == straight[0]
    assert model.learn_many(freezer[:1000]) + model.learn_many(freezer[1000:]) == straight[1]


def test_an_interrupted_batch_is_not_learned(warm, freezer, straight):
    def interrupt(reading):
        if reading.time > START + 60 * (FAULT + 5):
            raise KeyboardInterrupt
        return observe(reading)

    observe, warm.engine.stream.observe = warm.engine.stream.observe, interrupt
    with pytest.raises(KeyboardInterrupt):
        warm.learn_many(freezer[FAULT:])
    assert warm.score_many(freezer[FAULT:]).tolist() == straight[0][FAULT:]


def test_every_way_to_give_the_time_agrees(warm, freezer, straight):
    rest = freezer[FAULT : FAULT + 80]
    values, seconds = rest.drop(columns="timestamp"), rest["timestamp"]
    moments = pd.to_datetime(seconds, unit="s")
    for rows, times in (
        (values, seconds.to_numpy()),
        (values, seconds * 1000),
        (values, moments.to_numpy()),
        (values, [datetime.fromtimestamp(each, UTC).isoformat() for each in seconds]),
        (values.set_index(moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")), None),
        (rest.assign(timestamp=moments), None),
        (rest[rest.columns[::-1]].convert_dtypes(), None),
        (rest.to_numpy(), None),
    ):
        assert warm.score_many(rows, times).tolist() == straight[0][FAULT : FAULT + 80]


def test_the_zone_is_the_machines_and_a_copy_keeps_it(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    saved = pickle.dumps(edgeclust.detector())
    monkeypatch.setenv("TZ", "UTC")
    model = pickle.loads(saved)
    model.learn_one({"a": 1}, datetime(2026, 1, 1, 9))
    assert model.time == START


def test_a_fault_is_explained_as_its_alert_is(warm, points):
    assert edgeclust.detector().explain_one(points[0]) is None
    for x in points[FAULT:]:
        finding = warm.explain_one(x)
        if alerts := [event for event in warm.learn_one(x) if event.type == "anomaly"]:
            break
    assert finding.reason == alerts[0].reason and finding.message in alerts[0].message
    assert finding.fields[0].name == "temperature"


def test_a_broken_limit_is_explained_even_in_warm_up():
    model = edgeclust.detector(rules={"*": {"limits": [{"field": "temperature", "above": -12}]}})
    model.learn_many([{"temperature": -18}] * 20)
    assert model.explain_one({"temperature": -5}).reason == "limit"


def test_a_lasting_change_is_explained_until_it_is_normal():
    model, rng, reasons = edgeclust.detector(), np.random.default_rng(0), []
    for hour in range(900):
        x = {"pressure": rng.normal(5 + 3 * (hour > 600), 0.1), "time": START + 3600 * hour}
        if model.score_one(x) >= 1:
            reasons.append(model.explain_one(x).reason)
        model.learn_one(x)
    assert reasons[-1] == "new_normal"


def test_it_says_what_it_watches(warm):
    (status,) = warm.describe().sources
    assert status.progress == 1
    assert status.fields == ["temperature", "power", "energy per hour"]
    assert edgeclust.detector().describe().sources[0].progress == 0


def test_gaps_and_switches_are_taken_as_a_table_has_them():
    model = edgeclust.detector(ignore=["name"])
    for gap in (None, pd.NA, np.nan, np.inf, "unavailable"):
        assert model.learn_one({"a": gap, "name": "freezer"}) == []
        model.learn_one({"a": 1, "b": gap, "pump": "ON", "valve": np.True_, "name": "freezer"})
    assert model.describe().sources[0].fields == ["a", "pump", "valve"]


def test_bad_points_are_refused_and_do_no_harm(warm, points):
    good, before = points[FAULT], pack(warm.save())
    for x in (good | {"power": "high"}, good | {"timestamp": pd.NaT}, [1, 2], 5, "12345"):
        for attempt in (warm.score_one, warm.learn_one, lambda x: warm.learn_many([good, x])):
            with pytest.raises(UserError):
                attempt(x)
    with pytest.raises(UserError, match="2 points but 1 times"):
        warm.learn_many([good, good], [START])
    assert pack(warm.save()) == before


@pytest.mark.parametrize(
    "settings",
    [{"sensitivty": 2}, {"key": "id"}, {"reveal": True}, {"algorithm": "x"}, {"timezone": "Mars"}],
)
def test_bad_settings_are_refused_at_once(settings):
    with pytest.raises(UserError):
        edgeclust.detector(**settings)


def test_a_state_goes_only_into_a_detector_like_its_own(warm):
    for other in (edgeclust.detector(sensitivity=2), edgeclust.clusterer()):
        with pytest.raises(UserError, match="same arguments"):
            warm.restore(unpack(pack(other.save())))
        with pytest.raises(UserError, match="same arguments"):
            other.restore(unpack(pack(warm.save())))


def test_a_source_may_be_named_by_a_subclass_of_str():
    model = edgeclust.detector(np.str_("pump"))
    assert not model.learn_many([{"power": 90.0 + n % 3} for n in range(20)])
