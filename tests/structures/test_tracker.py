import numpy as np
import pytest

from edgeclust.state import pack, unpack
from edgeclust.structures.tracker import MOST_UNREAD_CHANGES, NOISE, Grouping, Tracker

LEFT, RIGHT = [0, 1, 2], [10, 11]


def grouping(*groups, shift=0.0):
    """Keys of weight 1 on a line, each at its own number."""
    keys = np.array([key for group in groups for key in group], np.int64)
    labels = np.array([7 * n for n, group in enumerate(groups) for _ in group], np.int64)
    return Grouping(keys, labels, np.ones(len(keys)), keys[:, None] + shift, 0.5)


def show(tracker, *groups, times=1, shift=0.0):
    """What the tracker reports on seeing these groups so many times."""
    for _ in range(times):
        tracker.update(grouping(*groups, shift=shift))
    changes = [(change.kind, change.cluster.id, *change.others) for change in tracker.changes]
    tracker.changes.clear()
    return changes


def ids_of(tracker):
    return dict(tracker.ids.items())


@pytest.fixture
def tracker():
    tracker = Tracker()
    show(tracker, LEFT, RIGHT, times=3)
    return tracker


def test_a_cluster_has_an_id_at_once_and_is_announced_when_it_has_lasted():
    tracker = Tracker(patience=4)
    assert show(tracker, LEFT, times=3) == []
    assert ids_of(tracker) == dict.fromkeys(LEFT, 0)
    assert show(tracker, LEFT) == [("new", 0)]


def test_ids_follow_keys_not_labels(tracker):
    assert show(tracker, [11, 12], [1, 2, 3], times=9) == []
    assert ids_of(tracker) == {1: 0, 2: 0, 3: 0, 11: 1, 12: 1}


def test_a_cluster_whose_keys_were_all_replaced_is_known_by_its_place(tracker):
    assert show(tracker, [100, 101, 102], [110, 111], shift=-100.0, times=9) == []
    assert (ids_of(tracker)[100], ids_of(tracker)[110]) == (0, 1)


def test_the_larger_part_of_a_split_keeps_the_id(tracker):
    assert show(tracker, [0], [1, 2], RIGHT, times=9) == [("split", 2, 0)]
    assert (ids_of(tracker)[0], ids_of(tracker)[1]) == (2, 0)


def test_the_larger_part_of_a_merge_keeps_the_id(tracker):
    assert show(tracker, RIGHT + LEFT, times=9) == [("merge", 0, 1)]


def test_a_known_id_outlives_a_larger_unannounced_one(tracker):
    newcomer = [12, 13, 14, 15]
    show(tracker, LEFT, RIGHT, newcomer)
    show(tracker, LEFT, RIGHT + newcomer)
    assert ids_of(tracker)[15] == 1


def test_a_cluster_that_is_gone_never_lends_its_id(tracker):
    assert show(tracker, LEFT, times=3) == [("gone", 1)]
    assert show(tracker, LEFT, RIGHT, times=3) == [("new", 2)]


def test_a_stray_key_does_not_make_a_merge():
    tracker = Tracker()
    show(tracker, LEFT, [3, 4, 5], times=3)
    assert show(tracker, [*LEFT, 3], times=3) == [("gone", 1)]


@pytest.mark.parametrize(
    "flicker", [[LEFT], [], [LEFT + RIGHT], [[0], [1, 2], RIGHT], [LEFT, RIGHT, [20]]]
)
def test_flicker_is_never_reported(tracker, flicker):
    before = ids_of(tracker)
    for _ in range(10):
        assert show(tracker, *flicker, times=2) == []
        assert show(tracker, LEFT, RIGHT) == []
        assert ids_of(tracker) == before


def test_drift_is_reported_once_and_wobble_never(tracker):
    for shift in (0.9, -0.9) * 5:
        assert show(tracker, LEFT, RIGHT, shift=shift, times=5) == []
    assert show(tracker, LEFT, RIGHT, shift=5.0, times=20) == [("drift", 0), ("drift", 1)]


def test_a_name_is_kept(tracker):
    tracker.tracks[1].name = "defrost"
    show(tracker, LEFT)
    show(tracker, LEFT, [11, 12])
    assert [cluster.name for cluster in tracker.clusters()] == [None, "defrost"]


def test_a_cluster_is_described_by_its_weighted_keys():
    tracker = Tracker()
    centres = np.array([[0.0, 0.1], [99.0, 99.0], [4.0, 0.1]])
    labels, weights = np.array([5, NOISE, 5]), np.array([3.0, 9.0, 1.0])
    tracker.update(Grouping(np.arange(3), labels, weights, centres))
    [cluster] = tracker.clusters()
    assert (cluster.weight, cluster.centre) == (4.0, [1.0, 0.1])
    assert (cluster.low, cluster.high) == ([0.0, 0.1], [4.0, 0.1])


@pytest.mark.parametrize("placed", [True, False])
def test_any_history_is_told_consistently_and_survives_a_restore(placed):
    rng, tracker, twin, known = np.random.default_rng(0), Tracker(), Tracker(), set()
    labels, kinds = np.zeros(12, np.int64), set()
    for step in range(600):
        labels = np.where(rng.random(12) < 0.1, rng.integers(NOISE, 6, 12), labels)
        centres = rng.normal(step, 1, (12, 2)) if placed else None
        latest = Grouping(np.arange(12), labels, rng.random(12), centres)
        twin.restore(unpack(pack(tracker.save())))
        tracker.update(latest)
        twin.update(latest)
        assert pack(twin.save()) == pack(tracker.save())
        assert list(twin.ids.items()) == list(tracker.ids.items())
        for change in tracker.changes:
            kinds.add(change.kind)
            assert (change.cluster.id in known) != (change.kind in ("new", "split"))
            assert known.issuperset(change.others)
            known.add(change.cluster.id)
            known -= {"gone": {change.cluster.id}, "merge": {*change.others}}.get(
                change.kind, set()
            )
        tracker.changes.clear()
    assert kinds >= {"new", "gone", "split", "merge"}


def test_unread_changes_and_tracks_are_bounded():
    tracker = Tracker(patience=1)
    for key in range(0, 3000, 10):
        tracker.update(grouping([key]))
    assert len(tracker.changes) == MOST_UNREAD_CHANGES
    assert len(tracker.tracks) == 1
