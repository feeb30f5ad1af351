"""Simulated devices, as (topic, payload) pairs whose payloads carry their own time."""

import random

from edgeclust.records import Reading

START = 1767571200
TIMED = '[streams.home]\ntopics = ["home/#"]\ntime = "ts"\n'


def fridge(minutes, *, fault=range(0), seed=0, topic="home/fridge"):
    """A compressor that cycles. During `fault` it draws far too much."""
    rng = random.Random(seed)
    running, left = False, 0
    for minute in range(minutes):
        if not left:
            running = not running
            left = rng.randint(15, 25) if running else rng.randint(25, 40)
        left -= 1
        watts = rng.gauss(90, 3) if running else rng.gauss(1.2, 0.1)
        if minute in fault:
            watts = rng.gauss(412, 5)
        volts = rng.gauss(230, 1)
        yield topic, {"ts": START + 60 * minute, "power": round(watts, 1), "volts": round(volts, 1)}


def readings(pairs):
    for topic, payload in pairs:
        numbers = {name: float(value) for name, value in payload.items() if name != "ts"}
        yield Reading(topic, float(payload["ts"]), tuple(numbers), list(numbers.values()))


def interleave(*devices):
    return sorted((pair for device in devices for pair in device), key=lambda pair: pair[1]["ts"])
