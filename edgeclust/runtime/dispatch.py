"""From a message to the engine's inputs: the step that the live and replay loops share."""

from collections.abc import Callable, Iterator
from typing import Any

from edgeclust.engine.model import Verdict
from edgeclust.engine.silence.bridges import SEVERAL
from edgeclust.engine.stream import Stream
from edgeclust.formats.messages.bridge_topics import Bridge, is_online
from edgeclust.records import Input, Message, Presence, Record, Skip, Via
from edgeclust.runtime.intake import Routing


def dispatch(
    message: Message,
    arrived: float | None,
    routing: Routing,
    streams: dict[str, Stream],
    feed: Callable[[str, Input], Any],
) -> Iterator[tuple[str, Record | Skip, Verdict | None]]:
    """Decode a message for each of its streams, and `feed` them what it says.

    Yields each record or skip, with its stream's name and any verdict.
    """
    bridge = routing.bridge
    for name, decoder in routing.decoders:
        stream = streams[name]
        for record in decoder.decode(message):
            if isinstance(record, Skip):
                yield name, record, None
                continue
            if stream.has_own_clock:
                record.arrived = arrived
            verdict = feed(name, record)
            if verdict and bridge and not (bridge.is_status or stream.shared):
                slot = stream.slots.get(record.source)
                if slot and slot.bridge != bridge.name and slot.bridge != SEVERAL:
                    feed(name, Via(record.source, bridge.name))
            yield name, record, verdict
        if bridge and bridge.is_status and (presence := _presence(stream, message, bridge)):
            feed(name, presence)


def _presence(stream: Stream, message: Message, bridge: Bridge) -> Presence | None:
    online = is_online(message.payload)
    # A retained will may be stale: the bridge need not clear it when it connects again.
    if online is None or (message.retain and not online):
        return None
    if not stream.silence.bridges.carried(bridge.name):
        return None
    return Presence(bridge.name, message.time, online)
