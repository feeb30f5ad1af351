"""Who is who in a browsing stream. Identities stay here; events carry the names."""

import re
from typing import TYPE_CHECKING

from edgeclust import config
from edgeclust.detection.symptoms import Symptom
from edgeclust.errors import UserError
from edgeclust.state import Stateful
from edgeclust.structures.tracker import NOISE

if TYPE_CHECKING:  # a daemon with no browsing stream need not load it
    from edgeclust.algorithms.nominal.profiles import Profile
    from edgeclust.engine.browsing.volume import Volume

ALIAS = re.compile(r"(client|group)-\d+")
NOBODY = "client-0"
"""Stands for any client that has no place in the model, and so no alias."""
SITES = re.compile(r", such as .*?(?=; \d+ is usual$|$)", re.DOTALL)
"""The part of an alert's message that `reveal` adds."""


class Client(Stateful):
    SAVED = ("key", "volume", "heard", "last_visit", "reported", "astray", "sites")
    UNSAVED = ("name",)

    def __init__(
        self, key: int, identity: str, name: str, profile: "Profile", volume: "Volume"
    ) -> None:
        self.key, self.identity, self.name = key, identity, name
        self.profile, self.volume = profile, volume
        self.heard = 0.0
        """By the model's clock."""
        self.last_visit = 0.0
        self.reported = NOISE
        """The group that events last placed it in."""
        self.astray = 0
        """Regroupings in a row that placed it in another."""
        self.sites: list[str] = []
        """Its latest unfamiliar sites, kept only if the user asked to reveal them."""

    def symptoms(self, sensitivity: float) -> list[Symptom]:
        profile, volume = self.profile, self.volume
        signs = {"novel": profile.novelty(), "unfamiliar": profile.imposture()}
        found = [Symptom("", name, size) for name, size in signs.items() if sensitivity * size >= 1]
        if volume.score >= 1:
            found.append(Symptom("", "flood" if volume.flooding else "wrong_time", volume.level))
        return found


class Names:
    def __init__(self, settings: config.StreamConfig) -> None:
        self.given, self.reveal = settings.names, settings.reveal
        first: dict[str, str] = {}
        for identity, name in self.given.items():
            if not name or ALIAS.fullmatch(name):
                raise UserError(f"names: {name!r} is empty or looks like an alias; choose another")
            first.setdefault(name, identity)
        # Addresses that would bear one name are one client, such as a laptop's IPv4 and IPv6.
        self.same = first if self.reveal else {}
        self.same = self.same | {identity: first[name] for identity, name in self.given.items()}

    def principal(self, identity: str) -> str:
        return self.same.get(identity, identity)

    def public(self, identity: str, key: int) -> str:
        return self.given.get(identity) or (identity if self.reveal else alias(key))


def alias(key: int) -> str:
    return f"client-{key}"
