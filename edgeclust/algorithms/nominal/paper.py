"""The rule of "Hierarchical clustering for multiple nominal data streams with evolving behaviour".

A binary tree over the clients is built once by average linkage, and cut where mean entropy falls
most. After each window, a leaf whose entropy has jumped is merged into its parent or split in two.
It sees only sudden rises of entropy: not groups that converge, nor slow drift.

Where the paper is silent or its letter fails on its own data, we read it thus:

- Distance is 1 - cosine, logarithms are to base 2, and Hoeffding's n is all of a window's visits.
- The largest fall is nearly always the first, so the cut goes on down while falls exceed the bound.
  It uses the real entropy of a lone client; afterwards that counts as 0.
- Merge case I compares sums of entropies, and so always holds. The collapsed node takes the
  target's last entropy, which lets it split again.
- A lone root splits if its entropy exceeds its children's mean by the bound.
- Splitting recurses within a window.
- A newcomer joins the nearest leaf.
"""

from collections.abc import Iterator
from math import inf, log, sqrt

import numpy as np
from msgspec import Struct

from edgeclust.algorithms.nominal.linkage import MEAN, Linkage
from edgeclust.algorithms.nominal.profiles import COUNT, Profile
from edgeclust.algorithms.nominal.rule import Merge, NominalParams, Partition
from edgeclust.algorithms.nominal.sites import Counts
from edgeclust.state import State, Stateful
from edgeclust.structures.arrays import Floats
from edgeclust.structures.key_index import KeyIndex

MOST_COLUMNS = 1024


class Node(Struct, eq=False):
    keys: list[int]
    previous: float
    """Its entropy in the last window."""
    children: list["Node"] = []

    def walk(self) -> Iterator["Node"]:
        """Parents before children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


class Window:
    """One window's counts, asked about by clients' keys."""

    def __init__(self, profiles: dict[int, Profile], delta: float) -> None:
        table = Counts(list(profiles.values()), least=1)
        self.row_of = {key: row for row, key in enumerate(profiles)}
        self.counts, self.similarities = table.dense(MOST_COLUMNS), table.cosines(table.counts)
        self.confidence = sqrt(log(1 / delta) / (2 * max(self.counts.sum(), 1)))

    def rows(self, keys: list[int]) -> list[int]:
        return [self.row_of[key] for key in keys]

    def entropy(self, keys: list[int]) -> float:
        return _entropy(self.counts[self.rows(keys)].sum(axis=0)) if len(keys) > 1 else 0.0

    def rose(self, now: float, before: float) -> bool:
        """Whether by the Hoeffding bound, for a difference that ranges over twice the larger."""
        return now > before and now - before >= 2 * now * self.confidence

    def between(self, keys: list[int], others: list[int]) -> Floats:
        return self.similarities.take(self.rows(keys), axis=0).take(self.rows(others), axis=1)

    def nearest(self, key: int, leaves: list[Node]) -> Node:
        row = self.similarities[self.row_of[key]].tolist()
        return max(leaves, key=lambda n: sum(row[self.row_of[k]] for k in n.keys) / len(n.keys))

    def halves(self, keys: list[int]) -> list[Node]:
        """Each client goes with the nearer of the two least alike. Entropies are this window's."""
        similarities = self.between(keys, keys)
        np.fill_diagonal(similarities, inf)
        one, other = divmod(int(similarities.argmin()), len(keys))
        first = similarities[one] >= similarities[other]
        sides = (np.array(keys)[side].tolist() for side in (first, ~first))
        return [Node(side, self.entropy(side)) for side in sides]


class PaperRule(Stateful):
    half_life = inf

    def __init__(self, params: NominalParams) -> None:
        self.params = params
        self.root: Node | None = None

    def window(self, profiles: dict[int, Profile]) -> int:
        windows = 1 if self.root else self.params.initial_windows
        return windows * self.params.window * len(profiles)

    def regroup(self, profiles: dict[int, Profile], before: KeyIndex) -> Partition:
        window = Window(profiles, self.params.delta)
        for profile in profiles.values():
            profile.rows()[1][:, COUNT] = 0
        if self.root and any(key in profiles for key in self.root.keys):
            _update_clients(self.root, window)
            _merge_lone_clients(self.root, window)
            _merge_disordered(self.root, window)
            _split(self.root, window)
        else:
            self.root = _first_tree(window)
        return _close_window(self.root, window)

    def save(self) -> State:
        nodes = self.root.walk() if self.root else ()
        return {"nodes": [(node.previous, [] if node.children else node.keys) for node in nodes]}

    def restore(self, state: State) -> None:
        built: list[Node] = []
        for previous, keys in reversed(state["nodes"]):
            children = [] if keys else [built.pop(), built.pop()]
            built.append(Node(keys or children[0].keys + children[1].keys, previous, children))
        self.root = built.pop() if built else None


def _first_tree(window: Window) -> Node:
    counts = window.counts.copy()
    nodes = [Node([key], _entropy(counts[row])) for key, row in window.row_of.items()]
    branches, total = [], sum(node.previous for node in nodes)
    means = [total / len(nodes)]
    for kept, gone, _ in Linkage(MEAN, window.similarities.copy(), np.ones(len(nodes))).merges():
        counts[kept] += counts[gone]
        one, other = nodes[kept], nodes[gone]
        nodes[kept] = Node(one.keys + other.keys, _entropy(counts[kept]), [one, other])
        branches.append(nodes[kept])
        total += nodes[kept].previous - one.previous - other.previous
        means.append(total / (len(nodes) - len(branches)))
    cut = int(np.diff(means).argmax()) if branches else 0
    while cut and window.rose(means[cut], means[cut - 1]):
        cut -= 1
    for branch in branches[:cut]:
        branch.children = []
    return nodes[0]


def _update_clients(root: Node, window: Window) -> None:
    """Drop the clients that have gone, and place those that have come."""
    for node in reversed(list(root.walk())):
        node.keys = [key for key in node.keys if key in window.row_of]
        node.children = [child for child in node.children if child.keys]
        if len(node.children) == 1:
            node.previous, node.children = node.children[0].previous, node.children[0].children
    leaves = root.leaves()
    for key in sorted(window.row_of.keys() - root.keys):
        window.nearest(key, leaves).keys.append(key)
    for node in reversed(list(root.walk())):
        if node.children:
            node.keys = node.children[0].keys + node.children[1].keys


def _merge_lone_clients(root: Node, window: Window) -> None:
    """Case I: collapse the smallest subtree that holds a lone client and the leaf nearest it."""
    while root.children and (lone := next((n for n in root.leaves() if len(n.keys) == 1), None)):
        target = window.nearest(lone.keys[0], [n for n in root.leaves() if n is not lone])
        pair, common = {lone.keys[0], target.keys[0]}, root
        while lower := [child for child in common.children if pair.issubset(child.keys)]:
            common = lower[0]
        common.children, common.previous = [], target.previous


def _merge_disordered(root: Node, window: Window) -> None:
    """Case II: collapse the parent of a leaf whose entropy has risen past the parent's last."""
    for parent in root.walk():
        leaves = (child for child in parent.children if not child.children)
        if any(window.rose(window.entropy(leaf.keys), parent.previous) for leaf in leaves):
            parent.children = []


def _split(root: Node, window: Window) -> None:
    pending = [(leaf, window.entropy(leaf.keys), leaf.previous) for leaf in root.leaves()]
    if not root.children and len(root.keys) > 1:  # case I
        halves, pending = window.halves(root.keys), []
        if window.rose(window.entropy(root.keys), (halves[0].previous + halves[1].previous) / 2):
            root.children = halves
            lowest = min((half.previous for half in halves if len(half.keys) > 1), default=0.0)
            pending = [(half, half.previous, lowest) for half in halves]
    while pending:  # case II
        leaf, now, before = pending.pop()
        if window.rose(now, before):
            leaf.children = window.halves(leaf.keys)
            pending += [(half, half.previous, before) for half in leaf.children]


def _close_window(root: Node, window: Window) -> Partition:
    """Store each node's entropy for the next window, and read off the groups and their tree."""
    labels = np.zeros(len(window.row_of), np.int64)
    merges: list[Merge] = []
    pooled: list[tuple[int, Floats]] = []  # each waiting subtree's label and counts
    for node in reversed(list(root.walk())):
        if node.children:
            (first, counts), (second, more) = pooled.pop(), pooled.pop()
            label, counts = min(first, second), counts + more
            similarity = window.between(*sorted((c.keys for c in node.children), key=len)).mean()
            merges.append((label, max(first, second), 1 - float(similarity)))
        else:
            rows = window.rows(node.keys)
            label, counts = min(rows), window.counts[rows].sum(axis=0)
            labels[rows] = label
        node.previous = _entropy(counts) if len(node.keys) > 1 else 0.0
        pooled.append((label, counts))
    return Partition(list(window.row_of), labels, merges, window.similarities)


def _entropy(counts: Floats) -> float:
    """Rounded, since the last bits of a logarithm differ between processors."""
    shares = counts[counts > 0] / counts.sum()
    return round(float(-(shares * np.log2(shares)).sum()), 9)
