"""Logged steps, turned from labels into the indices that the core takes."""

from collections.abc import Iterable
from itertools import chain, compress
from typing import Any

import numpy as np

from rmax._core import MAX_ENVIRONMENTS, NOWHERE
from rmax._native.protocols import LegalLists, Steps, Turns
from rmax._support import checks
from rmax._support.checks import Flags, Indices
from rmax.model import frames
from rmax.model.labels import Labels, as_list, is_missing
from rmax.model.names import Names

_TURN_DETAILS = "legal", "adversary_legal", "environments"
_STEP_DETAILS = "adversary_actions", "terminated", "truncated", "durations", *_TURN_DETAILS
_ENVIRONMENTS = Labels("state", MAX_ENVIRONMENTS).copy("environment")


def to_steps(names: Names, log: dict[str, Any]) -> Steps:
    """Check and convert `observe_many`'s arguments. New labels are numbered as `observe` would number them."""
    log = _columns(log, ("states", "actions", "rewards", "next_states"), _STEP_DETAILS)
    shape = (len(log["states"]),)
    terminated, truncated = (
        checks.flags(name, log[name], shape) if name in log else np.zeros(shape, bool)
        for name in ("terminated", "truncated")
    )
    legal = _legal_lists(names.actions, "legal", log), _legal_lists(names.adversary_actions, "adversary_legal", log)
    if "adversary_actions" in log:
        adversary_actions = names.adversary_actions.add_all("adversary_actions", log["adversary_actions"])
    elif len(names.adversary_actions) == 1 and not names.adversary_actions.grows:
        adversary_actions = np.zeros(shape, np.uint32)
    else:
        raise ValueError("adversary_actions is required: the adversary has a choice")
    actions = names.actions.add_all("actions", log["actions"])
    rewards = checks.floats("rewards", log["rewards"], shape)
    states, next_states = _states(names.states, log["states"], log["next_states"], terminated)
    durations = checks.floats("durations", log["durations"], shape) if "durations" in log else None
    return Steps(
        states, actions, adversary_actions, rewards, next_states, truncated, _environments(log), legal, durations
    )


def to_turns(names: Names, given: dict[str, Any]) -> Turns:
    """Check and convert `act_many`'s arguments."""
    given = _columns(given, ("states",), _TURN_DETAILS)
    legal = _legal_lists(names.actions, "legal", given), _legal_lists(names.adversary_actions, "adversary_legal", given)
    return Turns(names.states.add_all("states", given["states"]), _environments(given), legal)


def _columns(arguments: dict[str, Any], required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    """Those that were given, all as long as `states`, which comes first."""
    columns: dict[str, Any] = {}
    for name in required + optional:
        if (column := arguments[name]) is not None or name in required:
            columns[name] = frames.per_step(name, column, len(columns["states"]) if columns else None)
    return columns


def _environments(columns: dict[str, Any]) -> Indices | None:
    if "environments" not in columns:
        return None
    return _ENVIRONMENTS.add_all("environments", columns["environments"])


def _states(labels: Labels, states: Any, next_states: Any, terminated: Flags) -> tuple[Indices, Indices]:
    # What follows a termination is ignored, so the step's own state stands in for it.
    reached: Iterable[Any]
    in_turn: Iterable[Any]
    if _are_alike_integers(states, next_states):
        reached = np.where(terminated, states.T, next_states.T).T
        in_turn = (
            np.stack([states, reached], axis=1).reshape(2 * len(states), *states.shape[1:]) if labels.grows else ()
        )
    else:
        listed = list if labels.key else as_list
        pairs = zip(listed(states), listed(next_states), terminated.tolist(), strict=True)
        reached = [state if ended else next_state for state, next_state, ended in pairs]
        if labels.key is None and terminated.any() and any(map(is_missing, compress(next_states, terminated))):
            reached = frames.whole_if_possible(reached)
        in_turn = chain.from_iterable(zip(states, reached, strict=True))
    if labels.grows:
        both = labels.add_all("states and next_states, in turn", in_turn)
        state_indices = both[0::2].copy()
        next_indices = both[1::2]
    else:
        state_indices = labels.add_all("states", states)
        next_indices = labels.add_all("next_states", reached)
    return state_indices, np.where(terminated, np.uint32(NOWHERE), next_indices)


def _are_alike_integers(one: Any, other: Any) -> bool:
    are_arrays = isinstance(one, np.ndarray) and isinstance(other, np.ndarray)
    return are_arrays and one.shape == other.shape and np.result_type(one, other).kind in "biu"


def _legal_lists(labels: Labels, name: str, log: dict[str, Any]) -> LegalLists | None:
    rows = log.get(name)
    if rows is None:
        return None
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf" and not labels.grows:
        flags = checks.flags(name, rows, (len(rows), len(labels)))
        counts = flags.sum(axis=1)
        actions = flags.nonzero()[1].astype(np.uint32)
    else:
        # `[1, 1]` can only be a mask, which settles how to read a `[0, 1]` in the same column.
        if not labels.grows and any(isinstance(row, list | tuple) and list(row) == [1, 1] for row in rows):
            rows = [np.array(row) if labels.has_two_readings(row) else row for row in rows]
        lists = [labels.allowed(row, f"{name}[{step}]") for step, row in enumerate(rows)]
        counts = np.fromiter(map(len, lists), np.int64)
        actions = np.fromiter(chain.from_iterable(lists), np.uint32)
    return LegalLists(offsets=np.concatenate([[0], counts.cumsum()]).astype(np.int64), actions=actions)
