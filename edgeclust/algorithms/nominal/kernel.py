# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The hot loops: a client's profile, visit by visit, and the quadratic steps of grouping."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, log, sqrt

from edgeclust.structures.arrays import Floats, Ints

Marks: Any = cython.typedef(cython.ushort[:, ::1])
Weights: Any = cython.typedef(cython.float[:, ::1])
Singles: Any = cython.typedef(cython.float[::1])
Vector: Any = cython.typedef(cython.double[::1])
Matrix: Any = cython.typedef(cython.double[:, ::1])
Shorts: Any = cython.typedef(cython.ushort[::1])
Indices: Any = cython.typedef(cython.longlong[::1])

ENDLESS = cython.declare(cython.double, np.inf)
FIRST_ROOM, MOST_ROOM = 16, 1024
SITE = COUNT = 0
TRUST = 1

# A client's clock is its own visits, so rates may differ and clients may sleep.
SPELL = cython.declare(cython.int, 128)  # a return within this many visits is partly a repeat
CLOCK_MASK = cython.declare(cython.int, 0xFFFF)
WARM_UP = cython.declare(cython.int, 512)
MEMORY = cython.declare(cython.double, 2000)  # visits over which the usual levels are averaged
TRUST_HALF_LIFE = cython.declare(cython.double, 8000)  # in trust gained
WARY = cython.declare(cython.double, 0.02)  # the pace at which trust grows during an anomaly
HASTE = cython.declare(cython.double, 16)  # and that at which counts fade, being out of date
PEER_WEIGHT = cython.declare(cython.double, 0.1)

EVIDENCE_SPAN = cython.declare(cython.double, 80)
OWN_FLOOR = cython.declare(cython.double, 1e-4)
OTHERS_FLOOR = cython.declare(cython.double, 1e-3)
MOST_EVIDENCE = cython.declare(cython.double, 5)  # from one visit
DOUBT = cython.declare(cython.double, 3)  # neutral visits added, so that one site proves nothing
ALARMING_EVIDENCE = cython.declare(cython.double, 1.6)
EVIDENCE_MARGIN = cython.declare(cython.double, 0.7)

FEW_STRANGERS = cython.declare(cython.double, 2.5)
DEVIATIONS = cython.declare(cython.double, 4)
MOST_LEEWAY = cython.declare(cython.double, 0.3)  # of the way from usual to nothing but strangers


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Commons:
    """One view of the shares for all profiles, since a view each would cost 400 bytes a client."""

    shares: Singles

    def __init__(self, shares: Any) -> None:
        """`shares` sums every client's shares of trust, by site. Its owner keeps it fresh."""
        self.shares = shares


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Profile:
    """One client's sites, in order, and two running signs that it is not itself.

    A site's *count* takes every visit, and serves grouping. Its *trust* serves judging: it grows
    only with returns, and barely during an anomaly, so an intruder cannot vouch for itself.

    *Evidence* is the log odds that recent visits are other clients' rather than this one's.
    *Strangers* is about how many different untrusted sites the last spell held.
    """

    SAVED = (
        "marks", "weights", "size", "visits", "age", "trust", "gained", "evidence", "news",
        "strangers", "usual_evidence", "usual_strangers", "variance",
    )  # fmt: skip

    marks: Marks  # site, clock at the last visit
    weights: Weights  # count, trust
    size: cython.Py_ssize_t
    fade: float
    sensitivity: float
    commons: Commons
    others: float
    peers: list["Profile"]
    visits: cython.longlong
    age: cython.longlong  # visits learned since warm-up began
    trust: float
    gained: float
    evidence: float
    news: float
    strangers: float
    usual_evidence: float
    usual_strangers: float
    variance: float
    met_stranger: cython.bint

    def __init__(self, commons: Commons, half_life: float, sensitivity: float) -> None:
        self.marks = np.zeros((FIRST_ROOM, 2), np.uint16)
        self.weights = np.zeros((FIRST_ROOM, 2), np.float32)
        self.fade, self.sensitivity = 2.0 ** (-SPELL / half_life), sensitivity
        self.commons, self.others, self.peers = commons, 1.0, []
        self.size = self.visits = self.age = 0
        self.trust = self.gained = self.evidence = self.news = self.strangers = 0.0
        self.usual_evidence = self.usual_strangers = self.variance = 0.0
        self.met_stranger = False

    def visit(self, site: cython.Py_ssize_t, learn: cython.bint) -> float:
        """Score a visit, then learn it."""
        self.visits += 1
        row: cython.Py_ssize_t = self._find(site)
        known: cython.bint = self._holds(row, site)
        if not known:
            row = self._insert(site)
        gap: float = (self.visits - self._last(row)) & CLOCK_MASK
        news: float = min(gap / SPELL, 1.0) if known else 1.0
        self.marks[row, 1] = self.visits & CLOCK_MASK
        self._weigh(row, site, news)
        score: float = self.score()
        if learn:
            self._learn(row, news if known else 0.0, score < 1)
        return score

    @cython.cfunc
    def _weigh(self, row: cython.Py_ssize_t, site: cython.Py_ssize_t, news: float) -> None:
        peer: Profile
        trust: float = self._trust(row)
        own: float = trust / (self.trust + 1)
        everyone: float = float(self.commons.shares[site % self.commons.shares.shape[0]])
        theirs: float = max(everyone - own, 0.0) / self.others
        if trust < 1:
            for peer in self.peers:
                row = peer._find(site)
                if peer._holds(row, site):
                    vouched: float = peer._trust(row) / len(self.peers)
                    trust += vouched
                    own += PEER_WEIGHT * vouched / (peer.trust + 1)
        odds: float = min(log((theirs + OTHERS_FLOOR) / (own + OWN_FLOOR)), MOST_EVIDENCE)
        self.evidence += news * odds - self.evidence / EVIDENCE_SPAN
        self.news += news - self.news / EVIDENCE_SPAN
        self.met_stranger = trust < 1
        if self.age >= WARM_UP // 2:  # at first, every site is a stranger
            self.strangers += news * max(1 - trust, 0.0) - self.strangers / SPELL

    @cython.ccall
    def score(self) -> float:
        """That of the worse sign."""
        if self.age < WARM_UP:
            return 0.0
        return levelled(self.sensitivity * max(self.imposture(), self.novelty()))

    @cython.ccall
    def imposture(self) -> float:
        limit: float = max(ALARMING_EVIDENCE, self.usual_evidence + EVIDENCE_MARGIN)
        return exp(self.evidence / (self.news + DOUBT) - limit)

    @cython.ccall
    def novelty(self) -> float:
        headroom: float = SPELL - self.usual_strangers
        leeway: float = min(DEVIATIONS * sqrt(self.variance), MOST_LEEWAY * headroom)
        excess: float = max(self.strangers - self.usual_strangers, 0.0) / (FEW_STRANGERS + leeway)
        return excess * excess

    @cython.cfunc
    def _learn(self, row: cython.Py_ssize_t, news: float, calm: cython.bint) -> None:
        gain: float = news if calm else WARY * news
        self.weights[row, 0] = self._count(row) + 1
        self.weights[row, 1] = self._trust(row) + gain
        self.trust += gain
        self.gained += gain
        self.age += 1
        if calm and self.age > WARM_UP // 2:
            rate: float = 1 / min(float(self.age - WARM_UP // 2), MEMORY)
            step: float = self.strangers - self.usual_strangers
            self.usual_strangers += rate * step
            self.variance = (1 - rate) * (self.variance + rate * step * step)
            step = self.evidence / (self.news + DOUBT) - self.usual_evidence
            self.usual_evidence += rate * step
        if self.age % SPELL == 0:
            self._fade(self.fade if calm else self.fade**HASTE)

    @cython.cfunc
    def _fade(self, counts: float) -> None:
        row: cython.Py_ssize_t
        trusts: float = 2.0 ** (-self.gained / TRUST_HALF_LIFE)
        for row in range(self.size):
            self.weights[row, 0] = self._count(row) * counts
            self.weights[row, 1] = self._trust(row) * trusts
        self.trust, self.gained = self.trust * trusts, 0.0

    # Numbers are widened as they are read, so that interpreted arithmetic matches compiled.
    @cython.cfunc
    def _count(self, row: cython.Py_ssize_t) -> float:
        return float(self.weights[row, 0])

    @cython.cfunc
    def _trust(self, row: cython.Py_ssize_t) -> float:
        return float(self.weights[row, 1])

    @cython.cfunc
    def _last(self, row: cython.Py_ssize_t) -> cython.longlong:
        return int(self.marks[row, 1])

    @cython.cfunc
    def _holds(self, row: cython.Py_ssize_t, site: cython.Py_ssize_t) -> cython.bint:
        holds: cython.bint = row < self.size and self.marks[row, 0] == site
        return holds

    @cython.cfunc
    def _find(self, site: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The row where the site is, or would go."""
        low: cython.Py_ssize_t = 0
        high: cython.Py_ssize_t = self.size
        while low < high:
            middle: cython.Py_ssize_t = (low + high) // 2
            if self.marks[middle, 0] < site:
                low = middle + 1
            else:
                high = middle
        return low

    @cython.cfunc
    def _insert(self, site: cython.Py_ssize_t) -> cython.Py_ssize_t:
        if self.size == self.marks.shape[0]:
            self._make_room()
        row: cython.Py_ssize_t = self._find(site)
        self.marks[row + 1 : self.size + 1] = self.marks[row : self.size]
        self.weights[row + 1 : self.size + 1] = self.weights[row : self.size]
        self.marks[row, 0] = site
        self.weights[row, 0] = self.weights[row, 1] = 0.0
        self.size += 1
        return row

    def _make_room(self) -> None:
        """Grow; or, at the cap, drop a quarter: the least trusted, and of those the least seen."""
        marks, weights = self.rows()
        if self.size == MOST_ROOM:
            worth = weights[:, TRUST] + weights[:, COUNT] / SPELL
            kept = np.sort(worth.argsort(kind="stable")[MOST_ROOM // 4 :])
            marks, weights = marks[kept], weights[kept]
        self.size = len(marks)
        shape = min(self.size + self.size // 2 + FIRST_ROOM, MOST_ROOM), 2
        # A resized array is a view, which would keep a larger one alive.
        self.marks, self.weights = np.resize(marks, shape).copy(), np.resize(weights, shape).copy()

    def rows(self) -> tuple[Any, Any]:
        return np.asarray(self.marks)[: self.size], np.asarray(self.weights)[: self.size]

    def meet(self, peers: list["Profile"], others: int) -> None:
        """Take the group mates that vouch for sites, and how many others `shares` covers."""
        self.peers, self.others = peers, max(others, 1)

    def contribute(self) -> None:
        """Add each site's share of this client's trust to `shares`, where several share a place."""
        row: cython.Py_ssize_t
        shares: Singles = self.commons.shares
        for row in range(self.size):
            site: cython.Py_ssize_t = int(self.marks[row, 0])
            place: cython.Py_ssize_t = site % shares.shape[0]
            shares[place] = float(shares[place]) + self._trust(row) / (self.trust + 1)

    def warm_up_again(self) -> None:
        self.age, self.strangers = 0, 0.0

    @property
    def progress(self) -> float:
        return 1.0 if self.age >= WARM_UP else float(self.age) / WARM_UP


@cython.ccall
def levelled(score: float) -> float:
    """The same at 0 and 1 but never 2, so that an incident alerts once however far it goes."""
    return 2 * score / (1 + score)


def products(sites: Shorts, values: Singles, ends: Indices, holders: Ints) -> Floats:
    """The dot products of sparse rows, by way of an index from each site to its holders so far."""
    row: cython.Py_ssize_t
    entry: cython.Py_ssize_t
    other: cython.Py_ssize_t
    first: Indices = holders.cumsum() - holders
    free: Indices = np.array(first)
    held_by: Shorts = np.empty(sites.shape[0], np.uint16)
    held: Singles = np.empty(sites.shape[0], np.float32)
    dots: Matrix = np.zeros((ends.shape[0], ends.shape[0]))
    for row in range(ends.shape[0]):
        for entry in range(ends[row - 1] if row else 0, ends[row]):
            site: cython.Py_ssize_t = sites[entry]
            value: cython.float = values[entry]
            held_by[free[site]], held[free[site]] = row, value
            free[site] += 1
            for other in range(first[site], free[site]):
                dots[row, held_by[other]] += value * held[other]
        for other in range(row):
            dots[other, row] = dots[row, other]
    return np.asarray(dots)


def highest(table: Matrix, count: cython.Py_ssize_t) -> tuple[Any, Floats]:
    """The columns and values of each row's highest entries, best first, and padded with zeros."""
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    columns: Marks = np.zeros((table.shape[0], count), np.uint16)
    values: Matrix = np.zeros((table.shape[0], count))
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            place: cython.Py_ssize_t = count - 1
            if table[row, column] > values[row, place]:
                while place and table[row, column] > values[row, place - 1]:
                    columns[row, place] = columns[row, place - 1]
                    values[row, place] = values[row, place - 1]
                    place -= 1
                columns[row, place], values[row, place] = column, table[row, column]
    return np.asarray(columns), np.asarray(values)


def blended(dots: Matrix, others: Marks, shares: Matrix) -> Floats:
    """The dot products of some vectors, once each has taken in shares of a few of the others."""
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    place: cython.Py_ssize_t
    result: Matrix = np.empty((dots.shape[0], dots.shape[0]))
    halfway: Vector = np.empty(dots.shape[0])  # one blended vector with each that is not
    for row in range(dots.shape[0]):
        halfway[:] = dots[row]
        for place in range(others.shape[1]):
            other: cython.Py_ssize_t = others[row, place]
            share: float = shares[row, place]
            for column in range(dots.shape[0]):
                halfway[column] += share * dots[other, column]
        for column in range(row + 1):
            dot: float = halfway[column]
            for place in range(others.shape[1]):
                dot += shares[column, place] * halfway[others[column, place]]
            result[row, column] = result[column, row] = dot
    return np.asarray(result)


MEAN, LIKENESS = range(2)
"""Kinds of affinity. Each divides the summed similarity between two groups: by the product of
their sizes, which is average linkage, or by the geometric mean of their volumes."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Linkage:
    """Agglomeration, best pair first. A merged group takes the earlier of its two rows.

    Each row remembers its best partner among later rows. When that partner changes, the old
    affinity stays as an upper bound, and the row is searched again only if it reaches the top.
    """

    sums: Matrix
    sizes: Vector
    volumes: Vector
    scales: Vector
    best: Vector
    partners: Indices
    by_size: cython.bint
    least: float
    lenience: float

    def __init__(self, kind: int, sums: Floats, sizes: Floats, priors: Any = 0.0) -> None:
        """Works in `sums`. A group's volume is its sum with itself, plus its prior."""
        self.by_size = kind == MEAN
        self.sums, self.sizes, self.volumes = sums, sizes.copy(), sums.diagonal() + priors
        self.scales = 1 / (sizes if self.by_size else np.sqrt(self.volumes))
        self.best, self.partners = np.full(len(sizes), ENDLESS), np.full(len(sizes), -1, np.int64)

    def merges(self, least: float = -1.0, lenience: float = 0.0) -> list[tuple[int, int, float]]:
        """Merge while an affinity exceeds `least`, less `lenience` / sqrt(the smaller size)."""
        row: cython.Py_ssize_t
        self.least, self.lenience = least, lenience
        done: list[tuple[int, int, float]] = []
        while True:
            top: cython.Py_ssize_t = 0
            for row in range(self.best.shape[0]):
                if self.best[row] > self.best[top]:
                    top = row
            if self.best[top] == -ENDLESS:
                return done
            if self.partners[top] < 0:
                self.best[top] = -ENDLESS
                for row in range(top + 1, self.best.shape[0]):
                    self._offer(top, row)
            else:
                done.append((top, int(self.partners[top]), float(self.best[top])))
                self._merge(top, self.partners[top])

    @cython.cfunc
    def _offer(self, row: cython.Py_ssize_t, other: cython.Py_ssize_t) -> None:
        affinity: float = self.sums[row, other] * self.scales[row] * self.scales[other]
        smaller: float = min(self.sizes[row], self.sizes[other])
        better: cython.bint = affinity > self.best[row] and smaller > 0
        if better and affinity > self.least - self.lenience / sqrt(smaller):
            self.best[row], self.partners[row] = affinity, other

    @cython.cfunc
    def _merge(self, kept: cython.Py_ssize_t, gone: cython.Py_ssize_t) -> None:
        row: cython.Py_ssize_t
        self.volumes[kept] += self.volumes[gone] + 2 * self.sums[kept, gone]
        self.sizes[kept] += self.sizes[gone]
        self.scales[kept] = 1 / (self.sizes[kept] if self.by_size else sqrt(self.volumes[kept]))
        self.sizes[gone], self.best[gone], self.best[kept] = 0.0, -ENDLESS, ENDLESS
        for row in range(self.best.shape[0]):
            self.sums[kept, row] += self.sums[gone, row]
            self.sums[row, kept] = self.sums[kept, row]
            if self.partners[row] == kept or self.partners[row] == gone:
                self.partners[row] = -1
            if row < kept:
                self._offer(row, kept)
