from array import array

import numpy as np
import pytest

from edgeclust.structures.key_index import KeyIndex


@pytest.mark.parametrize("size", [0, 1, 2, 7, 64])
def test_it_answers_as_a_dict_does(size):
    probes = np.random.default_rng(size).permutation(np.arange(-50, 50, dtype=np.int64)) * 2**40
    members = {7 * n: array("q", probes[n:size:3].tolist()) for n in range(3)}
    expected = {key: cluster for cluster, keys in members.items() for key in keys}
    index = KeyIndex(members)
    assert (len(index), index.items()) == (size, sorted(expected.items()))
    answers = [expected.get(key, -1) for key in probes.tolist()]
    assert [index.get(key, -1) for key in probes.tolist()] == answers
    assert index.get_many(probes, -1).tolist() == answers
    assert [key for key in probes.tolist() if key in index] == probes[:size].tolist()
