"""What the blueprint takes for granted of edgeclust. home_assistant/check.py runs it for real."""

import json

import jinja2
import yaml
from paho.mqtt.client import topic_matches_sub

from edgeclust.config import convert
from edgeclust.events import Event
from edgeclust.formats.outputs.encoding import ENCODERS, event_topic, prefix
from edgeclust.runtime.requests import REQUESTS, parse
from edgeclust.storage.outbox import MOST_WAITING
from tests.rig import ROOT

JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)
BLUEPRINT = yaml.safe_load((ROOT / "config/phone-alerts.yaml").read_text().replace("!input ", ""))
ALERT = Event(id="h:1", type="anomaly", time="", stream="h", source="a/b c", incident=7, message="")


def test_a_whole_outbox_of_alerts_can_wait_for_the_phone():
    trigger = BLUEPRINT["triggers"][0]
    assert topic_matches_sub(trigger["topic"], f"{prefix('pi')}/{event_topic(ALERT)}")
    passes = JINJA.from_string(trigger["value_template"]).render(value_json=ALERT)
    assert passes == trigger["payload"]
    assert (BLUEPRINT["mode"], BLUEPRINT["max"]) == ("queued", MOST_WAITING)


def test_each_button_holds_a_valid_request():
    definitions, notify = BLUEPRINT["actions"][0]["choose"][0]["sequence"]
    topic, alert = f"{prefix('pi')}/{event_topic(ALERT)}", json.loads(ENCODERS["json"](ALERT))
    known = {"trigger": {"topic": topic, "payload_json": alert}, "this": {"entity_id": "me"}}
    for name, template in definitions["variables"].items():
        text = JINJA.from_string(template).render(known)
        known[name] = text if name == "start" else yaml.safe_load(text)
    requests = {}
    for button in notify["data"]["actions"]:
        text = JINJA.from_string(button["action"]).render(known, mute_hours=8)
        _, topic, payload = text.split(" ", 2)
        command, arguments = topic.removeprefix(f"{prefix('pi')}/request/"), parse(payload.encode())
        assert arguments.pop("token") == "me"
        requests[command] = convert(arguments, REQUESTS[command])
    assert {request.source for request in requests.values()} == {ALERT.source}
    assert requests["accept"].incident == requests["false-alarm"].incident == ALERT.incident
    assert requests["mute"].seconds == 8 * 3600
