"""Every client's sites side by side, and how alike that makes them."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from edgeclust.algorithms.nominal.products import products
from edgeclust.algorithms.nominal.profiles import COUNT, SITE, Profile
from edgeclust.structures.arrays import Floats, Ints

SITES = 2**16
MOST_PRODUCTS = 6_000_000
"""Comparing clients takes a product per site per pair that shares it. Past this, we sample."""
FEW_HOLDERS = 16


def site_of(value: str) -> int:
    """A hash so short that no name can be read back from it, and the vocabulary cannot grow."""
    return crc32(value.encode()) % SITES


class Counts:
    """A sparse table with a row per client: row `i` ends before entry `ends[i]`."""

    def __init__(self, profiles: Sequence[Profile], least: float) -> None:
        """Leaves out counts under `least`."""
        marks, weights = zip(*(profile.rows() for profile in profiles), strict=True)
        sites = np.concatenate([each[:, SITE] for each in marks])
        counts = np.concatenate([each[:, COUNT] for each in weights])
        ends = np.cumsum([len(each) for each in marks])
        kept = np.flatnonzero(counts >= least)
        self.sites, self.counts, self.ends = sites[kept], counts[kept], kept.searchsorted(ends)
        self.holders: Ints = np.bincount(self.sites).astype(np.int64)

    def cosines(self, values: Any) -> Floats:
        """The similarity of each pair of rows, given a value per entry."""
        sites, ends, holders = self.sites, self.ends, self.holders
        share = MOST_PRODUCTS / ((holders * holders).sum() / 2 + 1)
        if share < 1:
            # Keep a share of the widely held sites, the same for everyone, and weigh them up.
            wide = holders > FEW_HOLDERS
            sampled = np.arange(len(holders)) < share * len(holders)
            boost = np.where(wide, sampled / np.sqrt(share), 1).astype(np.float32)[sites]
            kept = np.flatnonzero(boost > 0)
            sites, values, ends = sites[kept], values[kept] * boost[kept], kept.searchsorted(ends)
            holders = holders * (sampled | ~wide)
        dots = products(sites, values, ends.astype(np.int64), holders)
        lengths = np.sqrt(np.where(dots.diagonal(), dots.diagonal(), 1.0))
        dots /= lengths[:, None] * lengths
        return dots

    def dense(self, most_columns: int) -> Floats:
        """The whole table, with no empty column. Further sites share columns with earlier ones."""
        ranks = (self.holders > 0).cumsum() - 1
        width = min(int(np.count_nonzero(self.holders)), most_columns)
        rows = np.arange(len(self.ends)).repeat(np.diff(self.ends, prepend=0))
        cells = rows * width + ranks[self.sites] % most_columns
        table = np.bincount(cells, self.counts, len(self.ends) * width)
        return table.reshape(len(self.ends), width).astype(float, copy=False)
