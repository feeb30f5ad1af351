"""The alarm's table, as the events that scores lead to."""

import pytest

from edgeclust.detection.constants import CALM_SECONDS, DAY, FEW, HOUR, LASTING, MANY, MUCH
from edgeclust.detection.finding import Finding
from edgeclust.engine.alerts.incidents import SILENT, Incidents
from edgeclust.engine.context import Context
from edgeclust.engine.model import Verdict
from edgeclust.events import timestamp
from edgeclust.state import pack, unpack

CALM_MINUTES, LASTING_HOURS = int(CALM_SECONDS / 60), int(LASTING / HOUR)


class Script:
    """Plays scores to `Incidents`, and stands in for the model that gave them."""

    def __init__(self, every=60, reason="novel", age=100 * DAY):
        self.reason = reason
        self.every, self.events, self.accepted = every, [], 0
        self.context = Context("home", self.events)
        self.context.time = self.context.now = age
        self.incidents = Incidents(self.context)

    def explain(self, source):
        return Finding(self.reason, "odd")

    def settle(self, source, *, accept):
        self.accepted += accept

    def accept(self, source):
        self.accepted += 1

    def play(self, scores, **signs):
        for score in scores:
            self.context.time = self.context.now = self.context.now + self.every
            self.incidents.follow(Verdict("device", score=score, **signs), self)
        return [(event.reason, event.incident) for event in self.events]


def test_a_fault_that_comes_and_goes_is_one_incident():
    script = Script()
    assert script.play(([2] * 20 + [0] * 35) * 5 + [0] * 60) == [("novel", 1), ("recovered", 1)]
    assert script.events[1].message == "went back to normal after 4 hours"
    assert script.play([0] * 120 * LASTING_HOURS + [2])[2:] == [("novel", 2)]


def test_a_fault_that_returns_reopens_its_incident_and_says_how_often():
    script = Script()
    story = script.play(([2] * 10 + [0] * 3 * CALM_MINUTES) * 4 + [0] * 6 * CALM_MINUTES)
    assert story == [("novel", 1), ("recovered", 1)] * 2
    assert [event.recurrences for event in script.events] == [None, None, 1, 3]
    assert script.events[-1].message.endswith("(it has come back 3 times)")


def test_a_fault_does_not_become_normal_by_repeating_for_a_week():
    script = Script(600)
    assert {number for _, number in script.play(([2] * 6 + [0] * 66) * 14)} == {1}
    assert script.incidents.open and not script.accepted


def test_the_end_says_when_the_trouble_stopped():
    script = Script()
    script.play([2] * 10)
    stopped = script.context.time
    script.play([0] * 2 * CALM_MINUTES)
    end = script.events[-1]
    assert (end.stopped, end.time) == (timestamp(stopped), timestamp(stopped + CALM_SECONDS))


def test_a_second_alert_needs_a_settled_fault_to_get_much_worse():
    script = Script()
    assert script.play([1, 5, 20] + [20] * MANY + [19 * MUCH]) == [("novel", 1)]
    assert script.play([20 * MUCH, 22 * MUCH]) == [("novel", 1)] * 2


def test_an_open_incident_still_tells_of_another_kind_of_fault():
    script = Script()
    script.play([50] * MANY)
    script.reason = "frozen"
    assert script.play([2], news=True) == [("novel", 1), ("frozen", 1)]


@pytest.mark.parametrize(
    ("every", "faulty", "calm"),
    [(1, 1, int(CALM_SECONDS)), (60, 5, CALM_MINUTES), (60, 500, CALM_MINUTES), (HOUR, 5, FEW)],
)
def test_how_much_calm_ends_an_incident(every, faulty, calm):
    script = Script(every)
    assert len(script.play([2] * faulty + [0] * (calm - 1))) == 1
    assert script.play([0])[1] == ("recovered", 1)


@pytest.mark.parametrize(("age", "hours"), [(100 * DAY, LASTING_HOURS // 2), (9 * HOUR, 10)])
def test_a_change_that_lasts_is_the_new_normal_and_sooner_after_a_short_history(age, hours):
    script = Script(HOUR, age=age)
    assert (script.play([2] * hours), script.accepted) == ([("novel", 1)], 0)
    assert (script.play([2, 2])[1], script.accepted) == (("new_normal", 1), 1)


def test_a_drift_is_not_the_new_normal_while_it_keeps_growing():
    script = Script(600, "drift")
    nearly = 3 * LASTING_HOURS - 6
    assert script.play([1] * nearly + [MUCH] * nearly) == [("drift", 1)] * 2
    assert script.play([MUCH] * 8)[2] == ("new_normal", 1)


@pytest.mark.parametrize("age", [0, 100 * DAY])
def test_a_stop_never_ends_by_time(age):
    script = Script(HOUR, "stuck", age)
    assert (script.play([2] * 24 * 200, stop=True), script.accepted) == ([("stuck", 1)], 0)
    assert script.play([0] * 2 * FEW)[1:] == [("recovered", 1)]


def test_something_unusual_is_a_notice_unless_it_turns_into_an_incident():
    passing, growing = Script(), Script()
    for script in (passing, growing):
        assert not script.play([0.9], unusual=True)
    assert passing.play([0] * 200) == [("novel", None)]
    assert passing.events[0].type == "notice"
    assert growing.play([2] + [0] * 200) == [("novel", 1), ("recovered", 1)]


def test_notices_thin_out_while_they_keep_coming_and_return_after_a_rest():
    script, told = Script(HOUR / 2), []
    for _ in range(4):
        for _ in range(7 * 24):
            script.play([0.9], unusual=True)
            script.play([0])
        told.append(len(script.events) - sum(told))
    assert 3 <= told[0] <= 10
    assert max(told[1:]) <= 2
    script.play([0] * 48 * 60)
    script.play([0.9], unusual=True)
    assert len(script.play([0])) == sum(told) + 1


def test_a_calm_source_costs_nothing():
    script = Script(HOUR)
    script.play([2] + [0] * 2 * LASTING_HOURS)
    assert not script.incidents.cases


def test_an_alarm_continues_exactly_after_a_restore():
    steady, restarted = Script(600), Script(600)
    for score in [0.9, 0, 2, 2] + [0] * 20 + [3] * 40 + [50] * 300 + [0] * 20:
        for script in (steady, restarted):
            script.play([score], unusual=score > 0)
        state, restarted.incidents = restarted.incidents.save(), Incidents(restarted.context)
        restarted.incidents.restore(unpack(pack(state)))
    assert len(steady.events) > 4
    assert restarted.events == steady.events


def test_a_silent_source_recovers_with_its_next_record():
    script = Script()
    script.incidents.begin("device", Finding(SILENT, "no report"), 1.0, 0.0)
    assert script.play([3]) == [(SILENT, 1), ("recovered", 1), ("novel", 2)]


def test_a_muted_source_alerts_only_once_the_time_is_up():
    script = Script()
    script.incidents.muted_until["device"] = script.context.time + 600
    assert not script.play([2] * 9)
    assert script.play([2]) == [("novel", 1)]


def test_a_muted_source_gives_no_notice():
    script = Script()
    script.incidents.muted_until["device"] = script.context.time + DAY
    script.play([0.9], unusual=True)
    assert not script.play([0])


def test_a_frozen_source_has_no_new_normal():
    script = Script(3600)
    script.context.frozen.add("device")
    assert (script.play([2] * 200), script.accepted) == ([("novel", 1)], 0)
