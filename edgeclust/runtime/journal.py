"""What the journal holds, and when it has grown enough to call for a snapshot."""

from collections import Counter
from time import monotonic

from msgspec import Struct

from edgeclust.engine.engine import Engine
from edgeclust.records import Input
from edgeclust.runtime.digest_state import DigestState
from edgeclust.runtime.mqtt.receipts import Receipts
from edgeclust.state import State

SNAPSHOT_SECONDS = 6 * 3600
SNAPSHOT_INPUTS = 60_000
SNAPSHOT_INPUTS_PER_MODEL = 200
JOURNAL_SHARE_OF_DISK = 1 / 8


class Batch(Struct, omit_defaults=True):
    """One journal entry: all that has happened since the one before."""

    inputs: list[tuple[str, Input]] = []
    received: int = 0
    skipped: dict[str, int] = {}
    examples: dict[str, str] = {}
    faults: dict[str, int] = {}
    new_broker_session: bool = False
    receipts: list[int] = []
    decoders: dict[str, State] = {}
    filters: list[str] | None = None
    digest_state: DigestState | None = None


class Totals:
    """What must outlive a restart besides the engine: the sum of all batches."""

    def __init__(self) -> None:
        self.received = 0
        self.skipped: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.faults: Counter[str] = Counter()
        self.receipts = Receipts()
        self.decoders: dict[str, State] = {}
        self.filters: list[str] = []
        self.digest_state = DigestState()

    def add(self, batch: Batch) -> None:
        self.received += batch.received
        self.skipped.update(batch.skipped)
        self.examples.update(batch.examples)
        self.faults.update(batch.faults)
        if batch.new_broker_session:
            self.receipts = Receipts()
        self.receipts.commit(batch.receipts)
        self.decoders.update(batch.decoders)
        self.digest_state = batch.digest_state or self.digest_state
        self.filters = self.filters if batch.filters is None else batch.filters

    def as_batch(self) -> Batch:
        totals: State = vars(self) | {"receipts": list(self.receipts.committed)}
        return Batch(**totals)


class JournalGrowth:
    """Since the last snapshot began."""

    def __init__(self) -> None:
        self.inputs = self.nbytes = 0
        self.since = monotonic()

    def add(self, batch: Batch, entry: bytes) -> None:
        self.inputs += len(batch.inputs) + 1
        self.nbytes += len(entry)

    def calls_for_snapshot(self, engine: Engine) -> bool:
        most = max(SNAPSHOT_INPUTS, SNAPSHOT_INPUTS_PER_MODEL * len(engine.memory.residents))
        return self.inputs > 0 and (
            self.inputs >= most
            or self.nbytes >= JOURNAL_SHARE_OF_DISK * engine.limits.disk_bytes
            or monotonic() - self.since >= SNAPSHOT_SECONDS
        )
