"""Recorded MQTT messages: our own format, and what `mosquitto_sub` and mqtt-recorder write."""

import binascii
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from math import isnan, nan

import msgspec
from msgspec import Raw, Struct

from edgeclust.formats.messages.skips import MALFORMED, OVERSIZED
from edgeclust.formats.recordings.lines import BAD_BYTE, MAX_LINE, TOO_LONG
from edgeclust.formats.recordings.read_options import Entry, InputFile
from edgeclust.formats.recordings.table_layout import SEPARATORS
from edgeclust.formats.times import read_time
from edgeclust.records import Message, Resume, Skip

LineParser = Callable[[str], Message | Resume | Skip]
"""Raises `ValueError` for a line of another format. A message with no time has NaN."""

TRUNCATED = Skip("truncated")

_FALSE_Z = re.compile(r"Z(?=[-+]\d)")  # mosquitto 2.0.0 to 2.0.12 put it before an offset
_HEX = re.compile(r"(\d{9,10}\.\d+)\t([01])\t([^\t]+)(?:\t(\w*))?\s*")
_RECORDER_TAIL = re.compile(
    r"([,;\t]) *[012](\.0+)?\1 *(true|false)\1 *\d{10}([.,]\d+)?\1 *[-\d.,e+]+\1?\s*$",
    re.IGNORECASE,
)
_BASE64 = re.compile(r"[^,;\t]*[,;\t]([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?[,;\t]")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.Z+-]+|\d{10}(?:\.\d+)?) ")
_TOPIC_WITHIN = 512
_TOPIC_LIKE = re.compile(
    rf"({_STAMP.pattern})?[/$]?[^\W\d][^\s,;|]*?(/[^\s,;|]* | [{{\[]| [-+\d.]+$)"
)
_SPACED_TOPIC = re.compile(r"(\S+(?: [\w/'().-]+){0,8}?) ([{\[].*|\S* *)", re.DOTALL)
_CONTINUATIONS = (" ", "\t", "}", "]", '"')


class _JsonMessage(Struct, omit_defaults=True):
    """A line of `record`, of `mosquitto_sub -F %j` or `%J`, or of any logger like them."""

    resume: bool | None = None
    dated: bool = True
    time: float | str | None = None
    tst: float | str | None = None
    timestamp: float | str | None = None
    ts: float | str | None = None
    topic: str | None = None
    retain: bool | int = False
    payloadlen: int | None = None
    payload: Raw = Raw()
    payload_hex: str | None = None


_decode_json = msgspec.json.Decoder(_JsonMessage, strict=False).decode
_encode = msgspec.json.Encoder().encode


def line(item: Message | Resume) -> bytes:
    """One line of `record`'s format."""
    if isinstance(item, Resume):
        return _encode(_JsonMessage(resume=True, dated=item.dated)) + b"\n"
    message = _JsonMessage(time=item.time, topic=item.topic, retain=item.retain)
    text = item.payload.decode(errors="ignore")
    # Escapes can make control characters longer than hex.
    if text.encode() == item.payload and len(quoted := _encode(text)) <= 2 * len(item.payload) + 2:
        message.payload = Raw(quoted)
    else:
        message.payload_hex = item.payload.hex()
    return _encode(message) + b"\n"


def recognise(sample: list[str], *, strict: bool = False) -> LineParser | None:
    """The parser that can read half of these lines. `strict` tries only the formats that a
    single line is enough to recognise."""
    filled = [text for text in sample if text.strip()]
    is_base64 = all(map(_BASE64.match, filled)) and any("=" in text for text in filled)
    parsers: list[LineParser] = [_json_message, _hex, partial(_mqtt_recorder, is_base64=is_base64)]
    for parse in parsers[:2] if strict else parsers:
        if sum(_can_read(parse, text) for text in filled) * 2 >= len(filled) > 0:
            return parse
    starts = [text for text in filled if not text.startswith(_CONTINUATIONS)]
    return _verbose if not strict and _is_verbose(starts) else None


def _is_verbose(starts: list[str]) -> bool:
    """Whether this is `mosquitto_sub -v`: most lines start with a topic, under no table header."""
    topical = [bool(_TOPIC_LIKE.match(text[:_TOPIC_WITHIN])) for text in starts]
    above = starts[: topical.index(True)] if any(topical) else starts
    return sum(topical) * 2 > len(starts) and not any({*text} & {*SEPARATORS} for text in above)


def read(file: InputFile, parse: LineParser) -> Iterator[Entry]:
    lines, self_timed = file.lines, file.settings.kind == "browsing"
    texts = _whole_payloads(lines) if parse is _verbose else enumerate(lines, 1)
    for number, text in texts:
        lines.line = number
        if text.isspace():
            continue
        try:
            item = OVERSIZED if text == TOO_LONG else parse(text)
        except (ValueError, RecursionError):
            item = MALFORMED
        if isinstance(item, Message) and isnan(item.time) and not self_timed:
            if not file.settings.time:
                lines.note("messages with no recorded time are taken as a second apart")
            item.time = float(lines.count)
        lines.count += not isinstance(item, Resume)
        yield lines.count, item, None


def log_line(text: str) -> Message:
    """A line of a DNS or web log, which carries its own time."""
    return Message(nan, "", _bytes(text.rstrip("\n")))


def _json_message(text: str) -> Message | Resume | Skip:
    found = _decode_json(_bytes(text))
    if found.resume:
        return Resume(found.dated)
    if found.topic is None or not (found.payload or found.payload_hex is not None):
        raise ValueError("not a message")
    if (payload := _payload(found)) is None:
        return TRUNCATED
    stamps = (found.time, found.tst, found.timestamp, found.ts)
    stamp = next((each for each in stamps if each is not None), None)
    return Message(_time(stamp), found.topic, payload, bool(found.retain))


def _payload(found: _JsonMessage) -> bytes | None:
    """None if some is missing: `%j` stops at the first zero byte."""
    if found.payload_hex is not None:
        return bytes.fromhex(found.payload_hex)
    written = bytes(found.payload)
    if written == b"null":
        return b""
    # `%J` embeds JSON as it is, and so keeps the quotes of a payload that is a JSON string.
    if not written.startswith(b'"') or (found.payloadlen == len(written) and written.isascii()):
        return written
    payload = _bytes(json.loads(written.decode(errors="surrogateescape"), strict=False))
    return payload if len(payload) >= (found.payloadlen or 0) else None


def _hex(text: str) -> Message:
    """Time, retain flag, topic and payload in hex, separated by tabs."""
    if not (parts := _HEX.fullmatch(text)) or not parts[3].strip("0123456789.-"):
        raise ValueError("not time, retain, topic and hex")
    stamp, retain, topic, digits = parts.groups("")
    return Message(float(stamp), _topic(topic), bytes.fromhex(digits), retain == "1")


def _mqtt_recorder(text: str, *, is_base64: bool) -> Message:
    """A row of mqtt-recorder's CSV, even after a spreadsheet has saved it again."""
    if tail := _RECORDER_TAIL.search(text[-80:].replace('"', "")):
        with suppress(csv.Error):
            row = text.rstrip().removesuffix(tail[1])
            cells = next(csv.reader([row], delimiter=tail[1], skipinitialspace=True))
            topic, payload, _, retain, stamp, _ = cells
            body = binascii.a2b_base64(payload) if is_base64 else _bytes(payload)
            time = _time(stamp.replace(",", "."))
            return Message(time, _topic(topic), body, retain.lower() == "true")
    raise ValueError("not a row of mqtt-recorder")


def _verbose(text: str) -> Message:
    """Only a space divides topic from payload, so the payload's shape tells where it starts."""
    stamp = _STAMP.match(text)
    text = text[stamp.end() if stamp else 0 :].rstrip("\n")
    parts = _SPACED_TOPIC.fullmatch(text)
    topic, payload = parts.groups() if parts else text.split(" ", 1)
    body = b"" if payload == "(null)" else _bytes(payload)
    return Message(_time(stamp and stamp[1]), _topic(topic), body)


def _whole_payloads(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Put back together the JSON that was printed over several lines."""
    first, held = 0, ""
    for number, text in enumerate(lines, 1):
        if held and text.startswith(_CONTINUATIONS) and len(held) < MAX_LINE:
            held += text
            continue
        if held:
            yield first, held
        first, held = number, text if text.rstrip().endswith(("{", "[", ",")) else ""
        if not held:
            yield number, text
    if held:
        yield first, held


def _can_read(parse: LineParser, text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return parse(text) is not None
    return False


def _time(stamp: float | str | None) -> float:
    seconds = read_time(_FALSE_Z.sub("", stamp) if isinstance(stamp, str) else stamp)
    if seconds is None and stamp is not None:
        raise ValueError("not a time")
    return nan if seconds is None else seconds


def _topic(text: str) -> str:
    if not text or BAD_BYTE.search(text):
        raise ValueError("not a topic")
    return text


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
