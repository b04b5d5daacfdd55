"""What `reset` and `step` return, where it is not what Gymnasium and PettingZoo ask for."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence
from typing import Any

import numpy as np

from rmax._support import checks

ResetOptions = Mapping[str, Any] | None

OLD_GYM = "follows the old Gym API; update it, or wrap it with Shimmy"


def resetter(env: Any, options: ResetOptions) -> Callable[..., Any]:
    """`env.reset`, with `options` each time. They are passed only if given, since many a `reset` takes none."""
    parameters = inspect.signature(env.unwrapped.reset).parameters.values()
    if not any(parameter.name == "seed" or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        raise TypeError(f"reset takes no seed, so the environment {OLD_GYM}")
    if options is None:
        return env.reset  # type: ignore[no-any-return]
    return lambda **seed: env.reset(**seed, options=fresh(dict(options)))


def fresh(options: Any) -> Any:
    """A copy that an environment may pop from or write to. Other objects, such as a random generator, stay shared."""
    if type(options) is dict:
        return {name: fresh(option) for name, option in options.items()}
    if type(options) in (list, tuple):
        return type(options)(map(fresh, options))
    return copy.copy(options) if isinstance(options, MutableMapping | MutableSequence | set | np.ndarray) else options


def first(reply: Any) -> tuple[Any, Any]:
    """The observation and the info from `reset`."""
    if not (isinstance(reply, tuple | list) and len(reply) == 2 and isinstance(reply[1], Mapping | None)):
        raise TypeError(f"reset must return (observation, info), so the environment {OLD_GYM}")
    return reply[0], reply[1] or {}


def refuse_old_step(error: ValueError) -> None:
    """Names the cause where a step could not be unpacked."""
    # It may be a wrapper that failed to unpack it, and Python's message is then the only sign.
    if "(expected 5, got 4)" in str(error):
        raise TypeError(f"step returns one flag for terminated and truncated, so the environment {OLD_GYM}") from error


def number(reward: Any) -> float:
    """A reward that `float` does not take."""
    if np.size(reward) != 1 or np.asarray(reward).dtype.kind not in "biuf":
        raise TypeError(f"the reward must be one number, not {reward!r}; wrap the environment to combine a vector")
    return float(np.asarray(reward).item())


def duration(info: Mapping[str, Any]) -> float:
    """The time that a step took, by its `info`."""
    given = checks.number('info["duration"]', info["duration"])
    if not 0 <= given < math.inf:
        raise ValueError(f'info["duration"] is {given}; a duration must be finite, and at least 0')
    return given


def refuse_durations(infos: Mapping[Any, Any]) -> None:
    """For the infos of a PettingZoo environment, by player."""
    for info in infos.values():
        if info and isinstance(info, Mapping) and info.get("duration", 1) != 1:
            raise ValueError(
                'a run in PettingZoo counts steps and cannot go by time, but info["duration"] is given; '
                "call act and observe(..., duration=) from a loop of your own"
            )
