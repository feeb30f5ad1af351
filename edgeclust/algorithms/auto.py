"""The default clusterer: a device's operating modes, with no parameters."""

import numpy as np

from edgeclust.structures import clusterer
from edgeclust.structures.arrays import Point
from edgeclust.structures.table import Table
from edgeclust.structures.tracker import NOISE, Grouping


class Auto(clusterer.Clusterer[clusterer.Params]):
    Params = clusterer.Params
    SAVED = ("table",)

    def _start(self, dims: int) -> None:
        self.table = Table(dims, 128, 10_000)

    def _learn(self, point: Point) -> None:
        self.table.now = self.count
        row = self.table.aim(point)
        if row >= 0 and self.table.distance(row) <= self.radius:
            self.table.absorb(row)
        else:
            self.table.add()

    def _locate(self, point: Point) -> tuple[int, float]:
        row = self.table.aim(point)
        radii = self.table.distance(row) / self.radius / 2
        return (int(self.table.keys()[row]) if radii <= 1 else NOISE), radii

    def _regroup(self) -> Grouping:
        centres, weights = self.table.centres(), self.table.weights()
        strong = weights >= 3
        near = np.linalg.norm(centres[:, None] - centres, axis=2) <= 2.2 * self.radius
        near &= strong & strong[:, None]
        labels = np.arange(len(centres))
        while ((lowest := np.where(near, labels, labels[:, None]).min(axis=1)) < labels).any():
            labels = lowest
        labels[~strong] = NOISE
        return Grouping(self.table.keys(), labels, weights, centres, self.radius / 2)
