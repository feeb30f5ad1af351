"""Decoders remember the names of devices, which must go when the devices are erased."""

from edgeclust.engine.engine import Engine
from edgeclust.formats.messages import sources
from edgeclust.state import State


def release_name(engine: Engine, stream_name: str, memory: State, source: str) -> bool:
    """False if the decoder did not know the source."""
    streams = [s for s in (*engine.streams.values(), *engine.set_aside) if s.name == stream_name]
    names, in_use = {source}, set[str]()
    for stream in streams:
        rename = stream.settings.rename
        names |= {old for old, new in rename.items() if new == source}
        in_use |= {*stream.slots, *(old for old, new in rename.items() if new in stream.slots)}
    # `washer (tele)` keeps its name, and so its model, only while `washer` is taken.
    free = [name for name in names if not any(key.startswith(f"{name} (") for key in in_use)]
    return sum(sources.release(memory, name) for name in sorted(free)) > 0
