import subprocess
import sys
from hashlib import sha256

import numpy as np
import pytest

from edgeclust.detection.constants import DAY
from edgeclust.engine.alerts.incidents import Incidents
from edgeclust.records import Visit
from edgeclust.state import pack, unpack
from tests.crowds import Bench
from tests.rig import ROOT

HOUR = 3600
SITES = [f"{number}.example" for number in range(12)]


class Home(Bench):
    """One client, with its verdicts passed to the alarm."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.incidents, self.rng = Incidents(self.context), np.random.default_rng(0)

    def browse(self, start, hours, hourly, sites=SITES):
        """The kinds and reasons of the alerts, ends and notices that it gives."""
        context, told = self.context, len(self.events)
        for time in np.sort(self.rng.uniform(0, hours * HOUR, round(hours * hourly))).tolist():
            context.time = context.now = start + time
            visit = Visit("pc", context.time, sites[self.rng.integers(len(sites))])
            verdict = self.crowd.observe(visit, context)
            if verdict.score >= 1 or verdict.unusual or self.incidents.cases:
                self.incidents.follow(verdict, self.crowd)
            context.resumed = False
        return [(event.type, event.reason) for event in self.events[told:] if event.reason]

    def work(self, days):
        return [told for day in days for told in self.browse(day * DAY + 9 * HOUR, 8, 60)]


@pytest.fixture
def home():
    home = Home()
    assert home.browse(0, 72, 40) == []
    return home


def test_a_flood_of_one_name_is_one_incident_and_is_not_learned(home):
    for day in (3, 6):
        assert home.browse(day * DAY, 1, 5000, SITES[:1]) == [("anomaly", "flood")]
        alert = next(event for event in home.events[::-1] if event.type == "anomaly")
        assert alert.fields[0].value > 4 * alert.fields[0].usual[1]
        assert home.browse(day * DAY + HOUR, 71, 40) == [("anomaly_end", "recovered")]
    assert home.crowd.clients["pc"].profile.age < 9 * 24 * 40 + 1000


def test_a_busy_hour_and_a_long_sleep_are_no_incidents(home):
    assert home.browse(3 * DAY, 1, 120) + home.browse(20 * DAY, 24, 40) == []


def test_a_near_miss_is_a_notice(home):
    told = []
    for step in range(30):
        told = told or home.browse(3 * DAY + step * 60, 1 / 60, 420, SITES[:1])
    assert told + home.browse(3 * DAY + HOUR, 3, 40) == [("notice", "flood")]


def test_an_accepted_volume_is_usual(home):
    assert home.browse(3 * DAY, 1, 1000) == [("anomaly", "flood")]
    home.crowd.accept("client-1")
    home.incidents.accept("client-1", "accepted")
    assert home.browse(3 * DAY + HOUR, 3, 1000) == []


def test_a_flood_is_told_amid_another_incident(home):
    sites = [f"{number}.test" for number in range(200)]
    assert len(home.browse(3 * DAY, 2, 40, sites)) == 1
    assert home.browse(3 * DAY + 2 * HOUR, 0.1, 5000, sites) == [("anomaly", "flood")]


def test_the_queue_after_an_outage_is_no_flood(home):
    home.context.resumed = True
    assert home.browse(3 * DAY, 0.01, 100_000) + home.browse(3 * DAY + 36, 2, 40) == []


def test_work_at_night_is_an_incident_told_in_local_time():
    office = Home(timezone="Asia/Tokyo")
    assert office.work(range(14)) == []
    assert office.browse(14 * DAY + 2 * HOUR, 1, 90) == [("anomaly", "wrong_time")]
    assert "around 11:00; it usually makes 0 then" in office.events[-1].message
    assert office.work([14, 15]) == [("anomaly_end", "recovered")]


def test_a_clock_that_is_not_set_tells_no_hours():
    office = Home()
    office.work(range(14))
    office.context.dated = False
    assert office.browse(14 * DAY + 2 * HOUR, 1, 90) == []


def test_a_restart_in_a_flood_changes_nothing(home):
    home.browse(3 * DAY, 0.2, 5000)
    twin, visits = home.restarted(), [("pc", site) for site in SITES * 200]
    assert twin.play(visits) == home.play(visits)
    assert twin.crowd.explain("client-1") == home.crowd.explain("client-1")
    assert twin.crowd.explain("client-1").reason == "flood"
    assert pack(twin.crowd.save()) == pack(home.crowd.save())


def test_a_state_without_volumes_opens_and_learns_them(home):
    state, upgraded = unpack(pack(home.crowd.save())), Home()
    for client in state["clients"].values():
        del client["volume"]
    upgraded.crowd.restore(state)
    assert upgraded.browse(3 * DAY, 48, 40) == []
    assert upgraded.browse(5 * DAY, 0.1, 5000) == [("anomaly", "flood")]


def fingerprint():
    office = Home()
    office.work(range(12))
    office.browse(12 * DAY, 0.1, 5000)
    return sha256(pack([office.crowd.save(), office.events[-1].message])).hexdigest()


def test_volume_gives_the_same_bits_when_interpreted():
    script = """
import importlib.util as util, sys
for name in ("detection.single", "detection.tail", "engine.browsing.volume"):
    name = "edgeclust." + name
    spec = util.spec_from_file_location(name, name.replace(".", "/") + ".py")
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
from tests.engine.test_volume import fingerprint
print(fingerprint())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.strip() == fingerprint()
