"""The manual's Home Assistant automation, under that program's documented rules for modes."""

import json
import re

import jinja2
import yaml
from paho.mqtt.client import topic_matches_sub

from edgeclust.events import Event
from edgeclust.formats.output import ENCODERS, event_topic, prefix
from edgeclust.storage.outbox import MOST_WAITING
from tests.rig import ROOT

JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)


def notifications(automation, events):
    """What a phone shows, by tag, if all the events come while the first is still being sent."""
    queues = automation.get("mode", "single") in ("queued", "parallel")
    room = automation.get("max", 10) if queues else 1
    (trigger,), (condition,), (action,) = map(automation.get, ("triggers", "conditions", "actions"))
    data = action["data"]
    templates = [*map(JINJA.from_string, (condition, data["data"]["tag"], data["title"]))]
    runs = []
    for event in events:
        context = {"payload_json": json.loads(ENCODERS["json"](event))}
        passes, tag, title = (template.render(trigger=context) for template in templates)
        heard = topic_matches_sub(trigger["topic"], f"{prefix('pi')}/{event_topic(event)}")
        if heard and passes == "True":
            runs.append((tag, title))
    return dict(runs[:room])


def test_a_whole_outbox_of_alerts_reaches_the_phone():
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/mqtt.md").read_text(), re.S)
    common = {"time": "2026-03-14T09:20:00Z", "stream": "home", "message": "a leak"}
    alerts = [
        Event(id=f"home:{n}", type="anomaly", source=f"tap{n}", **common)
        for n in range(MOST_WAITING)
    ]
    ending = Event(id="home:end", type="anomaly_end", source="tap0", **common)
    shown = notifications(yaml.safe_load(text), [ending, *alerts])
    assert list(shown.values()) == [alert.source for alert in alerts]
