"""Steady devices and a daemon in miniature whose clock is set by hand."""

import random

from edgeclust import config
from edgeclust.records import Reading
from edgeclust.runtime.live.consumer import Consumer
from edgeclust.runtime.live.source_states import SourceStates
from edgeclust.runtime.session import Session
from tests.devices import START
from tests.simulation import Node

MINUTE, HOUR, DAY = 60, 3600, 86400
NAMES = ("temperature", "humidity", "pressure")


def steady(sources, start, end, every=10 * MINUTE):
    """Readings in time order. `start` and `end` count from `START`."""
    rng = random.Random(start)
    for time in range(START + start, START + end, every):
        for source in sources:
            values = [round(level + rng.uniform(-1, 1), 2) for level in (20, 50, 1000)]
            yield Reading(source, float(time), NAMES, values)


def broken(source, time):
    return Reading(source, float(START + time), NAMES, [900.0, 50.0, 1000.0])


def table(readings):
    rows = (f"{r.time:.0f},{r.source},{','.join(map(str, r.values))}\n" for r in readings)
    return f"time,device,{','.join(NAMES)}\n" + "".join(rows)


def named(events, kind, reason=None):
    return [e.source for e in events if e.type == kind and reason in (None, e.reason)]


def settings(limits=None, **stream):
    streams = {"home": {"topics": ["#"], **stream}}
    return config.convert({"streams": streams, "limits": limits or {}}, config.Config)


class Live(Node):
    """It is its own clock, and ticks before each message as the live loop would have."""

    is_dated = True

    def __init__(self, path, settings, time=START):
        self.time, self.session = float(time), Session(path)
        self.session.configure(settings)
        self.events = self.session.engine.events
        self.consumer = Consumer(self.session, SourceStates(self.session.engine), self)
        self.consumer.resume()

    def now(self):
        return self.time

    def wait(self, until):
        self.time = float(until)
        self.consumer.tick()

    def reconnect(self, time):
        self.time = float(time)
        self.consumer.resume()

    def hear(self, readings, *, at=None, skew=0):
        """They arrive at their own times, or all `at` once. `skew` is the error of their clock."""
        for reading in readings:
            self.wait(reading.time if at is None else at)
            fields = dict(zip(reading.names, reading.values, strict=True))
            self.deliver([(reading.source, {"ts": reading.time + skew, **fields})])

    def stop(self):
        self.session.snapshot()
        self.crash()
