"""Crashes and damage, against a real SQLite file."""

import gc
import random
import sqlite3
from contextlib import closing

import msgspec
import pytest

from edgeclust import algorithms, config
from edgeclust.engine.engine_status import describe
from edgeclust.errors import UserError
from edgeclust.runtime import disk, journal, session
from edgeclust.runtime.session import Session
from edgeclust.storage import store
from tests.devices import fridge, interleave
from tests.simulation import Node, Stopped, read_status, site

TRAFFIC = site(900, fault=range(800, 830))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("whole") / "state.db")
    node.deliver(TRAFFIC)
    node.session.commit()
    assert {"anomaly", "anomaly_end", "cluster_new"} <= {event.type for event in node.waiting()}
    return node.waiting(), describe(node.session.engine).sources


def outcome(node):
    node.session.commit()
    assert node.session.totals.received == len(TRAFFIC)
    return node.waiting(), describe(node.session.engine).sources


@pytest.mark.parametrize("seed", range(2))
def test_a_crash_at_every_commit_boundary_changes_nothing(path, uninterrupted, monkeypatch, seed):
    monkeypatch.setattr(journal, "SNAPSHOT_INPUTS", 600)
    monkeypatch.setattr(journal, "SNAPSHOT_INPUTS_PER_MODEL", 0)
    monkeypatch.setattr(session, "SLICE_SECONDS", 0)  # so that crashes fall within snapshots too
    monkeypatch.setattr(store, "STATE_CHUNK_BYTES", 20_000)
    rng, acknowledged, node = random.Random(seed), 0, Node(path)
    while acknowledged < len(TRAFFIC):
        batch = TRAFFIC[acknowledged : acknowledged + rng.randint(1, 600)]
        for commits, again in ((False, False), (True, True), (True, True)):
            for start in range(0, len(batch), 25):
                node.deliver(batch[start : start + 25], acknowledged + start, again=again)
                node.session.maintain()
            if commits:
                node.session.commit()
            node.crash()
            node = Node(path)
            stored = {page for (page,) in sql(path, "SELECT id FROM pages")}
            assert stored >= set(node.session.store.latest.pages)
        acknowledged += len(batch)
    assert outcome(node) == uninterrupted
    node.session.purge()
    overflow = [page for each in snapshots(path) for page in each.overflow]
    assert overflow
    in_use = sorted(node.session.engine.pages() + overflow)
    assert in_use == [page for (page,) in sql(path, "SELECT id FROM pages")]


def snapshots(path):
    rows = sql(path, "SELECT data FROM snapshots ORDER BY id")
    return [msgspec.msgpack.decode(blob[4:], type=store.Snapshot) for (blob,) in rows]


def with_two_snapshots(path):
    node = Node(path)
    for start in range(0, 9000, 3000):
        node.session.snapshot()
        node.deliver(TRAFFIC[start : start + 3000], start)
    node.session.commit()
    node.crash()


@pytest.mark.parametrize("part", ["row", "model", "overflow"])
def test_a_damaged_snapshot_falls_back_to_the_one_before(path, uninterrupted, monkeypatch, part):
    monkeypatch.setattr(store, "STATE_CHUNK_BYTES", 20_000)
    with_two_snapshots(path)
    latest = snapshots(path)[-1]
    table, newest = {
        "row": ("snapshots", "(SELECT max(id) FROM snapshots)"),
        "model": ("pages", max({*latest.pages} - {*latest.overflow})),
        "overflow": ("pages", latest.overflow[-1]),
    }[part]
    sql(path, f"UPDATE {table} SET data = zeroblob(length(data)) WHERE id = {newest}")
    node = Node(path)
    node.deliver(TRAFFIC[9000:], 9000)
    assert outcome(node) == uninterrupted
    assert node.session.totals.faults["snapshots_damaged"] == 1


def test_damaged_pages_cost_only_their_own_models(path):
    with_two_snapshots(path)
    node = Node(path)
    node.session.purge()
    page = node.session.engine.streams["auto"].slots["auto/fridge"].page
    node.crash()
    sql(path, f"UPDATE pages SET data = x'00' WHERE id = {page}")
    node = Node(path)
    node.deliver(TRAFFIC[9000:9100], 9000)
    warming = [s.source for s in describe(node.session.engine).sources if s.warm_up < 1]
    assert warming == ["auto/fridge"]


@pytest.mark.parametrize("damage", ["header", "truncation", "snapshots"])
def test_a_damaged_file_is_set_aside_and_never_overwritten(path, damage):
    for round_ in (1, 2):
        with_two_snapshots(path)
        if damage == "snapshots":
            sql(path, "UPDATE snapshots SET data = x'00'")
        else:
            whole = path.read_bytes()
            path.write_bytes(b"?" * 50 + whole[50:] if damage == "header" else whole[:20_000])
        broken = path.read_bytes()
        with pytest.raises(UserError, match="cannot read"):
            read_status(path)
        with Session(path) as fresh:
            assert not fresh.engine.streams
        assert path.with_name(f"state.db.damaged-{round_}").read_bytes() == broken


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ("PRAGMA user_version = 999", "newer edgeclust"),
        ("PRAGMA application_id = 7", "other program"),
    ],
)
def test_a_file_that_is_not_ours_to_read_is_refused_untouched(path, change, says):
    Node(path).crash()
    sql(path, change)
    before = path.read_bytes()
    with pytest.raises(UserError, match=says):
        Session(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("refusal", ["PRAGMA query_only = ON", "PRAGMA max_page_count = 1"])
def test_nothing_is_lost_when_the_disk_returns(path, uninterrupted, monkeypatch, refusal):
    monkeypatch.setattr(session, "RETRY_SECONDS", 0)
    node = Node(path)
    node.session.store.file.db.execute(refusal)
    node.deliver(TRAFFIC[:3000])
    node.session.snapshot()
    assert not node.session.saving
    node.deliver(TRAFFIC[3000:6000], 3000)
    node.session.commit()
    node.session.maintain()
    assert node.session.saving
    node.crash()
    node = Node(path)
    node.deliver(TRAFFIC[6000:], 6000)
    assert outcome(node) == uninterrupted


def test_a_file_deleted_while_in_use_is_written_again(path, uninterrupted, monkeypatch):
    monkeypatch.setattr(session, "RETRY_SECONDS", 0)
    with_two_snapshots(path)
    node = Node(path)
    path.unlink()
    node.deliver(TRAFFIC[9000:9001], 9000)
    node.session.commit()
    node.session.maintain()
    node.crash()
    node = Node(path)
    node.deliver(TRAFFIC[9001:], 9001)
    assert outcome(node) == uninterrupted


def test_a_source_that_died_during_an_outage_is_missed_in_the_end(path):
    with_two_snapshots(path)
    node = Node(path)
    node.consumer.clock.now = lambda: Stopped().now() + 3600
    node.consumer.tick()
    silent = {event.stream for event in node.session.engine.events if event.reason == "silent"}
    assert silent == set(algorithms.CLUSTERERS)


def test_models_are_freed_without_the_cycle_collector(path):
    node = Node(path)
    node.deliver(TRAFFIC[:3000])
    while gc.collect():  # what earlier tests left may take several passes
        pass
    gc.disable()
    try:
        node.deliver(TRAFFIC[3000:], 3000)
        for stream, slot in node.session.engine.slots():
            if stream.shared:
                slot.model._remove(list(slot.model.clients.values()))
            node.session.engine.memory.page_out(slot)
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_a_bug_in_a_decoder_skips_one_message(path):
    node = Node(path)
    node.session.intake.decoders["auto"].decode = None
    node.deliver(TRAFFIC[:15])
    assert (node.session.batch.received, node.session.batch.skipped) == (15, {"bug": 1})


def test_the_disk_limit_drops_the_stalest_sources_first(path):
    stream = {"topics": ["#"], "time": "ts"}
    limits = {"memory": "256KiB", "disk": "1MiB"}
    node = Node(path, config.convert({"limits": limits, "streams": {"s": stream}}, config.Config))
    for turn in range(500):
        passing = list(fridge(turn * 4 + 4, topic=f"passing{turn}"))[-4:]
        busy = [
            (topic, {**payload, **{f"f{n}": n for n in range(8)}}) for topic, payload in passing
        ]
        node.deliver(interleave(busy, (("steady", payload) for _, payload in passing)))
        node.session.commit()
        node.session.maintain()
        disk.enforce_limit(node.session)
        assert path.stat().st_size <= 2**20
    assert node.session.totals.faults["sources_dropped_for_disk"]
    slots = node.session.engine.streams["s"].slots
    assert slots["steady"].records > 1990
    assert min(int(key.removeprefix("passing")) for key in slots if key != "steady") > 250
