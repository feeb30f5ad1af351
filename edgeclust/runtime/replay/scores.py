"""`replay --scores`: a CSV line for each record."""

from functools import lru_cache
from typing import TextIO

from edgeclust.engine.model import Verdict
from edgeclust.events import timestamp
from edgeclust.formats.outputs.encoding import cell
from edgeclust.records import Reading, Record

_cell = lru_cache(4096)(cell)


class Scores:
    def __init__(self, file: TextIO) -> None:
        self.write = file.write
        self.write("row,time,source,cluster,score,anomaly\n")

    def record(
        self, row: int, stream: str, record: Record, verdict: Verdict | None, label: str | None
    ) -> None:
        # With no verdict there is no alias, and a client must not be named without one.
        judged = verdict or Verdict(record.source if isinstance(record, Reading) else stream)
        self.write(
            f"{row},{timestamp(record.time)},{_cell(judged.source)},"
            f"{judged.cluster},{judged.score:.6g},{judged.anomalous:d}\n"
        )
