"""The link against a real broker, where the daemon's own tests cannot reach."""

from contextlib import closing
from threading import Thread

from edgeclust import config
from edgeclust.runtime.mqtt import inbox
from edgeclust.runtime.mqtt.short_connection import ShortConnection
from tests.rig import Peer, until


class Echo(ShortConnection):
    def received(self, message):
        self.link.publish("echo", message.payload, qos=0)
        self.link.acknowledge()


def test_acknowledging_from_within_a_read_does_not_deadlock_paho(broker, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_BYTES", 0)  # so each is handled as it is read
    echo = Echo(config.Mqtt(url=broker.url), ["in"], "echo").__enter__()
    with closing(Peer(broker.port, "echo")) as peer:
        peer.publish_all([("in", b"1"), ("in", b"2")])
        (loop := Thread(target=echo.wait, args=[0.3], daemon=True)).start()
        loop.join(10)
        assert not loop.is_alive()
        until(lambda: peer.payloads("echo") == [b"1", b"2"])
    echo.link.close()
