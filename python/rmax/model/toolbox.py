"""An MDP in the layout of the MDP Toolbox: a matrix of transitions for each action."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._core import MAX_ACTIONS
from rmax._native.protocols import Entries
from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax.model.names import Names
from rmax.model.outcomes import compressed, unmasked_where_illegal


def entries_from_toolbox(transitions: Any, rewards: Any, legal: ArrayLike | None) -> tuple[Entries, Names]:
    if legal is not None:
        is_legal = checks.real_array("legal", legal) != 0
        transitions = unmasked_where_illegal(transitions, is_legal.T)
        rewards = unmasked_where_illegal(rewards, is_legal.T if getattr(rewards, "ndim", 0) == 3 else is_legal)
    matrices = _matrices("P", transitions)
    n_states, n_actions = matrices[0].shape[0], len(matrices)
    allowed = np.ones((n_states, n_actions), bool)
    if legal is not None:
        allowed = checks.flags("legal", legal, allowed.shape)
    if not allowed.any(axis=1).all():
        raise ValueError(f"legal[{allowed.any(axis=1).argmin()}] allows no action")
    reward_tables = _reward_tables(rewards, n_states, n_actions)
    parts = [_rows(matrix, allowed[:, action]) for action, matrix in enumerate(matrices)]
    lengths = np.stack([length for length, _, _ in parts], axis=1)
    if (is_empty := allowed & (lengths == 0)).any():
        state, action = np.argwhere(is_empty)[0]
        raise ValueError(f"row {state} of P[{action}] is all 0; if the action is illegal there, say so in legal=")

    ends = lengths.cumsum().reshape(lengths.shape)
    total = ends[-1, -1]
    next_states, probabilities, paid = np.empty(total, np.uint32), np.empty(total), np.empty(total)
    for action, ((length, next_state, probability), table) in enumerate(zip(parts, reward_tables, strict=True)):
        # Each row moves from among its action's to among its state's.
        places = np.repeat(ends[:, action] - length.cumsum(), length) + np.arange(len(next_state))
        state = np.repeat(np.arange(n_states), length)
        next_states[places], probabilities[places] = next_state, probability
        paid[places] = table[state] if table.ndim == 1 else _rewards_at(table, state, next_state)
    keys = np.argwhere(allowed[:, :, None]).astype(np.uint32).ravel()
    offsets = np.concatenate([[0], ends[allowed]])
    entries = Entries(keys, offsets, next_states, probabilities, paid, np.zeros(total, bool))
    return entries, Names.of(n_states, n_actions, 1)


def _rows(matrix: Any, allowed: Flags) -> tuple[NDArray[Any], NDArray[Any], Floats]:
    """The number of cells that are not 0 in each row, and their columns and values. Only `allowed` rows have any."""
    rows = matrix if allowed.all() else matrix[allowed]
    offsets, columns, values = (rows.indptr, rows.indices, rows.data) if hasattr(rows, "tocsr") else compressed(rows)
    lengths = np.zeros(len(allowed), np.int64)
    lengths[allowed] = np.diff(offsets)
    return lengths, columns, checks.floats("P", values)


def _matrices(name: str, given: Any) -> list[Any]:
    """A square matrix for each action, dense or in compressed rows."""
    if hasattr(given, "tocsr") or not hasattr(given, "__len__") or len(given) == 0:
        raise TypeError(f"{name} must have shape (A, S, S), or be a list of A sparse matrices")
    checks.within_limit("actions", len(given), MAX_ACTIONS)
    matrices = [_canonical(part) if hasattr(part, "tocsr") else checks.floats(name, part) for part in given]
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) > 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1] or 0 in shapes[0]:
        by_state = len(shapes[0]) == 2 and shapes[0][1] == len(matrices)
        advice = f"; it looks like (S, A, S), so pass {name}.swapaxes(0, 1)" if by_state else ""
        raise ValueError(f"{name} must be a matrix (S, S) for each action, but has {len(matrices)} of {shapes}{advice}")
    return matrices


def _canonical(matrix: Any) -> Any:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _reward_tables(rewards: Any, n_states: int, n_actions: int) -> list[Any]:
    """For each action, a reward by state or by state and next state."""
    if hasattr(rewards, "tocsr") or isinstance(rewards, np.matrix):
        rewards = np.asarray(rewards.todense() if hasattr(rewards, "tocsr") else rewards)
    first = next(iter(rewards), 0) if hasattr(rewards, "__len__") else 0
    if hasattr(first, "tocsr") or np.ndim(first) == 2:
        tables = _matrices("R", rewards)
        shape = (len(tables), *tables[0].shape)
        if shape == (n_actions, n_states, n_states):
            return tables
    else:
        array = checks.floats("R", rewards)
        shape = array.shape
        if shape in ((n_states,), (n_states, n_actions)):
            return [array] * n_actions if array.ndim == 1 else list(array.T)
    expected = f"{(n_states,)}, {(n_states, n_actions)} or {(n_actions, n_states, n_states)}"
    raise ValueError(f"R must have shape {expected}, not {shape}")


def _rewards_at(matrix: Any, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    return checks.floats("R", np.asarray(matrix[rows, columns]).ravel()) if len(rows) else np.zeros(0)
