"""Gymnasium's real-valued `Box`, as states and as actions."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from rmax._core import MAX_DIMENSIONS
from rmax._support import checks
from rmax._support.extras import require
from rmax.model.continuous import Vectors
from rmax.model.labels import Labels

_MOST_NUMBERS = 3
"""In an action that gets a grid. Each one triples the actions."""


def is_real(space: Any) -> bool:
    return isinstance(space, require("gymnasium.spaces", "gymnasium").Box) and space.dtype.kind == "f"


def states(space: Any) -> Vectors:
    if (size := math.prod(space.shape)) > MAX_DIMENSIONS:
        what = f"are images of shape {space.shape}" if len(space.shape) > 1 else f"have {size} dimensions"
        raise ValueError(
            f"the observations {what}, and Continuous takes at most {MAX_DIMENSIONS} numbers; wrap the environment "
            "so that it shows those that matter, or give for_env a function state, from an observation to a hashable "
            "state"
        )
    return Vectors(size)


def actions(space: Any, listed: Any) -> Labels:
    """Those that are `listed`, or else the ends and the middle of each number."""
    if not is_real(space):
        raise ValueError(f"actions is for an environment with real-valued actions, but this one has {space}")
    if listed is None:
        listed = _grid(space)
    elif isinstance(listed, str | bytes) or not isinstance(listed, Iterable):
        raise TypeError(f"actions must be a list of the actions to try, not {listed!r}")
    return Labels.of_forms("action", [_member(space, action) for action in listed])


def _grid(space: Any) -> Iterable[tuple[float, ...]]:
    if space.low.size > _MOST_NUMBERS or not space.is_bounded():
        raise ValueError(
            f"the actions, {space}, cannot be listed, as they are unbounded or have more than {_MOST_NUMBERS} numbers; "
            "give for_env actions, a list of those to try"
        )
    ends = zip(space.low.flat, space.high.flat, strict=True)
    return product(*(dict.fromkeys([low, low / 2 + high / 2, high]) for low, high in ends))


def _member(space: Any, action: Any) -> Any:
    with np.errstate(over="ignore"):
        numbers = checks.floats("an action", action).astype(space.dtype)
    is_finite = numbers.size == space.low.size and np.isfinite(numbers).all()
    if not (is_finite and space.contains(member := numbers.reshape(space.shape))):
        raise ValueError(f"the action {action!r} is not among the environment's, {space}")
    member.flags.writeable = False  # It is handed out again and again.
    return member
