"""The two ways to write a game down, arrays and a table of outcomes, each turned into the core's entries."""

from collections.abc import Hashable, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.checks import Flags, Floats, Indices
from rmax.model.labels import Labels, Space, as_list, is_missing
from rmax.model.names import Names, Sizes


class Entries(NamedTuple):
    """A game as the core takes it: entries in rising order, each with a range of the outcomes."""

    keys: Indices
    """State, action and adversary action, entry after entry."""
    offsets: NDArray[np.int64]
    """Entry `i` has the outcomes `offsets[i] : offsets[i + 1]`."""
    next_states: Indices
    probabilities: Floats
    rewards: Floats
    """By outcome if `terminated` is given, else by entry."""
    terminated: Flags | None = None
    """By outcome."""
    termination: Floats | None = None
    """By entry: the probability of one more outcome, which ends the episode."""


class Outcomes(NamedTuple):
    """A row per outcome, by index and in any order."""

    state: NDArray[Any]
    action: NDArray[Any]
    adversary_action: NDArray[Any]
    next_state: NDArray[Any]
    """It may be `NOWHERE` after a termination."""
    probability: NDArray[Any]
    reward: NDArray[Any]
    terminated: NDArray[Any]

    @property
    def entry(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Each outcome's entry, as an index into an array (S, A, B)."""
        return self.state, self.action, self.adversary_action

    def entries(self, names: Names) -> Entries:
        sizes = names.sizes
        number = (self.state.astype(np.int64) * sizes.actions + self.action) * sizes.adversary_actions
        number = number + self.adversary_action
        rows = self
        if (number[1:] < number[:-1]).any():
            order = np.argsort(number, kind="stable")
            number = number[order]
            rows = Outcomes(*(column[order] for column in self))
        offsets = np.flatnonzero(np.concatenate([[True], number[1:] != number[:-1], [True]])).astype(np.int64)
        keys = np.stack([column[offsets[:-1]].astype(np.uint32) for column in rows.entry], axis=1)
        return Entries(
            keys=keys.ravel(),
            offsets=offsets,
            next_states=np.require(rows.next_state, np.uint32, ["C", "A"]),
            probabilities=np.require(rows.probability, np.float64, ["C", "A"]),
            rewards=np.require(rows.reward, np.float64, ["C", "A"]),
            terminated=np.require(rows.terminated, bool, ["C", "A"]),
        )


def entries_from_arrays(
    rewards: Floats,
    transitions: Any,
    termination: ArrayLike | None,
    legal: ArrayLike | None,
    adversary_legal: ArrayLike | None,
) -> Entries:
    """The legal entries of a game whose `rewards` have shape (S, A) or (S, A, B)."""
    sizes = Sizes(*rewards.shape)
    mask = _mask("legal", legal, sizes.states, sizes.actions)
    adversary_mask = _mask("adversary_legal", adversary_legal, sizes.states, sizes.adversary_actions)
    is_legal = (mask[:, :, None] & adversary_mask[:, None, :]).ravel()
    kept = slice(None) if is_legal.all() else is_legal  # A slice copies nothing.
    keys = np.empty((*sizes, 3), np.uint32)
    keys[..., 0], keys[..., 1], keys[..., 2] = np.indices(sizes, sparse=True)
    kept_rewards = rewards.ravel()[kept]
    if kept_rewards.min() == -np.inf:
        place = np.argwhere((rewards == -np.inf) & is_legal.reshape(rewards.shape))[0].tolist()
        raise ValueError(f"rewards{place} is -inf; to forbid an action, give legal=rewards > -inf")
    ends = None if termination is None else checks.floats("termination", termination, rewards.shape).ravel()[kept]
    read_rows = _sparse_rows if hasattr(transitions, "tocsr") else _dense_rows
    offsets, next_states, probabilities = read_rows(transitions, rewards.shape, kept)
    return Entries(
        keys=keys.reshape(-1, 3)[kept].ravel(),
        offsets=offsets.astype(np.int64),
        next_states=next_states.astype(np.uint32),
        probabilities=checks.floats("transitions", probabilities),
        rewards=kept_rewards,
        termination=ends,
    )


def _mask(name: str, mask: ArrayLike | None, states: int, actions: int) -> Flags:
    flags = np.ones((states, actions), bool) if mask is None else checks.flags(name, mask, (states, actions))
    if mask is not None and not (has_action := flags.any(axis=1)).all():
        raise ValueError(f"{name}[{has_action.argmin()}] allows no action; end the episode with termination instead")
    return flags


def _sparse_rows(transitions: Any, shape: tuple[int, ...], kept: slice | Flags) -> tuple[NDArray[Any], ...]:
    if transitions.shape != (expected := (int(np.prod(shape)), shape[0])):
        raise ValueError(f"sparse transitions must have shape {expected}, a row per entry, not {transitions.shape}")
    rows = transitions.tocsr() if isinstance(kept, slice) else transitions.tocsr()[kept]
    return rows.indptr, rows.indices, rows.data


def _dense_rows(transitions: ArrayLike, shape: tuple[int, ...], kept: slice | Flags) -> tuple[NDArray[Any], ...]:
    dense = checks.real_array("transitions", transitions)
    if dense.shape != (expected := (*shape, shape[0])):
        by_action = len(shape) == 2 and dense.shape == (shape[1], shape[0], shape[0])
        advice = "; it looks like (A, S, S), so pass transitions.swapaxes(0, 1)" if by_action else ""
        raise ValueError(f"transitions must have shape {expected}, not {dense.shape}{advice}")
    rows = dense.reshape(-1, shape[0])[kept]
    cells = np.flatnonzero(rows != 0)
    offsets = np.searchsorted(cells, np.arange(len(rows) + 1) * shape[0])
    return offsets, cells % shape[0], rows.ravel()[cells]


def outcomes_from_columns(
    columns: Mapping[str, Any], states: Space, actions: Space, adversary_actions: Space
) -> tuple[Outcomes, Names]:
    """The outcomes of a table with any labels. Labels that are left as `None` are taken from the table."""
    if not hasattr(columns, "keys"):
        raise TypeError(f"columns must be a mapping or a data frame, not {type(columns).__name__}")
    given = set(columns.keys())
    if missing := [name for name in Outcomes._fields if name not in given | {"adversary_action", "terminated"}]:
        raise ValueError(f"the table lacks the column {missing[0]!r}; it has {sorted(map(str, given))}")
    table = {name: columns[name] for name in Outcomes._fields if name in given}
    rows = len(table["state"])
    if rows == 0:
        raise ValueError("the table has no rows")
    for name, column in table.items():
        if len(column) != rows:
            raise ValueError(f"the column {name!r} has {len(column)} rows, but 'state' has {rows}")
    terminated = checks.flags("terminated", table.get("terminated", np.zeros(rows, bool)), (rows,))
    state, action, reached = (_column(table[name]) for name in ("state", "action", "next_state"))
    adversary_action = _column(table.get("adversary_action", np.zeros(rows, int)))
    # After a termination the next state means nothing, and may be left empty.
    successors = reached[~terminated] if isinstance(reached, np.ndarray) else list(compress(reached, ~terminated))
    names = Names.of(
        _discover(state, successors) if states is None else states,
        _discover(action) if actions is None else actions,
        _discover(adversary_action) if adversary_actions is None else adversary_actions,
    )
    next_state = np.full(rows, NOWHERE, np.uint32)
    next_state[~terminated] = _indices(names.states, "next_state", successors)
    outcomes = Outcomes(
        _indices(names.states, "state", state),
        _indices(names.actions, "action", action),
        _indices(names.adversary_actions, "adversary_action", adversary_action),
        next_state,
        checks.floats("probability", table["probability"], (rows,)),
        checks.floats("reward", table["reward"], (rows,)),
        terminated,
    )
    return outcomes, names


def _column(values: Any) -> NDArray[Any] | list[Any]:
    """An array if the labels are all integers, which is much faster to index, and otherwise a list."""
    if getattr(values, "ndim", 0) == 1 and (array := np.asarray(values)).dtype.kind in "iu":
        return array
    listed = as_list(values)
    if all(type(label) is int or isinstance(label, np.integer) for label in listed):
        array = np.array(listed)
        return array if array.dtype.kind in "iu" else listed
    return listed


def _discover(*columns: NDArray[Any] | list[Any]) -> Space:
    """The labels in `columns`: integers in rising order, and any others in the order that they appear."""
    distinct: dict[Hashable, None] = {}
    for column in columns:
        try:
            distinct |= dict.fromkeys(_distinct(column) if isinstance(column, np.ndarray) else column)
        except TypeError as error:
            raise TypeError(f"labels must be hashable, so use tuples and not lists: {error}") from None
    labels: list[Any] = [label for label in distinct if not is_missing(label)]
    if not all(type(label) is int or (type(label) is float and label.is_integer()) for label in labels):
        return labels
    whole = sorted(map(int, labels))
    return len(whole) if whole == list(range(len(whole))) else whole


def _distinct(column: NDArray[Any]) -> list[int]:
    is_dense = column.size > 0 and column.min() >= 0 and column.max() <= 4 * column.size
    return as_list(np.flatnonzero(np.bincount(column.astype(np.intp))) if is_dense else np.unique(column))


def _indices(labels: Labels, name: str, column: NDArray[Any] | list[Any]) -> Indices:
    if labels.items is None and isinstance(column, list):
        # A data frame turns a column of integers into floats as soon as one cell is empty.
        column = [int(label) if type(label) is float and label.is_integer() else label for label in column]
    return labels.add_all(name, column)
