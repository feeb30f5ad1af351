"""The window against simulated brokers: none is starved, and a roomy one costs few commits."""

import random
from bisect import bisect_right
from itertools import accumulate
from math import inf

import pytest

from edgeclust.runtime.mqtt.window import HOLD_SECONDS, AckWindow

ROUND_TRIP, COMMIT = 0.002, 0.01


def roomy(owed):
    return 1000 - owed


def rabbitmq(owed):
    return 10 - owed


def hivemq(owed):
    return 0 if owed else 50


def steady(rate, seconds):
    return [number / rate for number in range(int(rate * seconds))]


def random_times(rate, seconds):
    rng = random.Random(0)
    return list(accumulate(rng.expovariate(rate) for _ in range(int(rate * seconds))))


def bursts(rate, seconds):
    return [time for time in steady(rate / 8, seconds) for _ in range(8)]


def deliver(published, room):
    """The delay of each message, and the number of commits."""
    window, now, delays, commits = AckWindow(), 0.0, [], 0
    while (sent := len(delays)) < len(published):
        next_message = published[sent] if room(len(window.owed)) else inf
        now = max(now, min(next_message, window.due))
        count = min(bisect_right(published, now) - sent, room(len(window.owed)))
        delays += [now - time for time in published[sent : sent + count]]
        window.owed += range(sent, sent + count)
        window.observe(now)
        if now >= window.due:
            next_message = published[min(len(delays), len(published) - 1)]
            is_waiting = room(len(window.owed)) and next_message <= now + COMMIT
            window.take(now if is_waiting else now + COMMIT)
            now, commits = now + COMMIT + ROUND_TRIP, commits + 1
    return delays, commits


@pytest.mark.parametrize("traffic", [steady, random_times, bursts])
@pytest.mark.parametrize("rate", [0.1, 0.3, 1, 5, 30])
def test_a_roomy_broker_costs_about_one_commit_for_each_hold(traffic, rate):
    seconds = 3000
    _, commits = deliver(traffic(rate, seconds), roomy)
    assert commits < 1.2 * seconds / HOLD_SECONDS


@pytest.mark.parametrize("traffic", [steady, random_times, bursts])
@pytest.mark.parametrize("rate", [5, 30, 100])
@pytest.mark.parametrize("broker", [rabbitmq, hivemq])
def test_a_small_window_is_never_starved(broker, traffic, rate):
    delays, _ = deliver(traffic(rate, 200), broker)
    assert max(delays) < 3


@pytest.mark.parametrize("broker", [rabbitmq, hivemq])
def test_a_rush_after_a_quiet_night_waits_one_hold_at_most(broker):
    night = steady(0.02, 10_000)
    delays, _ = deliver(night + [night[-1] + 1] * 1000, broker)
    assert max(delays) < HOLD_SECONDS + 10


def test_a_small_window_is_used_whole():
    published = steady(1, 3000)
    assert deliver(published, rabbitmq)[1] < 1.1 * len(published) / 10
