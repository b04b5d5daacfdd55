"""An MDP in the layout of the MDP Toolbox: a matrix of transitions for each action."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._support import checks
from rmax._support.checks import Floats
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes


def outcomes_from_toolbox(transitions: Any, rewards: Any, legal: ArrayLike | None) -> tuple[Outcomes, Names]:
    matrices = _matrices("P", transitions)
    n_states, n_actions = matrices[0].shape[0], len(matrices)
    allowed = np.ones((n_states, n_actions), bool)
    if legal is not None:
        allowed = checks.flags("legal", legal, allowed.shape)
    reward_tables = _reward_tables(rewards, n_states, n_actions)
    parts = []
    for action, (matrix, table) in enumerate(zip(matrices, reward_tables, strict=True)):
        cells = np.array(matrix.nonzero())
        state, next_state = cells[:, allowed[cells[0], action]]
        is_empty = allowed[:, action] & (np.bincount(state, minlength=n_states) == 0)
        if is_empty.any():
            raise ValueError(
                f"row {is_empty.argmax()} of P[{action}] is all 0; if the action is illegal there, say so in legal="
            )
        reward = table[state] if table.ndim == 1 else _cells("R", table, state, next_state)
        zeros = np.zeros(len(state), bool)
        probability = _cells("P", matrix, state, next_state)
        parts.append(Outcomes(state, np.full(len(state), action), zeros, next_state, probability, reward, zeros))
    if not allowed.any(axis=1).all():
        raise ValueError(f"legal[{allowed.any(axis=1).argmin()}] allows no action")
    return Outcomes.joined(*parts), Names.of(n_states, n_actions, 1)


def _matrices(name: str, given: Any) -> list[Any]:
    """A square matrix for each action, dense or in compressed rows."""
    if hasattr(given, "tocsr") or not hasattr(given, "__len__") or len(given) == 0:
        raise TypeError(f"{name} must have shape (A, S, S), or be a list of A sparse matrices")
    matrices = [_compressed(part) if hasattr(part, "tocsr") else checks.floats(name, part) for part in given]
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) > 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1] or 0 in shapes[0]:
        by_state = len(shapes[0]) == 2 and shapes[0][1] == len(matrices)
        advice = f"; it looks like (S, A, S), so pass {name}.swapaxes(0, 1)" if by_state else ""
        raise ValueError(f"{name} must be a matrix (S, S) for each action, but has {len(matrices)} of {shapes}{advice}")
    return matrices


def _compressed(matrix: Any) -> Any:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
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


def _cells(name: str, matrix: Any, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    return checks.floats(name, np.asarray(matrix[rows, columns]).ravel()) if len(rows) else np.zeros(0)
