"""Rules for one source: ignoring it or a field, its sensitivity, hard limits, and mutes."""

from contextlib import suppress
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeclust.engine.engine_status import describe
from edgeclust.errors import UserError
from tests.household import Household
from tests.sensors import DAY, HOUR, freezer, noise, running, watts


def limit(above=-12, lasting="30m"):
    return {"dev*": {"limits": [{"field": "celsius", "above": above, "for": lasting}]}}


def test_a_limit_holds_from_the_first_reading_of_a_device_that_then_says_nothing():
    home = Household(rules=limit())
    assert home.feed(celsius=[-5]) + home.wait(10 * 60) == []
    home.restart()
    assert home.wait(60 * DAY) == ["limit"]
    message = "celsius is -5 °C, and has been above its limit of -12 °C for 30 minutes"
    assert home.events[0].message == message
    home.feed(celsius=[-18])
    assert home.story == [(30, "limit"), (11 + 60 * 1440, "recovered")]


def test_a_brief_breach_is_no_incident_and_each_side_has_its_own_time():
    limits = [{"field": "celsius", "above": -12, "for": "30m"}, {"field": "celsius", "below": -30}]
    home = Household(rules={"device": {"limits": limits}})
    assert home.feed(celsius=([-5] * 29 + [-12]) * 3 + [-31]) == ["limit"]
    assert home.events[0].message == "celsius is -31 °C, below its limit of -30 °C"


@pytest.mark.parametrize("healthy", [0, 90])
def test_a_breach_never_becomes_the_new_normal(healthy):
    home = Household(600, limit())
    home.feed(celsius=np.r_[freezer(5 * healthy), freezer(45 * 130) + 10])
    assert list(home.stream.incidents.open) == ["device"]
    assert "limit" in home.alerts()
    assert not [event for event in home.events if event.type == "anomaly_end"]
    home.feed(celsius=freezer(450))
    assert not home.stream.incidents.open
    assert "limit" in home.feed(celsius=freezer(45) + 10)


def test_a_value_that_hovers_at_its_limit_alerts_twice():
    home = Household(rules=limit(lasting="0s"))
    assert home.feed(celsius=[-11.9, -12.1] * 100) + home.wait(2 * HOUR) == ["limit"] * 2
    assert home.story[-1] == (199 + 60, "recovered")


@pytest.mark.parametrize("answer", ["accept", "false-alarm"])
def test_an_answer_ends_a_breach_but_leaves_the_limit(answer):
    home = Household(rules=limit())
    home.feed(celsius=[-5] * 40)
    assert "limit" in home.order(answer)
    assert home.feed(celsius=[-5] * 90 + [-18]) == []
    assert home.feed(celsius=[-5] * 40) == ["limit"]


def test_a_breach_is_told_again_when_its_mute_ends():
    home = Household(rules=limit())
    home.feed(celsius=[-5] * 40)
    home.order("mute", seconds=HOUR)
    home.wait(DAY)
    assert home.story == [(30, "limit"), (40, "muted"), (100, "limit")]


def test_a_limit_that_falls_due_in_a_silence_is_told():
    home = Household(rules=limit())
    home.feed(celsius=[*noise(400, -13, 0.2), -11.9])
    home.wait(HOUR)
    assert [reason for _, reason in home.story][-3:] == ["silent", "superseded", "limit"]


def test_changing_a_limit_keeps_a_breach_that_goes_on_and_ends_one_that_does_not():
    home = Household(rules=limit())
    home.feed(celsius=[-5] * 20)
    home.configure(limit(-10, "25m"))
    home.wait(HOUR)
    home.configure(limit(-8) | {"other": {"ignore": True}})
    home.wait(HOUR)
    home.configure(limit(0))
    home.wait(HOUR)
    assert home.story == [(25, "limit"), (140, "forgotten")]


def test_sensitivity_is_one_sources_own_and_the_closest_rule_wins():
    home, sources = Household(), ("tank", "tank 2", "[tap]")
    home.feed(*sources, level=noise(2000))
    rules = {"tank": {"sensitivity": 3}, "t*": {"sensitivity": 0.2}, "[tap]": {"sensitivity": 3}}
    home.configure(rules)
    assert [source.warm_up for source in describe(home.engine).sources] == [1] * 3
    home.feed(*sources, level=[4.6] * 3)
    assert sorted(home.stream.incidents.open) == ["[tap]", "tank"]
    home.feed(*sources, level=[7] * 3)
    assert "tank 2" not in home.stream.incidents.open


def test_an_ignored_source_is_not_learned_unless_a_closer_rule_wants_it():
    home = Household(rules={"*": {"ignore": True}, "tank": {"ignore": False}})
    home.feed("lamp", "tank", smoke=[1] * 5)
    assert list(home.stream.slots) == [event.source for event in home.events] == ["tank"]
    assert describe(home.engine).unwatched == []


def test_ignoring_a_source_for_months_keeps_what_it_had_learned():
    home = Household()
    home.feed(celsius=np.r_[freezer(900), [5] * 5])
    home.configure({"device": {"ignore": True}})
    assert [event.type for event in home.events[-2:]] == ["anomaly_end", "source_gone"]
    home.restart()
    assert home.feed(celsius=[50] * 9) + home.wait(90 * DAY) == []
    with pytest.raises(UserError, match="a rule ignores"):
        home.order("freeze")
    home.configure({})
    assert home.feed(celsius=freezer(135)) == []
    assert home.feed(celsius=[5] * 5) == ["novel"]


def test_an_ignored_field_raises_nothing_and_keeps_what_was_learned_of_it():
    def feed(count, power=None, volts=230):
        power = watts(running(count)) if power is None else [power] * count
        return home.feed(power=power, volts=noise(count, volts), smoke=[int(volts == 0)] * count)

    home = Household()
    assert feed(3000) + feed(3, power=90) == []
    home.configure({"device": {"ignore_fields": ["power", "smoke"]}})
    home.order("resume")  # the rule must not depend on a reading being the first to open the model
    assert feed(400, power=900) == []
    assert feed(5, volts=0) == ["novel"]
    assert feed(200) == []
    home.configure({})
    assert feed(300) == []
    assert feed(5, power=900) == ["novel"]


@pytest.mark.parametrize(
    "columns", [{"celsius": np.r_[freezer(450), [5] * 5]}, {"smoke": [0, 0, 0, 1]}]
)
def test_ignoring_the_only_field_ends_its_incident(columns):
    home = Household()
    assert home.feed(**columns)
    home.configure({"device": {"ignore_fields": list(columns)}})
    assert home.events[-1].reason == "forgotten"
    assert home.feed(**columns) == []


def test_a_seldom_heard_source_that_is_muted_forever_stays_muted():
    home = Household()
    home.feed(smoke=[1])
    home.order("mute", seconds=inf)
    assert home.wait(90 * DAY) + home.feed(smoke=[0, 1]) == []


def test_a_rule_that_changes_nothing_leaves_every_event_as_it_was():
    plain, ruled = Household(), Household(rules={"*": {"sensitivity": 1}})
    for home in (plain, ruled):
        home.feed(power=watts(np.r_[running(3000), [True] * 200, running(300)]))
        home.wait(DAY)
    assert plain.events == ruled.events
    assert plain.alerts() == ["stuck", "silent"]


def test_a_rule_that_matches_nothing_is_listed_with_the_nearest_name():
    rules = {"Freezer": {"ignore": True}, "*": {"ignore_fields": ["celcius", "celsius"]}}
    home = Household(rules=rules)
    home.feed("home/freezer", celsius=freezer(5))
    home.restart()
    assert {each.source: each.why for each in describe(home.engine).unwatched} == {
        "rule 'Freezer'": "it matches no sensor so far; did you mean 'home/freezer'?",
        "rule '*'": "it has seen no field 'celcius'; choose from: celsius",
    }


def test_a_wildcard_mutes_present_and_future_sources_until_it_is_undone():
    home = Household()
    home.feed("lamp 1", "tank", celsius=freezer(450))
    assert home.order("mute", "lamp*", seconds=inf) == "muted forever"
    home.restart()
    home.feed("lamp 1", "lamp 2", "tank", celsius=np.r_[freezer(450), [5] * 5])
    home.wait(400 * DAY)
    assert {event.source for event in home.events if event.type == "anomaly"} == {"tank"}
    mutes = {source.source: source.muted_until for source in describe(home.engine).sources}
    assert mutes == {"lamp 1": "forever", "lamp 2": "forever", "tank": None}
    home.order("mute", "*", seconds=0)
    assert home.wait(2 * HOUR) == ["silent"]
    assert home.events[-1].members == ["lamp 1", "lamp 2", "tank"]
    assert home.feed("lamp 3", smoke=[1]) == ["alarm"]


def test_a_wildcard_mutes_browsing_clients_by_their_public_names():
    home = Household(kind="browsing", names={"pc": "guest pc"})
    home.order("mute", "guest*", seconds=5 * DAY)
    assert home.browse(72, 40, range(12)) + home.browse(0.25, 4000, range(1)) == []
    assert home.browse(72, 40, range(12)) + home.browse(0.25, 4000, range(1)) == ["flood"]


STEPS = st.one_of(
    st.tuples(st.just("feed"), st.sampled_from([-18, -13, -5, 40]), st.sampled_from([1, 3, 70])),
    st.tuples(st.just("wait"), st.sampled_from([60, HOUR, 3 * DAY])),
    st.tuples(st.just("order"), st.sampled_from(["false-alarm", "accept", "freeze", "resume"])),
    st.tuples(st.just("mute"), st.sampled_from(["device", "*"]), st.sampled_from([0, HOUR, inf])),
    st.tuples(
        st.just("configure"),
        st.sampled_from(
            [
                *({}, limit(), limit(-14, "0s")),
                *({"*": {"ignore": True}}, {"*": {"ignore_fields": ["celsius"]}} | limit()),
            ]
        ),
    ),
)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=10, max_size=25))
def test_any_mix_of_answers_and_rules_goes_on_exactly_after_restarts(steps):
    steady, restarted = homes = Household(), Household()
    for home in homes:
        home.feed(celsius=freezer(270))
        for step, *how in steps:
            if step == "feed":
                home.feed(celsius=[how[0]] * how[1])
            elif step == "mute":
                with suppress(UserError):
                    home.order("mute", how[0], seconds=how[1])
            else:
                with suppress(UserError):
                    getattr(home, step)(*how)
            if home is restarted:
                home.restart()
    assert steady.events == restarted.events
    assert not steady.engine.counts["sources_quarantined"]
    last = {event.incident: event.type for event in steady.events if event.incident}
    still_open = [number for number, kind in last.items() if kind == "anomaly"]
    assert still_open == [each.number for each in steady.stream.incidents.open.values()]
