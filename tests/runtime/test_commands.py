"""Operators' commands and Home Assistant's discovery, through a real mosquitto."""

import json
import signal

import jinja2
import pytest

from tests.devices import TIMED, fridge
from tests.rig import PREFIX, until

BREAKING = list(fridge(2400, fault=[*range(1800, 1830), *range(2200, 2230)]))
FRIDGE = "home/fridge"


class Operator:
    def __init__(self, running, peer):
        self.running, self.peer, self.fed, self.asked = running, peer, 0, 0

    def feed(self, minutes):
        self.peer.publish_all(BREAKING[self.fed : minutes])
        self.fed = minutes
        return self.running.has_received(minutes)

    def send(self, command, payload):
        topic = f"{PREFIX}/response/{command}"
        before = len(self.peer.payloads(topic))
        self.peer.publish(f"{PREFIX}/request/{command}", payload)
        return json.loads(until(lambda: self.peer.payloads(topic)[before:])[0])

    def ask(self, command, **arguments):
        self.asked += 1
        response = self.send(command, {"source": FRIDGE, "token": self.asked} | arguments)
        assert (response["status"], response["token"]) == ("ok", self.asked), response
        return response["data"]

    def source(self):
        return self.running.status()["sources"][0]


@pytest.fixture
def operator(broker, daemon, peer):
    config = TIMED + "[homeassistant]\ndiscovery = true"
    running = daemon(broker, config, mqtt="commands = true").start_listening()
    return Operator(running, peer(broker, [("edgeclust/#", 1), ("homeassistant/device/#", 1)]))


@pytest.mark.parametrize("minutes", [1802, 1804, 1815])
def test_accept_ends_the_incident_and_it_does_not_return(operator, minutes):
    operator.feed(minutes)
    operator.ask("accept")
    operator.feed(1830)
    assert until(lambda: operator.peer.events("anomaly_end"))[0]["reason"] == "accepted"
    assert len(operator.peer.events("anomaly")) == 1
    assert operator.source()["incident"] is None


def test_a_mute_survives_a_crash_and_then_expires(operator):
    operator.feed(1790)
    operator.ask("mute", seconds=3600)
    operator.running.stop(signal.SIGKILL)
    operator.running.start_listening()
    operator.feed(2300)
    operator.ask("accept")  # its answering event comes after every alert
    until(lambda: operator.peer.events("anomaly_end"))
    assert [event["time"] for event in operator.peer.events("anomaly")] == ["2026-01-06T12:41:00Z"]


def test_clusters_can_be_listed_and_named(operator):
    operator.feed(1500)
    busiest = max(operator.ask("clusters")["clusters"], key=lambda cluster: cluster["share"])
    operator.ask("name", cluster=busiest["id"], name="resting")
    operator.feed(1700)
    assert "'resting'" in operator.running.cli("clusters", FRIDGE).stdout


def test_a_frozen_source_learns_nothing_until_resumed(operator):
    operator.feed(1000)
    operator.ask("freeze")
    before = operator.ask("clusters")
    operator.feed(1700)
    assert operator.ask("clusters") == before
    operator.ask("resume")
    operator.feed(2400)
    assert operator.ask("clusters") != before


@pytest.mark.parametrize("command", ["reset", "forget"])
def test_erasing_a_source_clears_what_was_retained(operator, command):
    operator.feed(1000)
    device = "homeassistant/device/edgeclust_test_home"
    until(lambda: operator.peer.last(device))
    operator.ask(command)
    assert operator.running.status()["sources"] == []
    until(lambda: operator.peer.last(device) == operator.peer.last(f"{PREFIX}/state/") == b"")
    assert operator.peer.events("source_gone")


def test_malformed_requests_get_errors(operator):
    operator.feed(10)
    assert operator.send("snapshot", "")["status"] == "ok"
    for command, payload, says in [
        ("mute", "[1]", "JSON object"),
        ("mute", b"\xff", "JSON object"),
        ("mute", "[" * 4000, "JSON object"),
        ("mute", " " * 5000, "at most"),
        ("mute", {}, "missing required field `source`"),
        ("mute", {"source": FRIDGE, "seconds": -1}, "seconds"),
        ("mute", {"source": FRIDGE, "second": 1}, "did you mean 'seconds'"),
        ("mute", {"source": "home/fridg"}, "did you mean 'home/fridge'"),
        ("mute", {"source": FRIDGE, "stream": "hom"}, "did you mean 'home'"),
        ("accept", {"source": FRIDGE}, "no open incident"),
        ("name", {"source": FRIDGE, "cluster": 99, "name": "x"}, "no cluster 99"),
        ("snapshot", {"token": 2**70}, "token"),
        ("mutes", {}, "did you mean 'mute'"),
    ]:
        response = operator.send(command, payload)
        assert response["status"] == "error"
        assert says in response["error"]


@pytest.mark.parametrize("enabled", ["false", "true"])
def test_disabled_or_retained_requests_never_run(broker, daemon, peer, enabled):
    sender = peer(broker)
    if enabled == "true":
        sender.publish(f"{PREFIX}/request/snapshot", "{}", retain=True).wait_for_publish()
    running = daemon(broker, mqtt=f"commands = {enabled}").start_listening()
    if enabled == "false":
        sender.publish(f"{PREFIX}/request/snapshot", "{}")
    sender.publish_all([("a", "1")])
    running.has_received(1)
    assert not sender.payloads(f"{PREFIX}/response")


def test_the_command_line_works_with_or_without_the_daemon(broker, daemon, peer):
    running = daemon(broker, TIMED).start_listening()
    peer(broker).publish_all(BREAKING[:10])
    running.has_received(10)
    assert "not learned" in running.cli("freeze", FRIDGE).stdout
    running.stop(signal.SIGKILL)
    assert "muted for 2 hours" in running.cli("mute", FRIDGE, "2h").stdout
    assert "unknown source" in running.cli("resume", "nobody", expect=2).stderr
    source = running.start_listening().status()["sources"][0]
    assert source["frozen"]
    assert source["muted_until"]


def test_forgetting_a_client_erases_it_from_the_file(broker, daemon, peer):
    config = '[streams.dns]\nkind = "browsing"\ntopics = ["dns"]\nentity = "who"\nvalue = "site"'
    running = daemon(broker, config).start_listening()
    visits = [{"who": f"laptop-{i % 3}", "site": f"s{i % 7}.example"} for i in range(900)]
    sender = peer(broker)
    sender.publish_all(("dns", visit) for visit in visits[:600])
    running.has_received(600)
    running.cli("snapshot")
    sender.publish_all(("dns", visit) for visit in visits[600:])
    running.has_received(900)

    def stored():
        return b"".join(path.read_bytes() for path in running.state.parent.glob("state.db*"))

    assert b"laptop-1" in stored()
    running.cli("forget", "laptop-1")
    assert b"laptop-1" not in stored()
    assert {source["identity"] for source in running.status()["sources"]} == {
        "laptop-0",
        "laptop-2",
    }
    published = b"".join(m.topic.encode() + m.payload for m in sender.messages)
    assert b"client-" in published
    assert b"laptop" not in published + running.log.encode()
    assert b".example" not in published + running.log.encode()


def test_home_assistant_can_read_every_entity(operator):
    peer = operator.peer
    operator.feed(1815)
    until(lambda: b'"novel"' in (peer.last(f"{PREFIX}/state/") or b""))
    configs = {m.topic: json.loads(m.payload) for m in peer.messages if m.topic.endswith("/config")}
    assert len(configs) == 2

    def shown(component, template="value_template"):
        value = json.loads(peer.last(component["state_topic"]))
        jinja = jinja2.Environment(undefined=jinja2.StrictUndefined)
        return jinja.from_string(component[template]).render(value_json=value)

    node, source = configs.values()
    assert source["device"]["via_device"] in node["device"]["identifiers"]
    assert peer.last(source["availability_topic"]) == b"online"
    entities = node["components"] | source["components"]
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
    assert shown(entities["not_saving"]) == "OFF"
    assert all(shown(entities[key]).isdigit() for key in ("sources", "incidents", "received"))
    assert shown(entities["problem"]) == "ON"
    assert "power" in json.loads(shown(entities["problem"], "json_attributes_template"))["message"]
    assert shown(entities["mode"]).startswith(("mode", "none"))
    assert json.loads(shown(entities["alert"]))["event_type"] in entities["alert"]["event_types"]

    before = len(peer.payloads("homeassistant/device/"))
    peer.publish("homeassistant/status", "online")
    until(lambda: len(peer.payloads("homeassistant/device/")) == before + 2)
