"""What was saved under a client's former name follows it when `reveal` or `names` changes."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from msgspec.structs import replace

from edgeclust import config
from edgeclust.engine.browsing.clients import ALIAS, NOBODY, SITES
from edgeclust.engine.engine import Engine
from edgeclust.engine.stream import Stream
from edgeclust.events import Event
from edgeclust.storage.outbox import Outbox

Rename = Callable[[str], str]


def browsing_settings(engine: Engine) -> dict[str, config.StreamConfig]:
    """By stream name, those that are set aside included."""
    streams = (*engine.set_aside, *engine.streams.values())
    return {stream.name: stream.settings for stream in streams if stream.shared}


def follow(engine: Engine, outbox: Outbox, former: Mapping[str, config.StreamConfig]) -> None:
    """A stream that no longer runs reveals nothing. Alerts are reworded, never lost."""
    outbox.add(engine.events)
    engine.events.clear()
    for name, settings in former.items():
        _follow(engine.streams.get(name), name, settings, outbox)


def _follow(running: Stream | None, name: str, former: config.StreamConfig, outbox: Outbox) -> None:
    stream = running if running and running.shared else None
    reveal = bool(stream and stream.settings.reveal)
    public = {name, *(stream.settings if stream else former).names.values()}
    addresses = {given: address for address, given in former.names.items()}
    slot = stream.slot_of("") if stream else None
    model = None
    if stream and slot and not slot.quarantined:
        # Opened for change, so that it is saved again without the sites that it may no longer hold.
        stream.memory.open(slot, stream)
        model = stream.browsing_model(slot)

    @cache
    def rename(old: str) -> str:
        if new := model and model.resolve(addresses.get(old, old)):
            return new
        return old if reveal or old in public or ALIAS.fullmatch(old) else NOBODY

    def reword(message: str) -> str:
        return message if reveal else SITES.sub("", message)

    def revise(event: Event) -> Event:
        if event.stream != name or (running and event.source in running.slots):
            return event  # another stream's, or a sensor's that has this stream's name
        return _renamed(replace(event, message=reword(event.message)), rename)

    outbox.revise(revise)
    if stream:
        incidents, context = stream.incidents, stream.context
        incidents.revise(rename, reword)
        stream.feedback.rename(rename)
        context.frozen = set(map(rename, context.frozen))
        stream.retire(NOBODY, "", announce=False)


def _renamed(event: Event, rename: Rename) -> Event:
    joined, left = (names and [*map(rename, names)] for names in (event.joined, event.left))
    message = event.message
    if event.type == "entity_moved":
        message = rename(event.source) + message.removeprefix(event.source)
    elif event.joined:
        news, colon, listed = message.partition(": ")
        anyone = "|".join(map(re.escape, sorted(event.joined, key=len, reverse=True)))
        listed = re.sub(rf"(?:^|(?<=, ))(?:{anyone})", lambda found: rename(found[0]), listed)
        message = news + colon + listed
    return replace(event, source=rename(event.source), message=message, joined=joined, left=left)
