"""The masks that an environment gives: an `action_mask`, or by a method `action_masks()`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rmax._support.extras import require
from rmax.adapters.live import wrappers
from rmax.model.labels import Labels
from rmax.model.part_masks import joined, joint_mask, part_sizes

KEY = "action_mask"

METHOD = "action_masks"


def is_in(observation: Any) -> bool:
    return isinstance(observation, Mapping) and KEY in observation


def method_of(env: Any) -> Callable[[], Any] | None:
    """The outermost `action_masks` among an environment and its wrappers."""
    if (owner := wrappers.owner_of(env, METHOD)) is None:
        return None
    _refuse_other_actions(env, owner)
    return lambda: mask() if callable(mask := getattr(owner, METHOD)) else mask


def method_of_copies(env: Any) -> Callable[[list[int]], Any] | None:
    """As `method_of`, for a vector environment. The function gives the masks of the copies with these numbers."""
    vector, core = require("gymnasium.vector", "gymnasium"), env.unwrapped
    if (method := method_of(env)) is not None:
        of_all = method
    elif isinstance(core, vector.AsyncVectorEnv) and any(core.call("has_wrapper_attr", METHOD)):
        _refuse_other_actions(env, core)
        of_all = partial(core.call, METHOD)
    elif isinstance(core, vector.SyncVectorEnv) and any(methods := list(map(method_of, core.envs))):
        _refuse_other_actions(env, core)
        if None in methods:
            raise ValueError(f"copy {methods.index(None)} has no {METHOD}(), though others have")
        # A copy whose episode has ended is not asked, since it may have no answer.
        return lambda numbers: [methods[number]() for number in numbers]  # type: ignore[misc]
    else:
        return None
    return lambda numbers: list(map(of_all().__getitem__, numbers))


def _refuse_other_actions(env: Any, owner: Any) -> None:
    if wrapper := wrappers.action_wrapper(env, owner):
        raise ValueError(
            f"{METHOD}() knows nothing of the wrapper {wrapper}, which changes the actions; "
            "give that wrapper the method too, or give simulate a function legal"
        )


def from_method(actions: Labels, mask: Any) -> Any:
    """What `action_masks()` returned, as `act` takes it. By its convention, the parts' masks are end to end."""
    flags = np.ravel(mask)
    sizes = [len(actions)] if actions.forms is None else part_sizes(actions.forms)
    if len(sizes) > 1 and len(flags) == sum(sizes):
        return joined(np.split(flags, np.cumsum(sizes)[:-1]))
    if len(flags) != len(actions):
        raise ValueError(f"{METHOD}() must give a flag for each of the {len(actions)} actions, not {mask!r}")
    return flags


def legal(actions: Labels, mask: Any) -> Any:
    """`mask` as `act` takes it, with a flag for each action."""
    if isinstance(mask, list | tuple) and all(map(np.isscalar, mask)):
        mask = np.array(mask)  # A plain list could also be read as a list of actions.
    if (forms := actions.forms) is None or mask is None:
        return mask
    if not isinstance(mask, np.ndarray):
        joint = joint_mask(forms, _nested(mask))
        if joint is None and isinstance(mask, Mapping | tuple):
            raise ValueError(f"{KEY} must have a mask for each part of an action, of sizes {part_sizes(forms)}: {mask}")
        return mask if joint is None else joint
    if mask.shape == (len(forms),) and len(sizes := part_sizes(forms)) > 1 and sum(sizes) == len(forms):
        raise ValueError(
            f"the {KEY} {mask} has two readings, a flag for each action or the parts' masks end to end; "
            "give a tuple with a mask for each part, or a set of actions"
        )
    return mask if (joint := joint_mask(forms, mask)) is None else joint


def _nested(mask: Any) -> Any:
    if isinstance(mask, Mapping):
        return {name: _nested(part) for name, part in mask.items()}
    if isinstance(mask, list | tuple) and not all(map(np.isscalar, mask)):
        return tuple(map(_nested, mask))
    return np.asarray(mask, bool) if np.isin(mask, (0, 1)).all() else mask
