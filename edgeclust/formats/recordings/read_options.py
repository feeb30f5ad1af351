"""What the user can say about a file, and what every reader gives back."""

from typing import Literal

from msgspec import Struct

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
