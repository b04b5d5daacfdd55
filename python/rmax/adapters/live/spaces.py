"""Labels for the members of Gymnasium's spaces."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._core import MAX_ACTIONS
from rmax._support.extras import require
from rmax.adapters.live import masks
from rmax.model.labels import Labels, freeze, freeze_each
from rmax.model.matching import has_misplaced_numbers
from rmax.model.names import Names
from rmax.model.state_tuples import variable_name

StateFunction = Callable[[Any], Hashable]

_POSITIONS = "rmax_positions"

_BOARD_CELLS = 1024
"""An integer `Box` with more cells is taken for an image, of which no two are alike."""


def states(space: Any, function: StateFunction | None, *, grows: bool = False) -> Labels:
    """The labels of the observations in `space`, or of what `function` makes of them."""
    if function is not None:
        if not callable(function):
            raise TypeError(f"state must be a function from an observation to a state, not {function!r}")
        return Labels("state", None, function)
    if not _is_finite(space):
        raise ValueError(
            f"the observations, {space}, are too many to count; in Python, give for_env a function state, "
            "from an observation to a hashable state. Only RMax, in Gymnasium, takes a real-valued Box as it is"
        )
    is_numbered = is_discrete(space) and space.start == 0 and not grows
    labels = Labels("state", int(space.n)) if is_numbered else Labels("state", None, freeze)
    labels.are_positions = holds_positions(space)
    return labels


def frozen(space: Any, batch: Any, numbers: NDArray[np.intp]) -> Iterable[Hashable]:
    """What `freeze` makes of some of the members in a vector environment's `batch`, but column by column."""
    if keys := _keys(space):
        return zip(*(frozen(space[key], batch[key], numbers) for key in keys), strict=True)
    if isinstance(batch, np.ndarray) and batch.dtype.kind != "O":
        return freeze_each(batch[numbers])
    return [freeze(batch[number]) for number in numbers.tolist()] if keys is None else [()] * len(numbers)


def _keys(space: Any) -> Sequence[Any] | None:
    """Those of the parts of a `Dict` or a `Tuple`, in the order of a label."""
    if isinstance(space, _spaces().Dict):
        return sorted(space, key=str)
    return range(len(space)) if isinstance(space, _spaces().Tuple) else None


def variables(space: Any, path: tuple[Hashable, ...] = ()) -> dict[Hashable, range]:
    """The values of each single number in an observation, named by the keys and positions that lead to it."""
    spaces = _spaces()
    if isinstance(space, spaces.Discrete):
        return {variable_name(path or (0,)): numbers(space)}
    if (keys := _keys(space)) is not None:
        return {name: values for key in keys for name, values in variables(space[key], (*path, key)).items()}
    if (cells := _cells(space)) is None:
        raise ValueError(f"the observations, {space}, are not made of variables; give Factors(variables=) and state=")
    if not space.shape:
        return {variable_name(path or (0,)): cells[0]}
    return {variable_name((*path, at)): values for at, values in enumerate(cells)}


def actions(space: Any, kind: str = "action") -> Labels:
    """The labels of all actions in `space`."""
    if not is_discrete(space):
        return Labels.of_forms(kind, _members(space))
    labels = Labels(kind, numbers(space))
    labels.are_positions = holds_positions(space)
    return labels


def of_game(names: Names) -> list[Any]:
    """A `Discrete` for the positions of a game's states, its actions and its adversary's actions.

    Where positions could pass for the game's labels, a mark says what they are. It reaches wrappers and vectors too.
    """
    made = [_spaces().Discrete(len(labels)) for labels in names]
    for space in made if any(map(has_misplaced_numbers, names)) else ():
        setattr(space, _POSITIONS, True)
    return made


def holds_positions(space: Any) -> bool:
    return hasattr(space, _POSITIONS)


def numbers(space: Any) -> range:
    """The members of a `Discrete`. Its own dtype may be too small to hold the end of the range."""
    return range(int(space.start), int(space.start) + int(space.n))


def is_discrete(space: Any) -> bool:
    return isinstance(space, _spaces().Discrete)


def has_text_or_one_of(space: Any) -> bool:
    is_one = isinstance(space, _spaces().Text | _spaces().OneOf)
    return is_one or any(has_text_or_one_of(space[key]) for key in _keys(space) or ())


def _spaces() -> Any:
    return require("gymnasium.spaces", "gymnasium")


def _is_finite(space: Any) -> bool:
    spaces = _spaces()
    if isinstance(space, spaces.Dict):
        return all(name == masks.KEY or _is_finite(part) for name, part in space.items())  # A mask may be of floats.
    if isinstance(space, spaces.Tuple | spaces.OneOf):
        return all(map(_is_finite, space.spaces))
    if isinstance(space, spaces.Sequence):
        return _is_finite(space.feature_space)
    if isinstance(space, spaces.Box):
        return space.dtype.kind in "biu" and math.prod(space.shape) <= _BOARD_CELLS
    if space.dtype is not None and space.dtype.kind != "O":
        return space.dtype.kind in "biuSU"
    try:
        return isinstance(copy.deepcopy(space).sample(), str | int)  # A copy leaves the space's own draws alone.
    except NotImplementedError:
        return False


def _members(space: Any) -> list[Any]:
    spaces = _spaces()
    if isinstance(space, spaces.Discrete):
        return [number for (number,) in _combinations(space, [numbers(space)])]  # It checks the limit.
    if isinstance(space, spaces.Tuple):
        return _combinations(space, map(_members, space))
    if isinstance(space, spaces.Dict):
        return [dict(zip(space, parts, strict=True)) for parts in _combinations(space, map(_members, space.values()))]
    if (cells := _cells(space)) is None:
        raise ValueError(f"the actions, {space}, cannot be listed; wrap the environment so that they are discrete")
    members = np.array(_combinations(space, cells), space.dtype).reshape(-1, *space.shape)
    # Each is handed out again and again.
    members.flags.writeable = False
    return [members[index, ...] for index in range(len(members))]


def _cells(space: Any) -> list[range] | None:
    """The values of each cell, if the members of `space` are arrays of integers."""
    spaces = _spaces()
    if isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape, int), np.ones(space.shape, int)
    elif isinstance(space, spaces.Box) and space.dtype.kind in "biu":
        low, high = space.low, space.high
    else:
        return None
    return [range(int(first), int(last) + 1) for first, last in zip(low.flat, high.flat, strict=True)]


def _combinations(space: Any, parts: Iterable[range | list[Any]]) -> list[tuple[Any, ...]]:
    listed = list(parts)
    if math.prod(len(part[: MAX_ACTIONS + 1]) for part in listed) > MAX_ACTIONS:
        raise MemoryError(f"the actions, {space}, are more than the limit of {MAX_ACTIONS}")
    return list(product(*listed))
