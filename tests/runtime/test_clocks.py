"""No source's clock, and no history's, does harm to another source."""

import random
import time
from datetime import UTC, datetime

import pytest

from edgeclust.errors import UserError
from edgeclust.formats.recordings import ReadOptions, Recording, line
from edgeclust.records import Message
from edgeclust.runtime.replay import engines
from tests.devices import START
from tests.plant import DAY, HOUR, MINUTE, Live, broken, named, settings, steady, table
from tests.rig import cli
from tests.simulation import read_status

FIVE = [f"d{n}" for n in range(5)]
KEYED = settings(key="device")
YEAR = 365 * DAY


def replayed(folder, *texts, state=None):
    """The events, and the replay."""
    paths = [folder / f"{n}.csv" for n in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)

    def run(replay):
        replay.on_event.append((events := []).append)
        replay.run(Recording(paths, KEYED.streams["home"], ReadOptions()))
        return events, replay

    if state is None:
        return run(engines.temporary(KEYED, "home"))
    with engines.persistent(KEYED, "home", state) as replay:
        return run(replay)


def told(events):
    """Whichever of the sources came first within an instant."""
    return sorted((event.time, event.source, event.type, event.message) for event in events)


def silent(events):
    return named(events, "anomaly", "silent")


@pytest.mark.parametrize("at", [None, START + YEAR], ids=["in real time", "in a rush"])
@pytest.mark.parametrize("lasts", [1, 100])
@pytest.mark.parametrize("skew", [2 * HOUR, -2 * HOUR])
def test_a_wrong_clock_silences_no_one_and_hides_no_silence(tmp_path, at, lasts, skew):
    live = Live(tmp_path / "state.db", settings(time="ts"), at or START)
    live.hear(steady(FIVE, 0, 3 * DAY), at=at)
    for turn in range(100):
        now = 3 * DAY + turn * 10 * MINUTE
        live.hear(steady(FIVE[:1], now, now + 1), at=at, skew=skew * (turn < lasts))
        live.hear(steady(FIVE[1 : 5 if turn < 50 else 4], now, now + 1), at=at)
        assert silent(live.events) == ["d4"] * (turn >= 53) or turn in (52, 53)
    assert silent(live.events) == ["d4"]


def test_clocks_that_go_forward_together_silence_no_one(tmp_path):
    live = Live(tmp_path / "state.db", settings(time="ts"))
    for reading in steady(FIVE, 0, 4 * DAY):
        summer = reading.source < "d3" and reading.time > START + 3 * DAY
        live.hear([reading], skew=HOUR * summer)
    assert silent(live.events) == []


@pytest.mark.parametrize("how", ["table", "live", "in a rush"])
def test_one_source_is_enough_to_show_another_s_silence(tmp_path, how):
    readings = [*steady(["a", "b"], 0, 3 * DAY), *steady(["b"], 3 * DAY, 3 * DAY + HOUR)]
    if how == "table":
        events, _ = replayed(tmp_path, table(readings))
    else:
        at = START + YEAR if how == "in a rush" else None
        live = Live(tmp_path / "state.db", settings(time="ts"), at or START)
        live.hear(readings, at=at)
        events = live.events
    [alert] = [event for event in events if event.reason == "silent"]
    assert (alert.source, alert.time) == ("a", "2026-01-08T00:30:00Z")


@pytest.mark.parametrize(("years", "row"), [(1, 0), (36, 1500), (-1, 1500), (-10, -1)])
def test_a_mistyped_year_is_a_counted_skip(tmp_path, years, row):
    readings = list(steady(FIVE, 0, 3 * DAY))
    readings[row].time += years * YEAR
    events, replay = replayed(tmp_path, table(readings))
    assert replay.skipped == {"bad-time": 1}
    assert not silent(events) + named(events, "source_gone")


@pytest.mark.parametrize(
    "days", [range(0, 9000, 365), [*range(100), *range(400, 420)]], ids=["yearly", "a long pause"]
)
def test_sparse_rows_are_no_strays(tmp_path, days):
    readings = (r for day in days for r in steady(FIVE, day * DAY, day * DAY + 1))
    assert replayed(tmp_path, table(readings))[1].records == 5 * len(days)


def test_a_wrong_time_in_a_recording_harms_no_one():
    replay = engines.temporary(settings(), "home")
    replay.on_event.append((events := []).append)
    messages = [Message(r.time, r.source, b"%f" % r.values[0]) for r in steady(FIVE, 0, 4 * DAY)]
    messages[2500].time += YEAR
    replay.run((row, message, None) for row, message in enumerate(messages))
    assert not silent(events) + named(events, "source_gone")


@pytest.mark.parametrize("disorder", ["blocks", "shuffled"])
def test_an_unsorted_table_gives_the_sorted_one_s_result(tmp_path, disorder):
    readings = [*steady("ab", 0, 4 * DAY), *(broken("a", 4 * DAY + n) for n in (0, 10 * MINUTE))]
    expected, _ = replayed(tmp_path, table(readings))
    readings = readings[400:800] + readings[:400] + readings[800:]
    if disorder == "shuffled":
        random.Random(0).shuffle(readings)
    assert told(replayed(tmp_path, table(readings))[0]) == told(expected)
    assert named(expected, "anomaly")


@pytest.mark.parametrize("runs", ["one table", "two files", "two runs", "a recording"])
def test_a_history_that_ends_later_deletes_no_model(tmp_path, runs):
    state = tmp_path / "state.db"
    early, late = list(steady(["a"], 0, 4 * DAY)), list(steady(["b"], 0, 48 * DAY, every=HOUR))
    if runs == "one table":
        replayed(tmp_path, table(early + late), state=state)
    elif runs == "two files":
        assert not silent(replayed(tmp_path, table(early), table(late), state=state)[0])
    else:
        replayed(tmp_path, table(early), state=state)
        recorded = b"".join(line(Message(r.time, r.source, b"%f" % r.values[0])) for r in late)
        second = table(late) if runs == "two runs" else '{"resume":true}\n' + recorded.decode()
        assert not silent(replayed(tmp_path, second, state=state)[0])
    assert {s.source: s.warm_up for s in read_status(state).sources} == {"a": 1, "b": 1}


@pytest.mark.parametrize("clock", [None, "ts"])
def test_an_older_history_delays_no_silence(tmp_path, clock):
    state = tmp_path / "state.db"
    replayed(tmp_path, table(steady(["a"], 20 * DAY, 24 * DAY)), state=state)
    replayed(tmp_path, table(steady(["b"], 0, 4 * DAY)), state=state)
    live = Live(state, settings(time=clock), START + 25 * DAY)
    live.hear(steady(["b"], 25 * DAY, 25 * DAY + HOUR))
    assert silent(live.events) == ["a"]


@pytest.mark.parametrize("clock", [None, "ts"])
def test_a_mute_on_a_stopped_daemon_counts_from_now(tmp_path, clock):
    state, now = tmp_path / "state.db", int(time.time()) - START
    live = Live(state, settings(time=clock), START + now - 4 * DAY)
    live.hear(steady(["a", "b"], now - 4 * DAY, now - DAY))
    live.stop()
    cli("mute", "a", "2h", "--state", state)
    until = read_status(state).sources[0].muted_until
    assert (datetime.fromisoformat(until) - datetime.now(UTC)).total_seconds() > 2 * HOUR - MINUTE
    live = Live(state, settings(time=clock), START + now)
    live.hear(broken(source, now + n) for n in (0, 10 * MINUTE) for source in "ab")
    assert named(live.events, "anomaly") == ["b"]


def test_a_source_that_changes_its_unit_is_an_error_among_others_too(tmp_path):
    rows = "time,device,power\n0,a,900 W\n0,b,2 kW\n60,a,800 W\n60,b,3 kW\n"
    assert replayed(tmp_path, rows)[1].records == 4
    with pytest.raises(UserError, match="mixes W and kW"):
        replayed(tmp_path, rows + "120,a,1.2 kW\n")
