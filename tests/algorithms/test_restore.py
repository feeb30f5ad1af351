"""A state goes only into a model like the one that saved it."""

import pytest

import edgeclust
from edgeclust.algorithms import CLUSTERERS
from edgeclust.errors import UserError
from edgeclust.state import pack, unpack
from tests.released import released_algorithms, released_model

POINTS = [[0.0, 0.0], [5.0, 5.0]] * 100


def saved(name, **params):
    model = edgeclust.clusterer(name, **params)
    model.learn_many(POINTS)
    return unpack(pack(model.save()))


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


@pytest.mark.parametrize("name", released_algorithms())
def test_a_state_from_the_first_release_is_judged_by_its_parts(name):
    state = released_model(name)["modes"]["clusterer"]
    assert_refused(edgeclust.clusterer(name, radius=2), state)
    assert_refused(edgeclust.clusterer("dbstream" if name == "auto" else "auto"), state)
    twin = edgeclust.clusterer(name)
    twin.restore(state)
    assert twin.count == state["shared"]["count"]
    assert twin.predict_one(twin.clusters()[0].centre) == twin.clusters()[0].id


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_state_from_warm_up_empties_a_model_that_has_learned(name):
    young, old = edgeclust.clusterer(name), edgeclust.clusterer(name)
    young.learn_many(POINTS[:10])
    old.learn_many(POINTS)
    old.restore(unpack(pack(young.save())))
    assert pack(old.save()) == pack(young.save())


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_state_need_not_be_packed_first(name):
    model, twin = edgeclust.clusterer(name), edgeclust.clusterer(name)
    model.learn_many(POINTS)
    twin.restore(model.save())
    assert pack(twin.save()) == pack(model.save())
