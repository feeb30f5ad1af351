"""Files of recorded messages and tables of readings."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from edgeclust import config
from edgeclust.formats.visits import VisitDecoder
from edgeclust.records import Message, Reading, Record, Resume, Skip

Item = Message | Record | Skip | Resume


class Options(Struct):
    label: str | None = None
    source: str = "table"
    encoding: str = "utf-8-sig"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None


class Recording:
    def __init__(self, paths: Sequence[Path], settings: config.Stream, options: Options) -> None:
        self.paths, self.settings, self.options = paths, settings, options
        self.notes: list[str] = []
        self.fraction_read: float | None = None
        self._path, self._line = paths[0], 0

    def where(self) -> str:
        return f"{self._path} line {self._line}"

    def __iter__(self) -> Iterator[tuple[int, Item, str | None]]:
        number, settings, options = 0, self.settings, self.options
        visit = VisitDecoder(settings).visit
        for self._path in self.paths:
            opener = gzip.open if self._path.suffix == ".gz" else open
            with opener(self._path, "rt", encoding=options.encoding) as text:
                rows = csv.DictReader(text)
                clock = settings.time or "timestamp"
                others = {clock, options.label, *settings.keys, *settings.ignore}
                names = tuple(name for name in rows.fieldnames or () if name not in others)
                for self._line, row in enumerate(rows, 2):
                    number += 1
                    item: Item
                    try:
                        time = float(row.get(clock, number - 1))
                        if settings.kind == "browsing":
                            entity = row[settings.entity or "entity"]
                            item = visit(entity, time, row[settings.value or "value"])
                        else:
                            source = "/".join(row[key] for key in settings.keys) or options.source
                            item = Reading(source, time, names, [float(row[n]) for n in names])
                    except ValueError:
                        item = Skip("malformed")
                    yield number, item, row.get(options.label)


def line(item: Message | Resume) -> bytes:
    if isinstance(item, Resume):
        return b"resume\n"
    return f"{item.time!r}\t{item.retain:d}\t{item.topic}\t{item.payload.hex()}\n".encode()
