"""A state goes only into a model like the one that saved it."""

import pytest

import edgeclust
from edgeclust.algorithms import CLUSTERERS
from edgeclust.errors import UserError
from edgeclust.state import pack, unpack

POINTS = [[0.0, 0.0], [5.0, 5.0]] * 100


def saved(name, *, named=True, **params):
    """Unless `named`, as 0.1.0 wrote it."""
    model = edgeclust.clusterer(name, **params)
    model.learn_many(POINTS)
    state = unpack(pack(model.save()))
    return state if named else {key: state[key] for key in ("shared", "calibration", "own")}


def assert_refused(model, state):
    before = pack(model.save())
    with pytest.raises(UserError, match="same arguments"):
        model.restore(state)
    assert pack(model.save()) == before


@pytest.mark.parametrize("name", CLUSTERERS)
def test_the_state_of_another_model_is_refused(name):
    state = saved(name, radius=0.5)
    for other in CLUSTERERS.keys() - {name}:
        assert_refused(edgeclust.clusterer(other, radius=0.5), state)
    for params in ({}, {"radius": 2}, {"radius": 0.5, "regroup_every": 9}):
        assert_refused(edgeclust.clusterer(name, **params), state)
    twin = edgeclust.clusterer(name, radius=0.5, regroup_every=500)
    twin.restore(state)
    assert twin.count == len(POINTS)


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_state_that_does_not_name_its_model_is_judged_by_its_parts(name):
    state = saved(name, named=False, radius=0.5)
    assert_refused(edgeclust.clusterer(name, radius=2), state)
    assert_refused(edgeclust.clusterer("dbstream" if name == "auto" else "auto", radius=0.5), state)
    twin = edgeclust.clusterer(name, radius=0.5)
    twin.restore(state)
    assert twin.count == len(POINTS)
