"""The live loop: receive, commit, acknowledge, publish."""

import logging
import socket
from math import inf
from time import monotonic, sleep
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from edgeclust import config
from edgeclust.errors import needs_extra
from edgeclust.formats.messages.field_units import DISCOVERED
from edgeclust.formats.outputs.encoding import level, prefix
from edgeclust.runtime import disk, requests
from edgeclust.runtime.control import SYNC, ControlSocket
from edgeclust.runtime.live.clock import LiveClock
from edgeclust.runtime.live.consumer import Consumer
from edgeclust.runtime.live.digest_sender import DigestSender
from edgeclust.runtime.live.digest_writer import DigestWriter
from edgeclust.runtime.live.preloader import Preloader
from edgeclust.runtime.live.publisher import Publisher
from edgeclust.runtime.live.rule_check import RuleCheck
from edgeclust.runtime.live.source_states import SourceStates
from edgeclust.runtime.live.startup_log import StartupLog
from edgeclust.runtime.live.stats import stats
from edgeclust.runtime.mqtt.client import Endpoint, session_id
from edgeclust.runtime.mqtt.filters import disjoint
from edgeclust.runtime.mqtt.link import Link
from edgeclust.runtime.mqtt.listener import Delivery, Listener
from edgeclust.runtime.mqtt.window import HOLD_SECONDS
from edgeclust.runtime.session import Session

log = logging.getLogger(__name__)

MOST_UNCOMMITTED = 2000
LONGEST_WAIT = 2.0
COALESCE_SECONDS = 0.008
PERIODIC_SECONDS = 1.0
STATS_SECONDS = 60.0
LONGEST_SILENCE = 900.0


class Daemon(Listener):
    """Runs one configuration. A reload closes it and starts another on the same session."""

    def __init__(self, settings: config.Config, session: Session, clock: LiveClock) -> None:
        self.settings, self.session = settings, session
        self.clock, self.source_states = clock, SourceStates(session.engine)
        self.consumer = Consumer(session, self.source_states, self.clock)
        mqtt = settings.mqtt
        self.link = Link(
            Endpoint(mqtt),
            self,
            self._filters(),
            client_id=session_id(mqtt),
            will=(f"{prefix(mqtt.node)}/status", "offline"),
        )
        self.link.subscriptions.granted = session.totals.filters
        self.publisher = Publisher(settings, self.link, session, self.source_states)
        self.digest = DigestSender(DigestWriter(session, settings.timezone), self.publisher)
        self.startup_log = StartupLog(session.engine, settings.timezone)
        self.publisher.on_state.append(self.startup_log.note)
        self._longest_turn = self._periodic_at = 0.0
        self.stats = self._stats()
        self.metrics = None
        if settings.metrics.port:
            with needs_extra("metrics"):
                from edgeclust.runtime.live.metrics import MetricsServer
            self.metrics = MetricsServer(settings.metrics, self.stats)
        session.configure(settings)  # last, since a mistake above must change nothing
        session.intake.reserved += tuple(self.consumer.handlers)
        self.control = ControlSocket(session.store.file.path)
        self._commit_at = self._stats_at = inf
        self._committed_at = -inf
        self._heard, self._heard_at = 0, monotonic()
        self._busy = False
        """Whether background work is waiting."""
        self._trickling = False
        """Whether messages are coming one by one, but close together."""
        self.rule_check = RuleCheck(session.engine)
        self.preloader = Preloader(session.engine.memory)

    @property
    def health(self) -> str:
        problems = [self.link.problem, "" if self.session.saving else "not saving"]
        return "; ".join(filter(None, problems)) or f"listening to {self.link.endpoint}"

    def step(self, wakeup: socket.socket) -> None:
        """One turn of the loop. It returns at once when `wakeup` can be read."""
        session, link = self.session, self.link
        due = min(self._commit_at, link.inbox.window.due)
        wait = 0 if self._busy else min(due - monotonic(), LONGEST_WAIT)
        if self.source_states.changed and link.is_connected:
            wait = min(wait, self.publisher.states_at - monotonic())
        if self._trickling and wait > COALESCE_SECONDS and not link.is_behind:
            sleep(COALESCE_SECONDS)
        before, woke_before = link.messages, link.woke_at
        ready = link.poll(wait, [wakeup, *self.control.sockets])
        # Waking costs more than a message does, so those that come close together share a turn.
        soon = link.woke_at - woke_before < 2 * COALESCE_SECONDS
        self._trickling = soon and link.messages > before
        if ready and wakeup not in ready:
            self.control.serve(self._respond)
        # A source whose message is held up behind our own publishing is not silent.
        if link.is_ready and not (link.inbox.waiting and self.is_busy()):
            self.consumer.tick()
        if self._commit_is_due():
            self.commit()
        self.publisher.flush()
        if link.is_ready and monotonic() >= self._periodic_at:
            self._periodic_at = monotonic() + PERIODIC_SECONDS
            self.startup_log.step()
            self.digest.step()
        self._busy = session.maintain()
        if self.preloader.pending and not (self._busy or link.is_behind or link.inbox.waiting):
            self.preloader.step()
            self._busy = True
        if link.inbox.window.owed and not session.batch.receipts:
            self._acknowledge()  # they are redeliveries, or went into a snapshot's commit
        if monotonic() >= self._stats_at:
            self._report()
        self._longest_turn = max(self._longest_turn, monotonic() - link.woke_at)

    def commit(self) -> None:
        self.session.commit()
        self._acknowledge()
        self._commit_at, self._committed_at = inf, monotonic()
        disk.enforce_limit(self.session)

    def _acknowledge(self) -> None:
        self.session.totals.receipts.unacknowledged.clear()
        self.link.acknowledge()
        self._trickling = False  # the acks may release a backlog

    def close(self) -> None:
        self.link.inbox.handle_all()
        self.commit()
        self.publisher.flush()
        self.publisher.send("stats", self._stats() | {"listening": False}, qos=0, retain=True)
        self.publisher.send("status", b"offline", retain=True)
        self.link.close()
        self.control.close()
        if self.metrics:
            self.metrics.close()

    def _commit_is_due(self) -> bool:
        session, link = self.session, self.link
        if self._commit_at == inf and session.has_news:
            self._commit_at = max(monotonic() + 1, self._committed_at + HOLD_SECONDS)
        return (
            session.is_urgent
            or link.woke_at >= link.inbox.window.due
            or len(session.batch.inputs) >= MOST_UNCOMMITTED
            or monotonic() >= self._commit_at
        )

    def _filters(self) -> list[str]:
        settings, handlers = self.settings, self.consumer.handlers
        filters = settings.topics
        if settings.mqtt.commands:
            start = f"{prefix(settings.mqtt.node)}/request/"
            handlers[start] = self._answer
            filters.append(f"{start}+")
        if settings.homeassistant.discovery:
            birth = f"{settings.homeassistant.prefix}/status"
            handlers[birth] = self._on_home_assistant_status
            filters.append(birth)
        return disjoint(filters)

    def _answer(self, command: str, payload: bytes) -> None:
        self.publisher.send(f"response/{level(command[:64])}", self._respond(command, payload))

    def _respond(self, command: str, payload: bytes) -> Any:
        if command == SYNC:
            self.session.commit()
            return {"status": "ok"}
        if command == "name":
            self.source_states.resend()
        response = requests.respond(self.session, command, payload, self.consumer.times())
        self.source_states.prune()
        return response

    def _on_home_assistant_status(self, _: str, payload: bytes) -> None:
        if payload == b"online":
            self.publisher.resend_retained()

    def _ask_for_discovery(self) -> None:
        """A lasting session gets what is retained only once, maybe before we read units from it."""
        session, link = self.session, self.link
        topics = f"{self.settings.homeassistant.prefix}/sensor/#"
        decoders = session.intake.route(topics.replace("#", "any/config")).decoders
        is_unread = any(DISCOVERED not in decoder.memory for _, decoder in decoders)
        if is_unread and session.totals.received and topics not in link.subscriptions.wanted:
            link.request_retained(topics)
            link.unsubscribe([topics])

    def _stats(self) -> dict[str, Any]:
        return stats(self.session) | {
            "listening": self.link.is_ready,
            "longest_turn_ms": round(1000 * self._longest_turn),
        }

    def _report(self, *, force: bool = False) -> None:
        """Once a minute: publish the stats if they have changed, and make sure we can hear."""
        self._stats_at = monotonic() + STATS_SECONDS
        self.source_states.prune()
        self.rule_check.review()
        before, self.stats = self.stats, self._stats()
        if self.metrics:
            self.metrics.stats = self.stats
        if force or self.stats != before:
            self.publisher.send("stats", self.stats, qos=0, retain=True)
        refused = "records_turned_away"
        if self.stats["counters"].get(refused) != before["counters"].get(refused):
            log.warning("limits.memory is full of busy sources, so others are being turned away")
        if self.link.messages != self._heard or not self.link.is_connected:
            self._heard, self._heard_at = self.link.messages, monotonic()
        if not self.link.is_ready:
            self.link.subscribe()
        elif monotonic() - self._heard_at >= LONGEST_SILENCE:
            # An access rule that hides the topics, or a window lost to oversized messages.
            topics = self.link.subscriptions.wanted
            log.warning("nothing heard on %s; check the broker's access rules", topics)
            self.session.count("long_silences")
            self._heard_at = inf  # once for each silence
            self.link.close()

    def woke(self) -> None:
        if jump := self.clock.catch_up():
            self.session.count("clock_jumps")
            # The log holds back repeats by their first argument, so that must not be the jump.
            log.warning("%s by %.0f seconds, or we were paused", "the clock jumped", jump)
            self.consumer.resume()

    def connected(self, *, session_present: bool) -> None:
        session = self.session
        if not session_present and session.totals.filters:
            session.count("sessions_lost")
            log.warning("the broker has forgotten our session, and any messages queued in it")
        session.batch.new_broker_session = not session_present
        session.batch.filters = self.link.subscriptions.granted
        self.consumer.resume()
        self.commit()
        session.totals.receipts.connected(ids_are_kept=self.link.keeps_packet_ids)
        self.publisher.resend_retained()

    def subscribed(self) -> None:
        log.info("listening to %s with MQTT %s", self.link.endpoint, self.link.version_name)
        for warning in self.link.capabilities.warnings():
            log.warning("%s", warning)
        if self.session.totals.filters != self.link.subscriptions.granted:
            self.session.batch.filters = self.link.subscriptions.granted
            self.commit()
        self.publisher.send("status", b"online", retain=True)
        self.publisher.ask_for_states()
        self._ask_for_discovery()
        self._report(force=True)

    def received(self, message: Delivery) -> None:
        if message.retain:
            self.publisher.retained(message.topic, message.payload)
        self.consumer.receive(message)

    def is_busy(self) -> bool:
        return self.publisher.is_behind()

    def published(self, packet_id: int, reason: ReasonCode) -> None:
        self.digest.acknowledged(packet_id, reason)
        self.publisher.acknowledged(packet_id, reason)

    def disconnected(self) -> None:
        # What we had not acknowledged will come again, and must find its receipt.
        self.session.commit()
        self.session.totals.receipts.disconnected()
        self.publisher.disconnected()
        self.digest.disconnected()

    def failed(self, fault: str, explanation: str) -> None:
        super().failed(fault, explanation)
        self.session.count(fault)
        self._stats_at = min(self._stats_at, monotonic() + 1)
        if self.link.is_connected:
            self.publisher.send("status", b"offline", retain=True)
            self._stats_at = monotonic() + STATS_SECONDS
