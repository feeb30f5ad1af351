"""Fuzz the parsers that we wrote, looking for a crash, a hang or growing memory.

pip install atheris
python -m tools.fuzz payloads -max_total_time=120

The targets are below; options go to libFuzzer. Compiled modules give it no coverage to steer by,
so run it in a checkout that has not been built.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["edgeclust"]):
    from edgeclust.config import StreamConfig
    from edgeclust.formats.messages import sparkplug  # noqa: F401 - instrumented only if imported here
    from edgeclust.formats.messages.decoder import Decoder
    from edgeclust.formats.messages.visits import VisitDecoder
    from edgeclust.records import Message

from tests.formats.soundness import SETTINGS, TOPICS, assert_sound

CASES = Path(__file__).parent.parent / "tests/formats/payloads.jsonl"
LIMITS = ["-timeout=5", "-rss_limit_mb=400", "-max_len=4096", "-print_final_stats=1"]
ARRIVAL = 1_773_480_005.0

SENSORS = [Decoder(StreamConfig(topics=("#",), **settings)) for settings in SETTINGS]
BROWSING = VisitDecoder(StreamConfig(topics=("#",), kind="browsing"))


def payloads(data):
    """The first byte picks the settings and a topic."""
    if data:
        choice, topic = divmod(data[0], len(TOPICS))
        assert_sound(SENSORS[choice % len(SENSORS)], Message(ARRIVAL, TOPICS[topic], data[1:]))


def topics(data):
    topic, _, payload = data.partition(b"\0")
    assert_sound(SENSORS[0], Message(ARRIVAL, topic.decode(errors="replace"), payload))


def visits(data):
    assert_sound(BROWSING, Message(ARRIVAL, "dns", data))


SEEDS = {
    payloads: lambda _, payload: [bytes([n]) + payload for n in range(len(TOPICS) * len(SENSORS))],
    topics: lambda topic, payload: [topic.encode() + b"\0" + payload],
    visits: lambda _, payload: [payload],
}


def main():
    targets = {target.__name__: target for target in SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(f"usage: python -m tools.fuzz {'|'.join(targets)} [libFuzzer options]")
    target, corpus = targets[sys.argv[1]], Path(tempfile.mkdtemp(prefix="edgeclust-fuzz-"))
    for case in map(json.loads, CASES.read_text().splitlines()):
        payload = case.get("payload", "").encode() or bytes.fromhex(case.get("payload_hex", ""))
        for number, seed in enumerate(SEEDS[target](case["topic"], payload)):
            (corpus / f"{case['case']}-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], *LIMITS, *sys.argv[2:], str(corpus)], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
