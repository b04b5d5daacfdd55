"""The labels of states that are the values of named variables. They stay packed in bits until one is asked for."""

import operator
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmax._core import NOWHERE
from rmax._support.pickling import State
from rmax.model.computed_labels import ComputedLabels, ComputedStates
from rmax.model.labels import freeze

_MOST_REMEMBERED = 2**16


class Variable(NamedTuple):
    """A whole number or a flag, stored as its distance from `lowest`."""

    name: str
    first_bit: int
    mask: int
    """As many ones as it has bits."""
    lowest: int
    is_flag: bool


class Valuation(tuple[int, ...]):
    """A tuple whose items are also attributes. Unlike a named tuple it takes any names, and is saved as a plain one."""

    __slots__ = ()
    _fields: tuple[str, ...]

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={value}' for name, value in zip(self._fields, self, strict=True))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


class Packed(ComputedStates):
    """A row of bytes for each state. The variables go in the order of their names, as `freeze` orders a mapping."""

    def __init__(self, variables: list[Variable], rows: NDArray[np.uint8]) -> None:
        """The rows must be distinct, and the bits that no variable uses must be 0."""
        self._variables = sorted(variables)
        self._rows = rows.view(f"V{rows.shape[1]}").ravel()
        self.names = tuple(variable.name for variable in self._variables)
        attributes = {name: property(operator.itemgetter(at)) for at, name in enumerate(self.names)}
        self._kind = type("Valuation", (Valuation,), attributes | {"__slots__": (), "_fields": self.names})

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self._unpacked, self._rows[index].tolist()))
        return self._unpacked(self._rows[operator.index(index)].tobytes())

    def __iter__(self) -> Iterator[Valuation]:
        return map(self._unpacked, self._rows.tolist())

    def __contains__(self, state: object) -> bool:
        return self.position(state) != NOWHERE

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    def __repr__(self) -> str:
        return f"<{len(self)} states of the variables {', '.join(map(repr, self.names))}>"

    def position(self, state: Any) -> int:
        if not isinstance(state, tuple) or len(state) != len(self.names):
            return NOWHERE
        try:
            bits = sum(
                (int(value) - lowest & mask) << first_bit
                for value, (_, first_bit, mask, lowest, _) in zip(state, self._variables, strict=True)
            )
        except (OverflowError, TypeError, ValueError):
            return NOWHERE
        row = np.void(bits.to_bytes(self._rows.itemsize, "little"))
        index = int(self._order.take(self._rows.searchsorted(row, sorter=self._order), mode="clip"))
        return index if self[index] == state else NOWHERE

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return self._rows.argsort()

    def _unpacked(self, row: bytes) -> Any:
        bits = int.from_bytes(row, "little")
        return self._kind(
            [
                bool(bits >> first_bit & mask) if is_flag else (bits >> first_bit & mask) + lowest
                for _, first_bit, mask, lowest, is_flag in self._variables
            ]
        )


class Valuations(ComputedLabels[Packed]):
    """A state may be given as a tuple, or as a mapping from the variables' names. Saved, these are listed tuples."""

    def __init__(self, packed: Packed) -> None:
        super().__init__(packed, freeze)

    def describe(self) -> State:
        return super().describe() | {"labels": list(map(tuple, self._states))}

    def label(self, value: Any) -> Hashable:
        if isinstance(value, Mapping):
            if missing := [name for name in self._states.names if name not in value]:
                raise ValueError(f"the state {value!r} has no value for the variable {missing[0]!r}")
            value = [value[name] for name in self._states.names]
        return super().label(value)

    def _find(self, label: Any) -> int:
        if (index := self._states.position(label)) == NOWHERE:
            raise ValueError(f"there is no state {label!r}; a state has a value for each of {list(self._states.names)}")
        if len(self._positions) < _MOST_REMEMBERED:
            self._positions[label] = index
        return index
