"""What `edgeclust decode` shows for each item of a recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from edgeclust.events import timestamp
from edgeclust.formats.messages.decoder import Decoder, Explanation
from edgeclust.formats.messages.fields import kinds
from edgeclust.records import Message, Reading, Record, Resume, Skip, Visit
from edgeclust.runtime.intake import UNROUTED, Intake
from edgeclust.state import State

Line = dict[str, Any]


def remembered(path: Path) -> dict[str, State]:
    """What each stream's decoder has stored, such as Sparkplug births. Nothing is written."""
    from edgeclust.runtime.session import Session

    with Session(path, read_only=True) as session:
        return session.totals.decoders


def describe(
    item: Message | Record | Skip | Resume, intake: Intake, default: str
) -> Iterator[Line]:
    """Table rows, and messages with no topic, belong to the stream `default`."""
    if isinstance(item, Message):
        routes = intake.route_recorded(item.topic, default).decoders
        if not routes:
            yield {"topic": item.topic, "skip": UNROUTED}
        for stream, decoder in routes:
            read = decoder.explain if isinstance(decoder, Decoder) else decoder.decode
            for result in read(item):
                yield {"topic": item.topic, "stream": stream} | _line(result)
    elif not isinstance(item, Resume):
        line = {"topic": None, "stream": default} | _line(item)
        if isinstance(item, Reading) and isinstance(decoder := intake.decoders[default], Decoder):
            line["kinds"] = kinds(item, decoder.settings)
        yield line


def _line(result: Explanation | Record | Skip) -> Line:
    if isinstance(result, Skip):
        return {"skip": result.reason}
    line = {
        "source": result.source,
        "time": None if result.time is None else timestamp(result.time),
    }
    if isinstance(result, Visit):
        return line | {"entity": result.source, "value": result.value}
    if isinstance(result, Reading):
        numbers = dict(zip(result.names, result.values, strict=True))
        return line | {"numbers": numbers, "used": result.names}
    return asdict(result) | line
