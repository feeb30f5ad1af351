"""The report as its reader meets it, in a browser on a desktop and on a phone."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgeclust import config
from edgeclust.engine.engine_status import SourceReport, Status, StreamReport, describe
from edgeclust.engine.model import Verdict
from edgeclust.evaluation.quality import Quality
from edgeclust.evaluation.report import History, draw
from edgeclust.events import Event, timestamp
from edgeclust.records import Reading, Visit
from edgeclust.runtime.replay import engines

MINUTE, HOUR, DAY = 60, 3600, 86400
BERLIN = ZoneInfo("Europe/Berlin")
END = datetime(2026, 3, 29, 12, tzinfo=BERLIN).timestamp()
"""The clocks went forward that night."""
BLIPS, BROKEN = [f"blip{n}" for n in range(5)], [f"broken{n}" for n in range(3)]
ROOMS = ["attic", "hall", "study"]


def sensor(name, minutes, faults=(), fields=("level",), until=END):
    """Rows of a reading a minute. A fault is minutes before the end, length, field and size."""
    values = np.random.default_rng(list(name.encode())).uniform(19, 21, (minutes, len(fields)))
    labels = np.zeros(minutes, int)
    for before, length, field, size in faults:
        values[minutes - before :][:length, field] += size
        labels[minutes - before :][:length] = 1
    for minute, row in enumerate(values.round(2).tolist()):
        yield Reading(name, until - MINUTE * (minutes - minute), fields, row), str(labels[minute])


def rooms():
    rng, times = np.random.default_rng(0), np.arange(END - 6 * DAY, END, 10 * MINUTE)
    weather = np.sin(times * 2 * np.pi / DAY) + rng.normal(0, 0.1, len(times)).cumsum()
    for level, room in enumerate(ROOMS):
        values = (weather + 15 + 3 * level + rng.normal(0, 0.05, len(times))).round(1)
        for time, value in zip(times.tolist(), values.tolist(), strict=True):
            yield Reading(room, time, ("temperature",), [value]), "0"


def replayed(path, *sources, events=()):
    streams = {"s": {"topics": ["#"], "timezone": BERLIN.key}}
    replay = engines.temporary(config.convert({"streams": streams}, config.Config), "s")
    history, quality = History(replay.engine), Quality()
    replay.observers += history, quality
    replay.on_event.append(history.event)
    rows = sorted((row for source in sources for row in source), key=lambda row: row[0].time)
    replay.run((number, *row) for number, row in enumerate(rows))
    for each in events:
        history.event(each)
    path.write_text(draw("test", describe(replay.engine), history, quality, BERLIN.key))
    return path


def event(kind, source, time, message="", **details):
    where = {"stream": "s", "source": source, "time": timestamp(time)}
    return Event(id="", type=kind, message=message, **where, **details)


def status_of(names, kind="sensor", **details):
    last = timestamp(END)
    sources = [SourceReport(stream="s", source=n, last_message=last, **details) for n in names]
    stream = StreamReport(name="s", kind=kind, algorithm="", records=0, memory=0)
    return Status(streams=[stream], sources=sources, set_aside=[], memory={}, pages={}, counters={})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def house(folder):
    rack = [(900, 21, 7, 30), (700, 11, 7, 30)]
    return replayed(
        folder / "house.html",
        *(sensor(name, 900, [(300, 2, 0, 1e4)]) for name in BLIPS),
        *(sensor(name, 1200, [(90, 90, 0, 15)]) for name in BROKEN),
        sensor("brief", 1200, [(240, 7, 0, 50)]),
        sensor("just-now", 1200, [(40, 7, 0, 50)]),
        sensor("rack", 1800, rack, tuple(f"probe{letter}" for letter in "abcdefgh")),
        sensor("unharmed", 1200, [(100, 5, 0, 0)]),
        sensor("newcomer", 100),
        rooms(),
        events=[event("notice", "hall", END - DAY, "a little warm for the hour")],
    )


@pytest.fixture(scope="module")
def nursery(folder):
    return replayed(folder / "nursery.html", *(sensor(f"s{n}", 20) for n in range(50)))


@pytest.fixture(scope="module")
def office(folder):
    """59 groups of one, of which the first moves twice. No verdict agrees with the events."""
    history, names = History(), [f"client-{n}" for n in range(59)]
    for group, name in enumerate(names):
        for time in END - DAY, END:
            history.record(0, "s", Visit(name, time, "x"), Verdict(name, 99, progress=1), None)
        formed = {"cluster": group, "joined": [name]}
        history.event(event("cluster_new", "group", END - 23 * HOUR, "formed", **formed))
    for hours, old, new in (16, 0, 7), (8, 7, 30):
        message, where = f"client-0 moved from group {old} to group {new}", {"cluster": new}
        history.event(
            event("entity_moved", "client-0", END - hours * HOUR, message, others=[old], **where)
        )
    status, pair = status_of(names, "browsing"), {"height": 0.5, "children": [7, 30]}
    status.streams[0].details = {"hierarchy": {"height": 0.9, "children": [pair, 5, 99]}}
    (path := folder / "office.html").write_text(draw("", status, history))
    return path


@pytest.fixture(scope="module")
def estate(folder):
    history, names = History(), [f"meter-{n}" for n in range(1000)]
    for name in names:
        for time in range(8):
            reading = Reading(name, END + time, ("x",), [time % 3.0])
            history.record(0, "s", reading, Verdict(name, progress=1), None)
    (path := folder / "estate.html").write_text(draw("", status_of(names, warm_up=1), history))
    return path


def source(page, name):
    return page.locator(f'.source[data-name="{name}"]')


def incident(page, name):
    return page.locator(f'#incidents [data-name="{name}"]')


def names_in(page, selector):
    return page.locator(f"{selector} > :visible").evaluate_all("l => l.map(e => e.dataset.name)")


def is_on_screen(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    across = box["x"] >= 0 and box["x"] + box["width"] <= screen["width"]
    return across and box["y"] >= -1 and box["y"] + box["height"] <= screen["height"]


def minutes_drawn(page, name):
    """The lengths of a source's red bands, read off its time axis."""
    section = source(page, name)
    ticks = section.locator(".axis .tick").evaluate_all(
        "l => l.map(e => [e.textContent, +e.getAttribute('x')])"
    )
    clock = [(int(t[:2]) * HOUR + int(t[3:]) * MINUTE, x) for t, x in ticks if ":" in t]
    pace = (clock[1][0] - clock[0][0]) / (clock[1][1] - clock[0][1])
    bands = section.locator(".panel").first.locator("rect.trouble")
    return [
        round(pace * width / MINUTE)
        for width in bands.evaluate_all("l => l.map(e => e.width.baseVal.value)")
    ]


def test_lasted_and_the_red_band_leave_out_the_wait(house, visit):
    page = visit(house)
    page.click("#incidents + .more")
    for name, note in ("brief", ""), ("just-now", "calm again, but open"):
        lasted = incident(page, name).locator(".lasted").inner_text()
        minutes = int(re.fullmatch(rf"([6-9]) minutes\s*{note}", lasted)[1])
        incident(page, name).click()
        assert minutes_drawn(page, name) == [minutes]
    lasted = incident(page, "rack").locator(".lasted").inner_text()
    assert re.fullmatch(r"(29|3[0-3]) minutes in all, over 4 hours", lasted)


def test_the_headline_does_not_vouch_for_sources_that_are_warming_up(nursery, visit):
    page = visit(nursery)
    assert page.inner_text("h1") == "Too early to tell: all 50 sources are still warming up"
    assert re.fullmatch(r"Warming up \d+%", source(page, "s0").locator(".state").inner_text())


def test_open_incidents_come_first_and_each_heading_gives_the_state(house, visit):
    page = visit(house)
    assert "4 still open" in page.inner_text("h1")
    for listed in names_in(page, "#incidents"), names_in(page, "#sources"):
        assert (sorted(listed[:3]), listed[3]) == (BROKEN, "just-now")
    states = {"broken0": "In trouble", "just-now": "Calm again", "blip0": "Recovered"}
    for name, state in (states | {"unharmed": "Normal"}).items():
        assert source(page, name).locator("summary .state").inner_text() == state


def test_search_filters_and_sorting(house, visit):
    page = visit(house)
    page.fill("#search", "BLIP")
    assert sorted(names_in(page, "#incidents")) == sorted(names_in(page, "#sources")) == BLIPS
    page.fill("#search", "no such thing")
    assert page.get_by_text("Nothing matches").count() == 2
    page.get_by_role("button", name="1 warming up").click()
    assert names_in(page, "#sources") == ["newcomer"]
    page.get_by_role("button", name="1 warming up").click()
    page.select_option("[data-sorts=sources]", "name")
    assert names_in(page, "#sources")[:7] == ["attic", *BLIPS, "brief"]
    page.select_option("[data-sorts=incidents]", label="highest score")
    assert sorted(names_in(page, "#incidents")[:5]) == BLIPS


def test_an_incident_fits_the_screen_and_gives_the_sites_time(house, visit):
    page = visit(house)
    row = incident(page, "broken0")
    row.scroll_into_view_if_needed()
    assert all(is_on_screen(row.locator(part)) for part in (".who", ".what", ".began", ".lasted"))
    assert row.locator(".began").inner_text() == "Sun 29 Mar 2026, 10:31"
    assert "Times are in Europe/Berlin" in page.inner_text("header")
    ticks = (
        source(page, "broken0")
        .locator(".axis .tick")
        .evaluate_all("l => Object.fromEntries(l.map(e => [e.textContent, +e.getAttribute('x')]))")
    )
    evening, night = ticks["00:00"] - ticks["18:00"], ticks["06:00"] - ticks["00:00"]
    assert night / evening == pytest.approx(5 / 6, abs=0.01)


def test_a_finger_scrolls_over_a_chart_and_a_mouse_zooms_it(house, visit):
    page = visit(house)
    section = page.locator(".source").first
    chart, axis = section.locator("[data-field]"), section.locator(".axis")
    chart.evaluate("chart => chart.scrollIntoView({ block: 'center' })")
    box, before, top = chart.bounding_box(), axis.text_content(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if page.viewport_size["width"] < 500:
        touch = page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
            points = [{"x": x + 10 * step, "y": y - 30 * step}] * (kind != "touchEnd")
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function(f"() => scrollY > {top + 50}")
        assert axis.text_content() == before
        section.get_by_title("Zoom in").click()
    else:
        page.mouse.move(x, y)
        assert "expected" in page.inner_text("#tip")
        page.mouse.down()
        page.mouse.move(x + 100, y)
        page.mouse.up()
    assert axis.text_content() != before
    section.get_by_title("Show all of it").click()
    assert axis.text_content() == before


def test_a_row_a_bar_and_a_badge_each_bring_the_blamed_field_and_the_time_on_screen(house, visit):
    page = visit(house)
    number = page.locator("#incidents li", has_text="probeh").get_attribute("data-incident")
    rack = source(page, "rack")
    for mark in "#incidents {}", "[data-chart=overview] {} rect", ".axis {}":
        page.locator(mark.format(f'[data-incident="{number}"]')).first.click()
        assert "probeh is" in rack.locator(".controls").inner_text()
        assert is_on_screen(rack.locator("[data-field=probeh]"))
        assert is_on_screen(rack.locator(".axis"))
        assert minutes_drawn(page, "rack") == pytest.approx([20, 10], abs=1)
        rack.get_by_title("Show all of it").click()


def test_a_long_list_says_that_there_is_more_and_prints_whole(house, visit):
    page = visit(house)
    rows = page.locator("#incidents li")
    assert len(names_in(page, "#incidents")) == 10 < rows.count()
    assert page.inner_text("#incidents + .more") == f"Show {rows.count() - 10} more"
    is_cut = "e => getComputedStyle(e).overflow != 'visible' && e.scrollHeight > e.clientHeight"
    assert not page.locator("section :not(svg, select)").evaluate_all(f"l => l.some({is_cut})")
    page.emulate_media(media="print")
    printed = len(names_in(page, "#incidents"))
    page.emulate_media(media="null")
    page.click("#incidents + .more")
    assert printed == len(names_in(page, "#incidents")) == rows.count()


def shares_of(page):
    """The total of each list of modes or groups."""
    texts = "l => l.map(e => [...e.querySelectorAll('.number')].map(n => n.textContent))"
    lists = page.locator(".modes").evaluate_all(texts)
    return {round(sum(float(share[:-1]) for share in shares), 6) for shares in lists}


def test_mode_shares_add_up(house, visit):
    assert shares_of(visit(house)) == {100}


def test_group_bars_follow_the_listed_moves_and_no_colour_means_two_groups(office, visit):
    page = visit(office)
    stays = page.locator(".stay").evaluate_all(
        "l => l.map(e => [e.parentNode.dataset.client, +e.dataset.group, e.getAttribute('fill')])"
    )
    assert [group for client, group, _ in stays if client == "client-0"] == [-1, 0, 7, 30]
    assert page.locator('[data-client="client-0"] text').all_text_contents() == ["0", "7", "30"]
    moves = page.locator("[data-browsing] .log li").all_inner_texts()[:2]
    assert [re.findall(r"group (\d+)", move) for move in moves] == [["7", "30"], ["0", "7"]]
    assert "client-0, client-30" in page.locator(".modes li").first.inner_text()
    assert shares_of(page) == {100}
    leaves = page.locator("[data-chart=hierarchy] .name").all_text_contents()
    assert leaves == ["group 7", "group 30", "group 5"]
    fills = list({group: fill for _, group, fill in stays}.values())
    assert {fill for fill in fills if fills.count(fill) > 1} == {"#47515f"}  # the minor ones' grey


def test_labels_are_summed_up_in_a_sentence_and_each_measure_is_explained(house, visit):
    page = visit(house)
    assert page.inner_text("#faults") == "Caught 12 of 13 labelled faults, 60 seconds late."
    measures = [text.split("\n") for text in page.locator(".measures li").all_inner_texts()]
    assert len(measures) == 18 and all(len(meaning.split()) > 5 for *_, meaning in measures)
    source(page, "unharmed").locator("summary").click()
    source(page, "unharmed").locator("rect.missed").wait_for()


def test_the_expected_band_notices_and_peers_are_drawn(house, visit):
    page = visit(house)
    chart = source(page, "broken0").locator("[data-field]")
    band, bad, good = (
        chart.locator(mark).last.bounding_box()
        for mark in ("path.expected", "path.anomalous", "path[stroke='#2b7bba']")
    )
    assert bad["y"] + bad["height"] < band["y"] < good["y"] + good["height"]
    hall = source(page, "hall")
    hall.locator("summary").click()
    hall.locator("path.notice").last.click()
    assert "a little warm for the hour" in page.inner_text("#tip")
    assert "a little warm for the hour" in hall.inner_text()
    assert hall.locator("path.peer").count() == 2
    assert "moves with that of attic, study" in hall.inner_text()


def test_an_older_browser_draws_the_charts_or_says_why_not(house, tab, folder):
    newer = "Map.groupBy, Object.groupBy, Array.prototype.at, Array.prototype.toSorted"
    for lacking, can_draw in (newer, True), ("Array.prototype.flatMap", False):
        removal = "".join(f"delete {name};" for name in lacking.split(","))
        older = house.read_text().replace("<body>", f"<body><script>{removal}</script>")
        (path := folder / "older.html").write_text(older)
        tab.goto(path.as_uri())
        drawn, failure = tab.evaluate("['drawn' in document.body.dataset, failure.innerText]")
        assert (drawn, "could not draw the charts" in failure) == (can_draw, not can_draw)


@pytest.mark.parametrize("tab", ["desktop"], indirect=True, scope="module")
def test_of_a_thousand_sources_only_those_asked_for_are_drawn(estate, visit):
    page = visit(estate)
    assert page.locator("[data-field]").count() == 1
    page.fill("#search", "meter-999")
    source(page, "meter-999").locator("summary").click()
    source(page, "meter-999").locator("[data-field]").wait_for()
