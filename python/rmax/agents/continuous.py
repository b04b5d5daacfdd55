"""The arguments of `act_many` and `observe_many`, for an agent whose states are `Continuous`.

Each returns them as they would be if every state were 0, and then the vectors.
"""

from typing import Any

import numpy as np

from rmax._native.protocols import Rows, Steps, Turns
from rmax._support import checks
from rmax.agents import logs
from rmax.model.continuous import rows
from rmax.model.labels import Labels
from rmax.model.names import Names


def to_turns(names: Names, given: dict[str, Any]) -> tuple[Turns, Rows]:
    states = rows("states", given["states"])
    return logs.to_turns(_counted(names), given | {"states": _zeros(states)}), states


def to_steps(names: Names, log: dict[str, Any]) -> tuple[Steps, Rows, Rows]:
    states, reached = rows("states", log["states"]), log["next_states"]
    zeros = _zeros(states)
    is_loose = isinstance(reached, list | tuple) or getattr(reached, "dtype", None) == np.dtype(object)
    if is_loose and log["terminated"] is not None and len(reached) == len(zeros):
        # What follows a termination is ignored, and need not be a vector.
        ends = checks.flags("terminated", log["terminated"], zeros.shape)
        reached = [np.zeros(states.length) if ended else state for state, ended in zip(reached, ends, strict=True)]
    next_states = rows("next_states", reached)
    steps = logs.to_steps(_counted(names), log | {"states": zeros, "next_states": _zeros(next_states)})
    return steps, states, next_states


def _counted(names: Names) -> Names:
    return Names(Labels("state", 1), names.actions, names.adversary_actions)


def _zeros(states: Rows) -> checks.Indices:
    return np.zeros(len(states.numbers) // max(states.length, 1), np.uint32)
