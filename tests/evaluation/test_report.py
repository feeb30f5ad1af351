import json
import re

import numpy as np
import pytest

from edgeclust.engine.engine_status import Status, StreamReport
from edgeclust.engine.model import Verdict
from edgeclust.evaluation.report import History, draw, html_page
from edgeclust.evaluation.report import history as ceilings
from edgeclust.evaluation.report.trace import POINTS_PER_BUCKET, TIME, VALUE, Trace
from edgeclust.events import Event, timestamp
from edgeclust.records import Reading, Visit
from tests.devices import START, fridge
from tests.rig import ENVIRONMENT, cli, json_lines

SOURCE = "</script><img src=x><b>&amp;"
FIELD = "<i>power</i> %{x}"
BROWSING = ("--entity", "client", "--value", "site")


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def status(kind="sensor"):
    stream = StreamReport(name="s", kind=kind, algorithm="", records=0, memory=0)
    return Status(streams=[stream], sources=[], set_aside=[], memory={}, pages={}, counters={})


def alert(number, source="a", message="odd", score=2.0):
    where = {"stream": "s", "source": source, "time": timestamp(START + number)}
    return Event(id="", type="anomaly", incident=number, score=score, message=message, **where)


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    """A folder with the report, events and state of a replay in which a fridge fails."""
    folder, fault = tmp_path_factory.mktemp("kitchen"), range(3500, 3560)
    rows = [f"timestamp,device,{FIELD},volts,broken"]
    for minute, (_, sent) in enumerate(fridge(4000, fault=fault)):
        rows.append(f"{sent['ts']},{SOURCE},{sent['power']},{sent['volts']},{minute in fault:d}")
        rows.append(f"{sent['ts']},lamp,{minute // 30 % 2 * 40},,0")
    (folder / "in.csv").write_text("\n".join(rows))
    options = "--key device --label broken --report run.html --state state.db"
    options += " --set streams.default.timezone=UTC"
    (folder / "events.jsonl").write_text(
        cli("replay", "in.csv", *options.split(), cwd=folder).stdout
    )
    cli("status", "--state", "state.db", "--report", "status.html", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """Two groups of clients, one of which loses a member to the other."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("visits") / "visits.csv"
    rows = ["timestamp,client,site"]
    for step in range(12_000):
        client = step % 6
        taste = "news" if client < 3 and (client or step < 4000) else "games"
        rows.append(f"{START + step},192.0.2.{client},{taste}{rng.integers(20)}.example")
    path.write_text("\n".join(rows))
    return path


@pytest.fixture(scope="module")
def browsed(visits):
    """The events of a replay of the visits, its report, and that of its state."""
    state, run, later = (
        ("--state", visits.with_name("s.db")),
        *map(visits.with_name, ("a.html", "b.html")),
    )
    events = json_lines(cli("replay", visits, *BROWSING, *state, "--report", run).stdout)
    cli("status", *state, "--report", later)
    return events, run, later


def test_thinning_keeps_peaks_anomalies_and_the_start_of_an_incident():
    values = np.random.default_rng(0).normal(size=50_000)
    values[[123, 31_000]] = 50, -50
    trace = Trace()
    for index, value in enumerate(values.tolist()):
        trace.add(Reading("a", index, ("x",), [value]), Verdict("a", anomalous=index == 777))
        if index == 20_003:
            trace.note_onset()
        if index % 1000 == 999:
            trace.settle(100)
            assert max(map(len, trace.series)) <= POINTS_PER_BUCKET * 100
    points = trace.thinned(trace.fields["x"], 100)
    times = points[:, TIME].astype(int)
    assert {123, 31_000, 777, *range(20_004 - 32, 20_003 + 32)} <= set(times)
    assert (points[:, VALUE] == values[times]).all()
    assert set(values[: 97 * 512].reshape(-1, 512).max(axis=1)) <= set(points[:, VALUE])


def test_a_field_may_arrive_late():
    history = History()
    for time in range(100):
        names = ("x", "y")[: 1 + (time >= 60)]
        reading = Reading("a", time, names, [time % 3.0] * len(names))
        history.record(time, "s", reading, Verdict("a"), None)
    (source,) = data_of(draw("", status(), history))["sources"]
    assert [(p["name"], len(p["times"])) for p in source["panels"]] == [("x", 100), ("y", 40)]


def test_past_the_ceilings_the_worst_incidents_stay_and_the_page_fits():
    history = History()
    for number in range(3 * ceilings.MOST_INCIDENTS):
        source = f"{number % 1200:<<200}"
        reading, verdict = Reading(source, START, ("x",), [1.0]), Verdict(source, score=2)
        history.record(number, "s", reading, verdict, None)
        history.event(alert(number, source, "<" * 500, score=99 if number == 5 else 2))
    assert len(history.traces) == ceilings.MOST_TRACES
    assert len(history.incidents) <= ceilings.MOST_INCIDENTS
    html = draw("", status(), history)
    assert len(html.encode()) <= html_page.MOST_BYTES < 10**7
    assert "6,000 incidents" in html
    data = data_of(html)
    assert data["incidents"][data["sources"][0]["incidents"][0] - 1]["score"] == 99


def test_a_visit_with_no_verdict_leaves_no_address():
    history = History()
    history.record(1, "s", Visit("192.0.2.7", START, "news.example"), None, None)
    assert "192.0.2.7" not in draw("", status("browsing"), history)


@pytest.mark.parametrize("tab", ["desktop"], indirect=True, scope="module")
def test_the_page_tells_what_went_wrong_and_shows_names_as_text(kitchen, visit):
    events = json_lines((kitchen / "events.jsonl").read_text())
    fault = next(e for e in events if e["type"] == "anomaly" and e["source"] == SOURCE)
    page = visit(kitchen / "run.html")
    row = page.locator("#incidents li", has_text=SOURCE).first
    assert fault["message"] in row.inner_text() and fault["time"][11:16] in row.inner_text()
    assert page.locator(".source h3").first.inner_text() == SOURCE
    assert page.locator("img").count() == 0
    assert page.locator("[data-chart=overview] .name").first.get_attribute("data-tip") == SOURCE
    assert page.locator(".panel h4").first.inner_text().startswith(FIELD)

    row.click()
    assert fault["message"] in page.locator(".controls").first.inner_text()
    start, end = page.evaluate("page.sources[0].view")
    assert START + 3000 * 60 < start < START + 3500 * 60 < end < START + 3780 * 60


def test_status_draws_what_a_state_file_knows(kitchen, visit):
    run, later = (data_of((kitchen / name).read_text()) for name in ("run.html", "status.html"))
    assert later["incidents"][0]["bouts"] == run["incidents"][0]["bouts"]
    page = visit(kitchen / "status.html")
    page.locator("#incidents li").first.click()
    chart = page.locator("[data-field]").first
    drawn = ("path.range", "path.expected", "rect.trouble", "circle.ring")
    assert all(chart.locator(mark).first.is_visible() for mark in drawn)
    assert "recent incident" in page.locator("h1").inner_text()
    assert page.locator(".source h3").all_inner_texts() == [SOURCE, "lamp"]


def test_an_incident_from_an_earlier_replay_is_followed_to_its_end(kitchen, tmp_path):
    heading, *rows = (kitchen / "in.csv").read_text().splitlines()
    for part in rows[: 2 * 3530], rows[2 * 3530 :]:
        (tmp_path / "in.csv").write_text("\n".join([heading, *part]))
        options = "in.csv --key device --ignore broken --state s.db --report run.html"
        cli("replay", *options.split(), cwd=tmp_path)
    whole, resumed = (data_of((at / "run.html").read_text()) for at in (kitchen, tmp_path))
    assert resumed["incidents"][0]["bouts"] == whole["incidents"][0]["bouts"]


def test_a_report_cannot_replace_the_state_file(kitchen):
    cli("status", "--state", "state.db", "--report", "state.db", cwd=kitchen, expect=2)


@pytest.mark.parametrize("tab", ["desktop"], indirect=True, scope="module")
def test_browsing_shows_groups_and_moves_but_no_address_or_site(browsed, visit):
    events, run, later = browsed
    for html in run.read_text(), later.read_text():
        assert "client-1" in html and not re.search(r"192\.0\.2|(news|games)\d", html)
    page = visit(run)
    assert page.locator("[data-client]").count() == 6
    changes = [event["message"] for event in events if "cluster" in event]
    assert changes and all(message in page.text_content("[data-browsing]") for message in changes)


def test_a_stream_that_reveals_its_clients_has_them_named(visits, tmp_path):
    reveal = "--set", "streams.default.reveal=true"
    cli("replay", visits, *BROWSING, *reveal, "--report", tmp_path / "a.html")
    assert "192.0.2.5" in (tmp_path / "a.html").read_text()


def test_a_plain_replay_loads_none_of_this(kitchen, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPROFILEIMPORTTIME", "1")
    loaded = cli("replay", kitchen / "in.csv", "--key", "device").stderr
    assert "edgeclust.runtime.replay.loop" in loaded
    assert not re.search("edgeclust.evaluation|jinja2|optuna|paho", loaded)
