"""An engine whose last readings can be taken back.

The engine judges and learns in one step. So a reading is scored by learning it on trial. If the
caller then learns it, the work is done already. If not, the engine is recovered as the daemon
would recover it: from a snapshot, and a journal of the readings since.
"""

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.engine.model import Model, Verdict
from edgeclust.events import Event
from edgeclust.records import Reading
from edgeclust.state import State, pack, unpack
from edgeclust.storage.scratch import ScratchPages

LONGEST_JOURNAL = 4096
READINGS_PER_SNAPSHOT = 32
"""After replaying this many, an undo takes a new snapshot, so that the next undo is quick."""


class UndoableEngine:
    """It has one stream, which takes its readings as `replay` takes the rows of a table."""

    def __init__(self, settings: config.StreamConfig) -> None:
        self.pages = ScratchPages()
        self.engine = Engine(self.pages)
        self.engine.configure({config.DEFAULT_STREAM: settings}, config.Limits())
        self.stream = self.engine.streams[config.DEFAULT_STREAM]
        self.events = self.engine.events
        """Those of the readings on trial."""
        self.stream.build(self.pages)  # refuses bad settings now, rather than at a reading
        self.stream.begin_history(is_table=True)
        self.journal: list[Reading] = []
        self.trial: list[Reading] = []
        self.verdicts: list[Verdict | None] = []
        self._take_snapshot()

    def try_out(self, readings: list[Reading]) -> list[Verdict | None]:
        """Learn these after all that has been kept, in place of any others on trial."""
        # Verdicts are missing if the last call was interrupted, as by Ctrl-C in a notebook.
        if readings != self.trial or len(self.verdicts) < len(readings):
            if self.trial:
                self._undo()
            self.trial = readings
            self.verdicts = [*map(self.stream.observe, readings)]
        return self.verdicts

    def keep(self) -> list[Event]:
        """End the trial, and return the events of its readings."""
        self.journal += self.trial
        self.trial, self.verdicts = [], []
        events = self.events.copy()
        self.events.clear()
        if len(self.journal) >= LONGEST_JOURNAL:
            self._take_snapshot()
        return events

    def model(self, source: str) -> Model:
        """To be read only. It is an empty one until the engine has admitted the source."""
        slot = self.stream.slot_of(source)
        return self.engine.memory.peek(slot, self.stream) if slot else self.stream.build(self.pages)

    def _undo(self) -> None:
        self.pages.restore(self.snapshot["pages"])
        self.engine = Engine(self.pages)
        self.engine.restore(unpack(self.snapshot["engine"]))
        self.stream, self.events = self.engine.streams[config.DEFAULT_STREAM], self.engine.events
        for reading in self.journal:
            self.stream.observe(reading)
        self.trial, self.verdicts = [], []
        self.events.clear()
        if len(self.journal) >= READINGS_PER_SNAPSHOT:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        engine = pack(self.engine.save())
        while self.engine.memory.write_one():
            pass
        self.snapshot: State = {"engine": engine, "pages": self.pages.save()}
        self.journal = []

    def save(self) -> State:
        self.try_out([])
        self._take_snapshot()
        return self.snapshot

    def restore(self, state: State) -> None:
        self.snapshot, self.journal = state, []
        self._undo()
