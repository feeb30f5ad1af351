"""Fuzz one reader of recordings. Needs `pip install atheris`.

    PYTHONPATH=. python tools/fuzz_recordings.py table -max_total_time=120

Any outcome but usable items or a `UserError` is a failure, and so is a slow or a growing run.
Further arguments go to libFuzzer.
"""

import gzip
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import msgspec

with atheris.instrument_imports(include=["edgeclust.formats.recordings"]):
    from edgeclust import config
    from edgeclust.errors import UserError
    from edgeclust.formats.recordings import ReadOptions, Recording
    from edgeclust.formats.times import EARLIEST, LATEST
    from edgeclust.records import Message, Reading, Visit

SEEDS = {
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
LIMITS = ["-timeout=5", "-rss_limit_mb=400", "-max_len=2048"]


def check(path: Path) -> None:
    for settings, options in SETUPS:
        recording = Recording(
            [path], config.StreamConfig(topics=("#",), **settings), ReadOptions(**options)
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


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in SEEDS:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(SEEDS)} [LIBFUZZER OPTION]...")
    with TemporaryDirectory() as scratch:
        corpus, path = Path(scratch, "corpus"), Path(scratch, "input")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS[sys.argv[1]]):
            (corpus / str(number)).write_bytes(seed)

        def run(data: bytes) -> None:
            path.write_bytes(data)
            check(path)

        atheris.Setup([sys.argv[0], str(corpus), *LIMITS, *sys.argv[2:]], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
