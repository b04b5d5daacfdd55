"""The two ways to write a game down, arrays and a table of outcomes, each turned into the core's entries."""

from collections.abc import Hashable, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.checks import Flags, Floats, Indices
from rmax.model.labels import Labels, Names, Space, as_list, is_missing


class Entries(NamedTuple):
    """Entries in rising order, each with a stretch of the outcomes."""

    keys: Indices
    """State, action and adversary action, entry after entry."""
    offsets: NDArray[np.int64]
    next_states: Indices
    probabilities: Floats
    rewards: Floats
    """By outcome if `terminated` is given, else by entry."""
    terminated: Flags | None = None
    termination: Floats | None = None


class Outcomes(NamedTuple):
    """A row per outcome, by index and in any order."""

    state: NDArray[Any]
    action: NDArray[Any]
    adversary_action: NDArray[Any]
    next_state: NDArray[Any]
    probability: NDArray[Any]
    reward: NDArray[Any]
    terminated: NDArray[Any]

    def entries(self, names: Names) -> Entries:
        _, actions, replies = names.sizes
        key = (self.state.astype(np.int64) * actions + self.action) * replies + self.adversary_action
        rows = self
        if (key[1:] < key[:-1]).any():
            order = np.argsort(key, kind="stable")
            key, rows = key[order], Outcomes(*(column[order] for column in self))
        offsets = np.flatnonzero(np.concatenate([[True], key[1:] != key[:-1], [True]])).astype(np.int64)
        keys = np.stack([column[offsets[:-1]].astype(np.uint32) for column in rows[:3]], axis=1)
        return Entries(
            keys.ravel(),
            offsets,
            np.require(rows.next_state, np.uint32, ["C", "A"]),
            np.require(rows.probability, np.float64, ["C", "A"]),
            np.require(rows.reward, np.float64, ["C", "A"]),
            np.require(rows.terminated, bool, ["C", "A"]),
        )


def from_arrays(
    rewards: Floats,
    transitions: Any,
    termination: ArrayLike | None,
    masks: tuple[ArrayLike | None, ArrayLike | None],
) -> Entries:
    """The legal entries of a game whose `rewards` have shape (S, A) or (S, A, B)."""
    states, actions, replies = sizes = (*rewards.shape, 1)[:3]
    own, other = (
        _mask("legal", masks[0], states, actions),
        _mask("adversary_legal", masks[1], states, replies),
    )
    is_legal = (own[:, :, None] & other[:, None, :]).ravel()
    legal = slice(None) if is_legal.all() else is_legal
    keys = np.empty((*sizes, 3), np.uint32)
    keys[..., 0], keys[..., 1], keys[..., 2] = np.indices(sizes, sparse=True)
    paid = rewards.ravel()[legal]
    if paid.min() == -np.inf:
        place = np.argwhere((rewards == -np.inf) & is_legal.reshape(rewards.shape))[0].tolist()
        raise ValueError(f"rewards{place} is -inf; to forbid an action, give legal=rewards > -inf")
    ends = None if termination is None else checks.floats("termination", termination, rewards.shape).ravel()[legal]
    successors = _sparse_rows if hasattr(transitions, "tocsr") else _dense_rows
    offsets, next_states, probabilities = successors(transitions, rewards.shape, legal)
    return Entries(
        keys.reshape(-1, 3)[legal].ravel(),
        offsets.astype(np.int64),
        next_states.astype(np.uint32),
        checks.floats("transitions", probabilities),
        paid,
        termination=ends,
    )


def _mask(name: str, mask: ArrayLike | None, states: int, actions: int) -> Flags:
    flags = np.ones((states, actions), bool) if mask is None else checks.flags(name, mask, (states, actions))
    if mask is not None and not (has_action := flags.any(axis=1)).all():
        raise ValueError(f"{name}[{has_action.argmin()}] allows no action; end the episode with termination instead")
    return flags


def _sparse_rows(transitions: Any, shape: tuple[int, ...], legal: slice | Flags) -> tuple[NDArray[Any], ...]:
    if transitions.shape != (expected := (int(np.prod(shape)), shape[0])):
        raise ValueError(f"sparse transitions must have shape {expected}, a row per entry, not {transitions.shape}")
    rows = transitions.tocsr() if isinstance(legal, slice) else transitions.tocsr()[legal]
    return rows.indptr, rows.indices, rows.data


def _dense_rows(transitions: ArrayLike, shape: tuple[int, ...], legal: slice | Flags) -> tuple[NDArray[Any], ...]:
    dense = checks.real_array("transitions", transitions)
    if dense.shape != (expected := (*shape, shape[0])):
        by_action = len(shape) == 2 and dense.shape == (shape[1], shape[0], shape[0])
        advice = "; it looks like (A, S, S), so pass transitions.swapaxes(0, 1)" if by_action else ""
        raise ValueError(f"transitions must have shape {expected}, not {dense.shape}{advice}")
    rows = dense.reshape(-1, shape[0])[legal]
    cells = np.flatnonzero(rows != 0)
    offsets = np.searchsorted(cells, np.arange(len(rows) + 1) * shape[0])
    return offsets, cells % shape[0], rows.ravel()[cells]


def from_columns(columns: Mapping[str, Any], spaces: tuple[Space, Space, Space]) -> tuple[Outcomes, Names]:
    """The outcomes of a table with any labels. `spaces` fixes the labels where it is not `None`."""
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
    reply = _column(table.get("adversary_action", np.zeros(rows, int)))
    # After a termination the next state means nothing, and may be left empty.
    going = reached[~terminated] if isinstance(reached, np.ndarray) else list(compress(reached, ~terminated))
    found = ((state, going), (action,), (reply,))
    names = Names.of(*(_discover(*seen) if space is None else space for space, seen in zip(spaces, found, strict=True)))
    next_state = np.full(rows, NOWHERE, np.uint32)
    next_state[~terminated] = _indices(names.states, "next_state", going)
    outcomes = Outcomes(
        _indices(names.states, "state", state),
        _indices(names.actions, "action", action),
        _indices(names.adversary_actions, "adversary_action", reply),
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
