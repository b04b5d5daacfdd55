"""The labels of a factored game's states, which are worked out and never listed."""

import math
import operator
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from rmax._core import MAX_STATES, NOWHERE
from rmax._support.pickling import State, public
from rmax.model.computed_labels import ComputedLabels, ComputedStates
from rmax.model.factors import Factors, describe_factors, values_of
from rmax.model.labels import Quoted, freeze, key_word

_MOST_REMEMBERED = 2**20


@public("rmax.model")
class Product(ComputedStates):
    """All tuples with a value for each variable, the last changing fastest."""

    def __init__(self, values: Mapping[Hashable, Sequence[Hashable]]) -> None:
        self.values = values
        self._positions = [{label: at for at, label in enumerate(labels)} for labels in values.values()]
        self._count = math.prod(map(len, values.values()))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[Hashable, ...]]:
        return product(*self.values.values())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(self._count)[index]]
        rest, state = range(self._count)[operator.index(index)], []
        for labels in reversed(list(self.values.values())):
            rest, at = divmod(rest, len(labels))
            state.append(labels[at])
        return tuple(reversed(state))

    def __contains__(self, state: object) -> bool:
        is_whole = isinstance(state, tuple) and len(state) == len(self._positions)
        return is_whole and all(map(operator.contains, self._positions, state))  # type: ignore[call-overload]

    def index(self, state: Any, start: int = 0, stop: int | None = None) -> int:
        if not isinstance(state, tuple) or len(state) != len(self._positions):
            raise ValueError(f"a state has a value for each of the {len(self.values)} variables, but {state!r} has not")
        index = 0
        for name, positions, value in zip(self.values, self._positions, state, strict=True):
            if (at := positions.get(value)) is None:
                raise ValueError(f"the variable {name!r} has no value {value!r}, as in the state {state!r}")
            index = index * len(positions) + at
        return index

    def position(self, state: Any) -> int:
        return self.index(state) if state in self else NOWHERE

    def __repr__(self) -> str:
        return f"<{self._count} states of the variables {', '.join(map(repr, self.values))}>"


class StateTuples(ComputedLabels[Product]):
    """A state may be given as a tuple, a list, an array, a nest of those, or a mapping from the variables' names."""

    def __init__(self, factors: Factors, key: Callable[[Any], Hashable] | None = None) -> None:
        """`factors` hold no function but `Lookup`s."""
        values = values_of(factors)
        if (count := math.prod(map(len, values.values()))) > MAX_STATES:
            raise MemoryError(
                f"the variables make about 10^{math.log10(count):.1f} states, above the limit of {MAX_STATES}; "
                f"a value for each would need {8 * min(count, 10**300) / 1e9:.3g} GB"
            )
        self.factors = factors
        super().__init__(Product(values), key or freeze)

    def describe(self) -> State:
        return {"factors": describe_factors(self.factors), "key": key_word(self.key)}

    def label(self, value: Any) -> Hashable:
        if type(value) is Quoted:
            return value.label
        if self.key is not freeze:
            assert self.key is not None
            value = self.key(value)
        variables = self._states.values
        if isinstance(value, Mapping):
            by_name = value if value.keys() == variables.keys() else dict(_leaves(value, ()))
            if by_name.keys() != variables.keys():
                raise ValueError(f"the state has the variables {list(by_name)}, and not {list(variables)}")
            value = [by_name[name] for name in variables]
        label = freeze(value)
        if isinstance(label, tuple) and (label in self._positions or label in self._states):
            return label
        leaves = tuple(leaf for _, leaf in _leaves(label, ()))
        return leaves if len(leaves) == len(variables) else label

    def _find(self, label: Any) -> int:
        if (index := self._positions.get(label)) is None:
            index = self._states.index(label)
            if len(self._positions) < _MOST_REMEMBERED:
                self._positions[label] = index
        return index


def variable_name(path: tuple[Hashable, ...]) -> Hashable:
    """The name of the variable that these keys and positions lead to in an observation."""
    return path[0] if len(path) == 1 else path


def _leaves(value: Any, path: tuple[Hashable, ...]) -> Iterator[tuple[Hashable, Hashable]]:
    """Each single value in a nest, after its name."""
    if not isinstance(value, Mapping | tuple | list):
        value = freeze(value)
    if not isinstance(value, Mapping | tuple | list):
        yield variable_name(path), value
        return
    for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _leaves(part, (*path, key))
