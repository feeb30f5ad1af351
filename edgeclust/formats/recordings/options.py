"""What the user can say about a file, and what every reader gives back."""

from typing import Literal

from msgspec import Struct

from edgeclust.errors import UserError
from edgeclust.records import Message, Record, Resume, Skip

Item = Message | Record | Skip | Resume
Entry = tuple[int, Item, str | None]
"""A data row's or message's number, what it held, and its label."""


class Options(Struct):
    label: str | None = None
    source: str = "table"
    encoding: str = "utf-8-sig"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        try:
            "x".encode(self.encoding)
        except (LookupError, ValueError):
            raise UserError(f"unknown --encoding {self.encoding!r}; try cp1252 or utf-16") from None
