"""Which sources move alike, and how far each has gone from the rest of its kind.

Fields of one name are compared, by their departures from their own long means. Every hour, each
group's median departure is what its members have in common, such as the weather. Every day the
groups are found afresh, around a few leaders, so that the work grows linearly with the sources.
"""

from collections.abc import Iterable
from math import nan
from typing import Any

import numpy as np

from edgeclust.detection.constants import FEW, HOUR, MANY, PEER_CORRELATION
from edgeclust.state import Stateful

FEWEST = 3
"""Of two that part, neither can be blamed."""
STRIDE = 3
"""Hours between the steps of a history."""
STEPS = MANY // 2
LATEST, HEARD, GROUP, GAP, COMMON, HISTORY = range(6)
"""The columns of a table, of which the history is the last `STEPS`."""


class PeerGroup(Stateful):
    """One field of each source that has it."""

    SAVED = ("rows", "table")

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.table = np.zeros((0, HISTORY + STEPS), np.float32)

    def row(self, source: str) -> Any:
        at = self.rows.setdefault(source, len(self.rows))
        if at == len(self.table):
            spare = np.full((1 + at // FEW, self.table.shape[1]), nan, np.float32)
            self.table = np.concatenate([self.table, spare])
        return self.table[at]

    def forget(self, source: str) -> None:
        """The last row takes its place."""
        if (at := self.rows.get(source)) is not None:
            last, was_at = self.rows.popitem()
            self.table[at], self.table[was_at] = self.table[was_at], nan
            if last != source:
                self.rows = {last if key == source else key: row for key, row in self.rows.items()}

    def turn(self, hour: int) -> None:
        """Start a new hour: age the rows, regroup them daily, and measure the gaps."""
        table = self.table[: len(self.rows)]
        table[:, HEARD] += 1
        latest = np.where(table[:, HEARD] <= STRIDE, table[:, LATEST], nan)
        if not hour % STRIDE:
            table[:, HISTORY:-1], table[:, -1] = table[:, HISTORY + 1 :], latest
        if not hour % 24:
            table[:, GROUP] = _groups(table[:, HISTORY:].astype(float))
        table[:, GAP] = table[:, COMMON] = nan
        for group in set(table[table[:, GROUP] >= 0, GROUP].tolist()):
            members = (table[:, GROUP] == group) & np.isfinite(latest)
            if len(ranked := np.sort(latest[members])) >= FEWEST:
                common = (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
                table[members, GAP], table[members, COMMON] = latest[members] - common, common


class PeerGroups(Stateful):
    """Those of one stream."""

    SAVED = ("hour", ("fields", dict[str, PeerGroup]))

    def __init__(self) -> None:
        self.hour = 0
        self.fields: dict[str, PeerGroup] = {}

    def compare(self, source: str, fields: Iterable[tuple[str, Any]], time: float) -> None:
        """Take a source's fields, about once an hour, and tell each how it stands to its peers."""
        if (hour := int(time // HOUR)) != self.hour:
            self.hour = hour
            for each in self.fields.values():
                if len(each.rows) >= FEWEST:
                    each.turn(hour)
        for name, field in fields:
            field.peer_gap, activity = nan, field.activity
            field.peer_slack -= field.peer_slack / FEW  # averages lag behind the peers
            departure = field.quick_mean - activity.mean
            if activity.switches or not activity.variance or not abs(departure) < 1e30:
                continue
            if name not in self.fields:
                self.fields[name] = PeerGroup()
            row = self.fields[name].row(source)
            row[LATEST], row[HEARD] = departure, 0
            if (common := float(row[COMMON])) == common:
                field.peer_gap = float(row[GAP])
                slack = common * abs(common) / activity.variance
                field.peer_slack = max(field.peer_slack, slack, key=abs)

    def forget(self, source: str) -> None:
        for name, each in list(self.fields.items()):
            each.forget(source)
            if not each.rows:
                del self.fields[name]


def _groups(histories: Any) -> Any:
    """A group for each row, or -1. Steps are compared, so one that drifts keeps its group."""
    steps = np.diff(histories)
    known = np.isfinite(steps)
    steps = np.where(known, steps, 0.0)
    sizes = np.sqrt((steps * steps).sum(axis=1, keepdims=True))
    steps /= np.where(sizes > 0, sizes, 1.0)
    groups = np.full(len(steps), -1)
    free = 2 * known.sum(axis=1) >= STEPS
    for group in range(FEW):
        if free.sum() < FEWEST:
            break
        # The leader is the row most like the rest, and its followers' mean then stands for it.
        affinity = (steps * steps[free].sum(axis=0)).sum(axis=1)
        leader = int(np.where(free, affinity, -np.inf).argmax())
        members = free & ((steps * steps[leader]).sum(axis=1) >= PEER_CORRELATION)
        if members.sum() >= FEWEST:
            centre = steps[members].sum(axis=0)
            likeness = (steps * centre).sum(axis=1) / np.sqrt((centre * centre).sum())
            members = free & (likeness >= PEER_CORRELATION)
            groups[members] = group
        free &= ~members
        free[leader] = False
    return groups
