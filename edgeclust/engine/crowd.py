"""A browsing stream's model: all of its clients, their groups, and how strange each looks."""

from edgeclust import config
from edgeclust.engine.model import Context, Finding, ModelStatus, SourceStatus, Verdict
from edgeclust.records import Visit
from edgeclust.state import Pages, State
from edgeclust.structures.tracker import Tracker


class Crowd:
    SHARED = True

    def __init__(self, settings: config.Stream, pages: Pages, budget: int) -> None:
        self.aliases: dict[str, str] = {}
        self.tracker = Tracker()

    def observe(self, record: Visit, context: Context) -> Verdict:
        return Verdict(self.aliases.setdefault(record.source, f"client-{len(self.aliases) + 1}"))

    def explain(self, source: str) -> Finding:
        return Finding("unfamiliar", "recent visits are unlike its past")

    def accept(self, source: str) -> None:
        """Every visit is learned already."""

    def resolve(self, name: str) -> str | None:
        return name if name in self.aliases.values() else self.aliases.get(name)

    def forget(self, source: str) -> bool:
        self.aliases = {k: alias for k, alias in self.aliases.items() if alias != source}
        return False

    def release(self) -> None:
        """A crowd writes no pages."""

    def describe(self) -> ModelStatus:
        sources = [
            SourceStatus(source=alias, identity=identity, progress=0.0, cluster=-1)
            for identity, alias in self.aliases.items()
        ]
        return ModelStatus(sources, [])

    @property
    def nbytes(self) -> int:
        return 200 * len(self.aliases)

    def save(self) -> State:
        return {"aliases": self.aliases}

    def restore(self, state: State) -> None:
        self.aliases = state["aliases"]
