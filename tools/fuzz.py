"""Fuzz the parsers that we wrote, looking for a crash, a hang or growing memory.

pip install atheris
python -m tools.fuzz payloads -max_total_time=120

The targets are `payloads`, `topics` and `visits` for messages, and `table`, `export`, `json` and
`capture` for files. Options go to libFuzzer. Compiled modules give it no coverage to steer by, so
run it in a checkout that has not been built.
"""

import gzip
import json
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["edgeclust"]):
    from edgeclust.config import StreamConfig
    from edgeclust.errors import UserError
    from edgeclust.formats.messages import sparkplug  # noqa: F401 - instrumented only if imported here
    from edgeclust.formats.messages.decoder import Decoder
    from edgeclust.formats.messages.visits import VisitDecoder
    from edgeclust.formats.recordings import ReadOptions, Recording
    from edgeclust.formats.times import EARLIEST, LATEST
    from edgeclust.records import Message, Reading, Visit

from tests.formats.soundness import SETTINGS, TOPICS, assert_sound

CASES = Path(__file__).parent.parent / "tests/formats/payloads.jsonl"
LIMITS = ["-timeout=5", "-rss_limit_mb=400", "-print_final_stats=1"]
ARRIVAL = 1_773_480_005.0

SENSORS = [Decoder(StreamConfig(topics=("#",), **settings)) for settings in SETTINGS]
BROWSING = VisitDecoder(StreamConfig(topics=("#",), kind="browsing"))

FILES = {
    "table": [
        b"time,k,x,y\n1773480000,a,1.5,2\n1773480060,b,,ON\n",
        b'Title\n\nDate;Time;k;x\n;;;W\n14/03/2026;9:20 PM;a;"1.234,5"\n13/03/2026;09:21;b;(4)\n',
        b"sep=|\ndate|x|k\n46095.38888|21 %|a\n20260314|5|b\n",
        b"time\tentity\tvalue\tk\n2026-10-25 02:30:00+01:00\tpc\thttp://a.example/\t1\n",
        b'time,x\n"Mar 14, 2026 9:20 CET",1\n2026-10-25T02:30,2\n23:59,3\n',
        b'"Plot Title: a"\n#,"Date Time, GMT-04:00",k,x\n1,03/14/26 05:20:00 AM,a,1\n',
        b"time,k,quantity,value,max\n" + b"1,a,flow,2,3\n1,a,level,4,\n" * 8,
        b"time,k,x\n" + b"2026-03-14T09:20:00,a,1\n" * 20,
        gzip.compress(b"time,x\n2,1\n1,2\n"),
    ],
    "export": [
        b"entity_id,state,last_changed,k\ns.a,1,2026-03-14T09:20:00Z\ns.b,on,2026-03-14T09:20Z,2\n",
        b"#group,a\n,result,table,_time,_value,_field,_measurement,k\n,,0,2026-03-14,1,x,m,a\n",
        b"name,time,k,x\nm,1773480000000000000,a,1\nname,time,k,y\nm,1773480000000000000,a,2\n",
    ],
    "json": [
        b'{"time":"2026-03-14T09:20:00Z","k":"a","x":{"y":[1,"2"]}}\n{"time":1,"k":2,"z":NaN}\n',
        b'[{"entity":"pc","value":"a.example","ts":1773480000,"k":1},\n{"entity":"\\u00e9"}]\n',
    ],
    "capture": [
        b'{"resume":true}\n{"time":1.5,"topic":"a/b","retain":true,"payload_hex":"81a1"}\n',
        b'{"tst":"2026-03-14T10:20:00.1Z+0100","topic":"a","payloadlen":2,"payload":"ON"}\n',
        b"1773480000.000000000\t0\ta/b\t4f4e\n",
        b'2026-03-14T10:20:00+0100 a/b c {\n "x": 1\n}\na/b (null)\n',
        b"a/b,T04=,0,False,1773480000.0,0\n",
    ],
}
SETUPS = [
    ({}, {}),
    ({"key": "k", "timezone": "Europe/Berlin"}, {"date_order": "mdy"}),
    ({"time": "time"}, {"label": "k", "decimal": ","}),
    ({"kind": "browsing"}, {}),
]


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


def read_file(path, data):
    """Any outcome but usable items or a `UserError` is a failure."""
    path.write_bytes(data)
    for settings, options in SETUPS:
        recording = Recording(
            [path], StreamConfig(topics=("#",), **settings), ReadOptions(**options)
        )
        try:
            for _, item, label in recording:
                msgspec.msgpack.encode((item, label))  # what cannot be stored would stop a replay
                if isinstance(item, Reading):
                    assert len(item.names) == len({*item.names}) == len(item.values) > 0
                    assert all(map(math.isfinite, item.values))
                if isinstance(item, Reading | Visit | Message) and math.isfinite(item.time):
                    assert -EARLIEST <= item.time <= LATEST
                elif isinstance(item, Reading | Visit | Message):
                    assert isinstance(item, Message) and "kind" in settings
        except UserError:
            pass


MESSAGE_SEEDS = {
    payloads: lambda _, payload: [bytes([n]) + payload for n in range(len(TOPICS) * len(SENSORS))],
    topics: lambda topic, payload: [topic.encode() + b"\0" + payload],
    visits: lambda _, payload: [payload],
}


def message_seeds(target):
    for case in map(json.loads, CASES.read_text().splitlines()):
        payload = case.get("payload", "").encode() or bytes.fromhex(case.get("payload_hex", ""))
        yield from MESSAGE_SEEDS[target](case["topic"], payload)


def main():
    targets = {each.__name__: (each, message_seeds(each), 4096) for each in MESSAGE_SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in (*targets, *FILES):
        sys.exit(f"usage: python -m tools.fuzz {'|'.join([*targets, *FILES])} [libFuzzer options]")
    corpus = Path(tempfile.mkdtemp(prefix="edgeclust-fuzz-"), "corpus")
    corpus.mkdir()
    read = partial(read_file, corpus.with_name("input"))
    target, seeds, longest = targets.get(sys.argv[1]) or (read, FILES[sys.argv[1]], 2048)
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], *LIMITS, f"-max_len={longest}", *sys.argv[2:], str(corpus)], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
