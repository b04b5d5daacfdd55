"""Logged steps, turned from labels into the indices that the core takes."""

from collections.abc import Iterable, Sized
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.checks import Flags, Floats, Indices
from rmax.model.labels import Labels, Names, as_list

_Lists = tuple[NDArray[np.int64], Indices]
"""Where each step's legal actions start, and those actions."""


class Steps(NamedTuple):
    states: Indices
    actions: Indices
    adversary_actions: Indices
    rewards: Floats
    next_states: Indices
    """`NOWHERE` after a termination."""
    truncated: Flags
    legal: tuple[_Lists | None, _Lists | None]


def to_steps(names: Names, log: dict[str, Any]) -> Steps:
    """Check and convert `observe_many`'s arguments. Labels are added in the order of step after step."""
    given = {name: column for name, column in log.items() if column is not None}
    for name in ("states", "actions", "rewards", "next_states", *given):
        if not isinstance(log[name], Sized) or getattr(log[name], "ndim", 1) == 0:
            raise TypeError(f"{name} must have an item per step, not be {log[name]!r}")
        if len(log[name]) != len(log["states"]):
            raise ValueError(f"{name} has {len(log[name])} items, but states has {len(log['states'])}")
    shape = (len(log["states"]),)
    terminated, truncated = (
        checks.flags(name, given.get(name, np.zeros(shape, bool)), shape) for name in ("terminated", "truncated")
    )
    legal = _lists(names.actions, "legal", log), _lists(names.adversary_actions, "adversary_legal", log)
    if "adversary_actions" in given:
        replies = names.adversary_actions.add_all("adversary_actions", log["adversary_actions"])
    elif len(names.adversary_actions) == 1 and not names.adversary_actions.grows:
        replies = np.zeros(shape, np.uint32)
    else:
        raise ValueError("adversary_actions is required: the adversary has a choice")
    actions, rewards = (
        names.actions.add_all("actions", log["actions"]),
        checks.floats("rewards", log["rewards"], shape),
    )
    states, next_states = _states(names.states, log["states"], log["next_states"], terminated)
    return Steps(states, actions, replies, rewards, next_states, truncated, legal)


def _states(labels: Labels, states: Any, next_states: Any, terminated: Flags) -> tuple[Indices, Indices]:
    # What follows a termination is ignored, so the step's own state stands in for it.
    reached: Iterable[Any]
    if all(
        getattr(column, "ndim", 0) == 1 and np.asarray(column).dtype.kind in "iu" for column in (states, next_states)
    ):
        reached = np.where(terminated, states, next_states)
    else:
        listed = list if labels.key else as_list
        pairs = zip(listed(states), listed(next_states), terminated.tolist(), strict=True)
        reached = [state if ended else next_state for state, next_state, ended in pairs]
    if labels.grows:
        both = labels.add_all("states and next_states, in turn", chain.from_iterable(zip(states, reached, strict=True)))
        own, following = both[0::2].copy(), both[1::2]
    else:
        own, following = labels.add_all("states", states), labels.add_all("next_states", reached)
    return own, np.where(terminated, np.uint32(NOWHERE), following)


def _lists(labels: Labels, name: str, log: dict[str, Any]) -> _Lists | None:
    masks: ArrayLike | None = log[name]
    if masks is None:
        return None
    if isinstance(masks, np.ndarray) and masks.dtype.kind in "biuf" and not labels.grows:
        flags = checks.flags(name, masks, (len(masks), len(labels)))
        counts, actions = flags.sum(axis=1), flags.nonzero()[1].astype(np.uint32)
    else:
        lists = [labels.allowed(mask, f"{name}[{step}]") for step, mask in enumerate(log[name])]
        counts, actions = (
            np.fromiter(map(len, lists), np.int64),
            np.fromiter(chain.from_iterable(lists), np.uint32),
        )
    return np.concatenate([[0], counts.cumsum()]).astype(np.int64), actions
