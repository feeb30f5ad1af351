"""What a message tells a stream about bridges. The daemon and a replay must both pass it on."""

from edgeclust.engine.silence.bridges import SEVERAL
from edgeclust.engine.stream import Stream
from edgeclust.formats.messages.bridge_topics import Bridge, is_online
from edgeclust.records import Message, Presence, Via


def via(stream: Stream, source: str, bridge: Bridge) -> Via | None:
    """Only what the stream does not know yet, so that it is journalled once for each source."""
    slot = stream.slots.get(source)
    if slot is None or slot.bridge in (bridge.name, SEVERAL) or bridge.is_status or stream.shared:
        return None
    return Via(source, bridge.name)


def presence(stream: Stream, message: Message, bridge: Bridge) -> Presence | None:
    online = is_online(message.payload)
    # A retained will may be stale: the bridge need not clear it when it connects again.
    if online is None or (message.retain and not online):
        return None
    if not stream.silence.bridges.carried(bridge.name):
        return None
    return Presence(bridge.name, message.time, online)
