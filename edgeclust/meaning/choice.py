"""The kind that a stream gives each field of a reading: the one configured, or else our guess."""

from collections.abc import Mapping

from edgeclust import config
from edgeclust.meaning.kinds import CELL, Kind, Meaning
from edgeclust.meaning.names import matches, subject
from edgeclust.meaning.rules import meaning
from edgeclust.records import Reading

CONFIGURED = "set in kinds"


def configured(name: str, kinds: Mapping[str, str], source: str = "") -> Meaning | None:
    """The first pattern that fits decides."""
    for pattern, kind in kinds.items():
        if matches(name, [pattern]) or matches(subject(name, source), [pattern]):
            return Meaning(Kind(kind), CONFIGURED)
    return None


def kind_in(reading: Reading, name: str, settings: config.StreamConfig) -> Meaning:
    if chosen := configured(name, settings.kinds, reading.source):
        return chosen
    found = _guess(name, reading)
    if found is CELL and matches(subject(name, reading.source), settings.fields):
        return Meaning(Kind.MEASUREMENT, "named in fields")
    is_row = reading.dialect is None
    if found is CELL and is_row and all(_guess(each, reading) is CELL for each in reading.names):
        return Meaning(Kind.MEASUREMENT, "all that the table holds")
    return found


def _guess(name: str, reading: Reading) -> Meaning:
    return meaning(name, reading.source, reading.dialect or "", reading.names)
