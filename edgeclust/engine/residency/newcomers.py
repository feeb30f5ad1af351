"""A source earns a model by being heard several times, which passing strangers are not."""

from zlib import crc32

from edgeclust.state import Stateful

SIGHTINGS = 3
PERSISTENT = 10
"""A source heard this often is a real device, and it is news that it is not watched."""
GENERATION = 8192


class Newcomers(Stateful):
    """Counts by hash of the name, in two generations: a flood of names forgets the older one."""

    SAVED = ("young", "old")

    def __init__(self) -> None:
        self.young: dict[int, int] = {}
        self.old: dict[int, int] = {}

    def sight(self, name: str) -> int:
        """How often it has now been heard, up to `PERSISTENT`."""
        key = crc32(name.encode())
        before = self.young.get(key, 0) or self.old.pop(key, 0)
        sightings = self.young[key] = min(before + 1, PERSISTENT)
        if len(self.young) >= GENERATION:
            self.young, self.old = {}, self.young
        return sightings

    def forget(self, name: str) -> None:
        for generation in (self.young, self.old):
            generation.pop(crc32(name.encode()), None)
