"""Long runs in simulated time: bytes written in a day, and memory and file size over a year.

The daemon's own loop runs against a real file; only its clock and its broker are stand-ins.
"""

import os
import tempfile
from contextlib import ExitStack
from itertools import count
from math import inf
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from msgspec.json import encode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.detection.constants import DAY
from edgeclust.runtime import journal, session
from edgeclust.runtime.live import daemon, publisher
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.mqtt import link
from edgeclust.runtime.mqtt.listener import Delivery
from tests.devices import START
from tools.bench import workload
from tools.bench.workload import proc_value
from tools.markdown import print_table

SOURCES, FIELDS = 30, 8
MOSQUITTO_WINDOW = 20
"""With MQTT 3.1.1."""
ROUND_TRIP = 0.001
SUCCESS = ReasonCode(PacketTypes.PUBACK)
MESSAGES_PER_TURN_IN_A_YEAR = 100
"""With a turn and a commit for each message, it would take several times as long."""


class Simulated(link.Link):
    """A broker that delivers a message every `period`, and takes all that we send."""

    time = 0.0

    def feed(self, pairs, period, per_turn):
        self.pairs, self.period, self.per_turn = pairs, period, per_turn
        self.next_at, self.unanswered, self.ids = Simulated.time, [], count()
        self.is_connected = self.is_ready = True
        self.listener.connected(session_present=False)
        self.listener.subscribed()

    def poll(self, timeout, others=()):
        window = self.inbox.window
        while self.unanswered:
            self.listener.published(self.unanswered.pop(), SUCCESS)
        is_full = self.version == link.V311 and len(window.owed) >= MOSQUITTO_WINDOW
        arrival = inf if is_full else max(self.next_at, Simulated.time + ROUND_TRIP)
        self.woke_at = Simulated.time = min(arrival, max(window.due, Simulated.time))
        if Simulated.time < arrival:
            return []
        for _ in range(self.per_turn):
            self.woke_at = Simulated.time = max(Simulated.time, self.next_at)
            self.next_at += self.period
            self.messages += 1
            self.inbox.add(Delivery(*next(self.pairs), False, 1, self.messages % 65535 + 1, False))
            self.inbox.handle_all()
        window.observe(self.woke_at)
        return []

    def acknowledge(self):
        self.inbox.window.take(self.woke_at)

    def publish(self, topic, payload, *, qos, retain=False):
        self.unanswered.append(next(self.ids))
        return self.unanswered[-1]


def endless(stranger_every=0):
    """The same sensors for ever, and perhaps now and then a device that stays a few minutes."""
    names = workload.names(FIELDS)
    rows = workload.sensors(3000 * SOURCES, FIELDS, SOURCES)
    pairs = [(source, encode(dict(zip(names, values, strict=True)))) for source, values in rows]
    for number in count():
        yield pairs[number % len(pairs)]
        if stranger_every and number % stranger_every < 5:
            yield f"stranger/{number // stranger_every}", encode({"level": number % 97})


def running(stack, folder, pairs, period, per_turn=1):
    for module in (daemon, publisher, session, journal):
        stack.enter_context(patch.object(module, "monotonic", lambda: Simulated.time))
    stack.enter_context(patch.object(daemon, "Link", Simulated))
    stack.enter_context(patch.object(LiveClock, "now", lambda _: START + Simulated.time))
    state = stack.enter_context(session.Session(folder / "state.db"))
    loop = daemon.Daemon(config.load(), state, LiveClock())
    loop.link.feed(pairs, period, per_turn)

    def run(seconds):
        end = Simulated.time + seconds
        while Simulated.time < end:
            loop.step(None)

    return loop, run


def written_in_a_day(version):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        loop, run = running(stack, folder, endless(), 1)
        loop.link.version = version
        run(DAY)
        before = proc_value(os.getpid(), "io", "write_bytes")
        run(DAY)
        written = proc_value(os.getpid(), "io", "write_bytes") - before
        return loop.link.version_name, f"{written / 1e6:.0f} MB"


def a_year(stranger_every):
    """Each sensor reports every 20 minutes. Returns a row for each quarter."""
    rows = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pairs = endless(stranger_every)
        loop, run = running(stack, folder, pairs, 40, MESSAGES_PER_TURN_IN_A_YEAR)
        loop.session.store.file.db.execute("PRAGMA synchronous = OFF")  # or it takes all day
        for quarter in range(1, 5):
            run(365 * DAY / 4)
            row = (
                quarter * 3,
                f"{loop.session.totals.received:,}",
                f"{loop.session.engine.memory.used / 2**20:.2f} MiB",
                f"{proc_value(os.getpid(), 'status', 'VmRSS') / 1024:.1f} MiB",
                f"{sum(path.stat().st_size for path in folder.iterdir()) / 2**20:.1f} MiB",
            )
            rows.append(row)
    return rows


def main():
    years = {"Month, with nine passing devices a day": 250, "Month, with none": 0}
    # Nothing here is timed, so two can run at once. Each has a fresh process, for its memory.
    with get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        print_table(("MQTT", "written a day"), pool.map(written_in_a_day, (link.V5, link.V311), 1))
        for title, rows in zip(years, pool.map(a_year, years.values(), 1), strict=True):
            print_table((title, "messages", "learned state", "this process", "files"), rows)
