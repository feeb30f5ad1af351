"""Drives sensor models and their incidents as a stream would, on simulated devices."""

from collections import defaultdict

import numpy as np

from edgeclust import config
from edgeclust.detection.peer_groups import PeerGroups
from edgeclust.engine.alerts.incidents import Incidents
from edgeclust.engine.context import Context
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.records import Reading
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START

MINUTE, HOUR, DAY = 60, 3600, 86400


class Bench:
    def __init__(self, every=MINUTE, **settings):
        self.every, self.events, self.verdicts = every, [], []
        self.context = Context("home", self.events)
        self.context.time = float(START)
        self.settings = config.StreamConfig(topics=("#",), **settings)
        self.sensors = defaultdict(lambda: SensorModel(self.settings, ScratchPages(), 2**20))
        self.incidents = Incidents(self.context)
        self.rows = {}

    @property
    def sensor(self):
        return self.sensors["device"]

    def feed(self, every=None, **fields):
        """Play the columns, and return the alerts and ends that they cause."""
        return self.play({"device": fields}, every)

    def play(self, sources, every=None):
        """The same for several sources, each with its own columns."""
        context, told = self.context, len(self.events)
        names = {source: tuple(fields) for source, fields in sources.items()}
        tables = [np.column_stack([*each.values()]).astype(float) for each in sources.values()]
        for row, readings in enumerate(zip(*(table.tolist() for table in tables), strict=True)):
            before = len(self.events)
            for source, values in zip(sources, readings, strict=True):
                self.hear(Reading(source, context.time, names[source], values))
            self.rows |= {event.id: row for event in self.events[before:]}
            self.wait(every or self.every)
            context.resumed = False
        return [event for event in self.events[told:] if event.type.startswith("anomaly")]

    def hear(self, reading):
        sensor = self.sensors[reading.source]
        verdict = sensor.observe(reading, self.context)
        if verdict.score >= 1 or verdict.unusual or verdict.source in self.incidents.cases:
            self.incidents.follow(verdict, sensor)
        self.verdicts.append(verdict)

    def wait(self, seconds):
        self.context.time += seconds
        self.context.now += seconds

    def restart(self):
        """Go on with new objects, which know only what the old ones saved."""
        saved = {source: pack(sensor.save()) for source, sensor in self.sensors.items()}
        self.sensors.clear()
        for source, state in saved.items():
            self.sensors[source].restore(unpack(state))
        incidents, peer_groups = pack(self.incidents.save()), pack(self.context.peer_groups.save())
        self.incidents, self.context.peer_groups = Incidents(self.context), PeerGroups()
        self.incidents.restore(unpack(incidents))
        self.context.peer_groups.restore(unpack(peer_groups))

    @property
    def notices(self):
        return [event for event in self.events if event.type == "notice"]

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
    return np.repeat(np.tile([True, False], count), lengths.astype(np.intp))[:count]


def watts(is_on, power=90):
    return np.where(is_on, noise(len(is_on), power, 3), noise(len(is_on), 1.2, 0.1)).round(1)


def freezer(count, period=45):
    return (-18 + 1.5 * np.sin(np.arange(count) * 2 * np.pi / period) + noise(count, 0, 0.1)).round(
        1
    )


def room(count, every):
    daily = np.sin(np.arange(count) * every * 2 * np.pi / DAY)
    return (20 + 2 * daily + noise(count, 0, 0.15)).round(1)


def shifts(days, start=8):
    """Whether a machine is at work, in each quarter of an hour."""
    hours = np.arange(days * 96) / 4 % 24
    return (hours >= start) & (hours < start + 10)


def rooms(hours, count=5, seed=0):
    """Hourly temperatures of rooms that follow the same weather."""
    weather = np.convolve(noise(hours + 99, 0, 0.25, seed), 0.95 ** np.arange(100), "valid")
    shared = 20 + weather + np.sin(np.arange(hours) * 2 * np.pi / 24)
    return [shared + n / 2 + noise(hours, 0, 0.1, 100 * seed + n) for n in range(count)]
