# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""A client's profile: the sites that it visits, and how far each new visit departs from them."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, log, sqrt

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import ShortMatrix, SingleMatrix, Singles
else:
    from edgeclust.structures.buffers import ShortMatrix, SingleMatrix, Singles

FIRST_ROOM, MOST_ROOM = 16, 1024
SITE = COUNT = 0
TRUST = 1

# A client's clock is its own visits, so rates may differ and clients may sleep.
RECENT = cython.declare(cython.int, 128)
"""A return to a site within this many visits is partly a repeat, and has less than full weight."""
CLOCK_MASK = cython.declare(cython.int, 0xFFFF)
WARM_UP = cython.declare(cython.int, 512)
USUAL_SPAN = cython.declare(cython.double, 2000)
"""The visits over which the usual level of each statistic is averaged."""
TRUST_HALF_LIFE = cython.declare(cython.double, 8000)
"""In trust gained."""
ANOMALY_TRUST_RATE = cython.declare(cython.double, 0.02)
ANOMALY_FADE_RATE = cython.declare(cython.double, 16)
"""During an anomaly, trust grows and counts fade at these multiples of their usual rates."""
PEER_WEIGHT = cython.declare(cython.double, 0.1)

EVIDENCE_SPAN = cython.declare(cython.double, 80)
"""The visits over which evidence is averaged."""
OWN_FLOOR = cython.declare(cython.double, 1e-4)
OTHERS_FLOOR = cython.declare(cython.double, 1e-3)
"""Added to a site's probability for this client, and for the others."""
MOST_EVIDENCE = cython.declare(cython.double, 5)
"""From one visit."""
PRIOR_VISITS = cython.declare(cython.double, 3)
"""Neutral visits added, so that one site proves nothing."""
ALARMING_EVIDENCE = cython.declare(cython.double, 1.6)
EVIDENCE_MARGIN = cython.declare(cython.double, 0.7)
"""The mean evidence scores 1 when it passes the first, and is the second above its usual level."""

FEW_UNTRUSTED = cython.declare(cython.double, 2.5)
DEVIATIONS = cython.declare(cython.double, 4)
"""Untrusted sites score 1 when they pass their usual number by a few, and so many deviations."""
MOST_LEEWAY = cython.declare(cython.double, 0.3)
"""The deviations add at most this share of the way from usual to nothing but untrusted sites."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Popularity:
    """One view of the shares for all profiles, since a view each would cost 400 bytes a client."""

    shares: Singles

    def __init__(self, shares: Any) -> None:
        """`shares` sums every client's shares of trust, by site. Its owner keeps it fresh."""
        self.shares = shares


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Profile:
    """One client's sites, in order, and two running statistics that rise when it is not itself.

    A site's *count* takes every visit, and serves grouping. Its *trust* serves judging: it grows
    only with returns, and barely during an anomaly, so an intruder cannot vouch for itself.

    *Evidence* is the log odds that recent visits are other clients' rather than this one's.
    *Untrusted* is about how many different untrusted sites the `RECENT` visits held.
    """

    SAVED = (
        "marks", "weights", "size", "visits", "age", "trust", "gained", "evidence",
        "evidence_weight", "untrusted", "usual_evidence", "usual_untrusted", "variance",
    )  # fmt: skip

    marks: ShortMatrix  # site, clock at the last visit
    weights: SingleMatrix  # count, trust
    size: cython.Py_ssize_t
    fade: float
    sensitivity: float
    popularity: Popularity
    others: float  # clients whom `popularity` covers, besides this one
    peers: list["Profile"]
    visits: cython.longlong
    age: cython.longlong  # visits learned since warm-up began
    trust: float  # over all sites
    gained: float  # since trust last faded
    evidence: float
    evidence_weight: float
    untrusted: float
    usual_evidence: float
    usual_untrusted: float
    variance: float  # of `untrusted`
    met_untrusted: cython.bint

    def __init__(self, popularity: Popularity, half_life: float, sensitivity: float) -> None:
        self.marks = np.zeros((FIRST_ROOM, 2), np.uint16)
        self.weights = np.zeros((FIRST_ROOM, 2), np.float32)
        self.fade, self.sensitivity = 2.0 ** (-RECENT / half_life), sensitivity
        self.popularity, self.others, self.peers = popularity, 1.0, []
        self.size = self.visits = self.age = 0
        self.trust = self.gained = self.evidence = self.evidence_weight = self.untrusted = 0.0
        self.usual_evidence = self.usual_untrusted = self.variance = 0.0
        self.met_untrusted = False

    def visit(self, site: cython.Py_ssize_t, learn: cython.bint) -> float:
        """Score a visit, then learn it."""
        self.visits += 1
        row: cython.Py_ssize_t = self._find(site)
        known: cython.bint = self._holds(row, site)
        if not known:
            row = self._insert(site)
        gap: float = (self.visits - self._last(row)) & CLOCK_MASK
        weight: float = min(gap / RECENT, 1.0) if known else 1.0
        self.marks[row, 1] = self.visits & CLOCK_MASK
        self._judge(row, site, weight)
        score: float = self.score()
        if learn:
            self._learn(row, weight if known else 0.0, score < 1)
        return score

    @cython.cfunc
    def _judge(self, row: cython.Py_ssize_t, site: cython.Py_ssize_t, weight: float) -> None:
        peer: Profile
        trust: float = self._trust(row)
        own: float = trust / (self.trust + 1)
        everyone: float = float(self.popularity.shares[site % self.popularity.shares.shape[0]])
        theirs: float = max(everyone - own, 0.0) / self.others
        if trust < 1:
            for peer in self.peers:
                row = peer._find(site)
                if peer._holds(row, site):
                    vouched: float = peer._trust(row) / len(self.peers)
                    trust += vouched
                    own += PEER_WEIGHT * vouched / (peer.trust + 1)
        odds: float = min(log((theirs + OTHERS_FLOOR) / (own + OWN_FLOOR)), MOST_EVIDENCE)
        self.evidence += weight * odds - self.evidence / EVIDENCE_SPAN
        self.evidence_weight += weight - self.evidence_weight / EVIDENCE_SPAN
        self.met_untrusted = trust < 1
        if self.age >= WARM_UP // 2:  # at first, no site is trusted
            self.untrusted += weight * max(1 - trust, 0.0) - self.untrusted / RECENT

    @cython.ccall
    def score(self) -> float:
        """That of the higher statistic."""
        if self.age < WARM_UP:
            return 0.0
        return levelled(self.sensitivity * max(self.imposture(), self.novelty()))

    @cython.ccall
    def imposture(self) -> float:
        limit: float = max(ALARMING_EVIDENCE, self.usual_evidence + EVIDENCE_MARGIN)
        return exp(self.evidence / (self.evidence_weight + PRIOR_VISITS) - limit)

    @cython.ccall
    def novelty(self) -> float:
        headroom: float = RECENT - self.usual_untrusted
        leeway: float = min(DEVIATIONS * sqrt(self.variance), MOST_LEEWAY * headroom)
        excess: float = max(self.untrusted - self.usual_untrusted, 0.0) / (FEW_UNTRUSTED + leeway)
        return excess * excess

    @cython.cfunc
    def _learn(self, row: cython.Py_ssize_t, weight: float, is_normal: cython.bint) -> None:
        gain: float = weight if is_normal else ANOMALY_TRUST_RATE * weight
        self.weights[row, 0] = self._count(row) + 1
        self.weights[row, 1] = self._trust(row) + gain
        self.trust += gain
        self.gained += gain
        self.age += 1
        if is_normal and self.age > WARM_UP // 2:
            rate: float = 1 / min(float(self.age - WARM_UP // 2), USUAL_SPAN)
            step: float = self.untrusted - self.usual_untrusted
            self.usual_untrusted += rate * step
            self.variance = (1 - rate) * (self.variance + rate * step * step)
            step = self.evidence / (self.evidence_weight + PRIOR_VISITS) - self.usual_evidence
            self.usual_evidence += rate * step
        if self.age % RECENT == 0:
            self._fade(self.fade if is_normal else self.fade**ANOMALY_FADE_RATE)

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
            worth = weights[:, TRUST] + weights[:, COUNT] / RECENT
            kept = np.sort(worth.argsort(kind="stable")[MOST_ROOM // 4 :])
            marks, weights = marks[kept], weights[kept]
        self.size = len(marks)
        shape = min(self.size + self.size // 2 + FIRST_ROOM, MOST_ROOM), 2
        # A resized array is a view, which would keep a larger one alive.
        self.marks, self.weights = np.resize(marks, shape).copy(), np.resize(weights, shape).copy()

    def rows(self) -> tuple[Any, Any]:
        return np.asarray(self.marks)[: self.size], np.asarray(self.weights)[: self.size]

    def set_peers(self, peers: list["Profile"], others: int) -> None:
        """Take the group mates that vouch for sites, and how many others `shares` covers."""
        self.peers, self.others = peers, max(others, 1)

    def contribute(self) -> None:
        """Add each site's share of this client's trust to `shares`, where several share a place."""
        row: cython.Py_ssize_t
        shares: Singles = self.popularity.shares
        for row in range(self.size):
            site: cython.Py_ssize_t = int(self.marks[row, 0])
            place: cython.Py_ssize_t = site % shares.shape[0]
            shares[place] = float(shares[place]) + self._trust(row) / (self.trust + 1)

    def warm_up_again(self) -> None:
        self.age, self.untrusted = 0, 0.0

    @property
    def progress(self) -> float:
        return 1.0 if self.age >= WARM_UP else float(self.age) / WARM_UP


@cython.ccall
def levelled(score: float) -> float:
    """The same at 0 and 1 but never 2, so that an incident alerts once however far it goes."""
    return 2 * score / (1 + score)
