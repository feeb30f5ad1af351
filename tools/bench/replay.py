"""`edgeclust replay` of a table, from start to exit, beside river scripts on the same file."""

import csv
import gzip
import tempfile
from itertools import islice
from pathlib import Path

from edgeclust import algorithms
from tests.rig import COMMAND
from tools.bench.workload import PEERS, run, write_table
from tools.markdown import print_table

USUAL_ROWS = 100_000
SIZES = ((1000, 8), (USUAL_ROWS, 8), (10 * USUAL_ROWS, 8), (USUAL_ROWS, 1), (USUAL_ROWS, 32))
REAL = ("anomalies/skab-anomaly-free", "streams/household-power", "streams/landsat")
TRUTH = {"label", "anomaly", "changepoint"}
MOST_DBSTREAM_ROWS = 10_000
"""river's DBSTREAM is timed on this many rows, and its time scaled up to the whole file."""


def without_truth(source, target):
    with gzip.open(source, "rt") as text, target.open("w") as copy:
        rows = csv.DictReader(text)
        kept = [name for name in rows.fieldnames if name not in TRUTH]
        writer = csv.DictWriter(copy, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return target


def head(path, rows):
    with path.open() as text:
        (short := path.with_suffix(f".{rows}")).write_text("".join(islice(text, rows + 1)))
    return short


def compare(name, path):
    with path.open() as text:
        rows = sum(1 for _ in text) - 1
    seconds, mib = run(*COMMAND, "replay", path)
    trees, _ = run(*PEERS, "replay", "trees", path)
    timed = min(rows, MOST_DBSTREAM_ROWS)
    start, some = (run(*PEERS, "replay", "dbstream", head(path, n))[0] for n in (0, timed))
    dbstream = start + (some - start) * rows / timed
    peers = (f"{other:.1f} s ({other / seconds:.1f}x)" for other in (trees, dbstream))
    return name, f"{rows:,}", f"{seconds:.2f} s, {mib:.0f} MiB", *peers


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")

        def comparisons():
            for rows, fields in SIZES:
                yield compare(f"simulated, {fields} fields", write_table(path, rows, fields))
            for name in REAL:
                yield compare(Path(name).name, without_truth(data / f"{name}.csv.gz", path))

        def alone(name, *options):
            seconds, mib = run(*COMMAND, "replay", path, *options)
            return name, f"{seconds:.2f} s", f"{mib:.0f} MiB"

        def by_sources():
            for sources, rows in ((1, 1_200_000), (200, 600), (2000, 600)):
                write_table(path, rows * sources, 8, sources)
                options = ("--key", "device", "--set", "limits.memory=256MiB") * (sources > 1)
                seconds, mib = run(*COMMAND, "replay", path, *options)
                per_row = f"{seconds / rows / sources * 1e6:.1f} µs"
                yield sources, f"{rows:,}", f"{seconds:.1f} s", per_row, f"{mib:.0f} MiB"

        print_table(("Replay", "rows", "edgeclust", "HalfSpaceTrees", "DBSTREAM"), comparisons())
        print_table(("Sources", "rows each", "CPU", "a row", "peak"), by_sources())
        write_table(path, USUAL_ROWS, 8)
        each = (alone(name, "--algorithm", name) for name in algorithms.CLUSTERERS)
        print_table((f"{USUAL_ROWS:,} rows of 8 fields", "CPU", "peak"), each)
