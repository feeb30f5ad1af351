"""However much else is said, an alert gets through."""

import json
import signal

import pytest

from edgeclust.events import Event
from edgeclust.runtime.session import Session
from tests.crowds import Bench, address
from tests.devices import START
from tests.rig import until


def event(kind, number):
    return Event(id=f"{number}", type=kind, time="", stream="s", source="a", message="")


def test_a_full_outbox_gives_up_the_least_important_first(tmp_path):
    kinds = ["anomaly", "anomaly_end", "source_quarantined", "entity_moved", "source_gone"]
    with Session(tmp_path / "state.db") as session:
        session.engine.events += [event(kind, n) for n, kind in enumerate(kinds)]
        session.engine.events += [event("cluster_new", n) for n in range(5, 6000)]
        session.commit()
    with Session(tmp_path / "state.db") as session:
        outbox = session.store.outbox
        waiting = [int(outbox.event(number).id) for number in outbox.waiting]
        assert waiting == [0, 1, 2, *range(1003, 6000)]
        outbox.capacity = 3
        outbox.add([event("anomaly", 6000)])
        assert [outbox.event(number).id for number in outbox.waiting] == ["0", "1", "6000"]


@pytest.mark.parametrize("qos", [0, 1])
def test_input_waits_for_the_outbox(broker, daemon, peer, qos):
    """Each of these visits expires the client before it, and the outbox holds 128 events."""
    config = (
        '[limits]\ndisk = "1MiB"\n[streams.dns]\nkind = "browsing"\ntopics = ["dns"]\ntime = "ts"\n'
        "params = {idle_days = 0.001, window = 16}"
    )
    running, listener = daemon(broker, config).start_listening(), peer(broker)
    running.process.send_signal(signal.SIGSTOP)
    for n in range(400):
        visits = [{"ts": START + 100 * n, "client": f"c{n}", "site": "a"}] * 16
        sent = listener.client.publish("dns", json.dumps(visits), qos)
    sent.wait_for_publish()
    running.process.send_signal(signal.SIGCONT)
    assert "events_dropped" not in running.has_received(400)["counters"]
    until(lambda: len(listener.events("source_gone")) >= 390)


@pytest.mark.parametrize("over", [1.15, 10])
def test_clients_over_the_cap_do_not_thrash_the_rest(over):
    bench = Bench(budget=500_000, names={address(31): "porch"})
    clients = [address(n) for n in range(int(over * bench.crowd.capacity))]
    for turn in range(40):
        bench.context.now -= len(clients) - 60  # a round takes a minute
        bench.play((client, f"site{turn % 5}") for client in clients)
    held = bench.crowd.describe().sources
    assert [status.identity for status in held] == clients[: bench.crowd.capacity]
    assert all(status.cluster >= 0 for status in held)
    told = [(e.type, e.source) for e in bench.events if e.type.startswith("source")]
    assert told == [("source_unwatched", "client-0"), ("source_unwatched", "porch")]


def test_passers_by_make_way_and_regulars_do_not():
    bench = Bench(budget=500_000)
    bench.play([("regular", "a")] * 100)
    bench.play((f"passer-{n}", "a") for n in range(100))
    bench.context.now += 86_400
    bench.play((f"new-{n}", "a") for n in range(100))
    held = {status.identity.partition("-")[0] for status in bench.crowd.describe().sources}
    assert held == {"regular", "new"}
