"""Rules and answers as a user meets them: in the file, on the command line and over MQTT."""

import json
import signal

import pytest

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.outputs.homeassistant import Discovery
from tests.devices import START, TIMED
from tests.rig import PREFIX, cli, json_lines, until
from tests.sensors import freezer

LIMIT = '[rules."*freezer"]\nlimits = [{ field = "celsius", above = -12, for = "30m" }]\n'


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[rules.a]\nsensitivty = 2", """[rules."a"]: 'sensitivty'; did you mean 'sensitivity'"""),
        ("[rules.a]\nsensitivity = 20", 'rules."a".sensitivity: Expected `float` <= 10'),
        ("[rules.a]", 'rules."a": the rule is empty'),
        ("[rules.a]\nignore = true\nsensitivity = 2", "sensitivity has no effect with ignore"),
        ('[rules.a]\nignore = ["rssi"]', "fields go in ignore_fields"),
        ('[rules.a]\nignore_fields = "rssi"', 'rules."a".ignore_fields: must be a list'),
        ("[rules.a]\nabove = 5", 'rules."a".above: write a limit as limits = [{'),
        ("[rules.sensor.hall]\nignore = true", 'quote a name with a dot: "sensor.hall"'),
        ('[rules."home/#"]\nignore = true', "its wildcard is *"),
        ('[[rules]]\nsource = "a"', "each must be a table with a source's name"),
        (LIMIT.replace("above", "over"), """limits[0]]: 'over'"""),
        (LIMIT.replace("above = -12,", ""), "limits[0]: a limit needs a number for above or below"),
        (LIMIT.replace("-12", "nan"), "needs a number"),
        (LIMIT.replace("-12", "-12, below = 0"), "swap them"),
        (LIMIT.replace('"30m"', "30"), """limits[0]: for: '30' is not a duration like "30s\""""),
        (LIMIT.replace('field = "celsius",', ""), "missing required field `field`"),
        (LIMIT + '[streams.default]\nkind = "browsing"', "no effect without a sensor stream"),
    ],
)
def test_a_mistake_in_a_rule_names_the_key_and_the_fix(tmp_path, text, says):
    (path := tmp_path / "edgeclust.toml").write_text(text)
    with pytest.raises(UserError) as error:
        config.load(path)
    assert says in str(error.value)


@pytest.mark.parametrize("enabled", [False, True])
def test_buttons_are_offered_only_where_requests_are_taken(enabled):
    settings = config.Config(mqtt=config.Mqtt(commands=enabled))
    components = json.loads(Discovery(settings).source("home", "lamp")[1])["components"]
    buttons = [name for name, each in components.items() if each["platform"] == "button"]
    assert buttons == ["mute", "accept", "false_alarm"] * enabled


def test_replay_follows_rules_and_names_one_that_matched_nothing(tmp_path):
    rows = [(0, "freezer", -5), (0, "lamp", 1), (3600, "freezer", -18)]
    lines = (f"{START + time},{source},{value}\n" for time, source, value in rows)
    (table := tmp_path / "home.csv").write_text("time,device,celsius\n" + "".join(lines))
    (path := tmp_path / "edgeclust.toml").write_text(LIMIT + "[rules.lamp]\nignore = true")
    done = cli("replay", table, "--key=device", "--config", path, "--set=rules.frezer.ignore=true")
    assert [(event["time"][11:16], event["reason"]) for event in json_lines(done.stdout)] == [
        ("00:30", "limit"),
        ("01:00", "recovered"),
    ]
    assert "rule 'frezer': it matches no sensor so far; did you mean 'freezer'?" in done.stderr
    assert "lamp" not in done.stderr


def test_answers_and_rules_last_through_a_reload_and_a_crash(broker, daemon, peer):
    running = daemon(broker, TIMED + "[homeassistant]\ndiscovery = true", mqtt="commands = true")
    listener, sent = peer(broker, [("edgeclust/#", 1), ("homeassistant/device/#", 1)]), []

    def report(*parts):
        values = [value for part in parts for value in part.tolist()]
        payloads = [{"ts": START + 60 * n, "celsius": v} for n, v in enumerate(values, len(sent))]
        sent.extend(payloads)
        listener.publish_all(("home/freezer", payload) for payload in payloads)
        events = running.has_received(len(sent))["events"]
        return [event["reason"] for event in events if event["type"] == "anomaly"]

    def ask(topic, payload):
        before = len(listener.payloads(f"{PREFIX}/response/"))
        listener.publish(topic, payload)
        return json.loads(until(lambda: listener.payloads(f"{PREFIX}/response/")[before:])[0])

    running.start_listening()
    assert report(freezer(450), freezer(45) + 9, freezer(180)) == ["novel"]
    device = json.loads(until(lambda: listener.last("homeassistant/device/edgeclust_test_home")))
    button = device["components"]["false_alarm"]
    assert ask(button["command_topic"], button["payload_press"])["status"] == "ok"
    forever = ask(f"{PREFIX}/request/mute", {"source": "home/*", "seconds": "forever"})
    assert forever["data"]["message"] == "1 source muted forever"
    assert "no source matches" in ask(f"{PREFIX}/request/mute", {"source": "hme/*"})["error"]
    running.stop(signal.SIGKILL)
    assert "no longer muted" in running.cli("unmute", "home/freezer").stdout
    running.start_listening()
    assert report(freezer(45) + 9, freezer(180)) == ["novel"]

    running.configure(TIMED + LIMIT + "[rules.frezer]\nignore = true")
    running.process.send_signal(signal.SIGHUP)
    until(lambda: running.log.count("listening to") == 3)
    until(lambda: "rule 'frezer': it matches no sensor" in running.log)
    assert report(freezer(45) + 9) == ["novel", "limit"]
    assert running.status()["sources"][0]["warm_up"] == 1
