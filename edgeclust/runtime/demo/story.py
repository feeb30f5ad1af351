"""A broker, the daemon, a simulated home and a subscriber, taking turns in one loop."""

import random
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from time import gmtime, monotonic, strftime
from typing import Any

import msgspec

from edgeclust import config
from edgeclust.errors import Failure
from edgeclust.events import Event
from edgeclust.formats.outputs.encoding import ROOT
from edgeclust.formats.outputs.status_text import event_line
from edgeclust.runtime.demo.broker import Broker
from edgeclust.runtime.demo.home import DEVICES, Home
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.daemon import Daemon
from edgeclust.runtime.mqtt.listener import Delivery
from edgeclust.runtime.mqtt.short_connection import TIMEOUT_SECONDS, ShortConnection
from edgeclust.runtime.session import Session

LEARNING_MINUTES = 600
FAULT_MINUTES, MOST_RECOVERY_MINUTES = 25, 300
BREAKING = {
    "freezer_plug": "",
    "well-pump": " Each reading stays in its usual range, so no threshold would catch this.",
}
"""The sources that break, and what to point out about each."""

CAMERA = "192.0.2.40"
FAVOURITES = {
    "192.0.2.11": "work",
    "192.0.2.12": "work",
    "192.0.2.21": "video",
    "192.0.2.22": "video",
    CAMERA: "camera-cloud",
}
SITES_PER_FAVOURITE = 6


class HomeClock(LiveClock):
    """The daemon lives at the simulation's pace."""

    def __init__(self, home: Home) -> None:
        super().__init__()
        self.time = home.time

    def now(self) -> float:
        return self.time


class Subscriber(ShortConnection):
    def __init__(self, settings: config.Mqtt, say: Callable[[str], None]) -> None:
        super().__init__(settings, [f"{ROOT}/+/anomaly/#", f"{ROOT}/+/cluster/#"])
        self.say, self.changes = say, 0
        self.ended: set[str] = set()

    def received(self, message: Delivery) -> None:
        event = msgspec.json.decode(message.payload, type=Event)
        if event.incident is None:
            self.changes += 1
        else:
            self.say(f"  {event_line(event)}")
        if event.type == "anomaly_end":
            self.ended.add(event.source)


class Demo:
    def __init__(
        self, home: Home, daemon: Daemon, clock: HomeClock, subscriber: Subscriber
    ) -> None:
        self.home, self.daemon, self.clock, self.subscriber = home, daemon, clock, subscriber
        self.random = random.Random(0)
        self.hijacked = False
        self.sent = 0

    def live(self, minutes: int) -> None:
        for _ in range(minutes):
            self.clock.time = self.home.time
            readings = [(message.topic, message.payload) for message in self.home.run(1)]
            for topic, payload in (*readings, *self._lookups()):
                self.subscriber.link.publish(topic, payload, qos=0)
                self.sent += 1
            self.turn_until(lambda: self.heard >= self.sent)
        self.turn_until(lambda: not self.daemon.session.store.outbox.waiting)
        self.subscriber.wait(0.2)

    @property
    def heard(self) -> int:
        return self.daemon.session.totals.received + self.daemon.session.batch.received

    def turn_until(self, done: Callable[[], object]) -> None:
        """The subscriber's socket wakes the daemon, so that neither waits on the other."""
        deadline = monotonic() + TIMEOUT_SECONDS
        while not done():
            self.subscriber.link.poll(0)
            client = self.subscriber.link.client
            channel: socket.socket | Any = client.socket() if client else None
            if channel is None or monotonic() > deadline:
                raise Failure("the demo's broker has stopped answering")
            self.daemon.step(channel)

    def _lookups(self) -> Iterator[tuple[str, bytes]]:
        """A minute of the household's Pi-hole log."""
        when = strftime("%b %d %H:%M:%S", gmtime(self.clock.time))
        for address, favourite in FAVOURITES.items():
            for _ in range(2):
                site = f"{favourite}{self.random.randrange(SITES_PER_FAVOURITE)}.example"
                if address == CAMERA and self.hijacked:
                    site = f"{self.random.getrandbits(48):x}.example"
                line = f"{when} dnsmasq[611]: query[A] {site} from {address}"
                yield "dns/pihole", line.encode()


def run(folder: Path, say: Callable[[str], None]) -> None:
    with Broker(folder) as broker, Session(folder / "state.db") as session:
        dns = {"kind": "browsing", "topics": ["dns/pihole"], "timezone": "UTC"}
        streams = {"home": {"topics": ["#"]}, "dns": dns | {"names": {CAMERA: "door-camera"}}}
        tables = {"mqtt": {"url": broker.url, "node": "demo"}, "streams": streams}
        settings, home = config.convert(tables, config.Config), Home()
        daemon = Daemon(settings, session, clock := HomeClock(home))
        with Subscriber(settings.mqtt, say) as subscriber:
            demo = Demo(home, daemon, clock, subscriber)
            demo.turn_until(lambda: daemon.link.is_ready)
            _tell_story(demo, say)
        daemon.close()


def _tell_story(demo: Demo, say: Callable[[str], None]) -> None:
    say(
        f"Learning {LEARNING_MINUTES // 60} hours of a home with {len(DEVICES)} sensors and "
        f"{len(FAVOURITES)} browsing clients, with no mapping and no tuning..."
    )
    demo.live(LEARNING_MINUTES)
    say(f"{demo.sent:,} messages gave {demo.subscriber.changes} cluster events.")
    for device in (each for each in DEVICES if each.source in BREAKING):
        say(f"\nNow {device.fault}.{BREAKING[device.source]}")
        say("A subscriber to edgeclust/+/anomaly/# hears:")
        demo.home.broken = {device.source}
        demo.live(FAULT_MINUTES)
        demo.home.broken = set()
        demo.subscriber.ended.clear()
        for _ in range(MOST_RECOVERY_MINUTES // FAULT_MINUTES):
            if device.source not in demo.subscriber.ended:
                demo.live(FAULT_MINUTES)
    say("\nNow the door camera is hijacked, and looks up random names:")
    demo.hijacked = True
    demo.live(FAULT_MINUTES)
    say("\nTo watch your own devices: edgeclust run --broker mqtt://YOUR-BROKER")
