"""A bridge's own word, what operators see of an outage, and what a replay leaves in a file."""

import json

import pytest

from edgeclust import config
from edgeclust.engine.engine_status import describe
from edgeclust.errors import Failure
from edgeclust.formats.outputs.status_text import render
from edgeclust.records import Message
from edgeclust.runtime import requests
from edgeclust.runtime.live.stats import stats
from edgeclust.runtime.replay import engines
from edgeclust.runtime.session import Session
from tests.devices import START
from tests.plant import DAY, HOUR, MINUTE, Live, named, settings, steady
from tests.simulation import read_status

ROOMS = ["attic", "cellar", "hall"]
CUT = 4 * DAY
ZIGBEE = ("zigbee2mqtt/{}", "zigbee2mqtt/bridge/state", '{"state":"offline"}', "online")
ZWAVE = "zwave/_CLIENTS/ZWAVE_GATEWAY-pi/status"
BRIDGES = {
    "zigbee2mqtt": ZIGBEE,
    "zwave": ("zwave/{}", ZWAVE, '{"time":1,"value":false}', '{"time":2,"value":true}'),
    "ebusd": ("ebusd/{}", "ebusd/global/running", "false", "true"),
    "home/omg": ("home/omg/BTtoMQTT/{}", "home/omg/LWT", "Offline", "Online"),
}


def traffic(topic, start, end):
    for reading in steady(ROOMS, start, end, 30 * MINUTE):
        payload = json.dumps({"temperature": reading.values[0]}).encode()
        yield Message(reading.time, topic.format(reading.source), payload)


def status(topic, time, payload, *, retain=False):
    return Message(float(START + time), topic, payload.encode(), retain)


def replayed(messages):
    replay = engines.temporary(settings(), "home")
    replay.on_event.append((events := []).append)
    replay.run((0, message, None) for message in messages)
    return [event for event in events if event.reason in ("silent", "recovered")]


def hear(live, messages):
    for message in messages:
        live.wait(message.time)
        live.consumer.take(message)


@pytest.mark.parametrize("bridge", BRIDGES)
def test_a_bridge_that_goes_offline_is_named_at_once_live_and_in_a_replay(tmp_path, bridge):
    devices, own, offline, online = BRIDGES[bridge]
    messages = [
        *traffic(devices, 0, CUT),
        *(status(own, CUT - 10 * MINUTE, offline), status(own, CUT - 9 * MINUTE, online)),
        *(status(own, CUT, offline), status(own, CUT + 5 * HOUR, online)),
        *traffic(devices, CUT + 5 * HOUR + MINUTE, CUT + DAY),
    ]
    alert, end = replayed(messages)
    assert (alert.source, len(alert.members), end.incident) == (bridge, 3, alert.incident)
    assert alert.id.split(":")[1] == str(START + CUT + 2 * MINUTE)
    live = Live(tmp_path / "state.db", settings())
    hear(live, messages)
    assert [event for event in live.events if event.members] == [alert, end]


def test_a_stale_or_garbled_will_raises_nothing():
    devices, own, offline, _ = ZIGBEE
    wills = [status(own, CUT, offline, retain=True), status(own, CUT, '{"state":[1]}')]
    assert (
        replayed([*traffic(devices, 0, CUT), *wills, *traffic(devices, CUT + 300, 5 * DAY)]) == []
    )


def test_what_an_operator_sees_of_an_outage_and_can_do_to_it(tmp_path):
    devices, own, offline, _ = ZIGBEE
    live = Live(path := tmp_path / "state.db", settings())
    session, source_states = live.session, live.consumer.source_states
    hear(live, [*traffic(devices, 0, CUT), status(own, CUT, offline)])
    list(source_states.take_changes(100))
    live.wait(START + CUT + HOUR)
    [alert] = [event for event in live.events if event.reason == "silent"]
    source_states.note_event(alert)
    source_states.note_outages()
    states = {source: state.incident for (_, source), state in source_states.take_changes(100)}
    assert states == dict.fromkeys(ROOMS, alert.incident)
    assert stats(session)["incidents"] == 1
    session.commit()
    assert "OUTAGE zigbee2mqtt" in render(read_status(path))

    def ask(command, source):
        payload = json.dumps({"source": source}).encode()
        return requests.respond(session, command, payload, live.consumer.times())["status"]

    assert (ask("forget", "zigbee2mqtt"), ask("forget", "cellar")) == ("error", "ok")
    [kept] = [event for event in session.store.outbox.history() if event.reason == "silent"]
    assert kept.members == ["attic", "hall"]
    assert not any(b"cellar" in file.read_bytes() for file in tmp_path.glob("state.db*"))
    assert ask("accept", "zigbee2mqtt") == "ok"
    assert not any(source.incident for source in describe(session.engine).sources)


def test_the_report_draws_an_outage_on_its_members():
    from edgeclust.evaluation.report import History, draw

    replay, history = engines.temporary(settings(), "home"), History()
    replay.observers.append(history)
    replay.on_event.append(history.event)
    messages = [*traffic("site/{}", 0, CUT), *traffic("site/{}", CUT + DAY, CUT + DAY + HOUR)]
    replay.run((0, message, None) for message in messages)
    assert "1 incident</span> on 3 of 3 sources" in draw("", describe(replay.engine), history)


def six_streams(path, **limits):
    streams = {f"s{n}": {"topics": [f"s{n}/#"]} for n in range(6)}
    configured = config.convert({"streams": streams, "limits": limits}, config.Config)
    with engines.persistent(configured, "s0", path) as replay:
        for name in streams:
            replay.run((0, message, None) for message in traffic(name + "/{}", 0, 6 * HOUR))
    return configured


def test_a_replay_without_the_configuration_leaves_its_streams_and_limits_alone(tmp_path):
    six_streams(path := tmp_path / "state.db", expire_days=90)
    before = read_status(path).sources
    with engines.persistent(settings(), "home", path) as replay:
        replay.on_event.append((events := []).append)
        replay.run((0, message, None) for message in traffic("s0/{}", DAY, DAY + 6 * HOUR))
        assert replay.engine.limits.expire_days == 90
    assert [source for source in read_status(path).sources if source.stream != "home"] == before
    assert named(events, "source_gone") == []


def test_any_number_of_streams_return_from_being_set_aside(tmp_path):
    configured = six_streams(path := tmp_path / "state.db")
    with Session(path) as session:
        session.configure(settings())
        session.configure(configured)
        assert len(describe(session.engine).sources) == 6 * len(ROOMS)


def test_a_replay_that_would_push_models_off_the_disk_fails(tmp_path):
    six_streams(path := tmp_path / "state.db")
    before = read_status(path).sources
    many = steady([f"d{n}" for n in range(400)], 0, 2 * HOUR)
    small = settings({"disk": "1MiB"})
    with pytest.raises(Failure, match="disk"), engines.persistent(small, "home", path) as replay:
        replay.run((0, reading, None) for reading in many)
    assert read_status(path).sources == before
