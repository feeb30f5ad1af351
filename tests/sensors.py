"""Drives one sensor model and its incidents as a stream would, on simulated devices."""

import numpy as np

from edgeclust import config
from edgeclust.engine.incidents import Incidents
from edgeclust.engine.model import Context
from edgeclust.engine.sensor import Sensor
from edgeclust.records import Reading
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START

MINUTE, HOUR, DAY = 60, 3600, 86400


class Bench:
    def __init__(self, every=MINUTE, **settings):
        self.every, self.events, self.verdicts = every, [], []
        self.context = Context("home", self.events)
        self.context.time = float(START)
        self.sensor = Sensor(config.Stream(topics=("#",), **settings), ScratchPages(), 2**20)
        self.incidents = Incidents(self.context)
        self.rows = {}

    def feed(self, every=None, **fields):
        """Play the columns, and return the alerts and ends that they cause."""
        context, names, told = self.context, tuple(fields), len(self.events)
        for row, values in enumerate(np.column_stack([*fields.values()]).astype(float).tolist()):
            before = len(self.events)
            verdict = self.sensor.observe(Reading("device", context.time, names, values), context)
            if verdict.score >= 1 or self.incidents.open:
                self.incidents.follow(verdict, self.sensor)
            self.verdicts.append(verdict)
            self.rows |= {event.id: row for event in self.events[before:]}
            context.time += every or self.every
            context.now += every or self.every
            context.resumed = False
        return [event for event in self.events[told:] if event.type.startswith("anomaly")]

    def delay(self, event):
        """Seconds from the start of the columns that caused the event."""
        return self.rows[event.id] * self.every


def reasons(events):
    return [event.reason for event in events]


def noise(count, level=0.0, spread=1.0, seed=0):
    return np.random.default_rng([seed, count]).normal(level, spread, count)


def running(count, on=(15, 26), off=(25, 41), seed=0):
    rng = np.random.default_rng([seed, count])
    lengths = np.column_stack([rng.integers(*on, count), rng.integers(*off, count)]).ravel()
    return np.repeat(np.tile([True, False], count), lengths)[:count]


def watts(is_on, power=90):
    return np.where(is_on, noise(len(is_on), power, 3), noise(len(is_on), 1.2, 0.1)).round(1)


def freezer(count, period=45):
    return (-18 + 1.5 * np.sin(np.arange(count) * 2 * np.pi / period) + noise(count, 0, 0.1)).round(
        1
    )


def room(count, every):
    daily = np.sin(np.arange(count) * every * 2 * np.pi / DAY)
    return (20 + 2 * daily + noise(count, 0, 0.15)).round(1)
