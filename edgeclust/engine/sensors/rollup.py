# cython: initializedcheck=False
"""A source's readings in summary: for each interval, each field's range and its expected band.

The latest intervals are in memory, in single precision, and the rest in the model's own pages.
An interval is a row of cells of four numbers. The first cell holds the day and second of its first
and last readings; each of the others is a field's least and greatest reading, and then its band.
"""

from array import array

import cython
import numpy as np
from numpy.typing import NDArray

from edgeclust.detection import constants
from edgeclust.state import Pages

Rows = NDArray[np.float32]
"""By interval, cell and number."""

CELL = cython.declare(cython.Py_ssize_t, 4)
DAY = cython.declare(cython.double, constants.DAY)
NAN = float("nan")
UNKNOWN_CELL = array("f", [NAN] * CELL)


@cython.final
@cython.cclass
class Rollup:
    SAVED = ("pages", ("latest", array), "fields")

    store = cython.declare(object, visibility="readonly")
    pages = cython.declare(list, visibility="public")
    """Oldest first. Each is a byte for the number of fields, and then its rows."""
    latest = cython.declare(object, visibility="public")
    fields = cython.declare(cython.Py_ssize_t, visibility="public")

    def __init__(self, store: Pages) -> None:
        self.store, self.pages, self.latest, self.fields = store, [], array("f"), 0

    def begin(self, time: float, bands: list[tuple[float, float]]) -> None:
        """Start an interval, with a band for each field."""
        if len(bands) != self.fields:
            self.hold(_fitted(self._in_memory(), len(bands)))
        self.latest = self.latest + UNKNOWN_CELL * (self.fields + 1)  # `+=` leaves spare room
        numbers: cython.float[::1] = self.latest
        at: cython.Py_ssize_t = len(numbers) - CELL * (self.fields + 1)
        numbers[at] = numbers[at + 2] = time // DAY
        numbers[at + 1] = numbers[at + 3] = time % DAY
        self.expect(bands)

    def expect(self, bands: list[tuple[float, float]]) -> None:
        """Set the last interval's bands."""
        numbers: cython.float[::1] = self.latest
        at: cython.Py_ssize_t = len(numbers) - CELL * self.fields
        for column in range(self.fields):
            numbers[at + 2], numbers[at + 3] = bands[column]
            at += CELL

    def add(self, time: float, point: list[float]) -> None:
        """Widen the last interval to take in a reading."""
        numbers: cython.float[::1] = self.latest
        at: cython.Py_ssize_t = len(numbers) - CELL * (self.fields + 1)
        if time > numbers[at + 2] * DAY + numbers[at + 3]:
            numbers[at + 2], numbers[at + 3] = time // DAY, time % DAY
        for column in range(self.fields):
            at += CELL
            value: float = point[column]
            numbers[at] = _least(numbers[at], value)
            numbers[at + 1] = -_least(-numbers[at + 1], -value)

    def fold(self, back: cython.Py_ssize_t, seconds: float) -> None:
        """Join the interval `back` from the end to the one before, if both began in the same
        period of so many seconds."""
        numbers: cython.float[::1] = self.latest
        at: cython.Py_ssize_t
        size: cython.Py_ssize_t = CELL * (self.fields + 1)
        later: cython.Py_ssize_t = len(numbers) - back * size
        earlier: cython.Py_ssize_t = later - size
        if earlier < 0 or numbers[earlier] != numbers[later]:
            return
        if numbers[earlier + 1] // seconds != numbers[later + 1] // seconds:
            return
        numbers[earlier + 2], numbers[earlier + 3] = numbers[later + 2], numbers[later + 3]
        for at in range(earlier + CELL, later, 2):
            numbers[at] = _least(numbers[at], numbers[at + size])
            numbers[at + 1] = -_least(-numbers[at + 1], -numbers[at + 1 + size])
        self.latest = self.latest[:later] + self.latest[later + size :]

    @property
    def row_bytes(self) -> int:
        return int(self.latest.itemsize * CELL * (self.fields + 1))

    @property
    def rows_in_memory(self) -> int:
        return int(len(self.latest) // (CELL * (self.fields + 1)))

    def hold(self, rows: Rows) -> None:
        """Have these in memory, in place of what is there."""
        self.latest, self.fields = array("f", rows.tobytes())[:], rows.shape[1] - 1

    def page_out(self, count: int, rows_per_page: float) -> None:
        """Move the oldest intervals from memory to the last page, or to a new one if it is full.

        While the disk refuses them they are given up, since they must not fill the memory.
        """
        cut = count * CELL * (self.fields + 1)
        rows, self.latest = self.latest[:cut].tobytes(), self.latest[cut:]
        if not self.store.has_room:
            return
        stored = self._read(self.pages[-1:])
        if self.pages and len(stored) < rows_per_page * self.row_bytes:
            self.store.free(self.pages.pop())
            rows = stored + rows
        self._write(rows)

    def trim(self, most_pages: int) -> None:
        while len(self.pages) > most_pages:
            self.store.free(self.pages.pop(0))

    def keep(self, columns: list[int]) -> None:
        """Erase every field but these."""
        cells = [0, *[column + 1 for column in columns if column < self.fields]]
        pages = [_as_rows(self._read([page]), self.fields)[:, cells] for page in self.pages]
        self.trim(0)
        self.hold(self._in_memory()[:, cells])
        for rows in pages:
            self._write(rows.tobytes())

    def rows(self, first_page: int = 0) -> Rows:
        return _as_rows(self._read(self.pages[first_page:]) + self.latest.tobytes(), self.fields)

    def _in_memory(self) -> Rows:
        return _as_rows(self.latest.tobytes(), self.fields)

    def _read(self, pages: list[int]) -> bytes:
        """Their rows, with the present fields. A damaged page has none."""
        rows = b""
        for page in filter(None, map(self.store.read, pages)):
            if page[0] == self.fields:
                rows += page[1:]
            else:
                rows += _fitted(_as_rows(page[1:], page[0]), self.fields).tobytes()
        return rows

    def _write(self, rows: bytes) -> None:
        self.pages.append(page := self.store.reserve())
        self.store.write(page, bytes([self.fields]) + rows)


def times_of(rows: Rows) -> tuple[list[float], list[float]]:
    """Those of each interval's first reading, and of its last."""
    clock = rows[:, 0].astype(float)
    return (clock[:, 0] * DAY + clock[:, 1]).tolist(), (clock[:, 2] * DAY + clock[:, 3]).tolist()


def _as_rows(data: bytes, fields: int) -> Rows:
    return np.frombuffer(data, np.float32).reshape(-1, fields + 1, CELL)


def _fitted(rows: Rows, fields: int) -> Rows:
    """With nothing known of the fields that came later."""
    return np.pad(rows, ((0, 0), (0, fields + 1 - rows.shape[1]), (0, 0)), constant_values=NAN)


@cython.cfunc
def _least(one: float, other: float) -> float:
    """Whichever is known, if one is NaN."""
    return other if other < one or one != one else one
