"""Reading a file's content as `replay` would."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from edgeclust import config
from edgeclust.formats.recordings import ReadOptions, Recording


class Read(NamedTuple):
    numbers: list
    items: list
    labels: list
    places: list
    notes: str

    @property
    def rows(self):
        """Readings as (source, time, fields), and skips as their reasons."""
        return [
            getattr(item, "reason", None)
            or (item.source, item.time, dict(zip(item.names, item.values, strict=True)))
            for item in self.items
        ]


def read(*contents, **given):
    """Each content is a file: log0.csv, log1.csv... `given` holds settings and options."""
    options = ReadOptions(
        **{name: given.pop(name) for name in {*given} & {*ReadOptions.__struct_fields__}}
    )
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"log{number}.csv") for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        recording = Recording(paths, config.StreamConfig(topics=("#",), **given), options)
        entries = [(*entry, Path(recording.where()).name) for entry in recording]
        columns = [[entry[at] for entry in entries] for at in range(4)]
        return Read(*columns, "\n".join(recording.notes))
