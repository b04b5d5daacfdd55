"""Labels for states and actions. The Rust core sees only their indices."""

import numbers
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from rmax._core import MAX_ACTIONS, MAX_STATES, NOWHERE
from rmax._native.protocols import Shortcuts
from rmax._support import checks
from rmax._support.checks import Indices
from rmax._support.pickling import State, public
from rmax.model.equality import equal_time, may_be_listed_twice, python_value, refuse_nan
from rmax.model.part_masks import joint_mask

Space = int | Iterable[Hashable] | None
"""A count, for the labels `0 .. count - 1`; the labels themselves; or `None`, for any that appear."""

_ATOMS = frozenset({int, bool, float, str})
_NEVER_MISSING = frozenset({int, str, bytes, tuple})


def freeze(value: Any) -> Hashable:
    """The label of an observation or an action: an array becomes a flat tuple, and a mapping its values by key.

    A label is its own label.
    """
    if type(value) in _ATOMS:
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.ndarray | np.generic):
        return tuple(value.ravel().tolist()) if value.ndim else python_value(value)
    if isinstance(value, tuple | list):
        return tuple(value if _ATOMS.issuperset(map(type, value)) else map(freeze, value))
    if isinstance(value, Mapping):
        return tuple([freeze(value[name]) for name in sorted(value, key=str)])
    return value  # type: ignore[no-any-return]


def freeze_each(array: NDArray[Any]) -> Iterable[Hashable]:
    """The labels of the items along the first axis."""
    if array.ndim == 1:
        return as_list(array)
    return zip(*array.reshape(len(array), -1).T.tolist(), strict=True) if array.size else [()] * len(array)


def lost_function(observation: object) -> NoReturn:
    """Replaces the user's function from an observation to a state after a load, since a file holds no code."""
    raise ValueError("this agent was made with a function for its states; give it again: load(path, state=...)")


KEYS_BY_WORD = {"freeze": freeze, "function": lost_function}
"""How saved data names rmax's own keys."""


def key_word(key: Callable[[Any], Hashable] | None) -> object:
    """How saved data names `key`. A user's own stays a function."""
    return next((word for word, function in KEYS_BY_WORD.items() if function is key), key)


@public("rmax.model")
class Quoted:
    """Wraps a label so that `Labels.key` is not applied to it again."""

    __slots__ = ("label",)

    def __init__(self, label: Hashable) -> None:
        self.label = label


class Labels:
    """The labels of the states, or of one side's actions.

    `key` turns what the user passes, such as a raw observation, into its label.
    """

    forms: list[Any] | None = None
    """What `act` returns for each label, where an environment wants something else than the label itself."""

    are_positions: bool | None = False
    """Whether these match a game's labels by position, as an array's indices do, even if those labels are numbers.

    `None` marks a count that an earlier release saved. It matches by position, as it did in that release.
    """

    def __init__(self, kind: str, space: Space, key: Callable[[Any], Hashable] | None = None) -> None:
        self.kind = kind
        self.key = key
        self.grows = space is None
        self.items: list[Hashable] | None = None
        """`None` where the labels are just the numbers `0 .. count - 1`."""
        self._positions: dict[Hashable, int] = {}
        if space is None:
            self.items = []
        elif isinstance(space, str | bytes | Set):
            raise TypeError(f"the {kind}s must be a count or a list of labels, not {space!r}")
        elif isinstance(space, range) and space == range(len(space)):
            self._size = self._checked_size(len(space))
        elif isinstance(space, Iterable):
            self.items = []
            self._fill(as_list(space))
            self._checked_size(len(self.items))
        else:
            self._size = self._checked_size(space)

    @classmethod
    def of_forms(cls, kind: str, forms: list[Any]) -> "Labels":
        """Labels for values that need not be hashable."""
        labels = cls(kind, map(freeze, forms), freeze)
        labels.forms = forms
        return labels

    def describe(self) -> State:
        """Plain data, from which `labels_from_description` makes the same. A user's own `key` stays a function."""
        if self.items is None:
            return {"count": self._size} | ({} if self.are_positions is None else {"positions": self.are_positions})
        positions = {"positions": True} if self.are_positions else {}
        if self.forms is not None:
            return {"forms": self.forms}
        return {"labels": self.items, "grows": self.grows, "key": key_word(self.key)} | positions

    def restore(self, items: list[Hashable], *, grows: bool) -> None:
        """Saved labels are not checked as new ones are, since earlier releases accepted more."""
        self.grows, self.items = grows, list(items)
        self._positions = dict(zip(items, range(len(items)), strict=True))
        if not grows:
            self._checked_size(len(items))
        for at, label in enumerate(items if len(self._positions) < len(items) else ()):
            if self._positions[label] != at and not may_be_listed_twice(label):
                raise ValueError(f"the {self.kind} {label!r} is listed twice")

    def _checked_size(self, size: object) -> int:
        checked = checks.count("values" if self.kind == "value" else f"n_{self.kind}s", size, most=None)
        limit = MAX_ACTIONS if self.kind in ("action", "adversary_action") else MAX_STATES
        checks.within_limit(f"{self.kind}s", checked, limit)
        return checked

    def __len__(self) -> int:
        return self._size if self.items is None else len(self.items)

    def __getitem__(self, index: int) -> Hashable:
        return index if self.items is None else self.items[index]

    def form(self, index: int) -> Any:
        """What `act` returns for the action at `index`."""
        return self[index] if self.forms is None else self.forms[index]

    def forms_of(self, indices: NDArray[Any]) -> Any:
        """What `act_many` returns: an array of integers if the actions are a count, and otherwise a list."""
        return indices.astype(np.int64) if self.items is None else list(map(self.form, indices.tolist()))

    @property
    def sequence(self) -> Sequence[Hashable]:
        return range(self._size) if self.items is None else tuple(self.items)

    def copy(self, kind: str | None = None) -> "Labels":
        """The same labels, unaffected by any that are added later."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), kind=kind or self.kind)
        if self.grows:
            vars(twin).update(items=list(self.items or ()), _positions=dict(self._positions))
        return twin

    def with_spare(self, name: str) -> Space:
        """These labels and one more: the next number, or `name` with as many primes as make it new."""
        if self.items is None:
            return self._size + 1
        while name in self._positions:
            name += "'"
        return [*self.items, name]

    def label(self, value: Any) -> Hashable:
        """The label of what the user passed."""
        if self.key is None:
            return value  # type: ignore[no-any-return]
        return value.label if type(value) is Quoted else self.key(value)

    def quote(self, label: Hashable) -> Any:
        """What to pass in order to mean `label`, without the key being applied to it again."""
        return label if self.key in (None, freeze) else Quoted(label)

    def find(self, value: Any) -> int | None:
        """The index of `value`, or `None` if it has none yet. Raises if it never can."""
        return self._find(self.label(value))

    def add(self, value: Any) -> int:
        """The index of `value`, which is given one if the labels grow."""
        return self.add_label(self.label(value))

    def add_label(self, label: Hashable) -> int:
        """As `add`, for what is a label already."""
        index = self._find(label)
        return self._append(label) if index is None else index

    def _find(self, label: Any) -> int | None:
        if self.items is None:
            if type(label) is int and 0 <= label < self._size:
                return label
            if isinstance(label, bool | np.bool_) or not hasattr(label, "__index__") or np.ndim(label) > 0:
                raise TypeError(f"the {self.kind} must be an integer, not {label!r}")
            if not 0 <= (number := operator.index(label)) < self._size:
                raise ValueError(f"{self.kind} {number} is out of range: it must be from 0 to {self._size - 1}")
            return number
        try:
            index = self._positions.get(label)
        except TypeError:
            raise TypeError(f"the {self.kind} {label!r} is not hashable; make it a tuple") from None
        if index is None and type(label) not in _NEVER_MISSING and (time := equal_time(label)) is not None:
            index = self._positions.get(time)
        if index is None and not self.grows:
            raise ValueError(f"there is no {self.kind} {label!r}")
        return index

    def _append(self, label: Hashable) -> int:
        label = python_value(label) if isinstance(label, np.generic) else label
        refuse_nan(self.kind, label)
        if type(label) not in _NEVER_MISSING and is_missing(label):
            raise ValueError(f"{label!r} cannot be the label of any {self.kind}")
        assert self.items is not None
        self._positions[label] = len(self.items)
        self.items.append(label)
        return len(self.items) - 1

    def _fill(self, labels: list[Hashable]) -> None:
        """Start with `labels`, which must all differ."""
        if _NEVER_MISSING.issuperset(map(type, labels)):
            positions = dict(zip(labels, range(len(labels)), strict=True))
            if len(positions) == len(labels):
                for label in labels:
                    refuse_nan(self.kind, label)
                self.items = labels
                self._positions = positions
                return
        for label in labels:
            if label in self._positions:
                raise ValueError(f"the {self.kind} {label!r} is listed twice")
            self._append(label)

    def truncate(self, count: int) -> None:
        """Forget all labels but the first `count`."""
        while self.items and len(self.items) > count:
            del self._positions[self.items.pop()]

    def add_all(self, name: str, values: Iterable[Any]) -> Indices:
        """The indices of many values, added in their order. A row of an array of integers stands for its tuple."""
        return self._indices(name, values, self.add)

    def find_all(self, name: str, values: Iterable[Any]) -> Indices:
        """As `add_all`, but a value that has no index yet gets `NOWHERE`."""
        return self._indices(name, values, lambda value: NOWHERE if (index := self.find(value)) is None else index)

    def _indices(self, name: str, values: Iterable[Any], index_of: Callable[[Any], int]) -> Indices:
        if self.items is None and self.key is None and getattr(values, "ndim", 0) == 1:
            array = np.asarray(values)
            if array.dtype.kind in "iu" and (array.size == 0 or 0 <= array.min() <= array.max() < self._size):
                return array.astype(np.uint32)
        listed: Iterable[Any]
        if self.key in (None, freeze) and isinstance(values, np.ndarray) and values.dtype.kind in "biu":
            listed = freeze_each(values)
        else:
            listed = as_list(values) if self.key is None else list(values)
        known = self._positions if self.key in (None, freeze) else {}
        indices: list[int] = []
        try:
            for value in listed:
                try:
                    indices.append(known[value] if known else index_of(value))
                except (KeyError, TypeError):
                    indices.append(index_of(value))
        except (TypeError, ValueError) as error:
            error.args = (f"{name}[{len(indices)}]: {error}",)
            raise
        return np.array(indices, np.uint32)

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        """The labels at `indices`: integers, or an array of objects."""
        if self.items is None:
            return indices.astype(np.int64)
        return np.fromiter(self.items, object, len(self.items)).take(indices)

    def allowed(self, legal: Any, name: str) -> list[int]:
        """The indices that a mask allows, or that a set of labels has.

        A list is read as labels if the labels grow or it holds anything but numbers, and otherwise as a mask.
        """
        if isinstance(legal, str) or not isinstance(legal, Iterable):
            raise TypeError(f"{name} must be a mask or a set of {self.kind}s, not {legal!r}")
        if self.forms is not None and (joint := joint_mask(self.forms, legal)) is not None:
            legal = joint
        if isinstance(legal, Set):
            # A set's own order varies from run to run, and must not decide the indices of new labels.
            return sorted({self.add(label) for label in (sorted(legal, key=repr) if self.grows else legal)})
        listed = as_list(legal)
        if self.grows or not (isinstance(legal, np.ndarray) or all(map(_is_flag_like, listed))):
            return sorted({self.add(label) for label in listed})
        if not hasattr(legal, "ndim") and self.has_two_readings(listed):
            mask = [bool(flag) for flag in listed]
            raise ValueError(
                f"{name}={legal!r} has two readings; write {mask} for a mask, or {{0, 1}} for these two {self.kind}s"
            )
        if len(listed) != len(self) or listed.count(0) + listed.count(1) != len(listed):
            raise ValueError(f"{name} must be a mask of {len(self)} booleans, or a set of {self.kind}s: {legal!r}")
        return [index for index, flag in enumerate(listed) if flag]

    def has_two_readings(self, legal: Any) -> bool:
        """Whether this plain list allows different actions as a mask and as a list of labels.

        Only `[0, 1]` and `[1, 0]` can be, where the labels are 0 and 1: any longer mask repeats a number.
        """
        return (
            len(self) == 2
            and isinstance(legal, list | tuple)
            and all(isinstance(item, numbers.Integral) and not isinstance(item, bool) for item in legal)
            and sorted(legal) == [0, 1]
            and set(self.sequence) == {0, 1}
        )

    def positions(self, labels: Sequence[Hashable]) -> list[int]:
        """The index of each among these listed labels, or `NOWHERE`."""
        get = self._positions.get
        return [get(equal_time(label), NOWHERE) if (index := get(label)) is None else index for label in labels]

    def shortcuts(self) -> Shortcuts:
        if self.key not in (None, freeze):  # The user's function must see every value.
            return Shortcuts(plain_count=0, positions=None, forms=self.items)
        if self.items is None:
            return Shortcuts(plain_count=self._size, positions=None, forms=None)
        return Shortcuts(plain_count=0, positions=self._positions, forms=self.forms or self.items)


def as_list(values: Iterable[Any]) -> list[Any]:
    """A list of Python objects, from an array, a data frame's column or any iterable. NumPy's times stay its own."""
    are_times = isinstance(values, np.ndarray) and values.dtype.kind in "mM"
    return list(values.tolist() if hasattr(values, "tolist") and not are_times else values)


def is_missing(label: Any) -> bool:
    """Whether this is one of the ways to leave a cell empty. None of them can be looked up again."""
    return label is None or not ((same := label == label) is True or same is np.True_)


def _is_flag_like(item: object) -> bool:
    return isinstance(item, numbers.Real | np.bool_)
