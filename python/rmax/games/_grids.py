"""What the games that are made from whole arrays share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._core import MAX_ENTRIES
from rmax._support import checks
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)], np.int32)
"""Up, right, down, left and stand, as changes of row and column."""


def checked_names(states: int, actions: int, adversary_actions: int, outcomes: int) -> Names:
    """The names of a game with `outcomes` for each entry. One that cannot fit is refused before it is made."""
    names = Names.of(states, actions, adversary_actions)
    checks.within_limit("outcomes", states * actions * adversary_actions * outcomes, MAX_ENTRIES)
    return names


def outcomes_from_grid(
    next_state: NDArray[Any], probability: ArrayLike, reward: ArrayLike, terminated: ArrayLike
) -> Outcomes:
    """The rows of arrays that broadcast to `next_state`'s shape: (state, action, adversary action, outcome)."""
    keys = np.indices(next_state.shape, np.uint32, sparse=True)[:3]
    columns = (*keys, next_state, probability, reward, terminated)
    return Outcomes(*(np.broadcast_to(column, next_state.shape).ravel() for column in columns))
