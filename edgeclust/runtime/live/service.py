"""The daemon as a process: signals, reloads and systemd."""

import gc
import logging
import signal
from collections.abc import Callable
from time import monotonic_ns

from edgeclust import config
from edgeclust.engine.engine import validate
from edgeclust.errors import UserError
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.daemon import Daemon
from edgeclust.runtime.live.garbage import GarbageCollector
from edgeclust.runtime.live.signals import Signals
from edgeclust.runtime.mqtt.client import Endpoint
from edgeclust.runtime.session import Session
from edgeclust.runtime.systemd import Notifier, state_path
from edgeclust.storage.scratch import ScratchPages
from edgeclust.version import banner

log = logging.getLogger(__name__)


def check(settings: config.Config) -> config.Config:
    """Raise `UserError` for any mistake that can be found without the broker or the state file."""
    validate(settings, ScratchPages())
    Intake(settings.streams)
    Endpoint(settings.mqtt)
    return settings


def serve(load: Callable[[], config.Config]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP calls `load` again."""
    signals, notifier = Signals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP), Notifier()
    collector = GarbageCollector()
    settings = check(load())
    path = state_path(settings)
    with Session(path) as session:
        log.info("%s; state in %s", banner(), path)
        daemon = Daemon(settings, session, LiveClock())
        notifier.send("READY=1")
        while True:
            notifier.heartbeat(daemon.health)
            daemon.step(signals.wakeup)
            collector.step()
            if not signals.caught:
                continue
            if signals.take() != {signal.SIGHUP}:
                break
            notifier.send(f"RELOADING=1\nMONOTONIC_USEC={monotonic_ns() // 1000}")
            daemon = _reload(daemon, load)
            gc.collect()  # the old daemon is full of cycles
            notifier.send("READY=1")
        notifier.send("STOPPING=1")
        daemon.close()
        session.snapshot()
        log.info("stopped")


def _reload(daemon: Daemon, load: Callable[[], config.Config]) -> Daemon:
    session, closed = daemon.session, False
    try:
        settings = check(load())
        if state_path(settings) != session.store.file.path:
            raise UserError("state.path can change only with a restart")
        daemon.close()
        closed = True
        reloaded = Daemon(settings, session, daemon.clock)
    except UserError as error:
        session.count("reloads_refused")
        log.error("keeping the old configuration: %s", error)
        return Daemon(daemon.settings, session, daemon.clock) if closed else daemon
    log.info("reloaded the configuration")
    return reloaded
