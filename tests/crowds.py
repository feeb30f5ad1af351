"""Crowds with known groups, and a bench to play their visits into a model."""

import numpy as np

from edgeclust import config
from edgeclust.engine.browsing.browsing_model import BrowsingModel
from edgeclust.engine.context import Context
from edgeclust.records import Visit
from edgeclust.state import pack, unpack
from edgeclust.storage.scratch import ScratchPages

# From "Hierarchical clustering for multiple nominal data streams with evolving behaviour":
# the group of each of 20 streams. Each group draws evenly from ten values of its own.
STATIONARY = {
    "2C": "00000111110000011111",
    "3C": "00011222221222222222",
    "5C": "00011334441222344444",
    "7C": "00011334441222355566",
}
H4 = (
    "00001111222222222222",
    "00001111222222333344",
    "00001111111000011111",
    "00001112233444455566",
)
H4_WINDOWS = 250
"""In each of its phases."""
PAPER_SEED = 0
"""The paper's rule finds H4's third phase only when a tie falls the right way."""


def paper_values(groups, rng, visits=100):
    """A row per turn and a column per stream."""
    return 10 * np.array(list(groups), int) + rng.integers(10, size=(visits, len(groups)))


def turns(values):
    return [
        (f"s{stream}", f"v{value}") for row in values.tolist() for stream, value in enumerate(row)
    ]


def traffic(groups, rng, visits, shared=0.6):
    """Long-tailed browsing at unequal rates: sites of everyone's, the group's and one's own."""

    def zipf(sites):
        weights = 1 / np.arange(1, sites + 1)
        return rng.choice(sites, visits, p=weights / weights.sum())

    rates = np.geomspace(1, 10, len(groups))[np.random.default_rng(0).permutation(len(groups))]
    clients = rng.choice(len(groups), visits, p=rates / rates.sum())
    kind = rng.random(visits)
    ours = 1000 + 100 * np.array(groups)[clients] + zipf(60)
    mine = 100_000 + 100 * clients + zipf(30)
    sites = np.select([kind < shared, kind < 0.9], [zipf(300), ours], mine)
    return [
        (address(c), f"site{s}.example")
        for c, s in zip(clients.tolist(), sites.tolist(), strict=True)
    ]


def contacts(groups, rng, each):
    """People who meet a few friends in their group often, and the rest of it now and then."""
    groups, people = np.array(groups), np.arange(len(groups))
    odds = 0.02 + (groups[:, None] == groups) + 25 * (people[:, None] // 5 == people // 5)
    odds = np.triu(odds * rng.lognormal(0, 1, odds.shape), 1).ravel()
    pairs = rng.choice(len(odds), each * len(groups) // 2, p=odds / odds.sum())
    met = (divmod(pair, len(groups)) for pair in pairs.tolist())
    return [(address(a), address(b)) for pair in met for a, b in (pair, pair[::-1])]


def address(client):
    return f"10.0.{client // 256}.{client % 256}"


def partition(labels):
    """Which belong together, whatever the groups are called."""
    first = {}
    return [first.setdefault(label, len(first)) for label in labels]


class Bench:
    def __init__(self, budget=8 * 2**20, **settings):
        self.settings, self.budget = settings, budget
        stream = config.StreamConfig(topics=("#",), kind="browsing", **settings)
        self.crowd = BrowsingModel(stream, ScratchPages(), budget)
        self.events = []
        self.context = Context("dns", self.events)

    def play(self, visits):
        """A second apart. Returns the verdicts."""
        verdicts, context = [], self.context
        for client, site in visits:
            context.time = context.now = context.now + 1
            verdicts.append(self.crowd.observe(Visit(client, context.time, site), context))
        return verdicts

    def worst(self, client, sites):
        return max(verdict.score for verdict in self.play((client, site) for site in sites))

    def groups(self, identities):
        found = {status.identity: status.cluster for status in self.crowd.describe().sources}
        return partition(found[identity] for identity in identities)

    def restarted(self, **changes):
        twin = Bench(self.budget, **self.settings | changes)
        twin.crowd.restore(unpack(pack(self.crowd.save())))
        twin.context.now, twin.context.serial = self.context.now, self.context.serial
        return twin
