"""Whatever arrives, the decoder gives sound readings or counted skips, in bounded memory."""

import json
import tracemalloc

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeclust.formats.messages import cache, routes
from edgeclust.formats.messages.payloads import MAX_PAYLOAD_BYTES
from tests.formats.soundness import SETTINGS, TOPICS, assert_sound
from tests.formats.test_decoder import decoder, message, read


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"\xff\xfe\x00", "malformed", id="binary"),
        pytest.param(b'{"\\ud800":1,"a":NaN}', "malformed", id="half a character"),
        pytest.param(b"\xdd\xff\xff\xff\xff", "malformed", id="claims four billion items"),
        pytest.param(b"1e999", "no-value", id="overflow"),
        pytest.param(b"9" * 100_000, "no-value", id="long number"),
        pytest.param(b"{}", "no-value", id="nothing"),
        pytest.param(b"1" + b" " * MAX_PAYLOAD_BYTES, "oversized", id="large"),
        pytest.param(b"[" * 100_000, "oversized", id="bottomless"),
        pytest.param(b'{"a":' * 17 + b"1" + b"}" * 17, "oversized", id="deep"),
        pytest.param({f"f{n}": n for n in range(2000)}, "oversized", id="wide"),
        pytest.param(b"cpu load=1\n" * 5001, "oversized", id="many lines"),
        pytest.param([{"x": 1}] * 5001, "oversized", id="many objects"),
        pytest.param({"n" * 201: 1}, "oversized", id="long name"),
    ],
)
def test_a_bad_payload_costs_only_itself(payload, reason):
    using = decoder()
    assert read("t", payload, using) == [reason]
    assert read("t", {"x": 1}, using) == [("t", {"x": 1})]
    assert read("t", payload, using) == [reason]


def test_a_long_topic_is_refused():
    assert read("a/" * 300, "1") == ["oversized"]


@pytest.mark.parametrize(
    "one_off",
    [
        lambda n: (f"junk/{n}", {"x": 1}),
        lambda n: (f"homie/node/{n}", "1"),
        lambda n: ("junk", {f"field{n}": 1}),
    ],
    ids=["topics", "siblings", "fields"],
)
def test_one_off_names_do_not_grow_memory(one_off, monkeypatch):
    monkeypatch.setattr(routes, "CACHE_BYTES", 50_000)
    monkeypatch.setattr(cache, "MOST_BYTES", 10_000)
    using = decoder()
    for n in range(1100):
        using.decode(message(*one_off(n)))
    tracemalloc.start()
    for n in range(1100, 1900):
        using.decode(message(*one_off(n)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * routes.CACHE_BYTES


KEYS = st.sampled_from(
    ["n", "bn", "v", "t", "bt", "name", "fields", "tags", "metrics", "value", "params", "id", "ts"]
) | st.sampled_from(["ZbReceived", "object", "device", "temp", "", "u", "mode", "values"])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
PAYLOADS = st.one_of(
    DOCUMENTS.map(lambda document: json.dumps(document).encode()),
    DOCUMENTS.map(msgpack.packb),
    st.text('a1=, \\"\n.i', max_size=20).map(str.encode),
    st.binary(max_size=20),
)
WARM = [decoder(**each) for each in SETTINGS]


@settings(max_examples=120)
@given(PAYLOADS)
def test_any_payload_on_any_topic_decodes_soundly(payload):
    for using in WARM:
        for topic in TOPICS:
            assert_sound(using, message(topic, payload))
