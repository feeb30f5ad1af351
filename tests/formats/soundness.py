"""What must hold of any decoded message. The property tests and the fuzzer both ask it."""

from math import isfinite

from edgeclust.events import timestamp
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.formats.messages.sources import MAX_SOURCE_LENGTH
from edgeclust.records import Reading, Skip
from edgeclust.state import pack

SETTINGS = ({}, {"time": "ts", "key": "id", "timezone": "Europe/Berlin"})
TOPICS = (
    "plant/pump",
    "tele/hub/SENSOR",
    "shelly/events/rpc",
    "shelly/status/switch:0",
    "rtl_433/attic/events",
    "v1/gateway/telemetry",
    "zwave/5/50/0/value/65537",
    "node/sensor/temp/state",
    "application/1/device/2/event/up",
    "spBv1.0/plant/DBIRTH/edge/pump",
    "spBv1.0/plant/DDATA/edge/pump",
)


def assert_sound(decoder, message):
    records = decoder.decode(message)
    assert records
    for record in records:
        if isinstance(record, Skip):
            continue
        assert record.source.encode() and timestamp(record.time)
        if isinstance(record, Reading):
            assert len(record.source) <= MAX_SOURCE_LENGTH
            assert len(set(record.names)) == len(record.names) == len(record.values) > 0
            assert all(type(value) is float and isfinite(value) for value in record.values)
            assert pack(record.names)
        else:
            assert record.value.encode()
    if isinstance(decoder, Decoder):
        for record, shown in zip(records, decoder.explain(message), strict=True):
            if isinstance(record, Reading):
                assert (shown.source, tuple(shown.features)) == (record.source, record.names)
            assert isinstance(shown, Skip) or shown.time is None or timestamp(shown.time)
