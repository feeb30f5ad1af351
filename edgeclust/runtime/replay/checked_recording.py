"""Options that suit only some kinds of file, which is known only once a file is being read."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.recordings import ReadOptions, Recording
from edgeclust.formats.recordings.read_options import Item
from edgeclust.formats.recordings.recording import Entries
from edgeclust.records import Message, Reading, Resume, Skip, Visit

NEEDS = {
    "label": "a table",
    "date_order": "a table",
    "decimal": "a table of readings",
    "source": "a table of readings with no key",
    "topic": "recorded messages",
}


class CheckedRecording(Recording):
    """A recording that refuses any of the `given` options that none of its files has a use for."""

    def __init__(
        self,
        paths: Sequence[Path],
        settings: config.StreamConfig,
        options: ReadOptions,
        given: set[str],
    ) -> None:
        super().__init__(paths, settings, options)
        self.given = given & NEEDS.keys()

    def __iter__(self) -> Entries:
        return self._checked(super().__iter__()) if self.given else super().__iter__()

    def _checked(self, entries: Entries) -> Entries:
        unused, has_data = set(self.given), False
        with closing(entries):
            for entry in entries:
                if not isinstance(entry[1], Skip | Resume):
                    unused, has_data = unused - self._used_by(entry[1]), True
                    if unused and len(self.paths) == 1:
                        break  # the rest of the file is of the same kind
                yield entry
                if not unused:
                    yield from entries
        if unused and has_data:
            option = min(unused)
            raise UserError(f"--{option.replace('_', '-')} needs {NEEDS[option]}; leave it out")

    def _used_by(self, item: Item) -> set[str]:
        if isinstance(item, Reading):
            name = self.settings.rename.get(self.options.source, self.options.source)
            return {"label", "date_order", "decimal"} | (
                {"source"} if item.source == name else set()
            )
        if isinstance(item, Visit):
            return {"label", "date_order"}
        return {"topic"} if isinstance(item, Message) and item.topic else set()
