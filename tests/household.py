"""An engine that is fed by hand, answered as an operator would, and restarted at will."""

from datetime import datetime

import numpy as np

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.records import Command, Reading, Tick, Visit
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages
from tests.devices import START


class Household:
    """Each way of passing time returns the reasons of the alerts that it caused."""

    def __init__(self, every=60, rules=None, **stream):
        self.every, self.time, self.stream_settings = every, float(START), stream
        self.engine = Engine(ScratchPages())
        self.configure(rules or {})

    def configure(self, rules):
        streams = {"home": {"topics": ["#"], **self.stream_settings}}
        settings = config.convert({"streams": streams, "rules": rules}, config.Config)
        self.engine.configure(settings.streams, settings.limits)

    def feed(self, *sources, **fields):
        """Play the columns, from each of the sources."""
        told = len(self.events)
        for values in np.column_stack([*fields.values()]).astype(float).tolist():
            for source in sources or ["device"]:
                self.engine.feed("home", Reading(source, self.time, tuple(fields), list(values)))
            self.time += self.every
        return self.alerts(told)

    def browse(self, hours, hourly, sites):
        told, rng = len(self.events), np.random.default_rng(int(self.time))
        for offset in np.sort(rng.uniform(0, hours * 3600, round(hours * hourly))).tolist():
            site = f"site{sites[rng.integers(len(sites))]}.example"
            self.engine.feed("home", Visit("pc", self.time + offset, site))
        self.time += hours * 3600
        return self.alerts(told)

    def wait(self, seconds):
        told = len(self.events)
        self.time += seconds
        self.engine.feed("home", Tick(self.time))
        return self.alerts(told)

    def order(self, name, source="device", **arguments):
        return self.engine.feed("home", Command(name, source, self.time, arguments))

    def restart(self):
        """Go on with a new engine, which knows only what the old one saved."""
        old, self.engine = self.engine, Engine(self.engine.memory.pages)
        saved = pack(old.save())
        while old.memory.write_one():
            pass
        self.engine.restore(unpack(saved))
        self.events.extend(old.events)

    def alerts(self, since=0):
        return [event.reason for event in self.events[since:] if event.type == "anomaly"]

    @property
    def events(self):
        return self.engine.events

    @property
    def story(self):
        """Each alert and end, with its minute."""
        return [
            ((datetime.fromisoformat(event.time).timestamp() - START) / 60, event.reason)
            for event in self.events
            if event.type.startswith("anomaly")
        ]

    @property
    def stream(self):
        return self.engine.streams["home"]
