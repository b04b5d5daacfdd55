"""A game's outcomes by index, and its arrays, each turned into the core's entries."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._native.protocols import Entries
from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax.model.names import Names, Sizes

_TOOLBOX = "for arrays in pymdptoolbox's forms, use Game.from_mdptoolbox(P, R)"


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
    duration: NDArray[Any] | None = None
    """`None` where every step takes 1."""

    @staticmethod
    def joined(*tables: "Outcomes") -> "Outcomes":
        """The rows of one table after another. None may be timed."""
        *columns, _ = zip(*tables, strict=True)
        return Outcomes(*map(np.concatenate, columns))

    def take(self, rows: NDArray[Any]) -> "Outcomes":
        return Outcomes._make(None if column is None else column[rows] for column in self)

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
            order = _stable_order(number)
            number = number[order]
            rows = self.take(order)
        offsets = np.flatnonzero(np.concatenate([[True], number[1:] != number[:-1], [True]])).astype(np.int64)
        keys = np.stack([column[offsets[:-1]].astype(np.uint32) for column in rows.entry], axis=1)
        return Entries(
            keys=keys.ravel(),
            offsets=offsets,
            next_states=np.require(rows.next_state, np.uint32, ["C", "A"]),
            probabilities=np.require(rows.probability, np.float64, ["C", "A"]),
            rewards=np.require(rows.reward, np.float64, ["C", "A"]),
            terminated=np.require(rows.terminated, bool, ["C", "A"]),
            durations=None if rows.duration is None else np.require(rows.duration, np.float64, ["C", "A"]),
        )


def _stable_order(numbers: NDArray[np.int64]) -> NDArray[Any]:
    """NumPy's stable sort is not vectorised. With each number's position in its low bits, any sort is stable."""
    bits = len(numbers).bit_length()
    if int(numbers.max()).bit_length() + bits > 63:
        return np.argsort(numbers, kind="stable")
    return np.sort(numbers << bits | np.arange(len(numbers))) & (1 << bits) - 1


def reward_array(rewards: Any, transitions: Any) -> Floats:
    """The rewards (S, A) or (S, A, B). Other libraries' layouts get errors of their own, as reshaping is wrong."""
    for name, value in {"rewards": rewards, "transitions": transitions}.items():
        is_list = isinstance(value, list | tuple) or (
            isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
        )
        if is_list and len(value) and hasattr(value[0], "tocsr"):
            raise TypeError(
                f"{name} is a list of sparse matrices, which stacking would put in the wrong order; {_TOOLBOX}"
            )
    array = checks.floats("rewards", rewards.filled(0) if _is_masked(rewards) else rewards)
    if array.ndim not in (2, 3) or 0 in array.shape:
        advice = f"; {_TOOLBOX}" if array.ndim == 1 else ""
        raise ValueError(
            f"rewards must have shape (S, A) or (S, A, B), and not be empty, but has {array.shape}{advice}"
        )
    if array.ndim == 3 and array.shape[2] in array.shape[:2] and array.shape[2] > 1:
        is_sparse = hasattr(transitions, "tocsr")
        shape = transitions.shape if is_sparse else _shape(transitions)
        if shape == ((array.shape[0] * array.shape[1], array.shape[2]) if is_sparse else array.shape):
            raise ValueError(
                f"rewards of shape {array.shape} seem to depend on the next state, but their third axis is the "
                "adversary's action; give (transitions * rewards).sum(axis=2), their expectation, or give both "
                "as (A, S, S) to Game.from_mdptoolbox(P, R)"
            )
    return np.ma.masked_array(array, rewards.mask) if _is_masked(rewards) else array


def _is_masked(value: object) -> bool:
    return hasattr(value, "recordmask")


def _shape(transitions: Any) -> tuple[int, ...]:
    return (transitions if _is_masked(transitions) else checks.real_array("transitions", transitions)).shape


def unmasked_where_illegal(value: Any, is_legal: Flags) -> Any:
    """What an array holds for an illegal action is ignored, so there it may be masked."""
    if not _is_masked(value) or value.shape[: is_legal.ndim] != is_legal.shape:
        return value
    value = value.copy()
    value[~is_legal] = 0
    return value


def entries_from_arrays(
    rewards: Floats,
    transitions: Any,
    termination: ArrayLike | None,
    legal: ArrayLike | None,
    adversary_legal: ArrayLike | None,
    durations: ArrayLike | None,
) -> Entries:
    """The legal entries of a game whose `rewards` have shape (S, A) or (S, A, B)."""
    sizes = Sizes(*rewards.shape)
    mask = _mask("legal", legal, sizes.states, sizes.actions)
    adversary_mask = _mask("adversary_legal", adversary_legal, sizes.states, sizes.adversary_actions)
    is_legal = (mask[:, :, None] & adversary_mask[:, None, :]).ravel()
    rewards, transitions, termination, durations = (
        unmasked_where_illegal(value, is_legal.reshape(rewards.shape))
        for value in (rewards, transitions, termination, durations)
    )
    rewards = checks.floats("rewards", rewards)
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
    kept_keys = keys.reshape(-1, 3)[kept]
    if (is_empty := (offsets[1:] == offsets[:-1]) & (True if ends is None else ends == 0)).any():
        raise ValueError(
            f"transitions{kept_keys[is_empty.argmax(), : rewards.ndim].tolist()} sums to 0; if the action cannot be "
            "played there, say so with legal=, and only if it ends the episode, with termination="
        )
    return Entries(
        keys=kept_keys.ravel(),
        offsets=offsets.astype(np.int64),
        next_states=np.require(next_states, np.int32, ["C", "A"]).view(np.uint32),
        probabilities=checks.floats("transitions", probabilities),
        rewards=kept_rewards,
        termination=ends,
        durations=None if durations is None else checks.floats("durations", durations, rewards.shape).ravel()[kept],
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
        advice = f"; it looks like (A, S, S), so pass transitions.swapaxes(0, 1), or, {_TOOLBOX}" if by_action else ""
        raise ValueError(f"transitions must have shape {expected}, not {dense.shape}{advice}")
    return compressed(dense.reshape(-1, shape[0])[kept])


def compressed(rows: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """The cells of a dense matrix that are not 0: where each row's begin, their columns, and their values."""
    is_set = rows != 0
    offsets = np.concatenate([[0], np.count_nonzero(is_set, axis=1).cumsum()])
    return offsets, np.broadcast_to(np.arange(rows.shape[1], dtype=np.int32), rows.shape)[is_set], rows[is_set]
