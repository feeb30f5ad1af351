"""A backlog gives the alerts of prompt delivery, or fewer."""

import random
import time

import pytest

from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.records import Reading
from tests.devices import START
from tests.models import observe_with
from tests.plant import DAY, HOUR, MINUTE, Live, named, settings
from tests.rig import until

AWAY, BACK, END = 3 * 1440, 3 * 1440 + 120, 3 * 1440 + 300
"""In minutes."""


def meter(start=START):
    rng, total, readings = random.Random(0), 1000.0, []
    for minute in range(END):
        total += rng.uniform(9, 11)
        values = [round(total, 2), round(rng.uniform(229, 231), 1)]
        readings.append(Reading("meter", start + 60.0 * minute, ("total", "voltage"), values))
    return readings


def warm(path, readings):
    live = Live(path, settings(), readings[0].time)
    for reading in readings[:AWAY]:
        live.session.feed("home", reading)
    live.events.clear()
    return live


def drain(live, readings, gaps):
    """Deliver what was queued, and then the rest as it comes."""
    for count, reading in enumerate(readings):
        live.hear([reading], at=max(live.time + gaps[count % len(gaps)], reading.time))


@pytest.fixture
def resumed(monkeypatch):
    """Whether each record reached the model as resumed."""
    seen, observe = [], SensorModel.observe

    def spy(self, record, context):
        verdict = observe(self, record, context)
        seen.append(context.resumed)
        return verdict

    observe_with(monkeypatch, spy)
    return seen


@pytest.mark.parametrize(
    "gaps",
    [[0.001], [0.6], [5], [0.001] * 19 + [25]],
    ids=["at once", "over a minute", "over ten minutes", "in bursts"],
)
@pytest.mark.parametrize("absent", ["the daemon", "a bridge"])
def test_a_healthy_backlog_raises_nothing(tmp_path, resumed, gaps, absent):
    readings = meter()
    live = warm(tmp_path / "state.db", readings)
    (live.reconnect if absent == "the daemon" else live.wait)(readings[BACK].time - 30)
    drain(live, readings[AWAY:], gaps)
    alerts = [event.reason for event in live.events if event.type == "anomaly"]
    assert alerts == ["silent"] * (absent == "a bridge")
    assert all(resumed[AWAY - END : BACK - END])
    assert not any(resumed[-150:])


def test_a_backlog_is_known_though_the_clock_stood_still(tmp_path):
    readings = meter()
    live = warm(tmp_path / "state.db", readings)
    live.reconnect(readings[AWAY - 1].time + 1)
    for reading in readings[AWAY:]:
        reading.time -= 2 * HOUR - MINUTE
    drain(live, readings[AWAY:], [0.6])
    assert named(live.events, "anomaly") == []


def test_a_leak_after_a_backlog_alerts(tmp_path):
    readings = meter()
    for count, reading in enumerate(readings[BACK + 10 :]):
        reading.values[0] += 500 * count
    live = warm(tmp_path / "state.db", readings)
    live.reconnect(readings[BACK].time - 30)
    drain(live, readings[AWAY : BACK + 10], [0.6])
    assert named(live.events, "anomaly") == []
    drain(live, readings[BACK + 10 : BACK + 20], [0.6])
    assert named(live.events, "anomaly") == ["meter"]


def test_a_broker_s_backlog_raises_only_its_gross_fault(broker, daemon, peer):
    readings = meter(int(time.time()) - 3 * DAY - 2 * HOUR)
    for reading in readings[BACK - 3 : BACK]:
        reading.values[1] = 400.0
    running = daemon(broker, '[streams.home]\ntopics = ["#"]')
    warm(running.state, readings).stop()
    running.start_listening().stop()
    listener = peer(broker)
    listener.publish_all(
        (r.source, dict(zip(r.names, r.values, strict=True))) for r in readings[AWAY:BACK]
    )
    running.start_listening().has_received(BACK - AWAY)
    alerts = until(lambda: listener.events("anomaly"))
    assert {field["value"] for alert in alerts for field in alert["fields"][:1]} == {400}
    assert all(alert["fields"] for alert in alerts)
