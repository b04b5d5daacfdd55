"""Where Gymnasium's own vector environments would report a step that never happened."""

import copy
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rmax._support.extras import require
from rmax.adapters.live import replies, spaces

_TRIALS = 20

_TRIED: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""The vector environments whose final observations were found to last."""


def _is_async(env: Any) -> bool:
    return isinstance(env.unwrapped, require("gymnasium.vector", "gymnasium").AsyncVectorEnv)


def refuse_stale_observations(env: Any) -> None:
    """Gymnasium reads its shared memory just once, which works only for observations that are views of it."""
    core = env.unwrapped
    if _is_async(env) and core.shared_memory and spaces.has_text_or_one_of(core.single_observation_space):
        raise ValueError(
            "an AsyncVectorEnv with shared memory never updates Text or OneOf observations; "
            "make it with shared_memory=False"
        )


def keeps_pending_resets(env: Any) -> bool:
    """Whether a copy whose episode has ended spends its next step on a reset even if `reset` was called between."""
    return _is_async(env) and not env.unwrapped.shared_memory


def refuse_overwritten_finals(env: Any) -> None:
    """A copy in another process resets before it sends its final observation. So one is made here, and tried."""
    core = env.unwrapped
    if not _is_async(env) or core in _TRIED:
        return
    with core.env_fns[0]() as trial:
        if _reset_overwrites(trial):
            raise ValueError(
                'the environment writes the first observation of an episode over the last, so info["final_obs"] is '
                "lost; have step return a copy, or use AutoresetMode.NEXT_STEP"
            )
    _TRIED.add(core)


def _reset_overwrites(env: Any) -> bool:
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    for seed in range(_TRIALS):
        with suppress(Exception):  # The action may be illegal.
            env.reset(seed=seed)
            observation, *_ = env.step(actions.sample())
            before = pickle.dumps(observation)
            env.reset()
            if pickle.dumps(observation) != before:
                return True
    return False


def with_isolated_copies(env: Any, method: Callable[..., Any]) -> Callable[..., Any]:
    """`method` of `env`, during which each copy in this process is an `_IsolatedCopy`."""
    core = env.unwrapped
    if not isinstance(core, require("gymnasium.vector", "gymnasium").SyncVectorEnv):
        return method
    own, isolated = core.envs, list(map(_IsolatedCopy, core.envs))

    def call(*arguments: Any, **keywords: Any) -> Any:
        core.envs = isolated
        try:
            return method(*arguments, **keywords)
        finally:
            core.envs = own

    return call


class _IsolatedCopy:
    """A copy whose `reset` changes neither the other copies' options, nor the observation at its time limit."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def reset(self, **keywords: Any) -> Any:
        return self._env.reset(**replies.fresh(keywords))

    def step(self, action: Any) -> Any:
        reply = self._env.step(action)
        return (copy.deepcopy(reply[0]), *reply[1:]) if reply[3] else reply

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)
