"""What the report says of a run, where no browser is needed to tell."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeclust.engine.model import Verdict
from edgeclust.engine.past import Interval
from edgeclust.evaluation.faults import Faults
from edgeclust.evaluation.report import History, draw
from edgeclust.evaluation.report.chart_data import stored_series
from edgeclust.evaluation.report.episodes import MOST_BOUTS
from edgeclust.evaluation.report.legend import ClusterView, apportion
from edgeclust.evaluation.report.trace import HIGH, LOW, Trace
from edgeclust.events import Field
from edgeclust.records import Reading
from tests.evaluation.test_report_page import DAY, END, HOUR, MINUTE, event, status_of


def troubled(minutes):
    """A source that is in trouble from END for so many minutes."""
    history = History()
    for minute in range(minutes + 1):
        hear(history, END + minute * MINUTE, 2.0)
        if not minute:
            history.event(event("anomaly", "a", END, incident=1, reason="outlier"))
    return history


def hear(history, time, score):
    history.record(0, "s", Reading("a", time, ("x",), [score]), Verdict("a", score=score), None)


@pytest.mark.parametrize("score_on_return", [0.0, 2.0])
def test_a_silence_is_not_part_of_the_trouble_before_it(score_on_return):
    history = troubled(7)
    hear(history, END + 12 * DAY, score_on_return)  # only this shows that time has passed
    history.event(event("anomaly_end", "a", END + HOUR, incident=1, reason="superseded"))
    history.event(event("anomaly", "a", END + HOUR, incident=2, reason="silent"))
    history.event(event("anomaly_end", "a", END + 12 * DAY, incident=2, reason="recovered"))
    history.finish(status_of("a"))
    lengths = [each.lasted for each in history.incidents.values()]
    assert lengths == [7 * MINUTE, 12 * DAY - 7 * MINUTE]


def test_bouts_past_the_ceiling_still_count():
    history = troubled(7)
    for day in range(1, 2 * MOST_BOUTS):
        for minute, score in enumerate((0.0, 2.0, 2.0, 0.0)):
            hear(history, END + day * DAY + minute * MINUTE, score)
    (incident,) = history.incidents.values()
    assert len(incident.bouts) == MOST_BOUTS
    assert incident.lasted == (7 + 2 * MOST_BOUTS - 1) * MINUTE


@pytest.mark.parametrize(
    ("states", "headline"),
    [
        ("", "Nothing has been heard yet"),
        ("w", "Too early to tell: the source is still warming up"),
        ("nnn", "No recent incidents on 3 sources"),
        ("nww", "No recent incidents on 1 source; 2 more still warming up"),
        ("nwu", "No recent incidents on 1 source; 2 more not being judged"),
        ("wu", "No source is being judged"),
    ],
)
def test_the_headline_counts_only_the_sources_that_are_judged(states, headline):
    status = status_of(map(str, range(len(states))))
    for source, state in zip(status.sources, states, strict=True):
        source.warm_up, source.unwatched = float(state != "w"), state == "u"
    assert re.search("<h1>(.*)</h1>", draw("", status, History()))[1] == headline


@pytest.mark.parametrize(
    ("labels", "verdicts", "summary"),
    [
        ("....", ".!..", "No record was labelled as a fault."),
        (".##.", "...!", "Caught 0 of 1 labelled fault."),
        (".##.", ".!..", "Caught 1 of 1 labelled fault, at once."),
        (
            "#.#.##.####",
            "ww!..!....!",
            "Caught 3 of 4 labelled faults, typically 5 minutes late and at worst 15 minutes late;"
            " 1 came during warm-up, when nothing is judged.",
        ),
    ],
)
def test_faults_are_counted_whole(labels, verdicts, summary):
    faults = Faults({"yes"})
    for step, (label, sign) in enumerate(zip(labels, verdicts, strict=True)):
        verdict = Verdict("a", anomalous=sign == "!", progress=sign != "w")
        faults.take("s", 5 * MINUTE * step, verdict, "yes" if label == "#" else "no")
        faults.take("s", 5 * MINUTE * step, Verdict("b", anomalous=True), "no")
    assert faults.summary() == summary


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=40))
def test_shares_add_up_and_stay_close(counts):
    modes = [ClusterView(id_, count, True) for id_, count in enumerate(counts[1:])]
    percents = [apportion(modes, {"rest": counts[0]})["rest"], *(mode.percent for mode in modes)]
    assert sum(percents) == pytest.approx(100)
    assert percents == pytest.approx([100 * count / sum(counts) for count in counts], abs=0.1)


def test_a_thinned_band_covers_what_was_expected():
    trace = Trace()
    for time in range(5000):
        trace.add(Reading("a", time, ("x",), [0.0]), Verdict("a"))
        trace.expect([Field("x", 0, (-time, 99 if time == 1234 else 1))])
        if time % 500 == 0:
            trace.settle(20)
    band = trace.band("x", 20)
    assert len(band) <= 20 and band[:, LOW].min() == -4999
    assert band[band[:, 0] <= 1234][-1, HIGH] == 99


def test_stored_intervals_are_joined_to_fit_but_not_across_a_pause():
    hours = [*range(10), *range(500, 600)]
    intervals = [Interval(h * HOUR, h * HOUR + 3540, -h, h, None) for h in hours]
    series = stored_series("x", intervals, 5)
    assert series.ranges[:2] == [(0, -9, 9), (9 * HOUR + 3540, -9, 9)]
    assert len(series.ranges) <= 8 and series.ranges[-1] == (599 * HOUR + 3540, -599, 599)
    assert not series.expected
