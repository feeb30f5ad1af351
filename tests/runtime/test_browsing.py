"""A resolver's log with a camera that goes rogue, live and from a file."""

import time

from tests.rig import cli, json_lines, until

CAMERA = "192.0.2.9"
HABITS = {CAMERA: "camera", "192.0.2.31": "news", "192.0.2.32": "news"}
ROUNDS, ROGUE_FROM = 620, 600
CONFIG = '[streams.dns]\nkind = "browsing"\ntopics = ["dns/pihole"]'


def log_lines(start):
    for turn in range(ROUNDS):
        stamp = time.strftime("%b %e %H:%M:%S dnsmasq[611]:", time.gmtime(start + turn))
        for client, habit in HABITS.items():
            rogue = client == CAMERA and turn >= ROGUE_FROM
            site = f"x{turn}.example" if rogue else f"{habit}{turn % 5}.example"
            yield f"{stamp} query[A] {site} from {client}"
        yield f"{stamp} reply {site} is 203.0.113.9"


def test_a_log_file_is_replayed_across_new_year(tmp_path):
    log = tmp_path / "pihole.log"
    log.write_text("\n".join(log_lines(start=-300)))
    events = json_lines(cli("replay", log, "--kind", "browsing").stdout)
    assert sorted(event["joined"] for event in events if event["type"] == "cluster_new") == [
        ["client-1"],
        ["client-2", "client-3"],
    ]
    (alert,) = (event for event in events if event["type"] == "anomaly")
    assert (alert["source"], alert["time"][:16]) == ("client-1", "2005-01-01T00:05")


def test_nothing_published_or_logged_names_a_client_or_a_site(broker, daemon, peer):
    running, listener = daemon(broker, CONFIG).start_listening(), peer(broker)
    lines = list(log_lines(start=time.time() - ROUNDS))
    listener.publish_all(("dns/pihole", line) for line in [*lines, f"{CAMERA} garbled.example"])
    status = running.has_received(len(lines) + 1)
    assert until(lambda: listener.events("anomaly"))[0]["source"] == "client-1"
    assert status["messages"]["skipped"] == {"not-a-query": ROUNDS, "not-a-visit": 1}
    assert {source["source"]: source["identity"] for source in status["sources"]}[
        "client-1"
    ] == CAMERA
    running.stop()
    told = running.log + "".join(m.topic + m.payload.decode() for m in listener.messages)
    assert "192.0.2" not in told
    assert ".example" not in told
