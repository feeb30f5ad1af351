"""Sparse logs give the wider group, and the one weakness of the paper's rule on its own data."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from edgeclust.algorithms.nominal.products import blended, highest
from tests.crowds import Bench, address, contacts
from tools.papers.nominal import tie


@pytest.mark.parametrize(("each", "least"), [(30, 0.8), (60, 0.9), (120, 0.9)])
def test_cliques_are_not_reported_in_place_of_their_class(each, least):
    truth, bench = [person // 30 for person in range(120)], Bench()
    bench.play(contacts(truth, np.random.default_rng(each), each))
    assert adjusted_rand_score(truth, bench.groups(map(address, range(120)))) > least


def test_devices_with_short_routines_are_not_drawn_together_by_the_sites_they_share():
    bench, truth = Bench(), [device // 3 for device in range(18)]
    routines = [
        (address(device), site)
        for device, model in enumerate(truth)
        for site in ("time", f"maker{model // 2}", f"api{model}", f"logs{model}", f"ota{model}")
    ]
    bench.play(routines * 100)
    assert bench.groups(map(address, range(18))) == truth


@pytest.mark.parametrize("clients", [1, 3, 40])
def test_blending_products_is_the_same_as_blending_the_vectors(clients):
    vectors = np.random.default_rng(0).random((clients, 7))
    dots = vectors @ vectors.T
    others, shares = highest(dots, 5)
    assert (shares[:, :clients] == -np.sort(-dots)[:, :5]).all()
    mixed = vectors + (shares[..., None] * vectors[others]).sum(axis=1)
    assert blended(dots, others, shares) == pytest.approx(mixed @ mixed.T)


def test_a_tie_alone_decides_whether_the_papers_rule_finds_h4s_third_phase():
    assert set(tie(range(5))) == {(True, True), (False, False)}
