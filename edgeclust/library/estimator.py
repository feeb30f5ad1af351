"""What every model of the library can do: be copied and pickled, and pass for one of river's."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from edgeclust.errors import UserError
from edgeclust.state import State, pack, unpack


class Estimator(ABC):
    """The names that start with an underscore are those that river asks its estimators for."""

    RIVER_BASE: ClassVar[str]
    """The class in `river.base` that it stands for."""

    arguments: dict[str, Any]

    @abstractmethod
    def save(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    @abstractmethod
    def _factory(self) -> Callable[..., Any]:
        """The public function that makes such a model from its `arguments`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(self._factory(), **self.arguments), (), pack(self.save())

    def __setstate__(self, saved: bytes) -> None:
        self.restore(unpack(saved))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{type(self).__name__}({arguments})"

    def clone(
        self, new_params: Mapping[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same arguments. It has learned nothing, unless `include_attributes`."""
        twin = type(self)(**{**self.arguments, **(new_params or {})})
        if include_attributes:
            twin.restore(unpack(pack(self.save())))
        return twin

    def mutate(self, new_attrs: Mapping[str, Any]) -> None:
        for name in new_attrs:
            raise UserError(f"{name!r} cannot change once a model is made; use clone")

    @property  # type: ignore[misc]
    def __class__(self) -> type[Self]:
        """A pipeline takes only subclasses of river's own, and `isinstance` reads this first.

        So we register at the moment that it matters, and never have to import river.
        """
        if river_base := getattr(sys.modules.get("river.base"), self.RIVER_BASE, None):
            river_base.register(type(self))
        return type(self)

    _supervised = _is_stochastic = False
    _mutable_attributes: ClassVar[frozenset[str]] = frozenset()

    def _get_params(self) -> dict[str, Any]:
        return dict(self.arguments)

    @property
    def _tags(self) -> set[str]:
        return set()

    @property
    def _raw_memory_usage(self) -> int:
        return len(pack(self.save()))

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}

    def _unit_test_skips(self) -> set[str]:
        return set()


def plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Replace numpy's numbers, which parameter searches often pass, with Python's."""
    return {name: x.item() if isinstance(x, np.generic) else x for name, x in arguments.items()}
