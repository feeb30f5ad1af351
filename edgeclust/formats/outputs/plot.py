"""One field's readings over time, drawn in text, with the expected band behind them."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import zip_longest
from math import ceil
from typing import NamedTuple

from edgeclust.detection.constants import DAY, HOUR
from edgeclust.detection.wording import Notation
from edgeclust.engine.past import Interval
from edgeclust.zones import local, utc_offset

READINGS, EXPECTED, TROUBLE = "█", "░", "^"
ROWS = 10
MARGIN = 10
"""The columns left of the axis, for values."""
COLUMNS_PER_TICK = 10
TICK_SECONDS = (60, 300, 900, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY)

Range = tuple[float, float]


class TimeAxis(NamedTuple):
    start: float
    end: float
    columns: int
    zone: tzinfo

    def column(self, time: float) -> int:
        share = (time - self.start) / (self.end - self.start)
        return max(0, min(int(share * self.columns), self.columns - 1))

    def covered(self, start: float, end: float) -> range:
        is_shown = start <= self.end and end >= self.start
        return range(self.column(start), self.column(end) + 1) if is_shown else range(0)


def plot(
    intervals: list[Interval], axis: TimeAxis, notation: Notation, longest_gap: float
) -> list[str]:
    """Empty if none falls on the axis. A reading holds until the next, within `longest_gap`."""
    readings: dict[int, Range] = {}
    bands: dict[int, Range] = {}
    for each, following in zip_longest(intervals, intervals[1:]):
        columns = axis.covered(each.start, each.end)
        if following and following.start - each.end <= longest_gap:
            held = axis.covered(each.start, following.start)
            columns = max(columns, held[:-1] if following.start <= axis.end else held, key=len)
        for column in columns:
            readings[column] = _union((each.low, each.high), readings.get(column))
            if each.expected:
                bands[column] = _union(each.expected, bands.get(column))
    if not readings:
        return []
    values = [value for pair in (*readings.values(), *bands.values()) for value in pair]
    low, high = min(values), max(values)

    def row_of(value: float) -> int:
        return round((value - low) / (high - low) * (ROWS - 1)) if high > low else 0

    grid = [[" "] * axis.columns for _ in range(row_of(high) + 1)]
    for mark, layer in ((EXPECTED, bands), (READINGS, readings)):
        for column, (least, most) in layer.items():
            for row in range(row_of(least), row_of(most) + 1):
                grid[row][column] = mark
    marked = (*(bands[max(bands)] if bands else ()), low, high)
    labels = {row_of(value): notation.text(value) for value in marked}
    return [
        f"{labels.get(row, '')[:MARGIN]:>{MARGIN}} {'┤' if row in labels else '│'}{''.join(cells)}"
        for row, cells in reversed([*enumerate(grid)])
    ]


def axis_lines(axis: TimeAxis, troubles: list[Range]) -> Iterator[str]:
    """The time axis, with the trouble marked on it."""
    rule, labels = ["─"] * axis.columns, ""
    for time, label in _ticks(axis):
        column = axis.column(time)
        rule[column] = "┬"
        place = MARGIN + 2 + column - len(label) // 2
        if place > len(labels) and place + len(label) <= MARGIN + 2 + axis.columns:
            labels = labels.ljust(place) + label
    for trouble in troubles:
        for column in axis.covered(*trouble):
            rule[column] = TROUBLE
    yield f"{'':{MARGIN}} └{''.join(rule)}"
    yield labels


def _ticks(axis: TimeAxis) -> Iterator[tuple[float, str]]:
    """At round times in the site's time zone."""
    least = (axis.end - axis.start) * COLUMNS_PER_TICK / axis.columns
    step = next((step for step in TICK_SECONDS if step >= least), ceil(least / DAY) * DAY)
    first, last = (time + utc_offset(time, axis.zone) for time in (axis.start, axis.end))
    for number in range(ceil(first / step), int(last // step) + 1):
        time = number * step - utc_offset(number * step - (first - axis.start), axis.zone)
        is_midnight = not number * step % DAY
        yield time, local(time, axis.zone).strftime("%b %d" if is_midnight else "%H:%M")


def _union(one: Range, other: Range | None) -> Range:
    return (min(one[0], other[0]), max(one[1], other[1])) if other else one
