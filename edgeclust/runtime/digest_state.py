"""What the daily digest must remember through a restart."""

from collections.abc import Callable
from zlib import crc32

from msgspec import Struct, field

from edgeclust.formats.outputs.digest import Digest, Item, Listing, summary


class DigestState(Struct):
    day: int = 0
    """The ordinal of the last local date that has had its digest, or needed none."""
    known: set[int] = set()
    """A checksum of each source that there was then, which shows what is new."""
    notices: Listing = field(default_factory=Listing)
    gone: Listing = field(default_factory=Listing)
    noted: set[int] = set()
    """Checksums of what is in those two, listed or not, so that a source counts once in each."""
    latest: Digest | None = None
    delivered_in: int | None = None
    """The number of the broker's session that took `latest`. None until one has."""

    def forget(self, names: set[str], places: set[tuple[str, str]], spared: set[str]) -> bool:
        """`names` go from all but the `spared` streams, and `places` each from its own."""
        self.known -= {checksum(*place) for place in places}
        return self.erase(
            lambda item: (
                item.stream not in spared
                and (item.source in names or (item.stream, item.source) in places)
            )
        )

    def erase(self, is_unwanted: Callable[[Item], bool]) -> bool:
        """Whether it held any such name. A digest that did is to be replaced on the broker."""
        found = [listing.erase(is_unwanted) for listing in (self.notices, self.gone)]
        digest = self.latest
        if digest and sum(listing.erase(is_unwanted) for listing, _, _ in digest.listings):
            digest.message, self.delivered_in = summary(digest), None
            return True
        return any(found)


def checksum(*names: str) -> int:
    return crc32("/".join(names).encode())
