"""Short names for devices, such that two devices never share one."""

from hashlib import blake2b

from edgeclust.formats.conventions import UNKNOWN_SCOPE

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
    """The first device to want a name keeps it. A namesake is `washer (tele)`.

    Once `claims` is full, only topics, which are unique as they are, go without their scope.
    """
    name, scope = shorten(name), shorten(scope)
    if not scope:
        return name
    if len(claims) < MAX_CLAIMS:
        claims.setdefault(name, scope)
    return name if claims.get(name, UNKNOWN_SCOPE) == scope else shorten(f"{name} ({scope})")
