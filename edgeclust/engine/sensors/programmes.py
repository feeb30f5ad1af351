"""When a machine that runs programmes, such as a washer, has finished one.

It reads the power as reported. The model's points will not do: they wait for a round to close and
for a spike to be ruled out, and a plug that reports on change sends nothing more after the end.
"""

import re
from functools import lru_cache
from math import inf, isclose
from typing import TYPE_CHECKING

from msgspec import Struct

from edgeclust.detection.constants import FEW, HOUR, MUCH
from edgeclust.engine.context import Context
from edgeclust.events import rounded, timestamp
from edgeclust.meaning.names import words
from edgeclust.records import Reading

if TYPE_CHECKING:
    from edgeclust.engine.residency.slot import Slot

RUNNING_WATTS = 10.0
"""Above standby: less takes a lit display for work, and more takes a slow drum for a pause."""
MOST_STANDBY_WATTS = 30.0
HEATING_WATTS = 700.0
"""More than a motor draws, and less than a small heater."""
LEAST_HEATING = 120.0
"""Seconds. An inrush is shorter."""
LEAST_WORKING = 600.0
"""Seconds of work without heat, which a kettle lacks."""
LONGEST = 6 * HOUR
"""What runs for longer is daylight, or never rests."""
WAIT = 600.0
"""The rest that ends a run: longer bridges more pauses, but tells later and joins more loads."""
LONGEST_PAUSE = HOUR
ALIKE = 0.15
"""Lengths that differ by less than this share may have been set by one timer."""

JOULES_PER_KWH = 3.6e6
_POWER = re.compile(r"(^| )(?<!apparent )(?<!reactive )(a?power|watts?)( (w|\d+))?$")


class Run(Struct, array_like=True, gc=False):
    """Times are by the source's own clock, which skips the time in which we did not listen."""

    start: float
    dated: float
    """The start as events tell time, or `-inf` if it was not seen."""
    stop: float = inf
    wait: float = WAIT
    lowest: float = inf
    joules: float = 0.0
    heating: float = 0.0
    heating_joules: float = 0.0
    working: float = 0.0
    """Seconds spent between any standby and heating."""
    working_joules: float = 0.0
    steps: int = 0
    """How often the power has doubled."""

    @property
    def has_stages(self) -> bool:
        """Whether it heated for a while, and worked for a while on far less."""
        return (
            self.heating >= LEAST_HEATING
            and self.working >= LEAST_WORKING
            and self.heating_joules / self.heating > MUCH * self.working_joules / self.working
        )


class Appliance(Struct, array_like=True, gc=False):
    """Whatever draws the power in one of a source's fields."""

    field: str
    watts: float = 0.0
    read: float = 0.0
    standby: float = 0.0
    run: Run | None = None
    credit: float = 0.0
    """Its recent seconds in programmes, less those in other runs. A fridge's stays negative, so
    its defrosting is not taken for a programme."""
    rests: list[tuple[float, float]] = []
    """Its last long rests: how far into a run each began, and its length."""
    last_run: tuple[float, float] | None = None
    """Its start and stop."""
    due: float = inf
    """When its programme will have finished, unless it starts again."""

    def follow(self, watts: float, source: str, context: Context, is_first: bool) -> None:
        now, run, before = context.now, self.run, self.watts
        seconds, self.watts, self.read = now - self.read, watts, now
        if 0 <= watts < self.standby:
            self.standby = watts
        is_running = watts > self.standby + RUNNING_WATTS
        if run is None:
            if is_running:
                self._start(now, -inf if is_first else context.time)
        elif run.stop < inf:
            if now >= run.stop + run.wait:
                self.finish(source, context)
                if is_running:
                    self._start(now, context.time)
            elif is_running:
                self._note_rest(run.start, run.stop, now)
                run.stop = self.due = inf
        else:
            run.joules += before * seconds
            run.steps += watts > 2 * before
            if before >= HEATING_WATTS:
                run.heating += seconds
                run.heating_joules += before * seconds
            elif before > MOST_STANDBY_WATTS:
                run.working += seconds
                run.working_joules += before * seconds
            if before < run.lowest:
                run.lowest = before
            if now - run.start > LONGEST:
                self._give_up(run, now)
            elif not is_running:
                run.stop, run.wait = now, self._wait_after(now - run.start)
                self.due = now + run.wait if self._is_programme(run) else inf

    def finish(self, source: str, context: Context) -> None:
        """Its rest has outlasted any pause."""
        run, self.run, self.due = self.run, None, inf
        if run is None:
            return
        length, self.last_run = run.stop - run.start, (run.start, run.stop)
        # After a long outage of our own, the end of an old programme is no news.
        if self._is_programme(run) and 0 < context.time - run.dated < LONGEST + LONGEST_PAUSE:
            kwh = rounded(run.joules / JOULES_PER_KWH, 3)
            context.emit(
                "run_finished",
                source,
                f"finished a run of {length / 60:.0f} minutes, which used {kwh:g} kWh",
                stopped=timestamp(round(context.time - (context.now - run.stop))),
                seconds=round(length),
                kwh=kwh,
            )
        if run.has_stages:
            self._earn(length)
        elif not self._is_programme(run):
            self._earn(-max(length, WAIT))

    def _is_programme(self, run: Run) -> bool:
        length = run.stop - run.start
        if run.has_stages:
            return self.credit + length > 0
        # A cold or gentle wash has no stages to show, but a known machine's drum starts and stops.
        return self.credit > 0 and length - run.heating >= LEAST_WORKING and run.steps >= MUCH

    def _earn(self, seconds: float) -> None:
        self.credit = min(max(self.credit + seconds, -2 * LONGEST), 2 * LONGEST)

    def _start(self, now: float, dated: float) -> None:
        if self.last_run:
            self._note_rest(*self.last_run, now)
        self.run = Run(now, dated)

    def _give_up(self, run: Run, now: float) -> None:
        """This is no programme. If it is idling, its standby is higher than we thought."""
        if self.watts <= MOST_STANDBY_WATTS and self.watts < run.lowest + RUNNING_WATTS:
            self.standby = min(run.lowest, self.watts)
        else:
            self._earn(-LONGEST)
        is_running = self.watts > self.standby + RUNNING_WATTS
        self.run, self.last_run = Run(now, -inf) if is_running else None, None

    def _note_rest(self, start: float, stop: float, now: float) -> None:
        if now - stop >= WAIT and self.credit > 0:
            self.rests = [*self.rests[1 - FEW :], (stop - start, now - stop)]

    def _wait_after(self, elapsed: float) -> float:
        """Longer where most runs have paused for the same time, as they do to soak or to dry."""
        rests = [rest for after, rest in self.rests if isclose(after, elapsed, rel_tol=ALIKE)]
        for pause in sorted(rests, reverse=True):
            alike = sum(isclose(rest, pause, rel_tol=ALIKE) for rest in rests)
            if pause < LONGEST_PAUSE and alike > max(len(rests) / 2, 1):
                return pause * (1 + ALIKE)
        return WAIT


def follow_power(slot: "Slot", reading: Reading, context: Context) -> None:
    """A source's appliance is behind the first of its fields to draw power."""
    names, appliance = reading.names, slot.appliance
    if appliance is None:
        fields = power_fields(slot.key, names)
        drawing = (name for name in fields if reading.values[names.index(name)] > RUNNING_WATTS)
        if not (field := next(drawing, None)):
            slot.unpowered_names = None if fields else names
            return
        appliance = slot.appliance = Appliance(field)
    if appliance.field in names:
        watts = reading.values[names.index(appliance.field)]
        appliance.follow(watts, slot.key, context, not slot.records)


@lru_cache(maxsize=1024)
def is_power(name: str) -> bool:
    return bool(_POWER.search(words(name)))


def power_fields(source: str, names: tuple[str, ...]) -> list[str]:
    """A lone `value` goes by the name of its source."""
    own = source.rpartition("/")[2]
    return [name for name in names if is_power(own if name in ("value", "state") else name)]
