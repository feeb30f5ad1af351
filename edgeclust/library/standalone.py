"""An algorithm outside the daemon, where it keeps its paged-out data in a temporary store."""

import sys
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any, ClassVar

import edgeclust
from edgeclust import algorithms, config
from edgeclust.library.estimator import Estimator, plain
from edgeclust.storage.scratch import ScratchPages
from edgeclust.structures.clusterer import Clusterer


class Standalone(Clusterer[Any], Estimator):
    """Mixed into an algorithm's class. A wrapper would add a call to every point."""

    SAVED = ("pages",)

    RIVER_BASE = "Clusterer"
    ALGORITHM: ClassVar[str]

    pages: ScratchPages

    def __init__(self, **params: Any) -> None:
        self.arguments = plain(params)
        config.refuse_unread(config.unread_params(self.ALGORITHM, self.arguments), "params")
        super().__init__(config.convert(self.arguments, self.Params, "params"), ScratchPages())

    @property
    def centers(self) -> dict[int, dict[Hashable, float]]:
        """Each cluster's centre, as river's measures of clustering read it."""
        fields = self.fields or range(self.dims)
        return {each.id: dict(zip(fields, each.centre, strict=True)) for each in self.clusters()}

    def _factory(self) -> Callable[..., Any]:
        return partial(edgeclust.clusterer, self.ALGORITHM)


@cache
def standalone(algorithm: str) -> type[Standalone]:
    kind = algorithms.lookup(algorithm)
    doc = kind.__doc__ or sys.modules[kind.__module__].__doc__
    own = {"ALGORITHM": algorithm, "__doc__": doc, "__module__": __name__}
    return type(kind.__name__, (Standalone, kind), own)
