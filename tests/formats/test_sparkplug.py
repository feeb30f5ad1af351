import subprocess
import sys

from edgeclust.formats.messages import sparkplug
from edgeclust.state import pack, unpack
from tests.formats.test_decoder import decoder, message, read
from tests.rig import ENVIRONMENT

INT16, INT64 = 2, 4


def payload(*metrics):
    return sparkplug.payload_class()(metrics=metrics).SerializeToString()


def born(using, topic, name=b"level", datatype=INT16):
    birth = payload({"name": name, "alias": 1, "datatype": datatype})
    using.decode(message(f"spBv1.0/plant/{topic}", birth))
    return using


def data(using, device="edge/tank", **value):
    return read(f"spBv1.0/plant/DDATA/{device}", payload({"alias": 1, **value}), using)


def test_births_survive_a_restart():
    first, second = born(decoder(), "DBIRTH/edge/tank"), decoder()
    assert first.changed
    second.memory = unpack(pack(first.memory))
    assert data(second, int_value=0xFFFE) == [("edge/tank", {"level": -2})]


def test_a_birth_replaces_the_last():
    using = born(born(decoder(), "DBIRTH/edge/tank"), "DBIRTH/edge/tank", b"depth", INT64)
    assert data(using, long_value=2**64 - 3) == [("edge/tank", {"depth": -3})]


def test_a_reborn_node_voids_only_its_own_devices():
    using = born(born(decoder(), "DBIRTH/edge/tank"), "DBIRTH/edge2/tank")
    born(using, "NBIRTH/edge")
    assert data(using, int_value=1) == ["unknown-alias"]
    assert data(using, "edge2/tank", int_value=1) == [("edge2/tank", {"level": 1})]


def test_a_batch_gives_a_reading_per_sample():
    samples = [{"name": name, "float_value": n} for n in (1, 2) for name in (b"a", b"b", b"bdSeq")]
    expected = [("edge", {"a": 1, "b": 1}), ("edge", {"a": 2, "b": 2})]
    assert read("spBv1.0/plant/NDATA/edge", payload(*samples)) == expected


def test_the_oldest_births_make_way(monkeypatch):
    monkeypatch.setattr(sparkplug, "MAX_BIRTH_BYTES", 5000)
    using = decoder()
    for number in range(50):
        born(using, f"DBIRTH/edge/{number}")
    assert data(using, "edge/0", int_value=1) == ["unknown-alias"]
    assert data(using, "edge/49", int_value=1) == [("edge/49", {"level": 1})]


def test_without_protobuf_the_skip_says_so():
    script = """
import sys
sys.modules["google.protobuf"] = None
from edgeclust.config import StreamConfig
from edgeclust.formats.messages.decoder import Decoder, Message
print(Decoder(StreamConfig(topics=("#",))).decode(Message(0, "spBv1.0/a/NDATA/b", b"x")))
"""
    done = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True)
    assert b"needs-protobuf" in done.stdout
