"""The labels of states that are too many to store, and are computed from their indices."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from rmax._native.protocols import Shortcuts
from rmax.model.labels import Labels, freeze


class ComputedStates(Sequence[Any]):
    @abstractmethod
    def position(self, state: Any) -> int:
        """The index of `state`, or `NOWHERE`."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Sequence) and len(self) == len(other) and all(map(operator.eq, self, other))
        )


_States = TypeVar("_States", bound=ComputedStates)


class ComputedLabels(Labels, Generic[_States]):
    """`_positions` is only a cache here, which a subclass fills in `_find`."""

    def __init__(self, states: _States, key: Callable[[Any], Hashable]) -> None:
        self.kind, self.key, self.grows = "state", key, False
        self._states = states
        self.items = states  # type: ignore[assignment]
        self._positions = {}

    @property
    def sequence(self) -> _States:
        return self._states

    def truncate(self, count: int) -> None:
        """None is ever added."""

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        distinct, places = np.unique(indices, return_inverse=True)
        return np.fromiter(map(self._states.__getitem__, distinct), object, len(distinct)).take(places)

    def positions(self, labels: Sequence[Hashable]) -> list[int]:
        return list(map(self._states.position, labels))

    def shortcuts(self) -> Shortcuts:
        return Shortcuts(plain_count=0, positions=self._positions if self.key is freeze else None, forms=None)
