import pytest

from edgeclust.engine.incidents import SILENT, Incidents
from edgeclust.engine.model import Context, Finding, Verdict


class Script:
    """Plays scores to `Incidents`, and stands in for the model that gave them."""

    def __init__(self, every=60, reason="novel"):
        self.reason = reason
        self.every, self.events, self.accepted = every, [], 0
        self.context = Context("home", self.events)
        self.incidents = Incidents(self.context)

    def explain(self, source):
        return Finding(self.reason, "odd")

    def accept(self, source):
        self.accepted += 1

    def play(self, scores):
        for score in scores:
            self.context.time = self.context.now = self.context.now + self.every
            self.incidents.follow(Verdict("device", score=score), self)
        return [(event.reason, event.incident) for event in self.events]


def test_a_fault_that_comes_and_goes_is_one_incident():
    script = Script()
    assert script.play(([2] * 15 + [0] * 45) * 5 + [0] * 15) == [("novel", 1), ("recovered", 1)]
    assert script.events[1].message == "went back to normal after 4 hours"
    assert script.play([2])[2:] == [("novel", 2)]


def test_a_second_alert_needs_a_settled_fault_to_get_much_worse():
    script = Script()
    assert script.play([1, 5, 20] + [20] * 40 + [70]) == [("novel", 1)]
    assert script.play([80, 90]) == [("novel", 1)] * 2


@pytest.mark.parametrize(
    ("every", "faulty", "calm"), [(1, 1, 100), (1, 101, 300), (60, 5, 60), (3600, 5, 10)]
)
def test_how_much_calm_ends_an_incident(every, faulty, calm):
    script = Script(every)
    assert len(script.play([2] * faulty + [0] * (calm - 1))) == 1
    assert script.play([0])[1] == ("recovered", 1)


def test_a_change_that_lasts_two_days_is_the_new_normal():
    script = Script(3600)
    assert (script.play([2] * 48), script.accepted) == ([("novel", 1)], 0)
    assert (script.play([2])[1], script.accepted) == (("new_normal", 1), 1)


def test_a_drift_is_not_the_new_normal_while_it_keeps_doubling():
    script = Script(3600, "drift")
    assert script.play([1] * 40 + [2] * 48) == [("drift", 1)]
    assert script.play([2])[1] == ("new_normal", 1)


def test_a_silent_source_recovers_with_its_next_record():
    script = Script()
    script.incidents.begin("device", Finding(SILENT, "no report"), 1.0)
    assert script.play([3]) == [(SILENT, 1), ("recovered", 1), ("novel", 2)]


def test_a_muted_source_alerts_only_once_the_time_is_up():
    script = Script()
    script.incidents.muted_until["device"] = 600
    assert not script.play([2] * 9)
    assert script.play([2]) == [("novel", 1)]


def test_a_frozen_source_has_no_new_normal():
    script = Script(3600)
    script.context.frozen.add("device")
    assert (script.play([2] * 200), script.accepted) == ([("novel", 1)], 0)
