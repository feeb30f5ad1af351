"""The daily digest: what it holds, and how it reads on a phone."""

from collections.abc import Callable

from msgspec import Struct, field

from edgeclust.text import printable, shortened

MOST_ITEMS = 20
"""In each list. Further items are only counted."""
MOST_NAMED = 3
LONGEST_NAME = 30
LONGEST_MESSAGE = 200
"""Of one item."""


class Item(Struct, omit_defaults=True):
    stream: str
    source: str
    message: str = ""


class Listing(Struct):
    count: int = 0
    items: list[Item] = []

    def add(self, stream: str, source: str, message: str = "") -> None:
        self.count += 1
        if len(self.items) < MOST_ITEMS:
            self.items.append(Item(stream, source, shortened(message, LONGEST_MESSAGE)))

    def erase(self, is_unwanted: Callable[[Item], bool]) -> bool:
        """Take names out, and say whether there were any. They still count."""
        before, self.items = self.items, [item for item in self.items if not is_unwanted(item)]
        return len(self.items) < len(before)


class Digest(Struct, kw_only=True):
    date: str
    """In the site's time zone. It identifies the digest."""
    time: str
    message: str = ""
    sources: int = 0
    warming_up: int = 0
    incidents: Listing = field(default_factory=Listing)
    low_batteries: Listing = field(default_factory=Listing)
    unwatched: Listing = field(default_factory=Listing)
    notices: Listing = field(default_factory=Listing)
    gone: Listing = field(default_factory=Listing)
    new: Listing = field(default_factory=Listing)

    @property
    def listings(self) -> list[tuple[Listing, str, str]]:
        """The most pressing first, each with its words for one and for several."""
        return [
            (self.incidents, "open incident", "open incidents"),
            (self.low_batteries, "low battery", "low batteries"),
            (self.unwatched, "not watched", "not watched"),
            (self.notices, "with a notice", "with notices"),
            (self.gone, "gone", "gone"),
            (self.new, "new", "new"),
        ]


def summary(digest: Digest) -> str:
    """Such as "1 open incident: freezer. 2 low batteries: door and hall. Watching 40 sources."."""
    news = [_sentence(*each) for each in digest.listings if each[0].count]
    watching = f"Watching {digest.sources:,} source{'s' * (digest.sources != 1)}"
    if digest.warming_up:
        watching += f", {digest.warming_up:,} still warming up"
    calm = "All is well." if digest.sources > digest.warming_up else "Nothing to report yet."
    return " ".join([*(news or [calm]), f"{watching}."])


def _sentence(listing: Listing, one: str, several: str) -> str:
    counted = f"{listing.count:,} {one if listing.count == 1 else several}"
    names = [shortened(printable(item.source), LONGEST_NAME) for item in listing.items[:MOST_NAMED]]
    if not names:
        return f"{counted}."
    if listing.count > len(names):
        names.append(f"{listing.count - len(names):,} more")
    *firsts, last = names
    return f"{counted}: {', '.join(firsts)}{' and ' * bool(firsts)}{last}."
