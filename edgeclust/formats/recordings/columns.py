"""The part that each column plays: time, key, label, entity or value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from edgeclust import config
from edgeclust.errors import UserError, unknown
from edgeclust.formats import skips
from edgeclust.formats.cache import Cache
from edgeclust.formats.layout import MAX_NAME_LENGTH, MAX_VALUES
from edgeclust.formats.recordings.clock import Cells, Clock, find_time, time_rank
from edgeclust.formats.recordings.layout import tidy
from edgeclust.formats.recordings.lines import UNDECODED, Lines
from edgeclust.formats.recordings.options import Entry, Options
from edgeclust.formats.recordings.sorting import by_time
from edgeclust.formats.visits import ENTITY_FIELDS, VALUE_FIELDS, VisitDecoder
from edgeclust.records import Reading, Record, Skip

NO_KEY = Skip("no-key")
BAD_ENCODING = Skip("bad-encoding")


class Job(NamedTuple):
    """One file, and all that the user has said about it."""

    lines: Lines
    settings: config.Stream
    options: Options

    def named_columns(self) -> set[str]:
        settings = self.settings
        names = {*settings.keys, settings.time, self.options.label}
        if settings.kind == "browsing":
            names |= {*self.entity_names(), *self.value_names()}
        return {name.lower() for name in names if name}

    def entity_names(self) -> Sequence[str]:
        return (self.settings.entity,) if self.settings.entity else ENTITY_FIELDS

    def value_names(self) -> Sequence[str]:
        return (self.settings.value,) if self.settings.value else VALUE_FIELDS


def encoding_problem(options: Options) -> str:
    return (
        f"this is not {options.encoding.removesuffix('-sig')} text; give --encoding, "
        "such as cp1252 or utf-16 (a workbook must be saved as CSV first)"
    )


class Columns:
    def __init__(
        self,
        job: Job,
        names: Cells,
        sample: Sequence[Cells],
        parse: Callable[[Iterable[str]], Iterator[Cells]],
    ) -> None:
        """`sample` holds the first rows, and `parse` makes more; all as wide as `names`."""
        self.lines, self.settings, self.options = job
        if len(names) > MAX_VALUES:
            raise UserError(f"there are more columns than the limit of {MAX_VALUES:,}")
        self.names, self.sample = names, sample
        self.free = list(range(len(names)))
        """The columns that play none of these parts."""
        settings, label = self.settings, self.options.label
        self.keys = [] if self.is_browsing else [self._claim("--key", k) for k in settings.keys]
        self.label = self._claim("--label", label) if label else None
        if self.is_browsing:
            self.entity = self._claim("--entity", *job.entity_names())
            self.value = self._claim("--value", *job.value_names())
            self.visit = VisitDecoder(settings).visit
        self.clock = self._make_clock(parse)
        self._explained = False
        self._sources = Cache(self._source)
        self._shared = Cache[tuple[str, ...], tuple[str, ...]](tuple).__getitem__

    @property
    def is_browsing(self) -> bool:
        return self.settings.kind == "browsing"

    def source(self, *cells: str) -> str:
        return self._sources[cells]

    def record(self, cells: Cells, numbers: dict[str, float]) -> Record | Skip:
        """What the row that `lines` has just counted holds, given its features."""
        parts = [self.entity, self.value] if self.is_browsing else self.keys
        texts = [tidy(cells[at]) for at in parts]
        if any(map(UNDECODED.search, texts)):
            self.lines.note(f"in {self.lines.name}, some of {encoding_problem(self.options)}")
            return BAD_ENCODING
        time = self.clock.read(cells) if self.clock else self.lines.count - 1.0
        if time is None:
            self._explain_time(cells)
            return skips.BAD_TIME
        if self.is_browsing:
            return self.visit(texts[0], time, texts[1])
        if not (source := self.source(*texts)):
            return NO_KEY
        if not numbers:
            return skips.NO_VALUE
        return Reading(source, time, self._shared(tuple(numbers)), list(numbers.values()))

    def label_of(self, cells: Cells) -> str | None:
        if self.label is None:
            return None
        return UNDECODED.sub("?", tidy(cells[self.label])) or None

    def in_order(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        return by_time(entries, self.lines) if self.clock else entries

    def _explain_time(self, cells: Cells) -> None:
        if self.clock and not self._explained and (text := self.clock.text(cells)):
            self._explained = True
            self.lines.note(
                f"{self.lines.where()}: cannot read {text[:MAX_NAME_LENGTH]!r} as a time; "
                "if that is the rule, see --time, --date-order and --ignore"
            )

    def _source(self, cells: tuple[str, ...]) -> str:
        """Empty if the key is unusable."""
        name = "/".join(filter(None, map(tidy, cells))) if cells else self.options.source
        if len(name) > MAX_NAME_LENGTH or UNDECODED.search(name):
            return ""
        return self.settings.rename.get(name, name)

    def _claim(self, option: str, *choices: str) -> int:
        lowered = [each.lower() for each in self.names]
        name = next((each for each in choices if each.lower() in lowered), choices[0])
        if (wanted := tidy(name).lower()) not in lowered:
            raise unknown(f"{option} column", wanted, filter(None, lowered))
        at = self.names.index(name) if name in self.names else lowered.index(wanted)
        if at in self.free:
            self.free.remove(at)
        return at

    def _make_clock(self, parse: Callable[[Iterable[str]], Iterator[Cells]]) -> Clock | None:
        settings, names, sample = self.settings, self.names, self.sample
        ignored = {name.lower() for name in settings.ignore}
        usable = [at for at in self.free if names[at].lower() not in ignored]
        given = self._claim("--time", settings.time) if settings.time else None
        at = find_time({at: [row[at] for row in sample] for at in usable}, names, given)
        if not at:
            self.lines.note("found no time column, so rows are taken as a second apart")
            return None
        self.free = [i for i in self.free if i not in at and time_rank(names[i]) is None]
        clock = Clock(at, names[at[0]].lower(), sample, settings.timezone)
        if clock.counts_days:
            self.lines.note("took the times as a spreadsheet's days; if not, head them 'time (s)'")
        clock.date_order = self.options.date_order
        if not clock.date_order and clock.needs_order(sample):
            with self.lines.rehearsal() as ahead:
                clock.date_order = clock.find_order(parse(ahead))
        return clock
