"""What the runtime does in one turn, keeps for a topic and loads at the start has a ceiling."""

import gc
import subprocess
import sys
import time
import tracemalloc
from itertools import pairwise
from pathlib import Path

from edgeclust.formats.messages.cache import MOST_BYTES
from edgeclust.runtime.intake import Intake
from edgeclust.runtime.live import garbage
from edgeclust.runtime.live.preloader import Preloader
from edgeclust.runtime.mqtt.receipts import Receipts, receipt_of
from edgeclust.storage.store import JOURNAL_BYTES_DELETED_PER_COMMIT, Store
from tests.plant import DAY, MINUTE, Live, broken, settings, steady
from tests.rig import ENVIRONMENT, Daemon


def test_an_old_journal_is_deleted_a_slice_at_a_time_even_across_a_restart(tmp_path):
    def reopened():
        (store := Store(tmp_path / "state.db")).load()
        return store

    store, held = reopened(), []
    store.commit(None, store.begin_snapshot(b"state", [], follows_journal=True))
    for _ in range(8):
        store.commit(bytes(JOURNAL_BYTES_DELETED_PER_COMMIT // 2))
    for entry in (b"needed by the older", b"needed by both"):
        store.commit(None, store.begin_snapshot(b"state", [], follows_journal=True))
        store.commit(entry)
    store.file.close()
    store = reopened()
    while store.has_garbage():
        held += store.file.db.execute("SELECT count(*) FROM journal").fetchone()
        store.commit()
    held += store.file.db.execute("SELECT count(*) FROM journal").fetchone()
    assert [before - after for before, after in pairwise(held)] == [2, 2]
    assert held[-1] == 2
    assert list(store.journal()) == [b"needed by both"]
    store.file.close()


def test_loading_models_while_idle_changes_no_event(tmp_path):
    sources, outcomes = ["hall", "shed"], []
    for preloads in (False, True):
        live = Live(path := tmp_path / f"{preloads}.db", settings())
        live.hear(steady(sources, 0, 3 * DAY))
        live.stop()
        live = Live(path, settings(), live.time)
        preloader = Preloader(live.session.engine.memory)
        while preloads and preloader.pending:
            preloader.step()
        assert [bool(slot.model) for _, slot in live.session.engine.slots()] == [preloads] * 2
        live.hear(steady(sources, 3 * DAY, 4 * DAY))
        live.hear(broken("shed", 4 * DAY + 10 * MINUTE * n) for n in range(5))
        outcomes.append(live.events)
        live.crash()
    assert outcomes[0] == outcomes[1]
    assert any(event.type == "anomaly" for event in outcomes[0])


def test_topics_that_come_and_go_take_little_and_never_more_than_the_ceiling():
    intake = Intake(settings().streams)
    intake.route("first")
    tracemalloc.start()
    for number in range(15_000):
        intake.route(f"stranger/{number}")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < MOST_BYTES / 2


def test_a_redelivery_is_known_as_quickly_in_a_long_window():
    def seconds_each(count):
        receipts, sent = Receipts(), [receipt_of(n + 2, "lamp", b"%d" % n) for n in range(count)]
        assert not any(receipts.is_redelivery(each, False) for each in sent)
        receipts.disconnected()
        start = time.thread_time()
        assert all(receipts.is_redelivery(each, True) for each in reversed(sent))
        return (time.thread_time() - start) / count

    assert seconds_each(10_000) < 10 * seconds_each(200)


def test_a_full_collection_waits_until_the_heap_has_grown(monkeypatch):
    collections, thresholds = [], gc.get_threshold()
    collector = garbage.GarbageCollector()
    gc.set_threshold(*thresholds)
    monkeypatch.setattr(gc, "collect", lambda: collections.append(day))
    for day, blocks in enumerate((1000, 1000, 1050, 1200, 1200), 1):
        monkeypatch.setattr(garbage, "monotonic", lambda day=day: time.monotonic() + 2 * day * DAY)
        monkeypatch.setattr(sys, "getallocatedblocks", lambda blocks=blocks: blocks)
        collector.step()
    assert collections == [4]


def test_a_daemon_without_tls_loads_neither_openssl_nor_sqlite_utils(tmp_path, broker):
    daemon = Daemon(tmp_path, broker.url, env={"PYTHONPROFILEIMPORTTIME": "1"}).start_listening()
    mapped = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert daemon.stop() == 0
    assert "paho.mqtt.client" in daemon.log
    assert not [name for name in ("sqlite_utils", "http.client") if name in daemon.log]
    assert "/_ssl." not in mapped


def test_tls_that_is_first_used_after_a_reload_has_its_real_errors():
    script = """
from edgeclust.cli import imports
imports.defer_openssl_and_http()
import paho.mqtt.client, ssl, urllib.request
ssl.create_default_context(), urllib.request.getproxies()
import _ssl
assert paho.mqtt.client.ssl.SSLWantReadError is _ssl.SSLWantReadError
"""
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
