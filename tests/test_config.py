import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

import edgeclust
from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.outputs.encoding import cell, level
from edgeclust.runtime.live import service
from edgeclust.runtime.mqtt.filters import disjoint, selector
from tests.rig import ROOT, cli


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[mqt]", "did you mean 'mqtt'"),
        ("[mqtt]\nur = 1", "did you mean 'url'"),
        ("[mqtt]\nurl = 1", "mqtt.url: Expected `str`"),
        ('[mqtt]\nurl = "localhost"', "like mqtt://host"),
        ('[mqtt]\nurl = "mqtt://h:port"', "mqtt"),
        ('[mqtt]\nurl = "mqtt://me:secret@h"', "password_file"),
        ('[mqtt]\nnode = "a/b"', "node may hold"),
        ('[mqtt]\nca_file = "x"', "mqtts://"),
        ('[mqtt]\nurl = "mqtts://h"\nca_file = "/absent"', "mqtt.ca_file"),
        ('[limits]\nmemory = "lots"', "16MiB"),
        ("[streams.a]", "streams.a: Object missing required field `topics`"),
        ('[streams.a]\ntopics = "x"', "streams.a.topics: must be a list"),
        ('[streams.a]\ntopics = ["x"]\nkind = "dns"', "choose from: browsing, sensor"),
        ('[streams.a]\ntopics = ["a/#/b"]', "no filter"),
        ('[streams.a]\ntopics = ["$share/g/a"]', "shared subscription"),
        ('[streams."a/b"]\ntopics = ["x"]', "stream name"),
        ('[streams.a]\ntopics = ["x"]\nalgorithm = "dbstrem"', "did you mean 'dbstream'"),
        ('[streams.a]\ntopics = ["x"]\nalgorithm = "dstream"\nparams.radios = 1', "'radius'"),
        (
            '[streams.a]\ntopics = ["x"]\nalgorithm = "dbstream"\nparams.radius = -1',
            "params.radius",
        ),
        ("streams = 3", "streams"),
        ("[streams]\ndefault = 3", "streams.default"),
        ("not toml", "line 1"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, text, says):
    path = tmp_path / "edgeclust.toml"
    path.write_text(text)
    with pytest.raises(UserError, match=re.escape(says)) as raised:
        service.check(config.load(path))
    assert "secret" not in str(raised.value)


def test_a_mistake_exits_with_2_before_anything_is_made(tmp_path):
    cli("run", "--state", tmp_path / "state.db", "--param", "radios=1", expect=2)
    cli("status", "--state", tmp_path / "state.db", expect=2)
    assert not list(tmp_path.iterdir())


def test_a_file_mistaken_for_the_state_is_left_alone(tmp_path):
    table = tmp_path / "history.csv"
    table.write_text("level\n2\n")
    for command in (["replay", table], ["snapshot"]):
        assert "not a state file" in cli(*command, "--state", table, expect=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["level\n2\n"]


def test_the_example_is_valid_with_its_streams_switched_on(tmp_path):
    text = (ROOT / "config/edgeclust.toml").read_text()
    path = tmp_path / "edgeclust.toml"
    path.write_text(re.sub(r"^# (?!ca_file)(\[streams|\[rules|\w+ = )", r"\1", text, flags=re.M))
    assert list(service.check(config.load(path)).streams) == ["home", "pump", "dns"]


topics = st.lists(st.sampled_from(["a", "b", "", "$c"]), min_size=1, max_size=4).map("/".join)
filters = st.builds(
    lambda levels, tail: "/".join(levels + tail),
    st.lists(st.sampled_from(["a", "b", "+", "$c"]), min_size=1, max_size=3),
    st.sampled_from([[], ["#"]]),
) | st.just("#")


@given(st.lists(filters, min_size=1, max_size=5), st.lists(topics, min_size=20))
def test_each_wanted_topic_matches_exactly_one_subscription(wanted, topics):
    subscriptions = disjoint(wanted)
    for topic in topics:
        selected = any(topic_matches_sub(each, topic) for each in wanted)
        assert selector(wanted)(topic) == selected
        assert selected <= sum(topic_matches_sub(each, topic) for each in subscriptions) <= 1


@given(st.sets(st.text("a/+#%25\0\n\uffffé", max_size=3), min_size=20))
def test_names_stay_one_level_each(names):
    levels = set(map(level, names))
    assert len(levels) == len(names)
    assert all(each and each.isprintable() and not set(each) & set("/+#") for each in levels)


def test_a_name_never_becomes_a_formula():
    assert [cell(name) for name in ("=1+1", 'a,"b"', "ok")] == ["'=1+1", '"a,""b"""', "ok"]


def test_parameters_may_be_numpy_numbers():
    model = edgeclust.clusterer("dbstream", radius=np.float64(0.5), capacity=np.int64(9))
    assert (model.params.radius, model.params.capacity) == (0.5, 9)
