"""A run's events against saved ones. Ids and order are ignored, since each event has its time."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from edgeclust.errors import UserError
from edgeclust.events import Event

MOST_EXPECTED = 200_000
MOST_UNEXPECTED_KEPT = 1000
MOST_SHOWN = 20

Occasion = tuple[str, str, str, str]
"""Time, stream, source and type. Events that share them are shown as one that changed."""

_parse = msgspec.json.Decoder(Event).decode


class Expectation:
    def __init__(self, lines: Iterable[bytes], name: str) -> None:
        self.name = name
        self.matched = self.unexpected = 0
        self._pending: Counter[bytes] = Counter()
        self._unexpected: list[Event] = []
        for number, line in enumerate(lines, 1):
            if number > MOST_EXPECTED:
                raise UserError(f"{name} has more than {MOST_EXPECTED:,} lines")
            try:
                if line.strip():
                    self._pending[_canonical(_parse(line))] += 1
            except (ValueError, RecursionError) as error:
                raise UserError(f"{name} line {number} is not an event: {error}") from None

    def event(self, event: Event) -> None:
        if self._pending[key := _canonical(event)]:
            self._pending[key] -= 1
            self.matched += 1
            return
        self.unexpected += 1
        if self.unexpected <= MOST_UNEXPECTED_KEPT:
            self._unexpected.append(event)

    @property
    def is_met(self) -> bool:
        return not self.unexpected and not self._pending.total()

    def verdict(self) -> str:
        if self.is_met:
            return f"all {self.matched:,} events match {self.name}"
        return (
            f"the events differ from {self.name}: {self.matched:,} match, "
            f"{self._pending.total():,} expected did not come, and {self.unexpected:,} others did"
        )

    def differences(self) -> Iterator[str]:
        """The earliest few."""
        sides: dict[Occasion, tuple[list[Event], list[Event]]] = {}
        for side, events in enumerate((map(_parse, self._pending.elements()), self._unexpected)):
            for event in events:
                occasion: Occasion = event.time, event.stream, event.source, event.type
                sides.setdefault(occasion, ([], []))[side].append(event)
        for occasion in sorted(sides)[:MOST_SHOWN]:
            heading = "{} {}/{} {}".format(*occasion)
            missing, unexpected = sides[occasion]
            if len(missing) == len(unexpected) == 1:
                yield f"changed     {heading}"
                yield from _changes(missing[0], unexpected[0])
                continue
            yield from (f"missing     {heading}: {e.message}" for e in missing[:MOST_SHOWN])
            yield from (f"unexpected  {heading}: {e.message}" for e in unexpected[:MOST_SHOWN])
        if len(sides) > MOST_SHOWN:
            yield "... and more"


def _changes(expected: Event, got: Event) -> Iterator[str]:
    for key in Event.__struct_fields__:
        old, new = (msgspec.json.encode(getattr(each, key)).decode() for each in (expected, got))
        if key != "id" and old != new:
            yield from (f"    - {key}: {old}", f"    + {key}: {new}")


def _canonical(event: Event) -> bytes:
    """JSON without the id. It is parsed and written again, so that 412 and 412.0 are equal."""
    return msgspec.json.encode(_parse(msgspec.json.encode(msgspec.structs.replace(event, id=""))))
