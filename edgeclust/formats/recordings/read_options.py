"""What the user can say about a file, and what every reader gives back."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from edgeclust import config
from edgeclust.formats.messages.visits import ENTITY_FIELDS, VALUE_FIELDS
from edgeclust.formats.recordings.lines import Lines
from edgeclust.records import Message, Record, Resume, Skip

Item = Message | Record | Skip | Resume
Entry = tuple[int, Item, str | None]
"""A data row's or message's number, what it held, and its label."""


class ReadOptions(Struct):
    label: str | None = None
    source: str = "table"
    encoding: str = "utf-8-sig"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    zone_is_guess: bool = False
    """Whether the stream's zone is only the machine's, which the file itself may contradict."""


class InputFile(NamedTuple):
    """One file, and all that the user has said about it."""

    lines: Lines
    settings: config.StreamConfig
    options: ReadOptions

    def named_columns(self) -> set[str]:
        names = {*self.settings.keys, self.settings.time, self.options.label}
        if self.settings.kind == "browsing":
            names = names.union(*self.visit_columns())
        return {name.lower() for name in names if name}

    def visit_columns(self) -> tuple[Sequence[str], Sequence[str]]:
        """The names that the entity's column may have, and the value's."""
        entity, value = self.settings.entity, self.settings.value
        return (entity,) if entity else ENTITY_FIELDS, (value,) if value else VALUE_FIELDS


def encoding_problem(options: ReadOptions) -> str:
    name = options.encoding.removesuffix("-sig")
    return f"this is not {name} text or an .xlsx file; give --encoding, such as cp1252 or utf-16"
