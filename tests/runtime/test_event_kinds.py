"""Notices, finished runs and incidents that come back, as the rest of the program treats them."""

import json

from edgeclust import config
from edgeclust.detection.constants import WARM_UP
from edgeclust.evaluation.report.history import History
from edgeclust.events import Event, timestamp
from edgeclust.formats.outputs.encoding import event_topic
from edgeclust.formats.outputs.homeassistant import Discovery
from edgeclust.runtime.demo.home import DEVICES, Home
from edgeclust.runtime.replay import engines
from edgeclust.storage.store import Store
from tests.engine.test_programmes import IDLE, WASH, polled
from tests.rig import ROOT, cli


def event(kind, time=0, **details):
    where = {"stream": "home", "source": "washer"}
    return Event(id="", type=kind, time=timestamp(time), message="", **where, **details)


def test_a_full_outbox_gives_up_a_notice_before_a_finished_run(tmp_path):
    kinds = ["anomaly", "run_finished", "notice", "cluster_new"]
    for room in (1, 2, 3):
        outbox = Store(tmp_path / "state.db").outbox
        outbox.capacity = room
        outbox.add(map(event, kinds))
        assert [outbox.event(number).type for number in outbox.waiting] == kinds[:room]


def test_each_kind_has_a_topic_that_home_assistant_and_the_bridge_follow():
    settings = config.load()
    components = json.loads(Discovery(settings).source("home", "washer")[1])["components"]
    heard = {k: c["state_topic"] for c in components.values() for k in c.get("event_types", ())}
    for kind, channel in {"anomaly": "anomaly", "notice": "notice", "run_finished": "run"}.items():
        assert event_topic(event(kind)) == f"{channel}/home/washer"
        assert heard[kind] == f"edgeclust/{settings.mqtt.node}/{channel}/home/washer"
        assert f"topic edgeclust/+/{channel}/# out 1" in (ROOT / "config/bridge.conf").read_text()


def test_a_report_follows_an_incident_that_comes_back_until_its_trouble_stops():
    history = History()
    history.event(event("anomaly", 100, incident=1))
    history.event(event("anomaly_end", 4000, incident=1, stopped=timestamp(400)))
    (incident,) = history.incidents.values()
    assert incident.end == 400
    history.event(event("anomaly", 9000, incident=1, recurrences=1))
    assert (incident.end, incident.recurrences) == (None, 1)
    history.event(event("anomaly_end", 30000, incident=1, stopped=timestamp(9500), recurrences=2))
    assert (incident.start, incident.end, incident.recurrences) == (100, 9500, 2)


def test_a_finished_run_is_summed_up_expected_shown_and_forgotten(tmp_path):
    log, saved, state = tmp_path / "plug.csv", tmp_path / "events.jsonl", tmp_path / "state.db"
    rows = (f"{each.time:.0f},washer,{each.values[0]}\n" for each in polled(IDLE + WASH + IDLE))
    log.write_text("time,device,power\n" + "".join(rows))
    replayed = cli("replay", log, "--key", "device")
    assert "1 run_finished" in replayed.stderr
    saved.write_text(replayed.stdout)
    again = cli("replay", log, "--key", "device", "--expect", saved, "--state", state)
    assert "events match" in again.stderr
    assert "finished a run of 70 minutes" in cli("status", "--state", state).stdout
    cli("forget", "washer", "--state", state)
    assert "washer" not in cli("status", "--state", state).stdout


def test_the_demo_catches_a_fault_whose_every_level_is_usual():
    pump = next(device for device in DEVICES if device.source == "well-pump")
    assert all(level in pump.fields[name][0] for name, level in pump.faulty_levels.items())
    home, replay, events = Home(), engines.temporary(config.load(), config.DEFAULT_STREAM), []
    replay.on_event.append(events.append)

    def messages():
        yield from home.run(2 * WARM_UP + 100)
        events.clear()
        home.broken = {pump.source}
        yield from home.run(25)

    replay.run((row, message, None) for row, message in enumerate(messages()))
    assert {each.source for each in events if each.type == "anomaly"} == {pump.source}
