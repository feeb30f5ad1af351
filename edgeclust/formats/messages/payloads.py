"""From bytes to plain data: JSON, msgpack or text, within limits."""

import json
import re
from typing import Any
from zlib import crc32

import msgspec

from edgeclust.formats.messages.skips import EMPTY, MALFORMED, OVERSIZED

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_MAGNITUDE = 1e30
"""Larger numbers are error markers, such as the largest float32, and would overflow a variance."""
MAX_INTEGER = 2**53
"""A float cannot hold a longer whole number, and only serial numbers and clocks are so long."""

SWITCH_WORDS = {
    **dict.fromkeys(("on", "true", "open", "yes"), 1.0),
    **dict.fromkeys(("off", "false", "closed", "close", "no"), 0.0),
}
_STATE_WORDS = {
    **SWITCH_WORDS,
    **dict.fromkeys(("heat", "heating", "cool", "cooling", "running"), 1.0),
    **dict.fromkeys(("idle", "standby", "stopped"), 0.0),
}
_NO_MODE = ("", "unknown", "unavailable", "null", "nan")
_MODE_CODES = 10_000

# Stricter than float(), which takes "nan", "1_000" and identifiers such as "0412E55".
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d*|(\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]\d+)", re.ASCII)
_LOG_LINE = re.compile(r"\[\d+\] \w")  # Unbound starts its lines with a time in brackets
_MAX_NUMBER_LENGTH = 64
_MAX_MSGPACK_ITEMS = 4096  # a header's claimed length is allocated before the items are read
_BYTE_ORDER_MARK = "\ufeff"

_decode_json = msgspec.json.Decoder().decode


def parse(payload: bytes) -> Any:
    """What the payload holds, or a `Skip`. Text that is not JSON comes back as a string."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return OVERSIZED
    try:
        return _decode_json(payload)
    except RecursionError:
        return OVERSIZED
    except ValueError:
        pass
    try:
        text = payload.decode()
    except UnicodeDecodeError:
        return parse_msgpack(payload)
    text = text.removeprefix(_BYTE_ORDER_MARK).strip(" \t\r\n\0")
    if text.startswith(("{", "[")) and not _LOG_LINE.match(text):
        return _parse_loose_json(text)
    return text or EMPTY


def parse_msgpack(payload: bytes) -> Any:
    """As `parse`. Timestamp extensions become Unix seconds."""
    import msgpack  # few sites send it

    try:
        return msgpack.unpackb(
            payload,
            timestamp=1,
            strict_map_key=False,
            max_array_len=_MAX_MSGPACK_ITEMS,
            max_map_len=_MAX_MSGPACK_ITEMS,
        )
    except (ValueError, TypeError):
        return MALFORMED


def _parse_loose_json(text: str) -> Any:
    """Firmware prints NaN for a failed sensor, which must not cost the fields beside it."""
    try:
        body = json.loads(re.sub(r"(?<=[:,\[]) ?-?(nan|inf)(?= ?[,}\]])", "NaN", text))
        msgspec.json.encode(body)  # refuses half a surrogate pair, which could never be stored
    except RecursionError:
        return OVERSIZED
    except ValueError:
        return MALFORMED
    return body


def read_number(value: object, words: dict[str, float] = SWITCH_WORDS) -> float | None:
    """A finite float from a number, a boolean, a decimal in a string, or a word such as ON."""
    if isinstance(value, str):
        text = value.strip()
        if len(text) > _MAX_NUMBER_LENGTH:
            return None
        if text.isalpha() or not _DECIMAL.fullmatch(text):
            return words.get(text.lower())
        value = int(text) if text.isdigit() else float(text)
    limit = MAX_MAGNITUDE if isinstance(value, float) else MAX_INTEGER
    return float(value) if isinstance(value, (int, float)) and -limit < value < limit else None


def read_state(value: object) -> float | None:
    """As `read_number`, but `heat` is on, and `idle` is off."""
    return read_number(value, _STATE_WORDS)


def read_mode(value: object) -> float | None:
    """As `read_number`, but any word has a number of its own, so that every change shows."""
    if not isinstance(value, str) or _DECIMAL.fullmatch(word := value.strip().lower()):
        return read_number(value)
    if word in _NO_MODE:
        return None
    return SWITCH_WORDS.get(word, 2.0 + crc32(word.encode()) % _MODE_CODES)


def lookup(body: Any, path: str) -> Any:
    """The value at a dotted path, or None. The dots may also belong to a key, as in Zeek's."""
    while isinstance(body, (dict, list)):
        if isinstance(body, list):
            body = {str(index): item for index, item in enumerate(body)}
        if path in body:
            return body[path]
        key, dot, path = path.partition(".")
        body = body.get(key) if dot else None
    return None
