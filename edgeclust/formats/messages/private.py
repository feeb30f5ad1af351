"""Secrets and positions, which no model may learn unless a stream's `fields` names them exactly.

Events quote what was learned, and reach readers whom the broker keeps from the device's own topic.
The rules are written against paths such as `gps 1/latitude`: steps of lower-case words.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from edgeclust import config
from edgeclust.formats.messages import skips
from edgeclust.formats.messages.cache import Cache
from edgeclust.meaning.names import words
from edgeclust.records import Reading, Skip

SECRET, POSITION = "secret", "position"

_PASSWORD = r"\w*(passw(or)?d|passcode|passphrase|secret|credential)s?|(pin|user|access) ?codes?"
_SECRET = re.compile(
    rf"\b({_PASSWORD}|\w*token|pwd|psk|puk|t?otp|rfid|card (number|no)|(wi ?fi|mqtt|user) pass"
    r"|(key|door|lock|alarm|auth)? ?codes?|(user|sim|door|lock)pin)([ /]\d+)*$"
    r"|\b(api|app|apps|nwks?|access|private|secret|network|session|auth)?key(/\d+)?$"
)
_SECRETS_BELOW = re.compile(rf"\b({_PASSWORD})/")
_STATUS_CODE = re.compile(
    r"\b(err(or)?|fault|fail(ure)?|warn(ing)?|trouble|diag(nostic)?|status|state|mode|event|exit"
    r"|return|result|response|reason|http|weather|condition)s?([ /]\d+)?[ /]codes?([ /]\d+)*$"
)
_PIN = re.compile(r"\bpin( (number|no))?$")
_NUMBERED_PIN = re.compile(r"\bpins?[ /]\d+$")

_COORDINATE = re.compile(
    r"(\b(\w*(latitude|longitude)|(gps)?(lat|lon|lng)|lat ?(lon|lng|long)|geohash|easting|northing)"
    r"|(^|/|\bgps ?)long)( (deg|degrees?|dd|decimal|rad|raw|value|[einw]|\d+))*(/\d+)?$"
)
_PLACE = r"\b(location|loc|coordinates|coords?|gps|gnss|geo)"
_AXIS = re.compile(rf"{_PLACE}(/[012]|[ /][xy])$|\b(position|pos)/[01]$")
_BEARINGS = re.compile(r"\b(alt|altitude|elevation|heading|course|cog)( (m|ft|deg))?$")
"""Part of a position on something that tracks one, and a measurement anywhere else."""

_TRACKERS = frozenset({"teslamate", "gps", "gnss", "location"})
_LOCKS = frozenset({"lock", "keypad", "user", "users"})
_BOARDS = frozenset({"gpio", "adc", "analog", "digital"})
_HINTS = _TRACKERS | _LOCKS | _BOARDS | {"owntracks"}

_UNNAMED = re.compile(r"((^|/)(value|val|v|state))+$")
_NAMELESS = re.compile(r"(\d+|[xy])?")
_DIGIT_EDGE = re.compile(r"(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z])")
_TAG = re.compile(r"([^/,=]+)=([^/,]*)")
_SHORTEST_SECRET = 4


class Origin(NamedTuple):
    """What a source's name says of its fields. Most names say nothing, and so share one."""

    hints: frozenset[str]
    subject: str | None
    """The kind of a field with no name of its own, as in `car/latitude`."""
    is_place: bool
    """Whether numbered fields are coordinates, as in `car/location`."""


class Screen:
    """Removes the private fields from one stream's readings."""

    def __init__(self, settings: config.StreamConfig) -> None:
        exact = (_path(name) for name in settings.fields if not {*name} & {*"*?["})
        self._wanted = tuple(_squeezed(path) for path in exact if _UNNAMED.sub("", path))
        self._rename = settings.rename
        self._origins = Cache(self._origin)
        self._plans = Cache(self._plan)

    def apply(self, reading: Reading) -> Reading | Skip:
        """The reading less its private fields; the same object if it has none."""
        if (plan := self._plans[self._origins[reading.source], reading.names]) is None:
            return reading
        names, positions = plan
        values = [reading.values[at] for at in positions]
        return replace(reading, names=names, values=values) if names else skips.NO_FEATURES

    def hidden(self, source: str, names: Iterable[str]) -> dict[str, str]:
        """The private ones among fields that come together, each with its kind."""
        return self._hidden(self._origins[source], names)

    def _plan(
        self, key: tuple[Origin, tuple[str, ...]]
    ) -> tuple[tuple[str, ...], list[int]] | None:
        hidden, names = self._hidden(*key), key[1]
        positions = [at for at, name in enumerate(names) if name not in hidden]
        return (tuple(names[at] for at in positions), positions) if hidden else None

    def _hidden(self, origin: Origin, names: Iterable[str]) -> dict[str, str]:
        paths = {name: _path(name) for name in names}
        if any(map(_COORDINATE.search, paths.values())):
            origin = origin._replace(hints=origin.hints | {"gps"})
        unasked = ((name, path) for name, path in paths.items() if not self._is_wanted(path))
        return {name: kind for name, path in unasked if (kind := _field_kind(path, origin))}

    def _origin(self, source: str) -> Origin:
        """Neither `rename` nor a suffix such as ` (tele)` changes what a source is."""
        names = [source, *(old for old, new in self._rename.items() if new == source)]
        paths = [_path(name.partition(" (")[0]) for name in names]
        hints = _hints(" ".join(paths))
        paths = [path for path in paths if not self._is_wanted(path)]
        subject = next(filter(None, (_source_kind(path, hints) for path in paths)), None)
        return Origin(hints, subject, any(_AXIS.search(f"{path}/0") for path in paths))

    def _is_wanted(self, path: str) -> bool:
        """A name for all that a group holds, such as `gps`, is as loose as a wildcard."""
        return any(_squeezed(p).endswith(self._wanted) for p in (path, _UNNAMED.sub("", path)))


def is_private(name: str) -> bool:
    """Judged by the name alone."""
    return _kind(_path(name), frozenset()) is not None


def may_be_private(name: str) -> bool:
    """Whether a value that goes by this field's or topic's name would be private on any device."""
    path, hints = _path(name), _TRACKERS | _LOCKS
    return bool(_source_kind(path, hints) or _kind(path, hints))


def is_nameless(name: str) -> bool:
    """Whether only its source can say what the field is, as with `value`."""
    return _NAMELESS.fullmatch(_UNNAMED.sub("", _path(name))) is not None


_PRIVATE_TAGS = Cache(is_private)


def is_private_tag(name: str, value: str) -> bool:
    """Tags become part of a source's name. `pin=4` and `key=flow` only tell series apart."""
    return _PRIVATE_TAGS[name] and len(value) >= _SHORTEST_SECRET and any(map(str.isdigit, value))


def has_private_tag(source: str) -> bool:
    return any(is_private_tag(*tag) for tag in _TAG.findall(source))


def _field_kind(path: str, origin: Origin) -> str | None:
    if "owntracks" in origin.hints:
        return POSITION
    if _NAMELESS.fullmatch(own := _UNNAMED.sub("", path)):
        return POSITION if own and origin.is_place else origin.subject
    return SECRET if _SECRETS_BELOW.search(own) else _kind(own, origin.hints)


def _source_kind(path: str, hints: frozenset[str]) -> str | None:
    """A device's id or tags may follow the quantity. `location/1` is a place, not an axis."""
    if re.search(r"(^|/)(latitude|longitude|lat|lon|lng)/", path):
        return POSITION
    path = _UNNAMED.sub("", path)
    return None if _AXIS.search(path) and path[-1].isdigit() else _kind(path, hints)


def _kind(path: str, hints: frozenset[str]) -> str | None:
    hints |= _hints(path)
    if _SECRET.search(path) and not _STATUS_CODE.search(path):
        return SECRET
    if (_PIN.search(path) and not hints & _BOARDS) or (
        _NUMBERED_PIN.search(path) and hints & _LOCKS
    ):
        return SECRET
    if _COORDINATE.search(path) or _AXIS.search(path):
        return POSITION
    return POSITION if _BEARINGS.search(path) and hints & _TRACKERS else None


def _hints(path: str) -> frozenset[str]:
    return _HINTS.intersection(path.replace("/", " ").split())


def _squeezed(path: str) -> str:
    """Without spaces: `fields` ignores case, so `pincode` must match `pinCode`."""
    return "/" + path.replace(" ", "")


def _path(name: str) -> str:
    steps = filter(None, map(words, re.split(r"[./:]", name)))
    return _DIGIT_EDGE.sub(" ", "/".join(steps))
