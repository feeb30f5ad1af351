"""Short names for devices, such that two devices never share one."""

from hashlib import blake2b
from itertools import count

from edgeclust.formats.messages.conventions import UNKNOWN_SCOPE
from edgeclust.state import State

MAX_SOURCE_LENGTH = 120
MAX_CLAIMS = 1024

_DIGEST_BYTES = 8


def shorten(name: str) -> str:
    """A name past the limit ends in a digest of the whole."""
    if len(name) <= MAX_SOURCE_LENGTH:
        return name
    digest = blake2b(name.encode(), digest_size=_DIGEST_BYTES).hexdigest()
    return f"{name[: MAX_SOURCE_LENGTH - len(digest) - 1]}~{digest}"


def claim(claims: dict[str, str], name: str, scope: str) -> str:
    """The first device to want a name keeps it. A later one gets its scope added: `washer (tele)`.

    Once `claims` is full, only topics, which are unique as they are, go without their scope.
    """
    name, scope = shorten(name), shorten(scope)
    if not scope:
        return name
    if len(claims) < MAX_CLAIMS:
        claims.setdefault(name, scope)
    return name if claims.get(name, UNKNOWN_SCOPE) == scope else shorten(f"{name} ({scope})")


def short_scope(claims: dict[str, str], base: str) -> str:
    """The first base topic heard under a root, such as `ha/states`, goes by that root alone."""
    root = base.partition("/")[0]
    owner = f"{root}/#"  # no topic, and so no device, has a wildcard in its name
    return root if claim(claims, owner, base) == owner else base.rstrip("/")


def release(memory: State, name: str) -> bool:
    """Erase a device from a decoder's memory. False if it was not there."""
    claims = memory.get("names", {})
    owners = [owner for owner in memory.get("births", ()) if owner.partition("/")[2] == name]
    for owner in owners:
        del memory["births"][owner], memory["birth_bytes"][owner]
    if name not in claims:
        return bool(owners)
    if len(claims) >= MAX_CLAIMS:
        # The table must stay full, or a device that it had no room for would change its name.
        claims[next(blank for n in count() if (blank := f"\0{n}") not in claims)] = ""
    del claims[name]
    return True
